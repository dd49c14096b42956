#include "engine/match/example_model.h"

#include "base/random.h"
#include "engine/match/draft.h"
#include "engine/match/evaluate.h"
#include "engine/match/match.h"
#include "engine/match/parameters.h"
#include "engine/match/reasons.h"
#include "ir/clone.h"
#include "ir/elements.h"
#include "ops/op.h"
#include "ops/propagate.h"

enum { IR_VERSION = 10, MOST_ELEMENTS = 1 << 22 };

typedef struct sampler {
    rg_model *model;
    rg_scope scope;
    rg_variation variation;
    rg_random random;
    const rg_expr *culprit; /* the last thing that could not be built */
    const char *complaint;
} sampler;

#define REFUSE(attempt, expr, ...) rg_attempt_decline(attempt, RG_MISS_EMIT, expr, __VA_ARGS__)

/* ---- Types ---- */

/* As in exported files, a formula such as `past + seq` is the name of one symbol. */
static rg_dim read_dim(rg_attempt *attempt, const rg_expr *expr)
{
    if (expr->kind == RG_EXPR_INTEGER)
        return rg_dim_of(expr->integer);
    if (expr->kind != RG_EXPR_NAME && (expr->kind < RG_EXPR_ADD || expr->kind > RG_EXPR_MULTIPLY))
        return RG_UNKNOWN_DIM;
    return rg_dim_symbol(attempt->dims, rg_span_line(attempt->arena, expr->span));
}

static bool is_name(const rg_expr *expr, const char *name)
{
    return expr->kind == RG_EXPR_NAME && rg_streq(expr->name, name);
}

static bool read_shape(rg_attempt *attempt, const rg_expr *sizes, rg_shape *shape)
{
    bool is_list = sizes->kind == RG_EXPR_LIST;
    if (is_name(sizes, "..."))
        return true;
    if (is_list && sizes->count > RG_MAX_RANK)
        return REFUSE(attempt, sizes, "a tensor has at most %d axes", RG_MAX_RANK);

    double elements = 1;
    *shape = rg_shape_new(attempt->draft->graph->model->arena, is_list ? sizes->count : 1);
    for (int i = 0; i < shape->rank; i++) {
        const rg_expr *size = is_list ? sizes->items[i] : sizes;
        if (is_name(size, "_"))
            continue;
        rg_dim dim = shape->dims[i] = read_dim(attempt, size);
        if (!rg_dim_is_known(dim))
            return REFUSE(attempt, size, "a size is a whole number, a name or _");
        elements *= rg_dim_is_number(dim) ? (double)dim.number : 1;
    }
    return elements <= MOST_ELEMENTS ||
           REFUSE(attempt, sizes, "an example's tensor has at most %d elements", MOST_ELEMENTS);
}

static bool read_type(rg_attempt *attempt, const rg_expr *expr, rg_type *type)
{
    const sampler *s = attempt->draft->context;
    rg_dtype dtype = rg_dtype_named(rg_str_of(expr->items[0]->name));
    *type = (rg_type){RG_KIND_TENSOR,
                      dtype == RG_F32 && s->variation.dtype ? s->variation.dtype : dtype};
    return read_shape(attempt, expr->items[1], &type->shape);
}

/* ---- Elements ---- */

static bool store(rg_tensor *tensor, int64_t at, rg_object number)
{
    double real;
    int64_t integer;
    if (rg_dtype_is_float(tensor->dtype) && rg_object_to_real(number, &real))
        rg_tensor_set_real(tensor, at, real);
    else if (rg_object_to_int(number, &integer))
        rg_tensor_set_int(tensor, at, integer);
    else
        return false;
    return true;
}

/* Nested lists are read row by row. */
static bool store_listed(rg_tensor *tensor, int64_t *at, rg_object listed)
{
    if (listed.kind != RG_LIST)
        return *at < tensor->count && store(tensor, (*at)++, listed);
    for (int i = 0; i < listed.count; i++)
        if (!store_listed(tensor, at, listed.items[i]))
            return false;
    return true;
}

static bool store_given(rg_tensor *tensor, rg_object given)
{
    int64_t at = 0;
    if (given.kind == RG_LIST)
        return store_listed(tensor, &at, given) && at == tensor->count;
    while (at < tensor->count && store(tensor, at, given))
        at++;
    return at == tensor->count;
}

