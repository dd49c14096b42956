/* Plans of products, run by CBLAS under cuBLASLt's rules. */
#include "backend_cuda/gemm_plan.h"
#include "tests/backend_cuda/host_device.h"
#include "tests/backend_cuda/sweep.h"
#include "tests/unit/support/testing.h"

enum { SWEEP = 1500 };

/* A device that counts, and declines the calls that `declines` picks. */
typedef struct picky {
    rg_device table;
    bool (*declines)(const rg_gemm_call *call);
    bool declines_late;
    int preparations, calls, biases, launches;
} picky;

static rg_gemm_status prepare(rg_device *table, const rg_gemm_call *call,
                              rg_prepared_gemm **prepared, rg_error *error)
{
    picky *device = (picky *)table;
    device->preparations++;
    if (device->declines && !device->declines_late && device->declines(call))
        return RG_GEMM_DECLINED;
    return host_device.prepare_gemm(table, call, prepared, error);
}

static rg_gemm_status run(rg_device *table, rg_prepared_gemm *prepared, const rg_gemm_call *call,
                          rg_error *error)
{
    picky *device = (picky *)table;
    if (device->declines && device->declines(call))
        return RG_GEMM_DECLINED;
    device->calls++;
    device->biases += call->bias != NULL;
    return host_device.run_gemm(table, prepared, call, error);
}

static bool launch(rg_device *table, const rg_launch *kernel, rg_error *error)
{
    ((picky *)table)->launches++;
    return host_device.launch(table, kernel, error);
}

static picky *picky_device(rg_arena *arena, bool (*declines)(const rg_gemm_call *))
{
    picky *device = RG_NEW(arena, picky);
    *device = (picky){host_device, declines};
    device->table.prepare_gemm = prepare;
    device->table.run_gemm = run;
    device->table.launch = launch;
    return device;
}

static bool has_bias_or_batch(const rg_gemm_call *call)
{
    return call->bias || call->plan.batch > 1;
}

static bool is_misaligned(const rg_gemm_call *call)
{
    return call->plan.d.alignment < 64;
}

static bool is_any(const rg_gemm_call *call)
{
    return call != NULL;
}

static void test_products_equal_the_cpus(void **state)
{
    picky *device = picky_device(*state, NULL);
    rg_products counts = sweep_products(*state, &device->table, SWEEP);
    assert_true(counts.by_library > SWEEP / 2 && counts.by_kernel > SWEEP / 7);
    assert_true(device->biases > SWEEP / 20);
}

static void test_the_library_is_used_without_its_epilogues_and_batches(void **state)
{
    rg_products all = sweep_products(*state, &picky_device(*state, NULL)->table, SWEEP);
    rg_products few =
        sweep_products(*state, &picky_device(*state, has_bias_or_batch)->table, SWEEP);
    assert_int_equal(few.by_library, all.by_library);
}

static void test_a_product_is_right_when_only_some_of_its_calls_are_declined(void **state)
{
    picky *device = picky_device(*state, is_misaligned);
    device->declines_late = true;
    assert_true(sweep_products(*state, &device->table, SWEEP).by_library > 0);
}

static void test_the_kernel_takes_every_product(void **state)
{
    rg_products counts = sweep_products(*state, &picky_device(*state, is_any)->table, SWEEP);
    assert_int_equal(counts.by_library, 0);
}

static void test_layouts_cost_no_copy(void **state)
{
    picky *device = picky_device(*state, NULL);
    rg_work w = work_on(rg_arena_child(*state), &device->table);
    for (int flags = 0; flags < 16; flags++) {
        rg_gpu_array cube = rg_gpu_new(&w, RG_F32, RG_INTS(4, 4, 4, 4));
        rg_multiplication terms = {cube, cube, .a_layout = {flags & 1, flags & 2},
                                   .b_layout = {flags & 4, flags & 8}, .alpha = 0.5};
        rg_gpu_multiply(&w, rg_gpu_new(&w, RG_F32, RG_DIMS(cube)), terms);
    }
    assert_int_equal(device->launches, 0);
    assert_int_equal(device->calls, 16);
}

