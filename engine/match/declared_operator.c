#include "engine/match/declared_operator.h"

#include "engine/language/declaration.h"
#include "engine/match/draft.h"
#include "engine/match/evaluate.h"
#include "engine/match/parameters.h"
#include "engine/match/reasons.h"
#include "ops/interpreter/interpreter.h"

enum { IR_VERSION = 10 };

/* One node's declaration, opened in a model of its own whose inputs stand for the node's. */
typedef struct expansion {
    rg_infer *in;
    const rg_declaration *declaration;
    rg_model *model;
    rg_draft draft;
    rg_reasons reasons;
    rg_watcher watcher;
    rg_attempt attempt;
    rg_scope scope;
} expansion;

/* A float64 run widens as it goes, so the meaning is built for the types that the model has. */
static rg_object stand_in(const expansion *e, int index)
{
    if (!rg_infer_has_input(e->in, index))
        return RG_NONE_OBJECT;
    rg_value *input = rg_graph_add_input(e->model->graph, NULL, (rg_type){0});
    rg_dtype narrow = e->in->node->inputs[index].value->fact.type.dtype;
    input->fact = *e->in->inputs[index];
    if (e->in->widen && narrow)
        input->fact.type.dtype = narrow;
    return rg_object_of_value(input);
}

static rg_object argument_for(const expansion *e, const char *name)
{
    const rg_infer *in = e->in;
    int index = rg_schema_input_index(in->schema, name);
    if (index < 0)
        return rg_parameter_value(e->in, name);
    if (in->schema->inputs[index].arity != RG_VARIADIC)
        return stand_in(e, index);

    int count = (int)rg_max(in->node->input_count - index, 0);
    rg_object *items = RG_NEW_ARRAY(in->arena, rg_object, count);
    for (int i = 0; i < count; i++)
        items[i] = stand_in(e, index + i);
    return rg_object_of_list(items, count);
}

/* The model knows only earlier declarations, so no operator can mean itself. */
static expansion *expand(rg_infer *in)
{
    const rg_declaration *d = in->node->op->detail;
    expansion *e = RG_NEW(in->arena, expansion);
    *e = (expansion){in, d, rg_model_create(in->arena, IR_VERSION), .reasons = {in->arena}};
    e->model->dims = in->dims;
    e->model->declared = d->declared.earlier;
    rg_model_import(e->model, "", rg_schema_newest_opset(""));

    e->draft = rg_draft_begin(in->arena, e->model->graph);
    e->watcher = (rg_watcher){rg_reasons_note, .context = &e->reasons};
    e->attempt = (rg_attempt){in->arena,   in->dims,          NULL, &e->watcher, in->error,
                              &d->meaning, .draft = &e->draft};
    e->scope = rg_scope_new(&e->attempt, &d->meaning);
    for (int i = 0; i < d->head->count; i++)
        e->scope.slots[i] = argument_for(e, rg_parameter_name(d->head->items[i]));
    return e;
}

/* Completes the model, with an output for each of the operator's. */
static bool build_meaning(expansion *e)
{
    int count = e->in->schema->output_count;
    rg_object result = rg_evaluate(&e->attempt, &e->scope, e->declaration->meaning.result);
    rg_object results = count == 1 ? rg_object_of_list(&result, 1) : result;
    if (results.kind != RG_LIST || results.count != count)
        return false;
    for (int i = 0; i < count; i++) {
        if (results.items[i].kind != RG_TENSOR)
            return false;
        rg_graph_add_output(e->model->graph,
                            rg_draft_value(&e->draft, results.items[i], RG_DTYPE_UNKNOWN));
    }
    for (size_t i = 0; i < e->draft.nodes.count; i++)
        rg_graph_insert(e->draft.nodes.items[i], NULL);
    rg_draft_keep_constants(&e->draft, &(rg_values){0});
    return true;
}

static bool fail_to_build(const expansion *e)
{
    const rg_reason *reason = rg_reasons_best(&e->reasons, NULL);
    rg_span span = (reason ? reason->expr : rg_expr_last(e->declaration->meaning.result))->span;
    return rg_infer_fail(e->in, "its meaning at %s:%d, %s %s", span.source->file->name,
                         rg_span_place(span).line, rg_span_line(e->in->arena, span),
                         reason ? reason->words : "gives no tensor");
}

/* ---- Inference ---- */

static rg_object evaluate(expansion *e, const rg_expr *expr)
{
    return expr ? rg_evaluate(&e->attempt, &e->scope, expr) : RG_UNKNOWN_OBJECT;
}

static bool infer_as_stated(expansion *e)
{
    for (int i = 0; i < (int)e->declaration->outputs.count; i++) {
        rg_output_rule rule = e->declaration->outputs.items[i];
        rg_object type = evaluate(e, rule.type);
        rg_shape shape = rg_object_to_dims(e->in->arena, evaluate(e, rule.shape));
        if (type.kind == RG_TYPE)
            rg_infer_set_dtype(e->in, i, type.dtype);
        if (rg_shape_has_rank(shape) && !rg_infer_set_shape(e->in, i, shape))
            return false;
    }
    return true;
}

static bool knows_every_input(const rg_infer *in)
{
    for (int i = 0; i < in->node->input_count; i++)
        if (in->inputs[i] && !in->inputs[i]->constant)
            return false;
    return true;
}

static bool infer_as_meant(expansion *e)
{
    /* While something is unknown, the meaning may fail to build for that alone. */
    if (!build_meaning(e))
        return !knows_every_input(e->in) || fail_to_build(e);
    for (int i = 0; i < e->in->schema->output_count; i++) {
        rg_type type = e->model->graph->outputs.items[i]->use.value->fact.type;
        rg_infer_set_dtype(e->in, i, type.dtype);
        if (!rg_infer_set_shape(e->in, i, type.shape))
            return false;
    }
    return true;
}

bool rg_infer_declared(rg_infer *in)
{
    const rg_declaration *d = in->node->op->detail;
    if (!d->meaning.result)
        return infer_as_stated(expand(in));
    return infer_as_meant(expand(in)) && infer_as_stated(expand(in));
}

/* ---- Evaluation ---- */

static bool deliver(rg_eval *ev, int index, rg_datum result)
{
    const rg_tensor *stated = ev->outputs[index].tensor, *meant = result.tensor;
    rg_arena *arena = ev->in->arena;
    if (stated && (!meant || stated->dtype != meant->dtype ||
                   !rg_ints_equal(rg_tensor_dims(stated), rg_tensor_dims(meant))))
        return rg_eval_fail(ev, "its meaning does not give the %s that its outputs state",
                            rg_type_string(arena, rg_type_of_tensor(arena, stated)));
    ev->outputs[index] = result;
    return true;
}

bool rg_eval_declared(rg_eval *ev)
{
    rg_infer *in = ev->in;
    expansion *e = expand(in);
    if (!build_meaning(e))
        return fail_to_build(e);

    RG_VEC(rg_datum) inputs = {0};
    for (int i = 0; i < in->node->input_count; i++)
        if (rg_infer_has_input(in, i))
            rg_vec_push(in->arena, &inputs, ev->inputs[i]);
    rg_datum *results = RG_NEW_ARRAY(in->arena, rg_datum, in->schema->output_count);
    if (!rg_interpret(e->model, inputs.items, results, &(rg_interpret_options){.widen = in->widen},
                      ev->results, in->error))
        return false;
    for (int i = 0; i < in->node->output_count; i++)
        if (rg_infer_has_output(in, i) && !deliver(ev, i, results[i]))
            return false;
    return true;
}
