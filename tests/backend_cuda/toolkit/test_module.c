/* The module's calls to CUDA and cuBLASLt. */
#include "tests/backend_cuda/sweep.h"
#include "tests/backend_cuda/toolkit/simulation.h"
#include "tests/unit/support/testing.h"

static void close_device(void *device)
{
    ((rg_device *)device)->close(device);
}

static rg_device *open_device(rg_arena *arena, rg_error *error)
{
    rg_device *device = rg_device_open(error);
    if (device)
        rg_arena_defer(arena, close_device, device);
    return device;
}

static rg_work start(rg_arena *arena, simulation how)
{
    rg_arena_clear(arena);
    simulated = how;
    rg_device *device = open_device(arena, &(rg_error){0});
    assert_non_null(device);
    return work_on(rg_arena_child(arena), device);
}

static void test_descriptors_say_what_the_plans_do(void **state)
{
    rg_products counts = sweep_products(*state, start(*state, WORKING_SIMULATION).device, 1500);
    assert_true(counts.by_library > 750 && simulated.longest_batch > 1);
    assert_int_equal(simulated.reduction_schemes, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    rg_arena_clear(*state);
    assert_int_equal(simulated.resources, 0);
}

static void expect_missing(simulation how, const char *message)
{
    rg_error error;
    simulated = how;
    assert_null(rg_device_open(&error));
    assert_int_equal(error.fault, RG_FAULT_UNSUPPORTED);
    assert_contains(error.message, message);
}

static void test_what_is_missing_is_named(void **state)
{
    (void)state;
    expect_missing((simulation){cudaErrorInsufficientDriver}, "driver is missing");
    expect_missing((simulation){cudaErrorStubLibrary, CUDART_VERSION}, "driver is missing");
    expect_missing((simulation){cudaErrorInsufficientDriver, 11080}, "too old: it runs CUDA 11.8");
    expect_missing((simulation){cudaErrorNoDevice}, "GPU is missing");
    expect_missing((simulation){.gpu_count = 0}, "GPU is missing");
}

static uint64_t products_by_kernel(rg_arena *arena, simulation how, int64_t k)
{
    rg_work w = start(arena, how);
    multiply_ones(&w, RG_F32, RG_INTS(2, k), RG_INTS(k, 3), RG_INTS(2, 3));
    assert_false(w.failed);
    return w.products->by_kernel;
}

static void test_a_heuristic_may_find_nothing(void **state)
{
    simulation none = WORKING_SIMULATION, unsupported = none, invalid = none, spoiled = none;
    none.algorithm_count = 0;
    unsupported.heuristic_status = CUBLAS_STATUS_NOT_SUPPORTED;
    invalid.heuristic_status = CUBLAS_STATUS_INVALID_VALUE;
    spoiled.algorithms[0].state = CUBLAS_STATUS_NOT_SUPPORTED;
    assert_int_equal(products_by_kernel(*state, WORKING_SIMULATION, 4), 0);
    assert_int_equal(products_by_kernel(*state, none, 4), 1);
    assert_int_equal(products_by_kernel(*state, unsupported, 4), 1);
    assert_int_equal(products_by_kernel(*state, invalid, 4), 1);
    assert_int_equal(products_by_kernel(*state, spoiled, 4), 1);
}

static void test_an_uneven_split_by_algorithm_66_is_passed_over(void **state)
{
    simulation how = WORKING_SIMULATION;
    how.algorithms[0] = (simulated_algorithm){66, 4};
    how.algorithms[1] = (simulated_algorithm){21, 4};
    how.algorithm_count = 2;
    products_by_kernel(*state, how, 8);
    assert_int_equal(simulated.algorithm_used, 66);
    products_by_kernel(*state, how, 9);
    assert_int_equal(simulated.algorithm_used, 21);
}

static void test_compute_capability_12_gets_no_shared_operand(void **state)
{
    simulation how = WORKING_SIMULATION;
    how.major = 12;
    rg_work w = start(*state, how);
    multiply_ones(&w, RG_F32, RG_INTS(2, 3), RG_INTS(4, 3, 5), RG_INTS(4, 2, 5));
    assert_int_equal(simulated.products, 4);
    multiply_ones(&w, RG_F32, RG_INTS(4, 2, 3), RG_INTS(4, 3, 5), RG_INTS(4, 2, 5));
    assert_int_equal(simulated.products, 4 + 1);
}

static void test_running_out_of_memory(void **state)
{
    rg_work w = start(*state, WORKING_SIMULATION);
    rg_gpu_new(&w, RG_U8, RG_INTS((int64_t)1 << 40));
    assert_int_equal(w.error->fault, RG_FAULT_MEMORY);
    assert_string_equal(w.error->message, "allocating 1099511627776 bytes: out of device memory");
}

/* Opens, uploads, launches, multiplies, releases and downloads. */
static bool use_everything(rg_arena *arena, rg_error *error)
{
    rg_device *device = open_device(arena, error);
    if (!device)
        return false;
    rg_work w = work_on(rg_arena_child(arena), device);
    w.error = error;
    rg_gpu_array x = rg_gpu_of(&w, rg_tensor_from_ints(arena, RG_I64, RG_INTS(1, 2)));
    w.scratch = rg_arena_child(w.scratch);
    multiply_ones(&w, RG_F32, RG_INTS(2, 3), RG_INTS(3, 5), RG_INTS(2, 5));
    rg_arena_free(w.scratch);
    return !w.failed && device->download(device, (int64_t[2]){0}, x.data, 16, error);
}

static void test_every_status_is_checked(void **state)
{
    rg_error error;
    simulated = WORKING_SIMULATION;
    assert_true(use_everything(*state, &error));
    for (int call = simulated.calls; call > 0; call--) {
        rg_arena_clear(*state);
        assert_int_equal(simulated.resources, 0);
        simulated = WORKING_SIMULATION;
        simulated.failing_call = call;
        assert_false(use_everything(*state, &error));
        assert_int_equal(error.fault, RG_FAULT_UNSUPPORTED);
        assert_contains(error.message, " failed: ");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(test_descriptors_say_what_the_plans_do),
        cmocka_unit_test(test_what_is_missing_is_named),
        ARENA_TEST(test_a_heuristic_may_find_nothing),
        ARENA_TEST(test_an_uneven_split_by_algorithm_66_is_passed_over),
        ARENA_TEST(test_compute_capability_12_gets_no_shared_operand),
        ARENA_TEST(test_running_out_of_memory),
        ARENA_TEST(test_every_status_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
