/* One function for each struct both writes and reads it, so the two cannot disagree: `x = f(c, x)`
 * adds x to the image that is being written, or else sets it from the one that is being read. */
#include "engine/language/image.h"

#include "engine/language/rule.h"
#include "engine/language/shipped.h"

/* A new field needs a line below. */
_Static_assert(sizeof(void *) != 8 ||
                   (sizeof(rg_source) == 32 && sizeof(rg_expr) == 64 && sizeof(rg_clause) == 120 &&
                    sizeof(rg_rule) == 184 && sizeof(rg_define) == 88),
               "the image has every field");

typedef struct codec {
    rg_ruleset *set;
    const char *next; /* of the image that is read; otherwise NULL */
    RG_VEC(void *) objects;
    rg_text written;
    rg_map indices; /* of the objects that have been written */
} codec;

/* ---- Numbers, strings, arrays and pointers ---- */

static uint64_t code_bits(codec *c, uint64_t bits)
{
    if (!c->next) {
        uint64_t rest = bits;
        do
            rg_text_add_bytes(&c->written, &(uint8_t){(rest & 0x7f) | (rest > 0x7f) << 7}, 1);
        while (rest >>= 7);
        return bits;
    }
    bits = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte = (uint8_t)*c->next++;
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return bits;
    }
}

static int code_int(codec *c, int number)
{
    return (int)code_bits(c, (unsigned)number);
}

static double code_real(codec *c, double number)
{
    union {
        double number;
        uint64_t bits;
    } real = {number};
    real.bits = code_bits(c, real.bits);
    return real.number;
}

static const char *code_string(codec *c, const char *string)
{
    size_t size = code_bits(c, string ? strlen(string) + 1 : 0);
    if (!size)
        return NULL;
    if (!c->next) {
        rg_text_add_bytes(&c->written, string, size);
        return string;
    }
    c->next += size;
    return c->next - size;
}

/* The array, with its items still to be coded. */
static void *code_array(const codec *c, void *items, size_t count, size_t size)
{
    return c->next ? rg_alloc(c->set->arena, count, size) : items;
}

#define CODE_VEC(c, vec, code_item)                                               \
    do {                                                                          \
        (vec)->capacity = (vec)->count = code_bits(c, (vec)->count);              \
        (vec)->items = code_array(c, (vec)->items, (vec)->count, sizeof(void *)); \
        for (size_t at = 0; at < (vec)->count; at++)                              \
            (vec)->items[at] = code_item(c, (vec)->items[at]);                    \
    } while (0)

/* An object is coded where it is first met, and later pointers give its index. */
static void *code_pointer(codec *c, const void *pointer, size_t size,
                          void (*code_fields)(codec *, void *))
{
    enum { NONE, NEW, FIRST_INDEX };
    const size_t *known = c->next ? NULL : rg_map_get(&c->indices, RG_KEY(pointer));
    size_t tag = code_bits(c, known ? FIRST_INDEX + *known : pointer ? NEW : NONE);
    if (tag != NEW)
        return tag == NONE || !c->objects.items ? NULL : c->objects.items[tag - FIRST_INDEX];

    void *object = code_array(c, (void *)pointer, 1, size);
    if (!c->next)
        rg_map_put(&c->indices, RG_KEY(pointer),
                   RG_COPY_ARRAY(c->indices.arena, size_t, &c->objects.count, 1));
    rg_vec_push(c->indices.arena, &c->objects, object);
    code_fields(c, object);
    return object;
}

/* ---- Places in the files ---- */

static void code_file_fields(codec *c, void *object)
{
    rg_rule_file *file = object;
    int index = 0;
    while (!c->next && rg_shipped_files[index].text.data != file->text.data)
        index++;
    file->text = rg_shipped_files[code_int(c, index)].text;
    file->name = code_string(c, file->name);
    file->is_shipped = file->is_builtin = true;
}

static void code_source_fields(codec *c, void *object)
{
    rg_source *source = object;
    source->file = code_pointer(c, source->file, sizeof *source->file, code_file_fields);
    source->text = code_string(c, source->text);
    source->line = code_int(c, source->line);
    source->column = code_int(c, source->column);
    source->is_block = code_int(c, source->is_block);
}

static const rg_source *code_source(codec *c, const rg_source *source)
{
    return code_pointer(c, source, sizeof *source, code_source_fields);
}

static void code_span(codec *c, rg_span *span)
{
    span->source = code_source(c, span->source);
    span->start = code_int(c, span->start);
    span->end = code_int(c, span->end);
}

static void code_extent(codec *c, rg_extent *extent)
{
    extent->start = code_source(c, extent->start);
    extent->last_line = code_int(c, extent->last_line);
}

/* ---- Syntax ---- */

static rg_expr *code_expr(codec *c, const rg_expr *expr);
static rg_define *code_define(codec *c, const rg_define *define);
static rg_rule *code_rule(codec *c, const rg_rule *rule);

static const rg_builtin *code_builtin(codec *c, const rg_builtin *builtin)
{
    const rg_builtin *const *tables = c->set->host.builtins;
    int table = 0, index = 0;
    while (!c->next && &tables[table][index] != builtin)
        if (!tables[table][++index].name) {
            table++;
            index = 0;
        }
    table = code_int(c, table);
    return &tables[table][code_int(c, index)];
}

