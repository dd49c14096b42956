#include "engine/match/emit.h"

#include <float.h>

#include "engine/match/draft.h"
#include "engine/match/evaluate.h"
#include "engine/match/match.h"
#include "engine/match/parameters.h"
#include "ir/elements.h"
#include "ir/print.h"
#include "ops/declared.h"
#include "ops/propagate.h"

/* A named argument: a computed value, or an attribute that **rest carries over. */
typedef struct argument {
    const char *name;
    rg_object value;
    const rg_attr *attr;
} argument;

/* A node to be built. */
typedef struct request {
    rg_attempt *attempt;
    const rg_expr *expr;
    const char *domain, *op_type;
    rg_object inputs;
    RG_VEC(argument) named;
    const rg_expr *outputs;

    bool is_computed, is_declared;
    const rg_schema *schema;
    const rg_op *op;
} request;

#define DECLINE(r, kind, ...)                                          \
    ((r)->attempt->draft->lacked_operator |= (kind) == RG_MISS_TARGET, \
     rg_attempt_decline((r)->attempt, kind, (r)->expr, __VA_ARGS__))

/* ---- The operator ---- */

static bool reads_only_constants(const request *r)
{
    for (int i = 0; i < r->inputs.count; i++)
        if (r->inputs.items[i].kind == RG_TENSOR && !rg_draft_is_constant(r->inputs.items[i].value))
            return false;
    for (size_t i = 0; i < r->named.count; i++)
        if (r->named.items[i].value.kind == RG_TENSOR &&
            !rg_draft_is_constant(r->named.items[i].value.value))
            return false;
    return true;
}

static bool choose_schema(request *r)
{
    const rg_draft *draft = r->attempt->draft;
    const rg_op *op = rg_op_find(r->domain, r->op_type);
    r->is_computed = !draft->sample && !draft->keeps_nodes && op && op->eval &&
                     op->traits & RG_PURE && !(op->traits & RG_QUANTIZATION) &&
                     reads_only_constants(r);

    const rg_declared *declared =
        rg_declared_find(draft->graph->model->declared, r->domain, r->op_type);
    r->is_declared = declared != NULL;
    r->op = declared ? &declared->op : op;

    /* A computed node never reaches the model, so the model's opset need not have it. */
    int64_t opset = rg_graph_opset(draft->graph, r->domain);
    r->schema = declared ? &declared->schema : rg_schema_find(r->domain, r->op_type, opset);
    if (!r->schema && (r->is_computed || (opset == 0 && *r->domain)))
        r->schema =
            rg_schema_find(r->domain, r->op_type, opset = rg_schema_newest_opset(r->domain));
    if (r->schema && !r->schema->is_deprecated && (!op || opset >= op->since) &&
        !rg_model_find_function(draft->graph->model, r->domain, r->op_type, ""))
        return true;
    return DECLINE(r, RG_MISS_TARGET, "opset %d has no %s", (int)opset, r->op_type);
}

/* The model outlives the rule set, which holds the signatures of declared operators. */
static const char *lasting(const request *r, const char *name)
{
    return r->is_declared ? rg_strdup(r->attempt->draft->graph->model->arena, rg_str_of(name))
                          : name;
}

/* ---- The target ---- */

/* The element type that targets list an operator under. */
static rg_dtype working_dtype(const rg_node *node)
{
    const rg_value *output = rg_node_output(node, 0), *input = rg_node_input(node, 0);
    for (int i = 0; output && i < node->schema->input_count; i++)
        if (node->schema->inputs[i].group == node->schema->outputs[0].group)
            return output->fact.type.dtype;
    return input ? input->fact.type.dtype : output ? output->fact.type.dtype : RG_DTYPE_UNKNOWN;
}

static const char *point_to_target(const rg_attempt *attempt, const char *spelling, rg_dtype dtype)
{
    const rg_ruleset *set = attempt->target->set;
    for (size_t i = 0; i < set->targets.count; i++) {
        const rg_target *target = rg_ruleset_target(set, set->targets.items[i]->name);
        if (rg_target_types(target, spelling) & rg_dtypes_of(dtype))
            return rg_sprintf(attempt->arena, ", but target %s has", target->name);
    }
    return ", nor has any other: a `target` entry must list it under `operators`";
}