/* Without a range, integers are small and positive, so that they can index and divide. */
static bool store_random(rg_random *random, rg_tensor *tensor, rg_object range)
{
    bool is_float = rg_dtype_is_float(tensor->dtype),
         is_integer = !is_float && tensor->dtype != RG_BOOL;
    double low = is_float ? -1 : is_integer, high = is_integer ? 4 : 1;
    if (range.count && !(rg_object_to_real(range.items[0], &low) &&
                         rg_object_to_real(range.items[1], &high) && low <= high))
        return false;
    for (int64_t i = 0; i < tensor->count; i++)
        rg_tensor_set_real(tensor, i,
                           is_float ? rg_random_uniform(random, low, high)
                                    : floor(rg_random_uniform(random, low, high + 1)));
    return true;
}

static const rg_tensor *make_tensor(rg_attempt *attempt, const rg_expr *call, rg_type type)
{
    sampler *s = attempt->draft->context;
    rg_ints dims;
    if (!rg_dtype_is_number(type.dtype) || !rg_shape_to_ints(attempt->arena, type.shape, &dims)) {
        REFUSE(attempt, call, "a constant holds numbers, and its sizes are numbers too");
        return NULL;
    }
    rg_tensor *tensor = rg_tensor_new(s->model->arena, type.dtype, dims);
    rg_object given = rg_evaluate_all(attempt, &s->scope, call->items + 1, call->count - 1);
    if (given.kind == RG_LIST && (given.count == 1 ? store_given(tensor, given.items[0])
                                                   : store_random(&s->random, tensor, given)))
        return tensor;
    REFUSE(attempt, call, "expected one %s, a list of %lld, or a lowest and a highest",
           rg_dtype_name(type.dtype), (long long)tensor->count);
    return NULL;
}

static rg_object make_sample(rg_attempt *attempt, const rg_expr *expr)
{
    rg_draft *draft = attempt->draft;
    bool is_input = !expr->name;
    rg_type type;
    const rg_tensor *tensor = NULL;
    if (!read_type(attempt, is_input ? expr : expr->items[0], &type) ||
        (!is_input && !(tensor = make_tensor(attempt, expr, type))))
        return RG_UNKNOWN_OBJECT;
    if (!is_input && rg_streq(expr->name, "const"))
        return rg_object_of_value(rg_draft_constant(draft, tensor));

    rg_value *input = rg_graph_add_input(draft->graph, NULL, type);
    input->initializer = tensor;
    if (tensor)
        rg_vec_push(draft->graph->model->arena, &draft->graph->initializers, input);
    rg_value_infer(input);
    return rg_object_of_value(input);
}

/* ---- Models ---- */

static void note_miss(void *context, const rg_miss *miss)
{
    sampler *s = context;
    s->culprit = miss->expr;
    s->complaint = rg_miss_describe(s->model->arena, miss);
}

static bool is_tensor_list(rg_object list)
{
    for (int i = 0; list.kind == RG_LIST && i < list.count; i++)
        if (list.items[i].kind != RG_TENSOR)
            return false;
    return list.kind == RG_LIST && list.count > 0;
}

/* As in a file, the sizes that are neither numbers nor names are left open. */
static void add_output(rg_value *value)
{
    rg_type type = value->fact.type;
    type.shape = rg_shape_copy(value->graph->model->arena, type.shape);
    for (int i = 0; i < type.shape.rank; i++)
        if (!rg_dim_is_number(type.shape.dims[i]) && !rg_dim_name(type.shape.dims[i]))
            type.shape.dims[i] = RG_UNKNOWN_DIM;
    rg_graph_add_output(value->graph, value)->declared = type;
}

static void spell_defaults(rg_arena *arena, rg_node *node)
{
    rg_error ignored;
    rg_infer in = rg_infer_begin(node, arena, &ignored);
    for (int i = 0; i < node->schema->attr_count; i++) {
        rg_attr attr = node->schema->attrs[i].fallback;
        if (rg_node_attr(node, attr.name))
            continue;
        if (node->schema->attrs[i].has_default ||
            (attr.kind == RG_ATTR_INTS &&
             rg_object_to_ints(arena, rg_parameter_default(&in, attr.name), &attr.ints)))
            rg_node_set_attr(node, attr);
    }
}

static void link_node(const sampler *s, rg_node *node)
{
    if (s->variation.spells_defaults)
        spell_defaults(s->model->arena, node);
    if (s->variation.swaps_operands && node->input_count == 2 &&
        rg_node_has(node, RG_COMMUTATIVE)) {
        rg_value *first = node->inputs[0].value;
        rg_node_set_input(node, 0, node->inputs[1].value);
        rg_node_set_input(node, 1, first);
    }
    for (int i = 0; s->variation.exports_all && i < node->output_count; i++)
        if (node->outputs[i] && !rg_value_is_output(node->outputs[i]))
            add_output(node->outputs[i]);
    rg_model_import(s->model, node->domain, rg_schema_import_version(node->schema));
    rg_graph_insert(node, NULL);
}