static void code_expr_fields(codec *c, void *object)
{
    rg_expr *expr = object;
    expr->kind = (rg_expr_kind)code_int(c, (int)expr->kind);
    code_span(c, &expr->span);
    expr->count = code_int(c, expr->count);
    expr->items = code_array(c, expr->items, (size_t)expr->count, sizeof(rg_expr *));
    for (int i = 0; i < expr->count; i++)
        expr->items[i] = code_expr(c, expr->items[i]);
    expr->positional = code_int(c, expr->positional);
    expr->name = code_string(c, expr->name);
    expr->is_pattern = code_int(c, expr->is_pattern);

    if (expr->kind == RG_EXPR_OPERATOR)
        expr->domain = code_string(c, expr->domain);
    else if (expr->kind == RG_EXPR_FORM || expr->kind == RG_EXPR_FUNCTION)
        expr->define = code_define(c, expr->define);
    else if (expr->kind == RG_EXPR_BUILTIN)
        expr->builtin = code_builtin(c, expr->builtin);
    else /* the bits of a real or a slot too */
        expr->integer = (int64_t)code_bits(c, (uint64_t)expr->integer);
}

static rg_expr *code_expr(codec *c, const rg_expr *expr)
{
    return code_pointer(c, expr, sizeof *expr, code_expr_fields);
}

/* ---- Entries ---- */

static void code_slots(codec *c, rg_clause *clause)
{
    CODE_VEC(c, &clause->names, code_string);
    size_t count = clause->names.count;
    clause->bindings = code_array(c, clause->bindings, count, sizeof(rg_expr *));
    if (clause->pattern)
        clause->matched = code_array(c, clause->matched, count, sizeof(bool));
    for (size_t slot = 0; slot < count; slot++) {
        clause->bindings[slot] = code_expr(c, clause->bindings[slot]);
        if (clause->pattern)
            clause->matched[slot] = code_int(c, clause->matched[slot]);
    }
}

static void code_clause_fields(codec *c, void *object)
{
    rg_clause *clause = object;
    clause->pattern = code_expr(c, clause->pattern);
    CODE_VEC(c, &clause->guards, code_expr);
    CODE_VEC(c, &clause->emit_guards, code_expr);
    clause->result = code_expr(c, clause->result);
    code_slots(c, clause);
    clause->is_emittable = code_int(c, clause->is_emittable);
    clause->size = code_int(c, clause->size);
    clause->rule = code_rule(c, clause->rule);
}

static rg_clause *code_clause(codec *c, const rg_clause *clause)
{
    return code_pointer(c, clause, sizeof *clause, code_clause_fields);
}

static void code_define_fields(codec *c, void *object)
{
    rg_define *define = object;
    define->name = code_string(c, define->name);
    define->doc = code_string(c, define->doc);
    code_span(c, &define->span);
    code_extent(c, &define->extent);
    define->head = code_expr(c, define->head);
    CODE_VEC(c, &define->clauses, code_clause);
    define->is_function = code_int(c, define->is_function);
    define->builds = code_int(c, define->builds);
    define->state = RG_RESOLVED;
}

static rg_define *code_define(codec *c, const rg_define *define)
{
    return code_pointer(c, define, sizeof *define, code_define_fields);
}

/* A built-in rule has no `models`, since those are files. */
static void code_rule_fields(codec *c, void *object)
{
    rg_rule *rule = object;
    rule->name = code_string(c, rule->name);
    rule->doc = code_string(c, rule->doc);
    code_span(c, &rule->span);
    code_extent(c, &rule->extent);
    rule->warning = code_string(c, rule->warning);
    rule->keeping = code_string(c, rule->keeping);
    rule->change = code_string(c, rule->change);
    CODE_VEC(c, &rule->cases, code_clause);
    rule->phase = (rg_phase)code_int(c, (int)rule->phase);
    rule->is_enabling = code_int(c, rule->is_enabling);
    rule->is_exact = code_int(c, rule->is_exact);
    rule->tolerance = code_real(c, rule->tolerance);
    CODE_VEC(c, &rule->fires, code_source);
    CODE_VEC(c, &rule->skips, code_source);
}

static rg_rule *code_rule(codec *c, const rg_rule *rule)
{
    return code_pointer(c, rule, sizeof *rule, code_rule_fields);
}

static void code_set(codec *c)
{
    rg_ruleset *set = c->set;
    CODE_VEC(c, &set->defines, code_define);
    CODE_VEC(c, &set->rules, code_rule);
    set->resolved_defines = set->defines.count;
    set->resolved_rules = set->rules.count;
    for (size_t i = 0; i < set->defines.count; i++)
        rg_map_put(&set->defines_by_name, rg_str_of(set->defines.items[i]->name),
                   set->defines.items[i]);
}

rg_str rg_ruleset_image(rg_arena *arena, rg_ruleset *set)
{
    codec c = {.set = set, .written.arena = arena, .indices.arena = arena};
    code_set(&c);
    return rg_text_str(&c.written);
}

void rg_ruleset_restore(rg_ruleset *set, rg_str image)
{
    codec c = {.set = set, .next = image.data, .indices.arena = rg_arena_child(set->arena)};
    code_set(&c);
    rg_arena_free(c.indices.arena);
}
