#include "engine/match/reasons.h"

#include <limits.h>

#include "ir/print.h"
#include "ops/infer.h"

enum { EMITTING = INT_MAX };

/* ---- Words ---- */

typedef struct name_lister {
    rg_text *text;
    const rg_scope *scope;
    const char *separator;
    bool is_listed[RG_MAX_NAMES];
} name_lister;

static void list_names(name_lister *l, const rg_expr *expr)
{
    if (!l->scope || !expr || expr->kind == RG_EXPR_SAMPLE)
        return;
    if (expr->kind == RG_EXPR_NAME && !l->is_listed[expr->slot] &&
        l->scope->slots[expr->slot].kind) {
        l->is_listed[expr->slot] = true;
        rg_text_printf(l->text, "%s%s is ", l->separator, expr->name);
        rg_object_print(l->text, l->scope->slots[expr->slot]);
        l->separator = ", ";
    }
    for (int i = 0; i < expr->count; i++)
        list_names(l, expr->items[i]);
}

static void print_subject(rg_text *text, rg_object subject)
{
    const rg_value *value = subject.kind == RG_TENSOR ? subject.value : NULL;
    if (value && value->producer && !value->fact.constant) {
        rg_text_printf(
            text, "%s, ",
            rg_op_spelling(text->arena, value->producer->domain, value->producer->op_type));
        rg_text_add(text, "which gives ");
    } else if (value && value->is_input && !value->fact.constant) {
        rg_text_add(text, value->initializer ? "the overridable initializer " : "the input ");
    }
    rg_object_print(text, subject);
}

static void print_fault(rg_text *text, rg_object subject)
{
    const rg_node *node = subject.kind == RG_TENSOR ? subject.value->producer : NULL;
    if (!node || !node->is_invalid)
        return;
    rg_error error;
    rg_infer in = rg_infer_begin(node, text->arena, &error);
    if (!rg_infer_run(&in))
        rg_text_printf(text, " (%s)", rg_escape(text->arena, error.message));
}

static void describe_mismatch(rg_text *text, const rg_miss *miss)
{
    const rg_expr *expr = miss->expr;
    bool is_call = expr->is_pattern && expr->kind != RG_EXPR_NAME;
    rg_text_add(text, "does not match");
    if (miss->detail) {
        rg_text_printf(text, ": %s", miss->detail);
        print_fault(text, miss->subject);
        return;
    }
    rg_text_add(text, " ");
    print_subject(text, miss->subject);
    if (expr->kind == RG_EXPR_NAME && miss->scope &&
        miss->scope->slots[expr->slot].kind == RG_TENSOR)
        rg_text_printf(text, ": %s is another value already", expr->name);
    else if (!is_call)
        list_names(&(name_lister){text, miss->scope, ": "}, expr);
}

static void describe_guard(rg_text *text, const rg_miss *miss)
{
    bool is_known = miss->expr->is_pattern
                        ? miss->subject.kind != RG_UNKNOWN
                        : rg_object_truth(miss->attempt->dims, miss->subject) != RG_MAYBE;
    rg_text_add(text, is_known                 ? "is false"
                      : miss->expr->is_pattern ? "has no value"
                                               : "is not known to be true");
    list_names(&(name_lister){text, miss->scope, ": "}, miss->expr);
}

const char *rg_miss_describe(rg_arena *arena, const rg_miss *miss)
{
    static const char *const verdicts[] = {
        [RG_MISS_EMIT] = "cannot be built",
        [RG_MISS_TARGET] = "is not available",
        [RG_MISS_COST] = "is no improvement",
        [RG_MISS_CHECK] = "failed its check",
    };
    rg_text text = {.arena = arena};
    if (miss->kind == RG_MISS_PATTERN) {
        describe_mismatch(&text, miss);
    } else if (miss->kind == RG_MISS_GUARD) {
        describe_guard(&text, miss);
    } else {
        rg_text_printf(&text, "%s%s%s", verdicts[miss->kind], miss->detail ? ": " : "",
                       miss->detail ? miss->detail : "");
        list_names(&(name_lister){&text, miss->scope, miss->detail ? "; " : ": "}, miss->expr);
    }
    return rg_text_string(&text);
}

/* ---- The furthest ---- */

static int stage_of(const rg_miss *miss)
{
    const rg_exprs *guards = &miss->attempt->clause->guards;
    if (miss->attempt->draft)
        return EMITTING;
    for (size_t i = 0; i < guards->count; i++)
        if (guards->items[i] == miss->expr)
            return (int)i + 1;
    return 0;
}