/* One of the node's inputs or attributes, for a target's condition. */
static rg_object parameter_of(rg_infer *in, const char *name)
{
    int index = rg_schema_input_index(in->schema, name);
    if (index < 0)
        return rg_parameter_value(in, name);
    if (in->schema->inputs[index].arity != RG_VARIADIC)
        return rg_object_of_value(rg_node_input(in->node, index));

    int count = (int)rg_max(in->node->input_count - index, 0);
    rg_object *items = RG_NEW_ARRAY(in->arena, rg_object, count);
    for (int i = 0; i < count; i++)
        items[i] = rg_object_of_value(rg_node_input(in->node, index + i));
    return rg_object_of_list(items, count);
}

static bool meets_condition(rg_attempt *attempt, const rg_node *node, const rg_clause *condition)
{
    rg_infer in = rg_infer_begin(node, attempt->arena, attempt->ignored);
    rg_attempt apart = *attempt;
    apart.draft = NULL; /* a condition builds no nodes */
    rg_scope scope = rg_scope_new(&apart, condition);
    for (size_t i = 0; i < condition->names.count; i++)
        scope.slots[i] = parameter_of(&in, condition->names.items[i]);
    return rg_object_truth(apart.dims, rg_evaluate(&apart, &scope, condition->result)) == RG_TRUE;
}

/* Whatever runs the matched nodes runs another standard one of their kind. And a lowering brings in
 * no new operator by keeping one that the model has. */
static bool is_like_matched(const rg_attempt *attempt, const rg_node *node, rg_dtype dtype)
{
    for (size_t i = 0; i < attempt->matched.count; i++) {
        const rg_node *matched = attempt->matched.items[i];
        if (matched->schema == node->schema &&
            (*node->domain ? attempt->draft->keeps_nodes
                           : dtype && working_dtype(matched) == dtype))
            return true;
    }
    return false;
}

static bool check_target(const request *r, const rg_node *node)
{
    rg_attempt *attempt = r->attempt;
    const rg_target *target = attempt->target;
    rg_dtype dtype = working_dtype(node);
    if (!dtype && r->is_declared && rg_node_input(node, 0)) /* its outputs need not be declared */
        dtype = rg_node_input(node, 0)->fact.type.dtype;
    if (!target || r->is_computed || is_like_matched(attempt, node, dtype))
        return true;

    const char *spelling = rg_op_spelling(attempt->arena, node->domain, node->op_type);
    int64_t opset = rg_graph_opset(node->graph, "");
    const rg_listing *listing = rg_target_listing(target, spelling, opset);
    if (!listing || !(listing->dtypes & rg_dtypes_of(dtype)))
        return DECLINE(r, RG_MISS_TARGET, "target %s has no %s for %s%s", target->name, spelling,
                       rg_dtype_name(dtype),
                       r->is_declared ? point_to_target(attempt, spelling, dtype) : "");
    if (!rg_listing_has_opset(listing, opset))
        return DECLINE(r, RG_MISS_TARGET, "target %s has %s only up to opset %d", target->name,
                       spelling, listing->last_opset);
    return !listing->condition || meets_condition(attempt, node, listing->condition) ||
           DECLINE(r, RG_MISS_TARGET, "target %s has %s only if %s", target->name, spelling,
                   rg_span_line(attempt->arena, rg_expr_last(listing->condition->result)->span));
}

/* ---- Inputs ---- */

