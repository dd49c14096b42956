/* Use lists, the checker, sorting, cloning, naming and printing. */
#include "tests/unit/support/testing.h"

#include "base/random.h"
#include "ir/check.h"
#include "ir/clone.h"
#include "ir/invariants.h"
#include "ir/names.h"
#include "ir/print.h"
#include "ir/sort.h"

static rg_value *append(rg_graph *graph, const char *op, const char *name, rg_value *a, rg_value *b)
{
    rg_node *node = rg_node_new(graph, "", op, b ? 2 : 1, 1);
    rg_node_set_input(node, 0, a);
    if (b)
        rg_node_set_input(node, 1, b);
    rg_graph_insert(node, NULL);
    return rg_node_add_output(node, 0, name);
}

/* A node whose subgraph reads `captured`. */
static rg_value *append_if(rg_graph *graph, const char *name, rg_value *test, rg_value *captured)
{
    rg_graph *branch = rg_graph_new(graph);
    rg_graph_add_output(branch, append(branch, "Abs", name ? "inner" : NULL, captured, NULL));
    rg_value *result = append(graph, "If", name, test, NULL);
    rg_node_set_attr(result->producer, (rg_attr){"then_branch", RG_ATTR_GRAPH, .graph = branch});
    return result;
}

typedef struct sample {
    rg_model *model;
    rg_value *x, *w, *sum, *y;
} sample;

static sample make_sample(rg_arena *arena)
{
    sample s = {rg_model_create(arena, 10)};
    rg_graph *graph = s.model->graph;
    rg_model_import(s.model, "", 21);
    graph->name = "g";
    rg_type type = {RG_KIND_TENSOR, RG_I64, rg_shape_from_ints(arena, RG_INTS(2))};
    s.x = rg_graph_add_input(graph, "x", type);
    s.w = rg_graph_add_initializer(graph, "w", rg_tensor_from_ints(arena, RG_I64, RG_INTS(3, -4)));
    s.sum = append(graph, "Add", "sum", s.x, s.w);
    s.y = append_if(graph, "y", s.x, s.sum);
    rg_graph_add_output(graph, s.y);
    return s;
}

static const char *text_of(rg_arena *arena, const rg_model *model)
{
    rg_text text = {.arena = arena};
    rg_print_model(&text, model);
    return rg_text_string(&text);
}

static void assert_sound(const rg_model *model)
{
    rg_error error;
    if (!rg_model_check(model, &error))
        fail_msg("%s", error.message);
}

static void assert_unsound(const rg_model *model, const char *cause)
{
    rg_error error;
    assert_false(rg_model_check(model, &error));
    assert_contains(error.message, cause);
}

static void a_model_prints_in_the_syntax_of_rules(void **state)
{
    sample s = make_sample(*state);
    s.sum->name = "s\n";
    rg_node_set_attr(s.sum->producer, (rg_attr){"perm", RG_ATTR_INTS, .ints = RG_INTS(1, 0)});
    assert_string_equal(text_of(*state, s.model), "# IR version 10, opset 21\n"
                                                  "graph g {\n"
                                                  "  x = i64[2]\n"
                                                  "  w = const(i64[2], [3,-4])\n"
                                                  "  s\\x0a = Add(x, w, perm=[1,0])\n"
                                                  "  y = If(x, then_branch={\n"
                                                  "    inner = Abs(s\\x0a)\n"
                                                  "    return inner\n"
                                                  "  })\n"
                                                  "  return y\n"
                                                  "}\n");
}

static void the_checker_names_what_is_broken(void **state)
{
    sample s = make_sample(*state);
    assert_sound(s.model);
    rg_node_set_input(s.sum->producer, 1, s.y);
    assert_unsound(s.model, "node 'sum': 'y' is read where it is not defined");

    s = make_sample(*state);
    rg_use_set(&s.model->graph->outputs.items[0]->use, s.sum->uses->user->outputs[0]);
    assert_unsound(s.model, "output 0: 'inner' is read where it is not defined");

    s = make_sample(*state);
    s.sum->name = "w";
    assert_unsound(s.model, "'w' is defined twice");

    s = make_sample(*state);
    s.w->uses = NULL;
    assert_unsound(s.model, "an invariant is broken: uses are counted");
}

static void a_broken_invariant_is_named(void **state)
{
    sample s = make_sample(*state);
    assert_null(rg_graph_violation(s.model->graph));
    rg_node *reader = s.sum->uses->user;
    rg_node_remove(s.sum->producer);
    assert_string_equal(rg_node_violation(s.sum->producer), "nothing reads a removed node");
    assert_string_equal(rg_node_violation(reader), "nothing reads a removed value");

    s = make_sample(*state);
    rg_node_set_input(s.sum->producer, 0, s.sum->uses->user->outputs[0]);
    assert_string_equal(rg_graph_violation(s.model->graph), "a value is read only in its scope");

    s = make_sample(*state);
    s.w->use_count++;
    assert_string_equal(rg_graph_violation(s.model->graph), "uses are counted");
}

static void a_replaced_output_passes_its_name_on(void **state)
{
    sample s = make_sample(*state);
    assert_false(rg_value_can_replace(s.y, s.x));
    assert_true(rg_value_can_replace(s.y, s.sum));
    rg_value_replace_uses(s.y, s.sum);
    rg_node_remove(s.y->producer);
    assert_string_equal(s.sum->name, "y");
    assert_int_equal(s.sum->use_count, 1); /* the capture went with the node */
    assert_sound(s.model);
}

