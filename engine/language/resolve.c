#include "engine/language/resolve.h"

#include <ctype.h>

#include "engine/language/declaration.h"
#include "engine/language/pattern_info.h"
#include "ops/schema.h"

enum { DEEPEST_DEFINITIONS = 16 };

/* What the expression at hand is for. */
typedef enum purpose { MATCHING, COMPUTING, EMITTING } purpose;

/* Names are visited in the order in which the matcher binds them. */
typedef struct resolver {
    const rg_ruleset *set;
    rg_arena *arena;
    rg_error *error;
    rg_clause *clause;
    int depth; /* of definitions that are being resolved */
    bool allows_samples;
    const char *advice; /* for a failure in a part of a pattern that is computed; or NULL */
    bool bound[RG_MAX_NAMES];
} resolver;

#define FAIL(r, expr, ...) rg_span_fail((r)->arena, (r)->error, (expr)->span, __VA_ARGS__)

static bool resolve(resolver *r, rg_expr *expr, purpose use);
static bool resolve_define(const resolver *outer, rg_define *define, const rg_expr *caller);

static bool resolve_items(resolver *r, rg_expr *expr, int from, int to, purpose use)
{
    for (int i = from; i < to; i++)
        if (expr->items[i] && !resolve(r, expr->items[i], use))
            return false;
    return true;
}

/* ---- Names ---- */

static bool resolve_constant(rg_expr *expr)
{
    rg_dtype dtype = rg_dtype_named(rg_str_of(expr->name));
    if (dtype) {
        expr->kind = RG_EXPR_DTYPE;
        expr->integer = dtype;
    } else if (rg_streq(expr->name, "true") || rg_streq(expr->name, "false")) {
        expr->kind = RG_EXPR_INTEGER;
        expr->integer = *expr->name == 't';
    } else if (rg_streq(expr->name, "inf")) {
        expr->kind = RG_EXPR_REAL;
        expr->real = INFINITY;
    } else if (rg_streq(expr->name, "none") || rg_streq(expr->name, "_")) {
        expr->kind = *expr->name == '_' ? RG_EXPR_WILDCARD : RG_EXPR_NONE;
    }
    return expr->kind != RG_EXPR_NAME;
}

static bool assign_slot(resolver *r, rg_expr *name)
{
    rg_clause *clause = r->clause;
    for (name->slot = 0; name->slot < (int)clause->names.count; name->slot++)
        if (rg_streq(clause->names.items[name->slot], name->name))
            return true;
    rg_vec_push(r->arena, &clause->names, name->name);
    return name->slot < RG_MAX_NAMES || FAIL(r, name, "more than %d names", RG_MAX_NAMES);
}

static bool fail_unbound(resolver *r, const rg_expr *name)
{
    rg_suggestion suggestion = {.word = name->name};
    for (size_t slot = 0; slot < r->clause->names.count; slot++)
        if (r->bound[slot])
            rg_suggestion_consider(&suggestion, r->clause->names.items[slot]);
    const rg_expr *line = r->clause->bindings[name->slot];
    if (line && line->items[0]->kind == RG_EXPR_LIST && !r->advice)
        return FAIL(r, name,
                    "a pattern cannot index or compute with '%s'; name the output that it means, "
                    "as in `a, *rest = Split(...); a`",
                    name->name);
    const char *hint = r->advice ? r->advice : rg_habit_hint(r->arena, rg_str_of(name->name));
    return FAIL(r, name, "'%s' is not bound here%s", name->name,
                *hint ? hint : rg_suggestion_text(r->arena, &suggestion));
}

/* Visits a name, or a list of names, that is being given a value. */
static bool bind_targets(resolver *r, rg_expr *target, const rg_expr *line)
{
    target->is_pattern = true;
    if (target->kind == RG_EXPR_LIST || target->kind == RG_EXPR_STAR) {
        for (int i = 0; i < target->count; i++)
            if (!bind_targets(r, target->items[i], line))
                return false;
        return true;
    }
    if (target->kind == RG_EXPR_NAME && !resolve_constant(target)) {
        if (!assign_slot(r, target))
            return false;
        if (line && r->clause->bindings[target->slot])
            return FAIL(r, target, "'%s' has a pattern already", target->name);
        if (line)
            r->clause->bindings[target->slot] = line;
        else
            r->bound[target->slot] = true;
        return true;
    }
    return target->kind == RG_EXPR_WILDCARD || target->kind == RG_EXPR_NONE ||
           FAIL(r, target, "expected a name that can be given a value");
}

