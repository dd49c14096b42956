#include "verify/rules/mutation.h"

#include <math.h>

#include "ir/clone.h"
#include "ir/elements.h"
#include "ops/propagate.h"

enum { MOST_ELEMENTS = 1 << 14, MOST_NODES = 96, MOST_ATTEMPTS = 12 };

/* ---- Parts ---- */

rg_node *rg_mutant_node(rg_mutant *m)
{
    return m->nodes.items[rg_mutant_below(m, m->nodes.count)];
}

const char *rg_mutant_name(const rg_mutant *m, const char *stem)
{
    rg_values values = rg_model_values(m->arena, m->model);
    for (size_t number = values.count;; number++) {
        const char *name = rg_sprintf(m->arena, "%s_%zu", stem, number);
        size_t at = 0;
        while (at < values.count && !rg_streq(values.items[at]->name, name))
            at++;
        if (at == values.count)
            return name;
    }
}

/* Now and then, a number of the rule's own takes the place of this one. */
static double perhaps_named(rg_mutant *m, double number)
{
    size_t count = m->words->numbers.count;
    return count && rg_mutant_below(m, 4) == 0 ? m->words->numbers.items[rg_mutant_below(m, count)]
                                               : number;
}

static int64_t other_integer(rg_mutant *m, int64_t number)
{
    double named = perhaps_named(m, NAN);
    if (fabs(named) < INT32_MAX)
        return (int64_t)named + RG_PICK(m, -1, 0, 0, 1);
    if (rg_mutant_flip(m) && number > INT32_MIN && number < INT32_MAX)
        return RG_PICK(m, number + 1, number - 1, -number, 2 * number);
    return RG_PICK(m, 0, 0, 1, 1, -1, -1, 2, -2, 3, 4, -3, INT64_MAX, INT64_MIN);
}

rg_ints rg_mutant_ints(rg_mutant *m, rg_ints ints)
{
    int count = ints.count;
    int64_t *items = RG_NEW_ARRAY(m->arena, int64_t, count + 1);
    for (int i = 0; i < count; i++)
        items[i] = ints.items[i];
    int at = count ? rg_mutant_below(m, count) : 0, way = count ? rg_mutant_below(m, 8) : 0;
    if (way == 0) {
        items[count] = rg_mutant_flip(m) ? count : other_integer(m, 1);
        count++;
    } else if (way == 1) {
        memmove(items + at, items + at + 1, (size_t)(count-- - at) * sizeof *items);
    } else if (way == 2) {
        int64_t all = other_integer(m, items[at]);
        for (int i = 0; i < count; i++)
            items[i] = all;
    } else if (count > 1 && (way == 3 || rg_is_permutation(ints, count))) {
        for (int i = count - 1; i > 0; i--) {
            int other = rg_mutant_below(m, i + 1);
            int64_t item = items[i];
            items[i] = items[other];
            items[other] = item;
        }
    } else {
        items[at] = other_integer(m, items[at]);
    }
    return (rg_ints){items, count};
}

double rg_mutant_real(rg_mutant *m, double number)
{
    const double choices[] = {0,       1,          -1,         2,          0.5,          3,
                              -number, number * 2, number / 2, number + 1, number * 1.1, -2.5};
    double chosen = choices[rg_mutant_below(m, RG_COUNT(choices))];
    return perhaps_named(m, fabs(chosen) < 1e4 || chosen == -number ? chosen : 1);
}

rg_value *rg_mutant_leaf(rg_mutant *m, rg_type type, bool is_constant)
{
    rg_graph *graph = m->model->graph;
    rg_ints dims;
    if (!is_constant || !rg_shape_to_ints(m->arena, type.shape, &dims))
        return rg_graph_add_input(graph, rg_mutant_name(m, "in"), type);
    rg_tensor *tensor = rg_tensor_new(m->arena, type.dtype, dims);
    for (int64_t i = 0; i < tensor->count; i++)
        rg_tensor_set_real(tensor, i,
                           rg_dtype_is_float(type.dtype) ? rg_random_uniform(m->random, -2, 2)
                                                         : rg_mutant_below(m, 3));
    return rg_graph_add_initializer(graph, rg_mutant_name(m, "c"), tensor);
}

/* ---- Graphs ---- */