/* Positional and named inputs in their places, without the absent ones at the end. */
static rg_object arrange_inputs(const request *r)
{
    int count = (int)rg_max(r->inputs.count, r->schema->input_count);
    rg_object *inputs = RG_NEW_ARRAY(r->attempt->arena, rg_object, count);
    for (int i = 0; i < count; i++)
        inputs[i] = i < r->inputs.count ? r->inputs.items[i] : RG_NONE_OBJECT;
    for (size_t i = 0; i < r->named.count; i++) {
        int index = rg_schema_input_index(r->schema, r->named.items[i].name);
        if (index >= 0 && !r->named.items[i].attr)
            inputs[index] = r->named.items[i].value;
    }
    while (count > 0 && inputs[count - 1].kind == RG_NONE)
        count--;
    return rg_object_of_list(inputs, count);
}

static bool has_real(rg_object object)
{
    for (int i = 0; object.kind == RG_LIST && i < object.count; i++)
        if (has_real(object.items[i]))
            return true;
    return object.kind == RG_REAL;
}

/* The type of the tensors that it must agree with or, if there are none, its natural one. */
static rg_dtype literal_dtype(const request *r, rg_object inputs, int index)
{
    const rg_port *port = rg_schema_input(r->schema, index);
    rg_dtype first = RG_DTYPE_UNKNOWN;
    for (int i = inputs.count; i-- > 0;) {
        if (inputs.items[i].kind != RG_TENSOR)
            continue;
        first = inputs.items[i].value->fact.type.dtype;
        if (port->group >= 0 && rg_schema_input(r->schema, i)->group == port->group)
            return first;
    }
    bool takes_floats = (port->dtypes & rg_dtypes_of(RG_F32)) != 0;
    if (takes_floats && rg_dtype_is_float(first) && port->dtypes & rg_dtypes_of(first) && index > 0)
        return first;
    if (port->dtypes & rg_dtypes_of(RG_I64) && !(takes_floats && has_real(inputs.items[index])))
        return RG_I64;
    return takes_floats || !port->dtypes ? RG_F32 : (rg_dtype)__builtin_ctzll(port->dtypes);
}

static bool is_symbolic(rg_object object)
{
    for (int i = 0; object.kind == RG_LIST && i < object.count; i++)
        if (is_symbolic(object.items[i]))
            return true;
    return object.kind == RG_INTEGER && !rg_dim_is_number(object.integer);
}

/* For a message, which only a watcher reads. */
static const char *spell(const request *r, rg_object object)
{
    rg_text text = {.arena = r->attempt->arena};
    if (r->attempt->watcher)
        rg_object_print(&text, object);
    return rg_text_string(&text);
}

static bool decline_input(const request *r, int index, rg_object value, rg_dtype dtype)
{
    const char *name = rg_schema_input(r->schema, index)->name;
    if (!is_symbolic(value))
        return DECLINE(r, RG_MISS_EMIT, "input '%s' cannot be made a constant of type %s", name,
                       rg_dtype_name(dtype));
    return DECLINE(r, RG_MISS_EMIT,
                   "input '%s' cannot be made a constant, because %s is symbolic%s", name,
                   spell(r, value),
                   rg_streq(r->op_type, "Reshape")
                       ? "; write Reshaped(x, s), or reshape_spec(x, s) as the operand"
                       : "");
}

static bool set_inputs(const request *r, rg_node *node, rg_object inputs)
{
    for (int i = 0; i < inputs.count; i++) {
        if (inputs.items[i].kind == RG_NONE)
            continue;
        rg_dtype dtype = literal_dtype(r, inputs, i);
        rg_node_set_input(node, i, rg_draft_value(r->attempt->draft, inputs.items[i], dtype));
        if (!node->inputs[i].value)
            return decline_input(r, i, inputs.items[i], dtype);
    }
    return true;
}

/* ---- Attributes ---- */

/* A float that overflows or vanishes changes the meaning, as does any rounding beside f64 data. */
static bool to_float(const rg_node *node, rg_object value, float *number)
{
    double exact;
    if (!rg_object_to_real(value, &exact) || fabs(exact) > FLT_MAX ||
        (exact != 0 && fabs(exact) < FLT_MIN))
        return false;
    *number = (float)exact;
    const rg_value *input = rg_node_input(node, 0);
    return *number == exact || !input || input->fact.type.dtype != RG_F64;
}