static void a_cycle_through_a_capture_is_found(void **state)
{
    sample s = make_sample(*state);
    rg_node_set_input(s.sum->producer, 1, s.y);
    rg_error error;
    assert_false(rg_graph_sort(s.model->graph, &error));
    assert_contains(error.message, "cycle through node 'sum'");
}

static void a_long_chain_is_sorted_without_recursion(void **state)
{
    sample s = make_sample(*state);
    rg_value *reader = s.sum;
    for (int i = 0; i < 50000; i++) {
        rg_value *source = append(s.model->graph, "Neg", NULL, s.x, NULL);
        rg_node_set_input(reader->producer, 0, source);
        reader = source;
    }
    rg_error error;
    assert_true(rg_graph_sort(s.model->graph, &error));
    assert_ptr_equal(s.model->graph->first, reader->producer);
    assert_ptr_equal(s.model->graph->last, s.y->producer);
}

static void count_reads(void *counts, rg_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        ((int *)counts)[node->inputs[i].value->id]++;
}

static void assert_use_counts(rg_arena *arena, const rg_model *model, const rg_values *values)
{
    int *reads = RG_NEW_ARRAY(arena, int, model->value_count);
    rg_graph_walk(model->graph, count_reads, reads);
    for (size_t i = 0; i < values->count; i++) {
        const rg_value *value = values->items[i];
        int listed = 0;
        RG_EACH_USE (use, value)
            listed++;
        assert_int_equal(listed, value->use_count);
        assert_int_equal(listed, reads[value->id] + value->output_count);
    }
}

/* A value only ever reads those before it in `values`, so no edit makes a cycle. */
static void edit(rg_graph *graph, rg_values *values, rg_random *random)
{
    int64_t later = 1 + rg_random_below(random, (int64_t)values->count - 1);
    rg_value *a = values->items[later], *b = values->items[rg_random_below(random, later)];
    int64_t choice = rg_random_below(random, 6);
    if (choice == 0 && a->producer) {
        rg_node_set_input(a->producer, 0, b);
    } else if (choice == 1 && a->producer && rg_value_can_replace(a, b)) {
        rg_value_replace_uses(a, b);
        rg_node_remove(a->producer);
        values->count--;
        memmove(&values->items[later], &values->items[later + 1],
                (values->count - (size_t)later) * sizeof(rg_value *));
    } else if (choice == 2) {
        rg_vec_push(graph->model->arena, values, append_if(graph, NULL, a, b));
    } else { /* out of order, and with a name that is taken */
        rg_node *node = rg_node_new(graph, "", "Mul", 2, 1);
        rg_node_set_input(node, 0, a);
        rg_node_set_input(node, 1, b);
        rg_graph_insert(node, graph->first);
        rg_vec_push(graph->model->arena, values, rg_node_add_output(node, 0, "x"));
    }
}

static void random_edits_keep_a_graph_sound(void **state)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        rg_arena *arena = rg_arena_child(*state);
        sample s = make_sample(arena);
        rg_values values = {(rg_value *[]){s.x, s.w, s.sum, s.y}, 4, 4};
        rg_random random = {seed};
        for (int step = 0; step < 80; step++)
            edit(s.model->graph, &values, &random);
        assert_use_counts(arena, s.model, &values);

        rg_error error;
        assert_true(rg_graph_sort(s.model->graph, &error));
        rg_model_assign_names(s.model);
        assert_sound(s.model);
        assert_string_equal(s.x->name, "x");
        assert_string_equal(s.model->graph->outputs.items[0]->use.value->name, "y");

        const char *settled = text_of(arena, s.model);
        assert_true(rg_graph_sort(s.model->graph, &error));
        rg_model_assign_names(s.model);
        const rg_model *copy = rg_clone_model(arena, s.model);
        assert_sound(copy);
        assert_string_equal(text_of(arena, copy), settled);
        assert_use_counts(arena, s.model, &values); /* the copy reads nothing of the original */
        rg_arena_free(arena);
    }
}

static void a_cloned_node_reads_what_is_mapped_also_in_its_subgraph(void **state)
{
    sample s = make_sample(*state);
    rg_cloner cloner = {.values = {.arena = *state}};
    rg_cloner_map(&cloner, s.sum, s.w);
    rg_node *copy = rg_clone_node(&cloner, s.y->producer, s.model->graph);
    assert_ptr_equal(rg_node_input(copy, 0), s.x);
    assert_ptr_equal(rg_node_input(copy->subgraphs.items[0]->first, 0), s.w);
    assert_ptr_equal(copy->subgraphs.items[0]->owner, copy);
    assert_ptr_equal(rg_cloner_lookup(&cloner, s.y), copy->outputs[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_model_prints_in_the_syntax_of_rules),
        ARENA_TEST(the_checker_names_what_is_broken),
        ARENA_TEST(a_broken_invariant_is_named),
        ARENA_TEST(a_replaced_output_passes_its_name_on),
        ARENA_TEST(a_cycle_through_a_capture_is_found),
        ARENA_TEST(a_long_chain_is_sorted_without_recursion),
        ARENA_TEST(random_edits_keep_a_graph_sound),
        ARENA_TEST(a_cloned_node_reads_what_is_mapped_also_in_its_subgraph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