static void test_a_plan_is_prepared_once_even_if_it_is_declined(void **state)
{
    for (int is_declined = 0; is_declined < 2; is_declined++) {
        picky *device = picky_device(*state, is_declined ? is_any : NULL);
        rg_work w = work_on(rg_arena_child(*state), &device->table);
        for (int i = 0; i < 3; i++)
            multiply_ones(&w, RG_F32, RG_INTS(2, 3), RG_INTS(3, 5), RG_INTS(2, 5));
        assert_int_equal(device->preparations, 1);
    }
}

static void test_how_many_calls_a_batch_takes(void **state)
{
    picky *device = picky_device(*state, NULL);
    rg_work w = work_on(rg_arena_child(*state), &device->table);
    multiply_ones(&w, RG_F32, RG_INTS(2, 3), RG_INTS(2, 6, 3, 5), RG_INTS(2, 6, 2, 5));
    assert_int_equal(device->calls, 1);
    multiply_ones(&w, RG_F32, RG_INTS(2, 1, 2, 3), RG_INTS(1, 6, 3, 5), RG_INTS(2, 6, 2, 5));
    assert_int_equal(device->calls, 1 + 2);
    rg_ints beyond = RG_INTS(RG_LONGEST_BATCH + 1, 1, 1);
    multiply_ones(&w, RG_F32, beyond, beyond, beyond);
    assert_int_equal(device->calls, 1 + 2 + 2);
}

static bool plan_first_call(rg_product product, rg_dtype dtype, rg_gemm_call *call)
{
    _Alignas(256) static char memory[1];
    rg_gemm_problem problem = {product, dtype, dtype, memory, memory, .y = memory, .alpha = 1};
    rg_walk row;
    rg_gemm_walk_start(&row, &product, RG_LONGEST_BATCH);
    return rg_gemm_call_at(&problem, &row, call);
}

/* A is stored as [m, batch, k], and B as [batch, n, k]. */
static void test_the_plan_of_transposes(void **state)
{
    (void)state;
    rg_gemm_call call;
    assert_true(
        plan_first_call(rg_product_of(RG_INTS(5, 3, 4), (rg_layout){.batch_transposed = true},
                                      RG_INTS(3, 6, 4), (rg_layout){.transposed = true}),
                        RG_F32, &call));
    rg_gemm_plan wanted = {
        .a = {.rows = 4, .columns = 6, .leading = 4, .batch_stride = 24, true, .alignment = 32},
        .b = {.rows = 4, .columns = 5, .leading = 12, .batch_stride = 4, .alignment = 16},
        .d = {.rows = 6, .columns = 5, .leading = 6, .batch_stride = 30, .alignment = 8},
        .operand_type = RG_F32,
        .result_type = RG_F32,
        .batch = 3,
    };
    assert_memory_equal(&call.plan, &wanted, sizeof wanted);
}

static bool is_scheduled(rg_dtype dtype, int64_t m, int64_t k, int64_t n)
{
    rg_gemm_call call;
    return plan_first_call(
        rg_product_of(RG_INTS(m, k), (rg_layout){0}, RG_INTS(k, n), (rg_layout){0}), dtype, &call);
}

static void test_sizes_beyond_32_bits_are_not_planned(void **state)
{
    (void)state;
    assert_true(is_scheduled(RG_F16, 1, 1 << 29, 2));
    assert_false(is_scheduled(RG_F32, 1, 1 << 29, 2));
    assert_true(is_scheduled(RG_F32, 1 << 15, 1, 1 << 15));
    assert_false(is_scheduled(RG_F32, 1 << 16, 1, 1 << 15));
    assert_false(is_scheduled(RG_F32, (int64_t)1 << 32, 1, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(test_products_equal_the_cpus),
        ARENA_TEST(test_the_library_is_used_without_its_epilogues_and_batches),
        ARENA_TEST(test_a_product_is_right_when_only_some_of_its_calls_are_declined),
        ARENA_TEST(test_the_kernel_takes_every_product),
        ARENA_TEST(test_layouts_cost_no_copy),
        ARENA_TEST(test_a_plan_is_prepared_once_even_if_it_is_declined),
        ARENA_TEST(test_how_many_calls_a_batch_takes),
        cmocka_unit_test(test_the_plan_of_transposes),
        cmocka_unit_test(test_sizes_beyond_32_bits_are_not_planned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
