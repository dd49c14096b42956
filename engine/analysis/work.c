#include "engine/analysis/work.h"

#include <math.h>

#include "ops/geometry/einsum.h"
#include "ops/op.h"

typedef struct gauge {
    const rg_node *node;
    const rg_symbol_sizes *sizing;
    rg_arena *scratch;
} gauge;

/* ---- Sizes ---- */

static int rank_of(const rg_value *value)
{
    return value ? value->fact.type.shape.rank : 0;
}

static rg_dim dim_of(const gauge *g, const rg_value *value, int axis)
{
    return rg_dim_resolve(g->node->graph->model->dims, value->fact.type.shape.dims[axis]);
}

/* A negative axis counts from the back. One that the value lacks has size 1. */
static double size_of(const gauge *g, const rg_value *value, int axis)
{
    axis += axis < 0 ? rank_of(value) : 0;
    if (axis < 0 || axis >= rank_of(value))
        return 1;
    return fmax(rg_dim_estimate(dim_of(g, value, axis), g->sizing), 0);
}

/* The elements on the axes from `first` on. */
static double count_from(const gauge *g, const rg_value *value, int first)
{
    double count = value && rg_shape_has_rank(value->fact.type.shape);
    for (int axis = first; axis < rank_of(value); axis++)
        count *= size_of(g, value, axis);
    return count;
}

static double count_of(const gauge *g, const rg_value *value)
{
    return count_from(g, value, 0);
}

static double bytes_of(const gauge *g, const rg_value *value)
{
    return value ? count_of(g, value) * rg_dtype_bits(value->fact.type.dtype) / 8 : 0;
}

static const rg_value *input(const gauge *g, int index)
{
    return rg_node_input(g->node, index);
}

static const rg_value *result(const gauge *g)
{
    return rg_node_output(g->node, 0);
}

static bool has_flag(const gauge *g, const char *name)
{
    const rg_attr *attr = rg_node_attr(g->node, name);
    return attr && attr->kind == RG_ATTR_INT && attr->i;
}

/* ---- Sums of products: how many products each operator makes ---- */

static double matrix_products(const gauge *g)
{
    int inner = !has_flag(g, "transA") ? -1 : has_flag(g, "transBatchA") ? 0 : -2;
    return count_of(g, result(g)) * size_of(g, input(g, 0), rank_of(input(g, 0)) > 1 ? inner : 0);
}

static double conv_products(const gauge *g)
{
    const rg_value *filters = input(g, rg_node_is(g->node, "QLinearConv") ? 3 : 1);
    const rg_value *image = rg_node_is(g->node, "ConvTranspose") ? input(g, 0) : result(g);
    return count_of(g, image) * count_from(g, filters, 1);
}

static double recurrent_products(const gauge *g)
{
    double steps = size_of(g, input(g, 0), 0) * size_of(g, input(g, 0), 1);
    return steps * (count_of(g, input(g, 1)) + count_of(g, input(g, 2)));
}

/* One for each combination of the labels' indices. */
static double einsum_products(const gauge *g)
{
    rg_error ignored;
    rg_infer in = rg_infer_begin(g->node, g->scratch, &ignored);
    const rg_ints *labels = rg_einsum_subscripts(&in);
    rg_map seen = {g->scratch};
    double count = 1;
    for (int i = 0; labels && i < g->node->input_count; i++)
        for (int axis = 0; axis < labels[i].count; axis++) {
            double size = size_of(g, input(g, i), axis);
            if (size == 1 || rg_map_get(&seen, RG_KEY(labels[i].items[axis])))
                continue;
            rg_map_put(&seen, RG_KEY(labels[i].items[axis]), g);
            count *= size;
        }
    return count;
}

/* Keys have their tokens on the last axis but one, whether their heads are split or not. */
static double attention_products(const gauge *g)
{
    int at = rg_schema_input_index(g->node->schema, "past_key");
    const rg_value *past = at < 0 ? NULL : input(g, at);
    double keys = size_of(g, input(g, 1), -2) + (past ? size_of(g, past, -2) : 0);
    return keys * (count_of(g, input(g, 0)) + count_of(g, result(g)));
}

static double projected_attention_products(const gauge *g)
{
    double projecting = count_of(g, input(g, 0)) * size_of(g, input(g, 1), 1);
    return projecting + 2 * size_of(g, input(g, 0), 1) * count_of(g, result(g));
}

static double products(const gauge *g)
{
    const rg_node *node = g->node;
    if (strstr(node->op_type, "Conv"))
        return conv_products(g);
    if (*node->domain && rg_streq(node->op_type, "Attention"))
        return projected_attention_products(g);
    if (strstr(node->op_type, "Attention"))
        return attention_products(g);
    if (rg_schema_attr(node->schema, "hidden_size"))
        return recurrent_products(g);
    return rg_node_is(node, "Einsum") ? einsum_products(g) : matrix_products(g);
}

/* ---- Nodes ---- */

static bool is_one_of(const rg_node *node, const char *const *names)
{
    while (*names && !rg_node_is(node, *names))
        names++;
    return *names != NULL;
}