static bool to_list(rg_arena *arena, const rg_node *node, rg_object list, rg_attr *attr)
{
    if (list.kind != RG_LIST)
        return false;
    float *floats = RG_NEW_ARRAY(arena, float, list.count);
    rg_str *strings = RG_NEW_ARRAY(arena, rg_str, list.count);
    for (int i = 0; i < list.count; i++) {
        rg_object item = list.items[i];
        if (attr->kind == RG_ATTR_FLOATS ? !to_float(node, item, &floats[i]) : item.kind != RG_TEXT)
            return false;
        if (item.kind == RG_TEXT)
            strings[i] = (rg_str){rg_strdup(arena, item.text), item.text.length};
    }
    if (attr->kind == RG_ATTR_FLOATS)
        attr->floats = (rg_floats){floats, list.count};
    else
        attr->strings = (rg_strs){strings, list.count};
    return true;
}

/* A matched constant is kept as it is. One number for ConstantOfShape gets the axis that it needs.
 */
static const rg_tensor *to_tensor(const request *r, rg_object object)
{
    rg_draft *draft = r->attempt->draft;
    rg_arena *arena = draft->graph->model->arena;
    rg_value *value = object.kind == RG_TENSOR
                          ? object.value
                          : rg_draft_value(draft, object, has_real(object) ? RG_F32 : RG_I64);
    if (!value)
        return NULL;
    bool is_matched = object.kind == RG_TENSOR && value->fact.constant &&
                      !(value->producer && value->producer->marks & RG_MARK_DRAFTED);
    const rg_tensor *tensor = rg_draft_settle(draft, value, r->attempt->ignored)->fact.constant;
    if (!tensor)
        return NULL;
    tensor = rg_tensor_copy(arena, tensor);
    return !is_matched && tensor->count == 1 && rg_streq(r->op_type, "ConstantOfShape")
               ? rg_tensor_view(arena, tensor, RG_INTS(1))
               : tensor;
}

static bool to_attr(const request *r, const rg_node *node, rg_object value, rg_attr *attr)
{
    rg_arena *arena = node->graph->model->arena;
    switch (attr->kind) {
    case RG_ATTR_FLOAT:
        return to_float(node, value, &attr->f);
    case RG_ATTR_INT:
        return rg_object_to_int(value.kind == RG_TYPE ? rg_object_of_int(value.dtype) : value,
                                &attr->i);
    case RG_ATTR_INTS:
        return rg_object_to_ints(arena, value, &attr->ints);
    case RG_ATTR_STRING:
        if (value.kind == RG_TEXT)
            attr->s = (rg_str){rg_strdup(arena, value.text), value.text.length};
        return value.kind == RG_TEXT;
    case RG_ATTR_TENSOR:
        attr->tensor = to_tensor(r, value);
        return attr->tensor != NULL;
    default:
        return (attr->kind == RG_ATTR_FLOATS || attr->kind == RG_ATTR_STRINGS) &&
               to_list(arena, node, value, attr);
    }
}

static const char *what_it_holds(rg_attr_kind kind)
{
    switch (kind) {
    case RG_ATTR_FLOAT:
        return "a float32 (beside f64 data, an exact one)";
    case RG_ATTR_INT:
        return "a whole number";
    case RG_ATTR_STRING:
        return "text";
    case RG_ATTR_TENSOR:
        return "a number, a list of numbers, or a tensor that is computed from constants";
    case RG_ATTR_FLOATS:
        return "a list of float32 (beside f64 data, exact ones)";
    case RG_ATTR_INTS:
        return "a list of whole numbers";
    case RG_ATTR_STRINGS:
        return "a list of texts";
    default:
        return "what no rule can write";
    }
}

