/* The bundled model on the stand-in for a GPU: what moves, what is freed, and what failure does. */
#include "backend_cuda/backend.h"
#include "base/map.h"
#include "onnx_io/model_file.h"
#include "tests/backend_cuda/host_device.h"
#include "tests/unit/support/testing.h"
#include "verify/inputs/generator.h"

/* A device that keeps accounts, and fails when it is told to. */
typedef struct metered {
    rg_device table;
    rg_map sizes; /* by address */
    size_t in_use, peak, capacity, uploaded;
    int calls, failing_call, downloads;
} metered;

static bool survives(rg_device *table, rg_error *error)
{
    metered *device = (metered *)table;
    return ++device->calls != device->failing_call ||
           rg_fail_as(error, RG_FAULT_UNSUPPORTED, "the device broke");
}

static void *allocate(rg_device *table, size_t size, rg_error *error)
{
    metered *device = (metered *)table;
    if (device->in_use + size > device->capacity) {
        rg_fail_as(error, RG_FAULT_MEMORY, "out of device memory");
        return NULL;
    }
    void *memory = survives(table, error) ? host_device.allocate(table, size, error) : NULL;
    rg_map_put(&device->sizes, RG_KEY(memory),
               RG_COPY_ARRAY(device->sizes.arena, size_t, &size, 1));
    device->in_use += memory ? size : 0;
    device->peak = device->in_use > device->peak ? device->in_use : device->peak;
    return memory;
}

static void release(rg_device *table, void *memory)
{
    metered *device = (metered *)table;
    device->in_use -= *(size_t *)rg_map_get(&device->sizes, RG_KEY(memory));
    host_device.release(table, memory);
}

static bool upload(rg_device *table, void *to, const void *from, size_t size, rg_error *error)
{
    ((metered *)table)->uploaded += size;
    return survives(table, error) && host_device.upload(table, to, from, size, error);
}

static bool download(rg_device *table, void *to, const void *from, size_t size, rg_error *error)
{
    ((metered *)table)->downloads++;
    return survives(table, error) && host_device.download(table, to, from, size, error);
}

static bool launch(rg_device *table, const rg_launch *kernel, rg_error *error)
{
    return survives(table, error) && host_device.launch(table, kernel, error);
}

static rg_gemm_status run_gemm(rg_device *table, rg_prepared_gemm *prepared,
                               const rg_gemm_call *call, rg_error *error)
{
    return survives(table, error) ? host_device.run_gemm(table, prepared, call, error)
                                  : RG_GEMM_FAILED;
}

typedef struct rig {
    metered device;
    rg_arena *arena, *session;
    const rg_model *model;
    const rg_datum *feed;
    rg_cuda *cuda;
    rg_datum output;
    rg_error error;
} rig;

static void restart(rig *r, size_t capacity, int failing_call)
{
    rg_arena_free(r->session);
    assert_int_equal(r->device.in_use, 0);
    r->device =
        (metered){host_device, r->device.sizes, .capacity = capacity, .failing_call = failing_call};
    rg_device *table = &r->device.table;
    table->allocate = allocate;
    table->release = release;
    table->upload = upload;
    table->download = download;
    table->launch = launch;
    table->run_gemm = run_gemm;
    r->session = rg_arena_child(r->arena);
    r->cuda = rg_cuda_new(r->session, table);
}

static rig *new_rig(rg_arena *arena)
{
    rig *r = RG_NEW(arena, rig);
    r->arena = r->device.sizes.arena = arena;
    const rg_model *read = rg_onnx_read_file(arena, "examples/tiny_bert.onnx", &r->error);
    assert_non_null(read);
    r->model = rg_runnable_copy(arena, read, &r->error);
    rg_generator generator;
    assert_true(
        rg_generator_make(arena, r->model, (rg_generator_options){0}, &generator, &r->error));
    r->feed = rg_inputs_usual(arena, &generator).feed;
    restart(r, SIZE_MAX, 0);
    return r;
}