static bool mutate_once(rg_model *model, const rg_vocabulary *words, rg_random *random)
{
    /* Those that are listed more often are tried more often. */
    static bool (*const mutations[])(rg_mutant *) = {
        rg_mutate_size,      rg_mutate_size,      rg_mutate_axis,         rg_mutate_axis,
        rg_mutate_rank,      rg_mutate_rank,      rg_mutate_squareness,   rg_mutate_dtype,
        rg_mutate_constant,  rg_mutate_constant,  rg_mutate_constant,     rg_mutate_constness,
        rg_mutate_attribute, rg_mutate_attribute, rg_mutate_attribute,    rg_mutate_attribute,
        rg_mutate_operand,   rg_mutate_operand,   rg_mutate_surroundings, rg_mutate_operator,
        rg_mutate_operator,  rg_mutate_setting,
    };
    rg_mutant m = {.model = model, .arena = model->arena, .random = random, .words = words};
    RG_EACH_NODE (node, model->graph)
        rg_vec_push(m.arena, &m.nodes, node);
    rg_values values = rg_model_values(m.arena, model);
    for (size_t i = 0; i < values.count; i++) {
        rg_value *value = values.items[i];
        bool is_listed_again = value->is_input && i >= model->graph->inputs.count;
        if (!value->producer && value->uses && !is_listed_again)
            rg_vec_push(m.arena, &m.leaves, value);
    }
    return m.leaves.count && m.nodes.count && m.nodes.count < MOST_NODES &&
           mutations[rg_mutant_below(&m, RG_COUNT(mutations))](&m);
}

static rg_model *fresh_copy(rg_arena *arena, const rg_model *model)
{
    rg_model *copy = rg_clone_model(arena, model);
    rg_model_bind(copy);
    return copy;
}

static int64_t largest_value(const rg_model *model)
{
    rg_values values = rg_model_values(model->arena, model);
    int64_t largest = 0;
    for (size_t i = 0; i < values.count; i++) {
        rg_shape shape = values.items[i]->fact.type.shape;
        int64_t count = 1;
        for (int axis = 0; axis < shape.rank; axis++)
            if (!rg_checked_mul(count, rg_max(rg_dim_least(shape.dims[axis]), 1), &count))
                return INT64_MAX;
        largest = rg_max(largest, count);
    }
    return largest;
}

/* ONNX asks for a scalar here, and runtimes refuse anything else. */
static bool has_odd_switch(const rg_node *node)
{
    int index = rg_schema_input_index(node->schema, "training_mode");
    const rg_value *value = index < 0 ? NULL : rg_node_input(node, index);
    return value && rg_shape_static_count(value->fact.type.shape) != 1;
}

static bool is_valid(const rg_model *model)
{
    RG_EACH_NODE (node, model->graph)
        if (!node->schema || node->schema->is_deprecated || node->is_invalid || node->is_disputed ||
            has_odd_switch(node))
            return false;
    return true;
}

/* Leaves what nothing reads out of the model, and out of the report of a failure. */
static void remove_unread(rg_graph *graph)
{
    for (rg_node *node = graph->last, *previous; node; node = previous) {
        previous = node->previous;
        if (rg_node_is_unused(node))
            rg_node_remove(node);
    }
    rg_values values = rg_model_values(graph->model->arena, graph->model);
    for (size_t i = 0; i < values.count; i++)
        values.items[i]->is_removed |= !values.items[i]->uses && !values.items[i]->producer;
    rg_graph_compact(graph);
}

rg_model *rg_mutate(rg_arena *arena, const rg_model *parent, const rg_vocabulary *words,
                    rg_random *random)
{
    rg_model *draft = fresh_copy(arena, parent);
    rg_model_infer_rounds(draft);
    int64_t limit = rg_max(largest_value(draft), MOST_ELEMENTS);
    int changes = 1 + (rg_random_below(random, 3) == 0) + (rg_random_below(random, 8) == 0);
    for (int attempt = 0; changes > 0 && attempt < MOST_ATTEMPTS; attempt++)
        changes -= mutate_once(draft, words, random);
    remove_unread(draft->graph);

    rg_model *mutant = fresh_copy(arena, draft);
    rg_model_infer_rounds(mutant);
    if (!is_valid(mutant) || largest_value(mutant) > limit)
        return NULL;
    for (size_t i = 0; i < mutant->graph->outputs.count; i++) {
        rg_output *output = mutant->graph->outputs.items[i];
        rg_type type = output->use.value->fact.type;
        output->declared = (rg_type){type.kind, type.dtype};
    }
    rg_model_forget(mutant);
    return mutant;
}

rg_model *rg_with_open_sizes(rg_arena *arena, const rg_model *mutant)
{
    rg_model *copy = fresh_copy(arena, mutant);
    for (size_t i = 0; i < copy->graph->inputs.count; i++) {
        rg_value *input = copy->graph->inputs.items[i];
        rg_shape shape = input->declared.shape = rg_shape_copy(copy->arena, input->declared.shape);
        for (int at = 0; !input->initializer && at < shape.rank; at++)
            if (rg_dim_is_number(shape.dims[at]) && shape.dims[at].number > 1)
                shape.dims[at] = rg_dim_symbol(
                    copy->dims, rg_sprintf(arena, "n%lld", (long long)shape.dims[at].number));
    }
    rg_model_forget(copy);
    return copy;
}
