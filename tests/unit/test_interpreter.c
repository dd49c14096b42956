#include "support/testing.h"

#include <math.h>

#include "ops/interpreter/interpreter.h"

static rg_value *add_node(rg_graph *graph, const char *op_type, rg_value *a, rg_value *b)
{
    rg_node *node = rg_node_new(graph, "", op_type, b ? 2 : 1, 1);
    rg_node_set_input(node, 0, a);
    if (b)
        rg_node_set_input(node, 1, b);
    rg_graph_insert(node, NULL);
    return rg_node_add_output(node, 0, op_type);
}

/* y = -((x + 2^24) - 2^24), in which f32 loses an odd x. */
static rg_model *lossy_model(rg_arena *arena)
{
    rg_model *model = rg_model_create(arena, 10);
    rg_model_import(model, "", 21);
    rg_graph *graph = model->graph;
    rg_value *x = rg_graph_add_input(graph, "x", (rg_type){RG_KIND_TENSOR, RG_F32});
    rg_value *big =
        rg_graph_add_initializer(graph, "big", rg_tensor_from_real(arena, RG_F32, 0x1p24));
    rg_value *rounded = add_node(graph, "Sub", add_node(graph, "Add", x, big), big);
    rg_graph_add_output(graph, add_node(graph, "Neg", rounded, NULL));
    rg_model_bind(model);
    return model;
}

/* The output for x = 5, or NULL. */
static const rg_tensor *run(rg_arena *arena, rg_interpret_options options, rg_error *error)
{
    rg_datum x = rg_datum_of(rg_tensor_from_real(arena, RG_F32, 5)), y;
    return rg_interpret(lossy_model(arena), &x, &y, &options, arena, error) ? y.tensor : NULL;
}

static void a_float64_run_widens_inputs_weights_and_results(void **state)
{
    rg_error error;
    const rg_tensor *plain = run(*state, (rg_interpret_options){0}, &error);
    const rg_tensor *wide = run(*state, (rg_interpret_options){.widen = true}, &error);
    assert_true(plain->dtype == RG_F32 && rg_tensor_real(plain, 0) == -4);
    assert_true(wide->dtype == RG_F64 && rg_tensor_real(wide, 0) == -5);
}

static bool list_value(void *text, const rg_value *value, rg_datum datum, rg_error *error)
{
    (void)error;
    rg_text_printf(text, "%s=%.0f ", value->name, rg_tensor_real(datum.tensor, 0));
    return true;
}

static bool stop_at_the_last_node(void *context, size_t done, size_t total)
{
    (void)context;
    return done + 1 < total;
}

static void values_are_observed_until_the_run_is_cancelled(void **state)
{
    rg_error error;
    rg_text seen = {.arena = *state};
    rg_interpret_options options = {
        .observe = list_value, .progress = stop_at_the_last_node, .context = &seen};
    assert_null(run(*state, options, &error));
    assert_int_equal(error.fault, RG_FAULT_CANCELLED);
    assert_string_equal(rg_text_string(&seen), "Add=16777220 Sub=4 ");
}

/* Holds the latest scalar result back, as a device would, and counts the results that are alive. */
typedef struct device {
    rg_tensor *latest;
    double held;
    int alive, most_alive;
} device;

static bool fetch(void *context, rg_datum datum, rg_error *error)
{
    (void)error;
    device *d = context;
    if (datum.tensor == d->latest)
        rg_tensor_set_real(d->latest, 0, d->held);
    return true;
}

static void release(void *context)
{
    ((device *)context)->alive--;
}

static bool eval(void *context, const rg_node *node, const rg_datum *inputs, rg_datum *outputs,
                 rg_eval_options options, rg_arena *results, rg_error *error)
{
    device *d = context;
    assert_true(fetch(d, inputs[0], error));
    assert_true(rg_eval_node(node, inputs, outputs, options, results, error));
    d->latest = (rg_tensor *)outputs[0].tensor;
    d->held = rg_tensor_real(d->latest, 0);
    rg_tensor_set_real(d->latest, 0, NAN);
    d->most_alive = (int)rg_max(d->most_alive, ++d->alive);
    rg_arena_defer(results, release, d);
    return true;
}

static void an_executor_is_asked_for_outputs_and_told_of_dead_values(void **state)
{
    rg_error error;
    device d = {0};
    rg_interpret_options options = {.executor = &(rg_executor){eval, fetch, &d}};
    assert_true(rg_tensor_real(run(*state, options, &error), 0) == -4);
    assert_int_equal(d.most_alive, 2);
    assert_int_equal(d.alive, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_float64_run_widens_inputs_weights_and_results),
        ARENA_TEST(values_are_observed_until_the_run_is_cancelled),
        ARENA_TEST(an_executor_is_asked_for_outputs_and_told_of_dead_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