static bool run(rig *r)
{
    rg_interpret_options options = {.executor = rg_cuda_executor(r->cuda)};
    return rg_interpret(r->model, r->feed, &r->output, &options, r->arena, &r->error);
}

static void test_values_stay_on_the_device(void **state)
{
    rig *r = new_rig(*state);
    assert_true(run(r));
    rg_node_tally tally = rg_cuda_tally(r->cuda);
    assert_true(tally.on_device > 70 && tally.shape_arithmetic > 70);
    assert_int_equal(tally.on_cpu + tally.kernel_products, 0);
    assert_in_range(r->device.downloads, 1, 5); /* the output, and indices to be checked */
}

static void test_weights_are_uploaded_once_and_all_else_is_freed(void **state)
{
    rig *r = new_rig(*state);
    assert_true(run(r));
    size_t first = r->device.uploaded, kept = r->device.in_use;
    assert_true(run(r));
    assert_int_equal(r->device.uploaded - first, first - kept);
    assert_int_equal(r->device.in_use, kept);
    assert_true(kept > first / 2);
}

static void test_weights_make_way_when_memory_is_short(void **state)
{
    rig *r = new_rig(*state);
    assert_true(run(r));
    const rg_tensor *wanted = r->output.tensor;
    restart(r, r->device.in_use * 3 / 4, 0);
    assert_true(run(r));
    assert_true(rg_tensor_equal(r->output.tensor, wanted));
}

static void test_running_out_of_memory_is_an_error_that_names_the_node(void **state)
{
    rig *r = new_rig(*state);
    restart(r, 1000, 0);
    assert_false(run(r));
    assert_int_equal(r->error.fault, RG_FAULT_MEMORY);
    assert_contains(r->error.message, "node '");
    assert_contains(r->error.message, "out of device memory");
    restart(r, 0, 0);
}

static void test_no_failure_of_the_device_is_lost(void **state)
{
    rig *r = new_rig(*state);
    assert_true(run(r));
    for (int call = r->device.calls; call > 0; call -= 1 + call / 64 * 2) {
        restart(r, SIZE_MAX, call);
        assert_false(run(r));
        assert_int_equal(r->error.fault, RG_FAULT_UNSUPPORTED);
        assert_contains(r->error.message, "the device broke");
        assert_int_equal(r->device.calls, call);
        assert_false(rg_cuda_is_sound(r->cuda, &r->error) || run(r));
    }
    restart(r, 0, 0);
}

/* As happens when the host's memory runs out, and arenas are freed in no helpful order. */
static void test_a_result_may_outlive_the_backend(void **state)
{
    rig *r = new_rig(*state);
    const rg_node *gather = r->model->graph->first;
    while (!rg_node_is(gather, "Gather") || !rg_node_input(gather, 0)->initializer)
        gather = gather->next;
    rg_datum inputs[] = {rg_datum_of(rg_node_input(gather, 0)->initializer),
                         rg_datum_of(rg_tensor_from_ints(*state, RG_I64, RG_INTS(0)))};
    const rg_executor *executor = rg_cuda_executor(r->cuda);
    rg_arena *results = rg_arena_child(*state);
    assert_true(executor->eval(executor->context, gather, inputs, &r->output, (rg_eval_options){0},
                               results, &r->error));
    assert_null(r->output.tensor->data);
    restart(r, 0, 0);
    rg_arena_free(results);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(test_values_stay_on_the_device),
        ARENA_TEST(test_weights_are_uploaded_once_and_all_else_is_freed),
        ARENA_TEST(test_weights_make_way_when_memory_is_short),
        ARENA_TEST(test_running_out_of_memory_is_an_error_that_names_the_node),
        ARENA_TEST(test_no_failure_of_the_device_is_lost),
        ARENA_TEST(test_a_result_may_outlive_the_backend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