static bool resolve_line(resolver *r, const rg_expr *line)
{
    rg_expr *pattern = line->items[1];
    if (!bind_targets(r, line->items[0], NULL) || !resolve(r, pattern, MATCHING))
        return false;
    return line->items[0]->kind != RG_EXPR_LIST || pattern->kind == RG_EXPR_OPERATOR ||
           pattern->kind == RG_EXPR_ANY_OPERATOR ||
           FAIL(r, pattern, "only an operator has several outputs");
}

static bool resolve_name(resolver *r, rg_expr *name, purpose use)
{
    if (resolve_constant(name))
        return resolve(r, name, use);
    if (!assign_slot(r, name))
        return false;
    if (use != MATCHING)
        return r->bound[name->slot] || fail_unbound(r, name);

    name->is_pattern = true;
    const rg_expr *line = r->bound[name->slot] ? NULL : r->clause->bindings[name->slot];
    r->bound[name->slot] = true;
    return !line || resolve_line(r, line);
}

/* ---- Calls ---- */

static bool require_plain_arguments(resolver *r, const rg_expr *call, int least, int most)
{
    if (call->positional < call->count)
        return FAIL(r, call->items[call->positional], "%s takes no named arguments", call->name);
    for (int i = 0; i < call->count; i++)
        if (call->items[i]->kind == RG_EXPR_STAR)
            return least != most || FAIL(r, call->items[i], "%s takes no *list", call->name);
    if (least <= call->count && call->count <= most)
        return true;
    int wanted = call->count < least ? least : most;
    return FAIL(r, call, "%s takes %s%d argument%s, not %d", call->name,
                least == most     ? ""
                : wanted == least ? "at least "
                                  : "at most ",
                wanted, wanted == 1 ? "" : "s", call->count);
}

static bool is_emittable(const rg_define *define)
{
    for (size_t i = 0; i < define->clauses.count; i++)
        if (define->clauses.items[i]->is_emittable)
            return true;
    return false;
}

static bool resolve_defined_call(resolver *r, rg_expr *call, rg_define *define, purpose use)
{
    call->kind = define->is_function ? RG_EXPR_FUNCTION : RG_EXPR_FORM;
    call->define = define;
    if (!resolve_define(r, define, call) ||
        !require_plain_arguments(r, call, define->head->count, define->head->count))
        return false;
    if (define->builds && use != EMITTING)
        return FAIL(r, call, "%s has no 'forms', so it can only be emitted", call->name);
    if (!define->is_function && use == EMITTING && !is_emittable(define))
        return FAIL(r, call,
                    "%s can be matched but not emitted: its parameters do not determine "
                    "any of its forms",
                    call->name);
    return true;
}

static const rg_builtin *find_builtin(const resolver *r, const char *name)
{
    for (const rg_builtin *const *table = r->set->host.builtins; *table; table++)
        for (const rg_builtin *builtin = *table; builtin->name; builtin++)
            if (rg_streq(builtin->name, name))
                return builtin;
    return NULL;
}

static bool resolve_builtin_call(resolver *r, rg_expr *call)
{
    rg_suggestion suggestion = {.word = call->name};
    call->kind = RG_EXPR_BUILTIN;
    call->builtin = find_builtin(r, call->name);
    if (call->builtin)
        return require_plain_arguments(r, call, call->builtin->least, call->builtin->most);
    if (rg_streq(call->name, "const"))
        return FAIL(r, call,
                    "const(...) is only for examples; a replacement can write a number, a list, or "
                    "Filled(1, dtype(x), [2, 3])");

    for (const rg_builtin *const *table = r->set->host.builtins; *table; table++)
        for (const rg_builtin *builtin = *table; builtin->name; builtin++)
            rg_suggestion_consider(&suggestion, builtin->name);
    for (size_t i = 0; i < r->set->defines.count; i++)
        rg_suggestion_consider(&suggestion, r->set->defines.items[i]->name);
    for (size_t i = 0; i < rg_schema_count; i++)
        if (strcasecmp(rg_schemas[i].name, call->name) == 0)
            rg_suggestion_consider(&suggestion, rg_schemas[i].name);
    return FAIL(r, call, "unknown function '%s'%s", call->name,
                rg_suggestion_text(r->arena, &suggestion));
}

