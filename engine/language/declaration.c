#include "engine/language/declaration.h"

#include <ctype.h>

typedef struct signer {
    rg_arena *arena;
    rg_error *error;
    RG_VEC(rg_port) inputs;
    RG_VEC(rg_attr_schema) attrs;
} signer;

#define FAIL(s, expr, ...) rg_span_fail((s)->arena, (s)->error, (expr)->span, __VA_ARGS__)

const char *rg_parameter_name(const rg_expr *item)
{
    if (item->kind == RG_EXPR_STAR)
        item = item->items[0];
    return item->kind == RG_EXPR_NAME || item->kind == RG_EXPR_KEYWORD ? item->name : NULL;
}

/* ---- Attributes ---- */

static rg_attr_kind kind_named(const rg_expr *expr)
{
    static const char *const names[] = {
        [RG_ATTR_FLOAT] = "float",     [RG_ATTR_INT] = "int",       [RG_ATTR_STRING] = "string",
        [RG_ATTR_TENSOR] = "tensor",   [RG_ATTR_FLOATS] = "floats", [RG_ATTR_INTS] = "ints",
        [RG_ATTR_STRINGS] = "strings",
    };
    for (size_t kind = 0; expr->kind == RG_EXPR_NAME && kind < RG_COUNT(names); kind++)
        if (names[kind] && rg_streq(names[kind], expr->name))
            return (rg_attr_kind)kind;
    return RG_ATTR_OPAQUE;
}

static bool read_scalar(const rg_expr *expr, rg_attr *attr)
{
    int sign = expr->kind == RG_EXPR_NEGATE ? -1 : 1;
    const rg_expr *number = sign < 0 ? expr->items[0] : expr;
    if (number->kind == RG_EXPR_INTEGER)
        *attr = (rg_attr){attr->name, RG_ATTR_INT, .i = sign * number->integer};
    else if (number->kind == RG_EXPR_REAL)
        *attr = (rg_attr){attr->name, RG_ATTR_FLOAT, .f = (float)(sign * number->real)};
    else if (expr->kind == RG_EXPR_STRING)
        *attr = (rg_attr){attr->name, RG_ATTR_STRING, .s = rg_str_of(expr->name)};
    return attr->kind != RG_ATTR_OPAQUE;
}

/* The items are all of one kind. An empty list is one of integers. */
static bool read_list(rg_arena *arena, const rg_expr *list, rg_attr *attr)
{
    int64_t *ints = RG_NEW_ARRAY(arena, int64_t, list->count);
    float *floats = RG_NEW_ARRAY(arena, float, list->count);
    rg_str *strings = RG_NEW_ARRAY(arena, rg_str, list->count);
    rg_attr_kind kind = RG_ATTR_INT;
    for (int i = 0; i < list->count; i++) {
        rg_attr item = {0};
        if (!read_scalar(list->items[i], &item) || (i > 0 && item.kind != kind))
            return false;
        kind = item.kind;
        if (kind == RG_ATTR_INT)
            ints[i] = item.i;
        else if (kind == RG_ATTR_FLOAT)
            floats[i] = item.f;
        else
            strings[i] = item.s;
    }
    if (kind == RG_ATTR_INT)
        *attr = (rg_attr){attr->name, RG_ATTR_INTS, .ints = {ints, list->count}};
    else if (kind == RG_ATTR_FLOAT)
        *attr = (rg_attr){attr->name, RG_ATTR_FLOATS, .floats = {floats, list->count}};
    else
        *attr = (rg_attr){attr->name, RG_ATTR_STRINGS, .strings = {strings, list->count}};
    return true;
}

static bool add_attr(signer *s, const rg_expr *keyword)
{
    const rg_expr *value = keyword->items[0];
    rg_attr_schema attr = {{keyword->name, kind_named(value)}};
    attr.has_default = attr.fallback.kind == RG_ATTR_OPAQUE;
    if (attr.has_default &&
        !(value->kind == RG_EXPR_LIST ? read_list(s->arena, value, &attr.fallback)
                                      : read_scalar(value, &attr.fallback)))
        return FAIL(s, value,
                    "expected a default such as 1, 1.0, \"same\" or [1, 1]; a kind such as int, "
                    "float, string, tensor or ints; or none for an optional input");
    rg_vec_push(s->arena, &s->attrs, attr);
    return true;
}