static bool set_attr(const request *r, rg_node *node, const argument *given)
{
    const rg_attr_schema *schema = rg_schema_attr(r->schema, given->name);
    if (!schema || given->value.kind == RG_NONE)
        return true;
    rg_attr attr = {lasting(r, schema->fallback.name), schema->fallback.kind};
    if (given->attr)
        attr = *given->attr;
    else if (!to_attr(r, node, given->value, &attr))
        return DECLINE(r, RG_MISS_EMIT, "attribute '%s' cannot hold %s: it takes %s", given->name,
                       spell(r, given->value), what_it_holds(attr.kind));
    if (!schema->has_default || !rg_attr_equal(&attr, &schema->fallback))
        rg_node_set_attr(node, attr);
    return true;
}

/* A parameter that this version lacks can be left out only where that means the same. */
static bool check_left_out(const request *r, const rg_node *node, const argument *given)
{
    if (rg_schema_attr(r->schema, given->name) || given->value.kind == RG_NONE ||
        (!given->attr && rg_schema_input_index(r->schema, given->name) >= 0))
        return true;
    rg_infer in = rg_infer_begin(node, r->attempt->arena, r->attempt->ignored);
    return (!given->attr && rg_parameter_is_default(&in, given->name, given->value)) ||
           DECLINE(r, RG_MISS_TARGET, "%s has no '%s' in this opset", r->op_type, given->name);
}

/* ---- Nodes ---- */

static bool finish_node(const request *r, rg_node *node)
{
    for (size_t i = 0; i < r->named.count; i++)
        if (!set_attr(r, node, &r->named.items[i]))
            return false;
    for (int i = 0; i < node->output_count; i++)
        if (!r->outputs || i >= r->outputs->count || r->outputs->items[i]->kind != RG_EXPR_NONE)
            rg_node_add_output(node, i, NULL);
    if (rg_node_infer(node, r->attempt->arena, r->attempt->ignored) == RG_INFERRED_INVALID)
        return DECLINE(r, RG_MISS_EMIT, "%s: %s", r->op_type, r->attempt->ignored->message);
    if (node->is_disputed && !r->attempt->draft->sample)
        return DECLINE(r, RG_MISS_EMIT, "runtimes differ on what this %s gives", r->op_type);
    for (size_t i = 0; i < r->named.count; i++)
        if (!check_left_out(r, node, &r->named.items[i]))
            return false;
    if (!r->attempt->draft->sample && !rg_node_means_newest(r->attempt, node))
        return DECLINE(r, RG_MISS_TARGET, "%s means something else in this opset", r->op_type);
    return check_target(r, node);
}

/* Of a list or a short vector. It is 0 if it is not known. */
static int length_of(rg_object list)
{
    enum { LONGEST = 1 << 12 };
    if (list.kind != RG_TENSOR)
        return list.kind == RG_LIST ? list.count : 0;
    int64_t count = rg_shape_static_count(list.value->fact.type.shape);
    return count > 0 && count <= LONGEST ? (int)count : 0;
}

/* The outputs that the line names or, with a *run among them, as many as the parameters ask for. */
static int count_outputs(const request *r)
{
    bool has_run = false;
    for (int i = 0; r->outputs && i < r->outputs->count; i++)
        has_run |= r->outputs->items[i]->kind == RG_EXPR_STAR;
    for (size_t i = 0; has_run && i < r->named.count; i++)
        if (rg_streq(r->named.items[i].name, "split") && length_of(r->named.items[i].value) > 0)
            return length_of(r->named.items[i].value);
    return r->outputs ? r->outputs->count : 1;
}

static rg_object build(request *r)
{
    rg_draft *draft = r->attempt->draft;
    if (!draft || !choose_schema(r))
        return RG_UNKNOWN_OBJECT;
    rg_object inputs = arrange_inputs(r);
    if (inputs.count > 0 && !rg_schema_input(r->schema, inputs.count - 1)) {
        DECLINE(r, RG_MISS_TARGET, "%s has fewer inputs in this opset", r->op_type);
        return RG_UNKNOWN_OBJECT;
    }

    int output_count = count_outputs(r);
    rg_node *node = rg_node_new(draft->graph, lasting(r, r->schema->domain),
                                lasting(r, r->schema->name), inputs.count, output_count);
    node->schema = r->schema;
    node->op = r->is_declared || !rg_schema_has_legacy_broadcast(r->schema) ? r->op : NULL;
    node->marks = RG_MARK_DRAFTED | (r->is_computed ? RG_MARK_COMPUTED : 0);
    rg_vec_push(draft->arena, &draft->nodes, node);
    if (!set_inputs(r, node, inputs) || !finish_node(r, node))
        return RG_UNKNOWN_OBJECT;

    rg_object *outputs = RG_NEW_ARRAY(draft->arena, rg_object, output_count);
    for (int i = 0; i < output_count; i++)
        outputs[i] = rg_object_of_value(node->outputs[i]);
    return r->outputs ? rg_object_of_list(outputs, output_count) : outputs[0];
}