static bool resolve_callee(resolver *r, rg_expr *call, purpose use)
{
    rg_define *define = rg_map_get(&r->set->defines_by_name, rg_str_of(call->name));
    if (define)
        return resolve_defined_call(r, call, define, use);
    if (!isupper((unsigned char)*call->name) && !strchr(call->name, '.'))
        return resolve_builtin_call(r, call);
    if (rg_streq(call->name, "Op")) {
        call->kind = RG_EXPR_ANY_OPERATOR;
        return (call->positional > 0 && call->items[0]->kind != RG_EXPR_STAR) ||
               FAIL(r, call, "expected Op(name, inputs...)");
    }
    if (!rg_require_operator(r->set, r->arena, call->span, call->name, r->error))
        return false;
    call->kind = RG_EXPR_OPERATOR;
    rg_split_spelling(r->arena, rg_str_of(call->name), &call->domain, &call->name);
    return rg_check_operator_call(r->set, r->arena, call, r->error);
}

/* Points from a function such as exp to the operator Exp, or back. NULL if it has no such twin. */
static const char *advise_twin(const resolver *r, const char *name)
{
    char *twin = rg_strdup(r->arena, rg_str_of(name));
    bool is_operator = isupper((unsigned char)*name);
    *twin = (char)(is_operator ? tolower : toupper)((unsigned char)*name);
    int count;
    bool exists =
        is_operator ? find_builtin(r, twin) != NULL : rg_schema_versions("", twin, &count) != NULL;
    return exists ? rg_sprintf(r->arena, "; did you mean '%s'?", twin) : NULL;
}

static bool resolve_arguments(resolver *r, rg_expr *call, purpose use)
{
    if (call->kind == RG_EXPR_BUILTIN && use == MATCHING) {
        r->advice = advise_twin(r, call->name);
        bool resolved = resolve_items(r, call, 0, call->count, COMPUTING);
        r->advice = NULL;
        return resolved;
    }
    if (call->kind == RG_EXPR_BUILTIN && call->builtin->reads_elements)
        return resolve(r, call->items[0], EMITTING) && resolve_items(r, call, 1, call->count, use);
    if (call->kind == RG_EXPR_BUILTIN || call->kind == RG_EXPR_FUNCTION)
        return resolve_items(r, call, 0, call->count, use == MATCHING ? COMPUTING : use);
    if (use == COMPUTING) {
        const char *advice = r->advice ? r->advice : advise_twin(r, call->name);
        return FAIL(r, call, "%s is a node, and can only be matched or emitted%s", call->name,
                    advice ? advice : "");
    }
    call->is_pattern = use == MATCHING;
    return resolve_items(r, call, 0, call->count, use);
}

static bool is_tensor_type(const rg_expr *expr)
{
    return expr->kind == RG_EXPR_INDEX && expr->items[0]->kind == RG_EXPR_NAME &&
           rg_dtype_named(rg_str_of(expr->items[0]->name));
}

static bool is_sample(const rg_expr *expr)
{
    if (expr->kind == RG_EXPR_CALL)
        return rg_streq(expr->name, "const") || rg_streq(expr->name, "default");
    return is_tensor_type(expr);
}

/* A type stays as it was parsed, since the names in it are symbolic sizes. */
static bool resolve_sample(resolver *r, rg_expr *sample)
{
    if (!sample->name)
        return true;
    if (sample->count == 0 || !is_tensor_type(sample->items[0]))
        return FAIL(r, sample, "expected a type first, as in %s(f32[2], [1, 2])", sample->name);
    return require_plain_arguments(r, sample, 1, 3) &&
           resolve_items(r, sample, 1, sample->count, COMPUTING);
}

/* ---- Expressions ---- */

static int gather_chain(const rg_expr *expr, rg_expr_kind kind, const rg_expr **operands, int count)
{
    if (expr->kind == kind && expr->is_pattern)
        return gather_chain(expr->items[1], kind, operands,
                            gather_chain(expr->items[0], kind, operands, count));
    if (count < RG_LONGEST_CHAIN)
        operands[count] = expr;
    return count + 1;
}

int rg_chain_operands(const rg_expr *chain, const rg_expr **operands)
{
    return gather_chain(chain, chain->kind, operands, 0);
}