static bool outdoes(const rg_reason *a, const rg_reason *b)
{
    if (a->tried != b->tried || a->matched < b->matched || a->stage < b->stage)
        return false;
    bool is_same = a->expr == b->expr && a->kind == b->kind && a->is_summary == b->is_summary;
    return a->matched > b->matched || a->stage > b->stage || (is_same && a->depth >= b->depth);
}

rg_reason rg_reason_of(const rg_miss *miss)
{
    const rg_attempt *attempt = miss->attempt;
    return (rg_reason){
        .kind = miss->kind,
        .tried = attempt->clause,
        .owner = miss->scope ? miss->scope->clause : attempt->clause,
        .expr = miss->expr,
        .matched = (int)attempt->matched.count,
        .stage = stage_of(miss),
        .depth = attempt->depth,
        .subject = miss->kind == RG_MISS_PATTERN && miss->subject.kind == RG_TENSOR
                       ? miss->subject.value
                       : NULL,
        .is_summary = miss->kind == RG_MISS_EMIT && !miss->detail,
    };
}

void rg_reasons_note(void *context, const rg_miss *miss)
{
    rg_reasons *reasons = context;
    rg_reason reason = rg_reason_of(miss);
    for (size_t i = 0; i < reasons->furthest.count; i++)
        if (outdoes(&reasons->furthest.items[i], &reason))
            return;

    size_t kept = 0;
    for (size_t i = 0; i < reasons->furthest.count; i++)
        if (!outdoes(&reason, &reasons->furthest.items[i]))
            reasons->furthest.items[kept++] = reasons->furthest.items[i];
    reasons->furthest.count = kept;
    reason.words = rg_miss_describe(reasons->arena, miss);
    rg_vec_push(reasons->arena, &reasons->furthest, reason);
}

/* That the whole replacement cannot be built follows from a miss inside it, which says more. */
static int weight_of(const rg_reason *reason)
{
    return reason->is_summary ? -1 : (int)reason->kind;
}

static bool has_alternatives(const rg_expr *pattern)
{
    return pattern->kind == RG_EXPR_CHOICE || pattern->kind == RG_EXPR_FORM;
}

bool rg_reason_is_further(const rg_reason *a, const rg_reason *b)
{
    if (a->matched != b->matched)
        return a->matched > b->matched;
    if (a->stage != b->stage)
        return a->stage > b->stage;
    if (weight_of(a) != weight_of(b))
        return weight_of(a) > weight_of(b);
    bool is_one_choice = a->subject && a->subject == b->subject &&
                         has_alternatives((a->depth < b->depth ? a : b)->expr);
    return is_one_choice ? a->depth < b->depth : a->depth > b->depth;
}

const rg_reason *rg_reasons_best(const rg_reasons *reasons, const rg_clause *tried)
{
    const rg_reason *best = NULL;
    for (size_t i = 0; i < reasons->furthest.count; i++) {
        const rg_reason *reason = &reasons->furthest.items[i];
        if ((!tried || reason->tried == tried) && (!best || rg_reason_is_further(reason, best)))
            best = reason;
    }
    return best;
}

/* ---- Stated reasons ---- */

static const char *kind_name(rg_miss_kind kind)
{
    switch (kind) {
    case RG_MISS_EMIT:
        return "emit";
    case RG_MISS_TARGET:
        return "target";
    case RG_MISS_COST:
        return "cost";
    default:
        return NULL;
    }
}

/* Whether the miss is inside `expr`. If so, `*is_stated` tells whether a part around it is. */
static bool encloses(const rg_expr *expr, const rg_reason *reason, rg_str stated, bool *is_stated)
{
    if (!expr)
        return false;
    bool is_inside = expr == reason->expr;
    for (int i = 0; !is_inside && i < expr->count; i++)
        is_inside = encloses(expr->items[i], reason, stated, is_stated);
    *is_stated |= is_inside && rg_span_reads(expr->span, stated);
    return is_inside;
}

static bool is_called(const rg_reason *reason, rg_str stated)
{
    bool is_stated = kind_name(reason->kind) && rg_str_is(stated, kind_name(reason->kind));
    encloses(reason->expr, reason, stated, &is_stated);
    encloses(reason->owner->pattern, reason, stated, &is_stated);
    return is_stated;
}

bool rg_reasons_include(const rg_reasons *reasons, rg_str stated)
{
    for (size_t i = 0; i < reasons->furthest.count; i++) {
        const rg_reason *reason = &reasons->furthest.items[i];
        bool is_echo =
            reason->is_summary && rg_reasons_best(reasons, reason->tried)->kind == RG_MISS_TARGET;
        if (!is_echo && is_called(reason, stated))
            return true;
    }
    return false;
}

const char *rg_reason_name(rg_arena *arena, const rg_reason *reason)
{
    return kind_name(reason->kind) ? kind_name(reason->kind)
                                   : rg_span_line(arena, reason->expr->span);
}