static bool add_named(request *r, const rg_expr *item, rg_object value)
{
    if (item->kind == RG_EXPR_KEYWORD) {
        rg_vec_push(r->attempt->arena, &r->named, (argument){item->name, value});
        return value.kind != RG_UNKNOWN;
    }
    for (int i = 0; value.kind == RG_PARAMETERS && i < value.count; i++) {
        const rg_parameter *p = &value.parameters[i];
        argument carried = {p->name, p->attr ? (rg_object){0} : rg_object_of_value(p->input),
                            p->attr};
        rg_vec_push(r->attempt->arena, &r->named, carried);
    }
    return value.kind == RG_PARAMETERS || value.kind == RG_NONE;
}

rg_object rg_emit_operator(rg_attempt *attempt, const rg_scope *scope, const rg_expr *call,
                           const rg_expr *outputs)
{
    request r = {attempt, call, call->domain, call->name, .outputs = outputs};
    r.inputs = rg_evaluate_all(attempt, scope, call->items, call->positional);
    if (r.inputs.kind != RG_LIST)
        return RG_UNKNOWN_OBJECT;

    /* The rest goes first, so that a parameter which the call names overrides it. */
    for (int i = call->count; i-- > call->positional;) {
        const rg_expr *item = call->items[i];
        if (!add_named(&r, item, rg_evaluate(attempt, scope, item->items[0]))) {
            rg_attempt_miss(attempt, (rg_miss){RG_MISS_EMIT, .expr = item, scope, RG_UNKNOWN_OBJECT,
                                               "its value is not known"});
            return RG_UNKNOWN_OBJECT;
        }
    }
    if (call->kind == RG_EXPR_ANY_OPERATOR) {
        if (r.inputs.items[0].kind != RG_TEXT)
            return RG_UNKNOWN_OBJECT;
        rg_split_spelling(attempt->arena, r.inputs.items[0].text, &r.domain, &r.op_type);
        r.inputs = rg_object_of_list(r.inputs.items + 1, r.inputs.count - 1);
    }
    return build(&r);
}

rg_object rg_emit_arithmetic(rg_attempt *attempt, const rg_expr *expr, rg_object operands)
{
    request r = {attempt, expr, "", rg_expr_operator(expr), operands};
    return r.op_type ? build(&r) : RG_UNKNOWN_OBJECT;
}

/* ---- Forms ---- */

static bool build_form(rg_attempt *attempt, const rg_scope *scope, void *result)
{
    size_t mark = attempt->draft->nodes.count;
    rg_object value = *(rg_object *)result = rg_evaluate(attempt, scope, scope->clause->pattern);
    if (value.kind == RG_UNKNOWN)
        rg_draft_roll_back(attempt->draft, mark);
    return value.kind != RG_UNKNOWN;
}

rg_object rg_emit_form(rg_attempt *attempt, const rg_define *define, rg_object arguments)
{
    rg_object result = RG_UNKNOWN_OBJECT;
    for (size_t i = 0; attempt->draft && i < define->clauses.count; i++) {
        rg_scope scope = rg_scope_new(attempt, define->clauses.items[i]);
        for (int j = 0; j < arguments.count; j++)
            scope.slots[j] = arguments.items[j];
        if (scope.clause->is_emittable &&
            rg_match_guards(attempt, &scope, (rg_continuation){build_form, &result}))
            break;
    }
    return result;
}