/* Anything that is a pattern if one of its parts is. */
static bool resolve_compound(resolver *r, rg_expr *expr, purpose use)
{
    if (!resolve_items(r, expr, 0, expr->count, use))
        return false;
    for (int i = 0; use == MATCHING && i < expr->count; i++)
        expr->is_pattern |= expr->items[i]->is_pattern || expr->kind == RG_EXPR_CHOICE;

    const rg_expr *operands[RG_LONGEST_CHAIN];
    bool is_chain = expr->kind == RG_EXPR_ADD || expr->kind == RG_EXPR_MULTIPLY;
    return !is_chain || rg_chain_operands(expr, operands) <= RG_LONGEST_CHAIN ||
           FAIL(r, expr, "a chain matches at most %d operands; name a part of it",
                RG_LONGEST_CHAIN);
}

static bool resolve_comprehension(resolver *r, rg_expr *expr, purpose use)
{
    if (use == MATCHING) {
        r->advice =
            "; a pattern cannot loop, so match *ys, and ask producer(y) and operands(y) in a guard";
        bool resolved = resolve_comprehension(r, expr, COMPUTING);
        r->advice = NULL;
        return resolved;
    }
    bool outside[RG_MAX_NAMES];
    memcpy(outside, r->bound, sizeof outside);
    bool resolved = resolve(r, expr->items[2], use) && bind_targets(r, expr->items[1], NULL) &&
                    resolve_items(r, expr, 3, expr->count, use) && resolve(r, expr->items[0], use);
    memcpy(r->bound, outside, sizeof outside);
    return resolved;
}

static bool resolve(resolver *r, rg_expr *expr, purpose use)
{
    purpose inside = use == MATCHING ? COMPUTING : use;
    if (r->allows_samples && is_sample(expr))
        expr->kind = RG_EXPR_SAMPLE;
    switch (expr->kind) {
    case RG_EXPR_NAME:
        return resolve_name(r, expr, use);
    case RG_EXPR_WILDCARD:
        expr->is_pattern = true;
        return use == MATCHING || FAIL(r, expr, "_ matches anything, so it has no value");
    case RG_EXPR_CALL:
        return resolve_callee(r, expr, use) && resolve_arguments(r, expr, use);
    case RG_EXPR_COMPREHENSION:
        return resolve_comprehension(r, expr, use);
    case RG_EXPR_SAMPLE:
        return resolve_sample(r, expr);
    case RG_EXPR_ASSIGN:
        return resolve(r, expr->items[1], use) && bind_targets(r, expr->items[0], NULL);
    case RG_EXPR_LIST:
    case RG_EXPR_STAR:
    case RG_EXPR_KEYWORD:
    case RG_EXPR_REST:
    case RG_EXPR_CHOICE:
        return resolve_compound(r, expr, use);
    default:
        return rg_expr_operator(expr) ? resolve_compound(r, expr, use)
                                      : resolve_items(r, expr, 0, expr->count, inside);
    }
}

/* ---- Clauses ---- */

static bool check_lines(resolver *r, const rg_expr *block)
{
    for (int i = 0; i + 1 < block->count; i++)
        if (block->items[i]->kind != RG_EXPR_ASSIGN)
            return FAIL(r, block->items[i], "every line but the last is `name = ...`");
    return true;
}

static bool is_reached(const resolver *r, const rg_expr *line)
{
    for (size_t slot = 0; slot < r->clause->names.count; slot++)
        if (r->clause->bindings[slot] == line && r->bound[slot])
            return true;
    return false;
}

/* A last line `name = pattern` gets a line `name` after it, so that the root is always last. */
static void end_in_root(resolver *r, rg_expr *block)
{
    if (rg_expr_last(block)->kind != RG_EXPR_ASSIGN)
        return;
    rg_expr **lines = RG_NEW_ARRAY(r->arena, rg_expr *, block->count + 1);
    memcpy(lines, block->items, (size_t)block->count * sizeof(rg_expr *));
    lines[block->count] = rg_expr_last(block)->items[0];
    block->items = lines;
    block->count++;
}

