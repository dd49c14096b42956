/* Checks a rule's operator calls against the signatures, over all their versions. */
#include "engine/language/declaration.h"
#include "engine/language/resolve.h"
#include "ir/print.h"

bool rg_require_operator(const rg_ruleset *set, rg_arena *arena, rg_span span, const char *spelling,
                         rg_error *error)
{
    const char *domain, *op_type;
    int count;
    rg_split_spelling(arena, rg_str_of(spelling), &domain, &op_type);
    if (rg_ruleset_schemas(set, domain, op_type, &count))
        return true;

    rg_suggestion suggestion = {.word = spelling};
    for (size_t i = 0; i < set->defines.count; i++)
        rg_suggestion_consider(&suggestion, set->defines.items[i]->name);
    for (const rg_schema *schema = rg_schemas; schema < rg_schemas + rg_schema_count; schema++) {
        const char *known = rg_op_spelling(arena, schema->domain, schema->name);
        rg_suggestion_consider(&suggestion, known);
        if (rg_streq(schema->name, op_type))
            suggestion = (rg_suggestion){spelling, known, 0};
    }
    for (const rg_declared *known = set->declared; known; known = known->earlier)
        rg_suggestion_consider(&suggestion,
                               rg_op_spelling(arena, known->schema.domain, known->schema.name));
    bool is_foreign = *domain && rg_schema_newest_opset(domain) == 0;
    return rg_span_fail(arena, error, span, "unknown operator '%s'%s%s", spelling,
                        is_foreign ? ": declare it first, with '- operator:'" : "",
                        rg_suggestion_text(arena, &suggestion));
}

static bool check_keyword(const rg_ruleset *set, rg_arena *arena, const rg_expr *call, int index,
                          rg_error *error)
{
    const rg_expr *keyword = call->items[index];
    for (int i = call->positional; i < index; i++)
        if (rg_streq(call->items[i]->name, keyword->name))
            return rg_span_fail(arena, error, keyword->span, "'%s' is given twice", keyword->name);

    int count;
    const rg_schema *versions = rg_ruleset_schemas(set, call->domain, call->name, &count);
    for (int i = 0; i < count; i++)
        if (rg_schema_attr(&versions[i], keyword->name) ||
            rg_schema_input_index(&versions[i], keyword->name) >= call->positional)
            return true;

    const rg_schema *newest = &versions[count - 1];
    rg_suggestion suggestion = {keyword->name, .known.arena = arena};
    for (int i = call->positional; i < newest->input_count; i++)
        rg_suggestion_consider(&suggestion, newest->inputs[i].name);
    for (int i = 0; i < newest->attr_count; i++)
        rg_suggestion_consider(&suggestion, newest->attrs[i].fallback.name);
    return rg_span_fail(arena, error, keyword->span, "%s has no attribute or further input '%s'%s",
                        call->name, keyword->name, rg_suggestion_text(arena, &suggestion));
}

static bool names_input(const rg_expr *call, const rg_schema *schema, int index)
{
    for (int i = 0; i < call->count; i++) {
        const rg_expr *argument = call->items[i];
        if (argument->kind == RG_EXPR_STAR || argument->kind == RG_EXPR_REST ||
            (argument->kind == RG_EXPR_KEYWORD &&
             rg_streq(argument->name, schema->inputs[index].name)))
            return true;
    }
    return index < call->positional;
}

/* The first required input that the call leaves out, or NULL. */
static const char *missing_input(const rg_expr *call, const rg_schema *schema)
{
    for (int i = 0; i < schema->input_count; i++)
        if (schema->inputs[i].arity == RG_REQUIRED && !names_input(call, schema, i))
            return schema->inputs[i].name;
    return NULL;
}

static bool check_arity(const rg_ruleset *set, rg_arena *arena, const rg_expr *call,
                        rg_error *error)
{
    int count, fixed = 0;
    for (int i = 0; i < call->positional; i++)
        fixed += call->items[i]->kind != RG_EXPR_STAR;
    const rg_schema *versions = rg_ruleset_schemas(set, call->domain, call->name, &count);
    for (int i = 0; i < count; i++)
        if ((fixed == 0 || rg_schema_input(&versions[i], fixed - 1)) &&
            !missing_input(call, &versions[i]))
            return true;

    const rg_schema *newest = &versions[count - 1];
    if (missing_input(call, newest))
        return rg_span_fail(arena, error, call->span, "%s needs its input '%s' too", call->name,
                            missing_input(call, newest));
    return rg_span_fail(arena, error, call->span, "%s takes at most %d input%s, not %d", call->name,
                        newest->input_count, newest->input_count == 1 ? "" : "s", fixed);
}

static bool gives(const rg_expr *call, const char *name)
{
    for (int i = call->positional; i < call->count; i++)
        if (call->items[i]->kind == RG_EXPR_REST || rg_streq(call->items[i]->name, name))
            return true;
    return false;
}

/* Patterns are closed, so a call that leaves out a required attribute could never match either. */
static bool check_required(const rg_ruleset *set, rg_arena *arena, const rg_expr *call,
                           rg_error *error)
{
    int count;
    const rg_schema *versions = rg_ruleset_schemas(set, call->domain, call->name, &count);
    const rg_schema *newest = &versions[count - 1];
    for (const rg_attr_schema *attr = newest->attrs;
         attr && attr < newest->attrs + newest->attr_count; attr++) {
        const char *name = attr->fallback.name;
        if (attr->fallback.kind == RG_ATTR_GRAPH)
            return rg_span_fail(arena, error, call->span,
                                "%s has a subgraph, so rules cannot match or emit it", call->name);
        if (attr->is_required && !gives(call, name))
            return rg_span_fail(arena, error, call->span, "%s needs its attribute '%s' too",
                                call->name, name);
    }
    return true;
}

bool rg_check_operator_call(const rg_ruleset *set, rg_arena *arena, const rg_expr *call,
                            rg_error *error)
{
    for (int i = call->positional; i < call->count; i++)
        if (call->items[i]->kind == RG_EXPR_KEYWORD && !check_keyword(set, arena, call, i, error))
            return false;
    return check_arity(set, arena, call, error) && check_required(set, arena, call, error);
}