static void name_value(rg_arena *arena, rg_value *value, const char *stem, int *count)
{
    if (value && !value->name)
        value->name = rg_sprintf(arena, "%s_%d", stem, ++*count);
}

/* The example's own names are kept: they also tell verify/ that an input is a mask. */
static void name_values(const sampler *s)
{
    rg_graph *graph = s->model->graph;
    for (size_t slot = 0; slot < s->scope.clause->names.count; slot++)
        if (s->scope.slots[slot].kind == RG_TENSOR)
            s->scope.slots[slot].value->name = s->scope.clause->names.items[slot];

    int inputs = 0, constants = 0, results = 0;
    for (size_t i = 0; i < graph->inputs.count; i++)
        name_value(s->model->arena, graph->inputs.items[i], "in", &inputs);
    for (size_t i = 0; i < graph->initializers.count; i++)
        name_value(s->model->arena, graph->initializers.items[i], "c", &constants);
    RG_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            name_value(s->model->arena, node->outputs[i], "v", &results);
}

static void finish(const sampler *s, rg_draft *draft, rg_object outputs)
{
    for (int i = 0; i < outputs.count; i++)
        add_output(outputs.items[i].value);
    for (size_t i = 0; i < draft->nodes.count; i++)
        link_node(s, draft->nodes.items[i]);
    rg_draft_keep_constants(draft, &(rg_values){0});
    name_values(s);
}

rg_model *rg_example_model(rg_arena *arena, const rg_example *example, rg_variation variation,
                           rg_error *error)
{
    const rg_expr *graph = example->graph.result;
    sampler s = {rg_model_create(arena, IR_VERSION), .variation = variation,
                 .culprit = rg_expr_last(graph), .complaint = "does not give tensors"};
    s.model->graph->name = "example";
    s.model->has_one_size_per_name = true;
    s.model->declared = example->set->declared;
    rg_model_import(s.model, "", variation.opset ? variation.opset : example->opset);

    rg_draft draft = rg_draft_begin(arena, s.model->graph);
    draft.sample = make_sample;
    draft.context = &s;
    rg_attempt attempt = {arena,
                          s.model->dims,
                          .watcher = &(rg_watcher){.missed = note_miss, .context = &s},
                          .ignored = error,
                          .clause = &example->graph,
                          .draft = &draft};
    s.scope = rg_scope_new(&attempt, &example->graph);
    rg_object result = rg_evaluate(&attempt, &s.scope, graph);
    rg_object outputs = result.kind == RG_LIST ? result : rg_object_of_list(&result, 1);
    if (!is_tensor_list(outputs)) {
        rg_span_fail(arena, error, s.culprit->span, "%s %s", rg_span_line(arena, s.culprit->span),
                     s.complaint);
        return NULL;
    }
    finish(&s, &draft, outputs);

    rg_model *model = rg_clone_model(arena, s.model); /* which leaves the facts behind */
    rg_model_bind(model);
    return model;
}

/* ---- Results ---- */

/* An output that a rule replaces by an input or by another output keeps its name in an Identity. */
static rg_value *behind_identity(rg_value *value)
{
    bool is_renamed = value->producer && rg_node_is(value->producer, "Identity");
    return is_renamed ? rg_node_input(value->producer, 0) : value;
}

bool rg_example_matches(rg_arena *arena, const rg_example *example, const rg_model *model,
                        const rg_watcher *watcher)
{
    int count = (int)model->graph->outputs.count;
    bool is_list = count > 1 && rg_expr_last(example->expected.pattern)->kind == RG_EXPR_LIST;
    rg_object *outputs = RG_NEW_ARRAY(arena, rg_object, count);
    for (int looks_behind = 0; looks_behind < 2; looks_behind++) {
        for (int i = 0; i < count; i++) {
            rg_value *output = model->graph->outputs.items[i]->use.value;
            outputs[i] = rg_object_of_value(looks_behind ? behind_identity(output) : output);
        }
        rg_error ignored;
        rg_attempt attempt = {arena, model->dims, NULL, watcher, &ignored, &example->expected};
        if (rg_match_subject(&attempt, is_list ? rg_object_of_list(outputs, count) : outputs[0]))
            return true;
    }
    return false;
}