static bool resolve_pattern(resolver *r, rg_expr *block)
{
    end_in_root(r, block);
    if (!check_lines(r, block))
        return false;
    for (int i = 0; i + 1 < block->count; i++)
        if (!bind_targets(r, block->items[i]->items[0], block->items[i]))
            return false;
    if (!resolve(r, block->items[block->count - 1], MATCHING))
        return false;
    for (int i = 0; i + 1 < block->count; i++)
        if (!is_reached(r, block->items[i]))
            return FAIL(r, block->items[i], "the last line does not lead to this one");
    r->clause->matched = RG_COPY_ARRAY(r->arena, bool, r->bound, RG_MAX_NAMES);
    r->clause->size = rg_pattern_size(r->clause);
    return true;
}

static bool resolve_guards(resolver *r, const rg_exprs *guards)
{
    for (size_t i = 0; i < guards->count; i++) {
        rg_expr *guard = guards->items[i];
        if (guard->kind == RG_EXPR_LIST)
            return FAIL(r, guard,
                        "a list is not a test; write one guard a line, or join them with and");
        bool binds = guard->kind == RG_EXPR_ASSIGN ||
                     (guard->kind == RG_EXPR_IN && (guard->items[0]->kind == RG_EXPR_NAME ||
                                                    guard->items[0]->kind == RG_EXPR_LIST));
        if (!(binds
                  ? resolve(r, guard->items[1], COMPUTING) && resolve(r, guard->items[0], MATCHING)
                  : resolve(r, guard, COMPUTING)))
            return false;
        guard->is_pattern = binds;
    }
    return true;
}

static bool resolve_result(resolver *r, rg_expr *block, purpose use)
{
    end_in_root(r, block);
    return check_lines(r, block) && resolve_items(r, block, 0, block->count, use);
}

static resolver start_clause(const resolver *outer, rg_clause *clause)
{
    clause->bindings = RG_NEW_ARRAY(outer->arena, const rg_expr *, RG_MAX_NAMES);
    return (resolver){outer->set, outer->arena, outer->error, clause, outer->depth + 1};
}

static int root_count(const rg_expr *block)
{
    return rg_expr_last(block)->kind == RG_EXPR_LIST ? rg_expr_last(block)->count : 1;
}

static bool resolve_case(const resolver *outer, rg_clause *clause)
{
    resolver r = start_clause(outer, clause);
    if (!resolve_pattern(&r, clause->pattern) || !resolve_guards(&r, &clause->guards) ||
        (clause->result && !resolve_result(&r, clause->result, EMITTING)))
        return false;
    if (clause->size == 0)
        return FAIL(&r, rg_expr_last(clause->pattern), "the pattern names no operator");
    int roots = root_count(clause->pattern);
    return roots == 1 || !clause->result || roots == root_count(clause->result) ||
           FAIL(&r, rg_expr_last(clause->result), "expected a replacement for each of %d values",
                roots);
}

static bool declare_parameters(resolver *r, const rg_expr *head)
{
    for (int i = 0; i < head->count; i++) {
        rg_expr parameter = {RG_EXPR_NAME, head->items[i]->span,
                             .name = rg_parameter_name(head->items[i])};
        if (resolve_constant(&parameter) || !assign_slot(r, &parameter) || parameter.slot != i)
            return FAIL(r, &parameter, "'%s' cannot be a parameter here", parameter.name);
    }
    return true;
}

static bool resolve_form(resolver *r, const rg_expr *head)
{
    rg_clause *form = r->clause;
    if (!resolve_pattern(r, form->pattern) || !resolve_guards(r, &form->guards) ||
        !resolve_guards(r, &form->emit_guards))
        return false;
    if (root_count(form->pattern) != 1)
        return FAIL(r, rg_expr_last(form->pattern), "a form stands for one value");
    for (int i = 0; i < head->count; i++)
        if (!r->bound[i])
            return FAIL(r, form->pattern->items[0], "this form gives no value to '%s'",
                        head->items[i]->name);
    form->is_emittable = rg_form_is_emittable(form, head->count);
    return true;
}

static bool resolve_define(const resolver *outer, rg_define *define, const rg_expr *caller)
{
    if (define->state == RG_RESOLVING)
        return FAIL(outer, caller, "%s cannot be defined in terms of itself", define->name);
    if (define->state == RG_RESOLVED)
        return true;
    if (outer->depth > DEEPEST_DEFINITIONS)
        return FAIL(outer, caller, "definitions nest more than %d deep", DEEPEST_DEFINITIONS);

    define->state = RG_RESOLVING;
    for (size_t i = 0; i < define->clauses.count; i++) {
        resolver r = start_clause(outer, define->clauses.items[i]);
        if (!declare_parameters(&r, define->head))
            return false;
        memset(r.bound, define->is_function, (size_t)define->head->count);
        purpose use = define->builds ? EMITTING : COMPUTING;
        if (!(define->is_function ? resolve_result(&r, r.clause->result, use)
                                  : resolve_form(&r, define->head)))
            return false;
    }
    define->state = RG_RESOLVED;
    return true;
}