/* ---- Signatures ---- */

static rg_port any_tensor(const char *name, rg_arity arity)
{
    return (rg_port){name, arity, -1, ~(rg_dtypes)0, 1 << RG_KIND_TENSOR};
}

static bool add_parameter(signer *s, const rg_expr *item)
{
    const char *name = rg_parameter_name(item);
    if (!name)
        return FAIL(s, item, "expected an input such as x, or an attribute such as alpha=1.0");
    bool is_keyword = item->kind == RG_EXPR_KEYWORD;
    if (is_keyword && !rg_span_reads(item->items[0]->span, rg_str_of("none")))
        return add_attr(s, item);
    if (s->inputs.count && rg_vec_last(&s->inputs).arity == RG_VARIADIC)
        return FAIL(s, item, "no input can follow a *list");
    rg_arity arity = is_keyword                   ? RG_OPTIONAL
                     : item->kind == RG_EXPR_STAR ? RG_VARIADIC
                                                  : RG_REQUIRED;
    rg_vec_push(s->arena, &s->inputs, any_tensor(name, arity));
    return true;
}

static bool add_outputs(const signer *s, rg_declaration *d)
{
    const rg_expr *meant = d->meaning.result ? rg_expr_last(d->meaning.result) : NULL;
    int count = meant && meant->kind == RG_EXPR_LIST ? meant->count : 1;
    if (meant && (count == 0 || (d->outputs.count && d->outputs.count != (size_t)count)))
        return FAIL(s, meant, "expected a value for each of the operator's outputs");
    count = (int)rg_max(count, (int64_t)d->outputs.count);

    rg_port *ports = RG_NEW_ARRAY(s->arena, rg_port, count);
    for (int i = 0; i < count; i++)
        ports[i] = any_tensor("output", i ? RG_OPTIONAL : RG_REQUIRED);
    d->declared.schema.outputs = ports;
    d->declared.schema.output_count = count;
    return true;
}

static bool read_name(const signer *s, const rg_ruleset *set, const rg_expr *head,
                      rg_schema *schema)
{
    int count;
    if (head->kind != RG_EXPR_CALL ||
        !(isupper((unsigned char)*head->name) || strchr(head->name, '.')))
        return FAIL(s, head, "expected domain.Name(input, ..., attribute=default, ...)");
    rg_split_spelling(s->arena, rg_str_of(head->name), &schema->domain, &schema->name);
    return !rg_ruleset_schemas(set, schema->domain, schema->name, &count) ||
           FAIL(s, head, "the operator %s is known already", head->name);
}

bool rg_ruleset_declare(rg_ruleset *set, rg_declaration *d, int opset, rg_error *error)
{
    signer s = {set->arena, error};
    rg_schema *schema = &d->declared.schema;
    if (!read_name(&s, set, d->head, schema) || !add_outputs(&s, d))
        return false;
    for (int i = 0; i < d->head->count; i++)
        if (!add_parameter(&s, d->head->items[i]))
            return false;

    schema->since = opset;
    schema->inputs = s.inputs.items;
    schema->input_count = (int)s.inputs.count;
    schema->attrs = s.attrs.items;
    schema->attr_count = (int)s.attrs.count;
    d->declared.op =
        (rg_op){schema->name, schema->domain, .infer = set->host.infer_declared,
                .eval = d->meaning.result ? set->host.eval_declared : NULL, .detail = d};
    d->declared.earlier = set->declared;
    set->declared = &d->declared;
    rg_vec_push(set->arena, &set->declarations, d);
    return true;
}

const rg_schema *rg_ruleset_schemas(const rg_ruleset *set, const char *domain, const char *op_type,
                                    int *count)
{
    const rg_declared *declared = rg_declared_find(set->declared, domain, op_type);
    *count = 1;
    return declared ? &declared->schema : rg_schema_versions(domain, op_type, count);
}