static bool touches_no_data(const rg_node *node)
{
    static const char *const names[] = {"Constant", "Flatten", "Identity",  "Reshape", "Shape",
                                        "Size",     "Squeeze", "Unsqueeze", NULL};
    return is_one_of(node, names);
}

static bool reads_only_what_it_gives(const rg_node *node)
{
    static const char *const names[] = {"Gather", "GatherElements", "GatherND", "Slice", NULL};
    return is_one_of(node, names);
}

rg_workload rg_node_work(const rg_node *node, const rg_symbol_sizes *sizing, rg_arena *scratch)
{
    if (touches_no_data(node) || node->subgraphs.count)
        return (rg_workload){0};
    const gauge *g = &(gauge){node, sizing, scratch};
    double read = 0, written = 0, most = count_of(g, result(g));
    for (int i = 0; i < node->input_count; i++) {
        read += bytes_of(g, input(g, i));
        most = fmax(most, count_of(g, input(g, i)));
    }
    for (int i = 0; i < node->output_count; i++)
        written += bytes_of(g, node->outputs[i]);
    if (reads_only_what_it_gives(node))
        return (rg_workload){0, 2 * written};
    if (rg_node_has(node, RG_HEAVY) && !node->is_invalid)
        return (rg_workload){2 * products(g), read + written};
    return (rg_workload){rg_node_has(node, RG_MOVES_DATA) ? 0 : most, read + written};
}

static bool has_known_size(const rg_value *value)
{
    return !value || (value->fact.type.kind == RG_KIND_TENSOR && value->fact.type.dtype &&
                      rg_shape_has_rank(value->fact.type.shape));
}

bool rg_node_work_is_known(const rg_node *node)
{
    bool is_known = node->op && !node->subgraphs.count;
    for (int i = 0; i < node->input_count; i++)
        is_known &= has_known_size(node->inputs[i].value);
    for (int i = 0; i < node->output_count; i++)
        is_known &= has_known_size(node->outputs[i]);
    return is_known;
}

/* ---- Models ---- */

typedef struct work_total {
    rg_workload work;
    rg_map sizes; /* from the polynomials of symbols to the doubles that they are taken for */
    rg_arena *scratch;
} work_total;

static bool is_unsized_symbol(const work_total *total, rg_dim dim)
{
    return dim.kind == RG_DIM_SYMBOLIC && !rg_map_get(&total->sizes, RG_KEY(dim.polynomial));
}

static void take_for(work_total *total, rg_dim symbol, double size)
{
    rg_map_put(&total->sizes, RG_KEY(symbol.polynomial),
               RG_COPY_ARRAY(total->scratch, double, &size, 1));
}

static double typical_size(void *context, rg_dim symbol)
{
    const work_total *total = context;
    const double *size =
        rg_dim_is_known(symbol) ? rg_map_get(&total->sizes, RG_KEY(symbol.polynomial)) : NULL;
    return size ? *size : RG_TYPICAL_SIZE;
}

/* Inference gives up on a size that has no short expression. It is then most likely what a Reshape
 * asks for, or what the operands broadcast to. Not positive if neither says. */
static double likely_size(const gauge *g, int axis)
{
    if (rg_node_is(g->node, "Reshape")) {
        const rg_fact *target = &input(g, 1)->fact;
        return target->contents ? rg_dim_estimate(target->contents[axis], g->sizing) : 0;
    }
    double size = 0;
    for (int i = 0; i < g->node->input_count; i++)
        if (rank_of(input(g, i)) == rank_of(result(g)))
            size = fmax(size, size_of(g, input(g, i), axis));
    return size;
}

static void guess_sizes(work_total *total, const gauge *g)
{
    bool is_reshape = rg_node_is(g->node, "Reshape");
    for (int pass = 0; pass <= is_reshape; pass++)
        for (int axis = 0; axis < rank_of(result(g)); axis++) {
            rg_dim dim = dim_of(g, result(g), axis);
            if (!rg_dim_has_fresh(dim) || !is_unsized_symbol(total, dim))
                continue;
            double size = pass == 0 ? likely_size(g, axis) /* or else what a -1 stands for */
                                    : size_of(g, result(g), axis) * count_of(g, input(g, 0)) /
                                          fmax(count_of(g, result(g)), 1);
            if (size > 0)
                take_for(total, dim, size);
        }
}

static void add_node_work(void *context, rg_node *node)
{
    work_total *total = context;
    rg_symbol_sizes sizing = {typical_size, total};
    if (node->op && !node->is_invalid)
        guess_sizes(total, &(gauge){node, &sizing, total->scratch});
    rg_workload work = rg_node_work(node, &sizing, total->scratch);
    total->work.arithmetic += work.arithmetic;
    total->work.bytes += work.bytes;
}

rg_workload rg_model_work(const rg_model *model, rg_arena *scratch)
{
    work_total total = {.sizes = {scratch}, .scratch = scratch};
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        rg_shape shape = model->graph->inputs.items[i]->fact.type.shape;
        rg_dim first = shape.rank ? rg_dim_resolve(model->dims, shape.dims[0]) : RG_UNKNOWN_DIM;
        if (is_unsized_symbol(&total, first))
            take_for(&total, first, 1);
    }
    rg_graph_walk(model->graph, add_node_work, &total);
    return total.work;
}