static bool resolve_declaration(const resolver *outer, rg_declaration *declaration)
{
    resolver r = start_clause(outer, &declaration->meaning);
    if (!declare_parameters(&r, declaration->head))
        return false;
    memset(r.bound, true, (size_t)declaration->head->count);
    for (size_t i = 0; i < declaration->outputs.count; i++) {
        rg_output_rule output = declaration->outputs.items[i];
        if ((output.type && !resolve_result(&r, output.type, COMPUTING)) ||
            (output.shape && !resolve_result(&r, output.shape, COMPUTING)))
            return false;
    }
    return !r.clause->result || resolve_result(&r, r.clause->result, EMITTING);
}

bool rg_resolve_example(const rg_ruleset *set, rg_arena *arena, rg_clause *clause, rg_error *error)
{
    resolver r = start_clause(&(resolver){set, arena, error}, clause);
    r.allows_samples = !clause->pattern;
    return clause->pattern ? resolve_pattern(&r, clause->pattern)
                           : resolve_result(&r, clause->result, EMITTING);
}

/* Its names are the operator's inputs and attributes, in any version. */
static bool resolve_condition(const resolver *outer, const rg_listing *listing)
{
    resolver r = start_clause(outer, listing->condition);
    rg_expr *condition = listing->condition->result;
    int count;
    const rg_schema *versions =
        rg_ruleset_schemas(r.set, listing->domain, listing->op_type, &count);
    for (const rg_schema *schema = versions; schema < versions + count; schema++)
        for (int i = 0; i < schema->input_count + schema->attr_count; i++) {
            rg_expr name = {RG_EXPR_NAME, condition->span,
                            .name = i < schema->input_count
                                        ? schema->inputs[i].name
                                        : schema->attrs[i - schema->input_count].fallback.name};
            if (!assign_slot(&r, &name))
                return false;
            r.bound[name.slot] = true;
        }
    return resolve_result(&r, condition, COMPUTING);
}

/* Only an earlier target can be a base, which rules out cycles. */
static bool resolve_base(const resolver *r, rg_target *target)
{
    rg_ruleset earlier = *r->set;
    earlier.targets.count = r->set->resolved_targets;
    rg_error cause;
    target->base = rg_ruleset_choose_target(&earlier, r->arena, target->extends->text, &cause);
    if (!target->base)
        return rg_span_fail(r->arena, r->error, rg_span_of(target->extends), "%s", cause.message);
    if (target->release.order < target->base->release.order)
        target->release = target->base->release;
    target->is_pinned = target->base->is_pinned;
    return true;
}

static bool resolve_target(const resolver *r, rg_target *target)
{
    target->set = r->set;
    for (size_t i = 0; i < target->conditional.count; i++)
        if (!resolve_condition(r, target->conditional.items[i]))
            return false;
    return !target->extends || resolve_base(r, target);
}

bool rg_ruleset_resolve(rg_ruleset *set, rg_error *error)
{
    resolver r = {set, set->arena, error};
    for (; set->resolved_targets < set->targets.count; set->resolved_targets++)
        if (!resolve_target(&r, set->targets.items[set->resolved_targets]))
            return false;
    for (; set->resolved_defines < set->defines.count; set->resolved_defines++) {
        rg_define *define = set->defines.items[set->resolved_defines];
        if (!resolve_define(&r, define, define->head))
            return false;
    }
    for (; set->resolved_declarations < set->declarations.count; set->resolved_declarations++)
        if (!resolve_declaration(&r, set->declarations.items[set->resolved_declarations]))
            return false;
    for (; set->resolved_rules < set->rules.count; set->resolved_rules++) {
        const rg_rule *rule = set->rules.items[set->resolved_rules];
        for (size_t i = 0; i < rule->cases.count; i++)
            if (!resolve_case(&r, rule->cases.items[i]))
                return false;
    }
    return true;
}
