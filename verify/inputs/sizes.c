#include "verify/inputs/sizes.h"

#include <ctype.h>
#include <stdlib.h>

#include "ops/op.h"
#include "verify/inputs/least_size.h"
#include "verify/inputs/roles.h"

enum { NOT_FIXED = -1, MOST_HINTS = 12, LARGEST_HINT = 1024, MOST_SINGLED_OUT = 4 };

/* The first attempts. Later ones put each hint on some of the axes. */
enum { DISTINCT, AS_INFERRED, ALL_EQUAL, LONG_ENOUGH, FIRST_HINTED };

typedef struct axis {
    const char *name;
    size_t index;
    int64_t fixed, scale;
    rg_dim inferred; /* what the model's operators require it to be */
    bool is_leading, is_cache, is_formula;
} axis;

struct rg_size_plan {
    rg_arena *arena;
    const rg_model *model;
    RG_VEC(axis *) axes;
    rg_map by_name;
    RG_VEC(axis *) free_axes; /* neither fixed nor formulas */
    RG_VEC(int64_t) hints;
};

static axis *axis_named(rg_size_plan *plan, const char *name)
{
    void **slot = rg_map_slot(&plan->by_name, rg_str_of(name));
    if (!*slot) {
        axis fresh = {name, plan->axes.count, NOT_FIXED};
        *slot = RG_COPY_ARRAY(plan->arena, axis, &fresh, 1);
        rg_vec_push(plan->arena, &plan->axes, *slot);
    }
    return *slot;
}

static const char *name_of_axis(rg_arena *arena, rg_shape declared, int at)
{
    const char *name = rg_dim_name(declared.dims[at]);
    return name ? name : rg_sprintf(arena, "unnamed axis %d", at);
}

/* ---- Names that are formulas: sums of products of names and numbers ---- */

typedef struct formula_term {
    char operation; /* that joins it to what came before */
    rg_str word;
} formula_term;

static bool next_term(const char **text, bool is_first, formula_term *found)
{
    const char *at = *text + strspn(*text, " ");
    found->operation = '+';
    if (!is_first) {
        found->operation = *at;
        if (!*at || !strchr("+-*/", *at))
            return false;
        at += 1 + (at[0] == '/' && at[1] == '/');
        at += strspn(at, " ");
    }
    found->word = (rg_str){at, 0};
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    found->word.length = (size_t)(at - found->word.data);
    *text = at;
    return found->word.length > 0;
}

static bool is_numeral(rg_str word)
{
    return strspn(word.data, "0123456789") == word.length;
}

/* "batch-size" is a name, and "seq-1" or "total-past" are formulas if those are axes. */
static bool is_formula(const rg_size_plan *plan, const char *name)
{
    bool is_arithmetic = strpbrk(name, "+*") != NULL;
    int count = 0;
    for (formula_term t; *name; count++) {
        if (!next_term(&name, count == 0, &t))
            return false;
        is_arithmetic |= rg_map_get(&plan->by_name, t.word) != NULL;
    }
    return count > 1 && is_arithmetic;
}

/* Negative when it has no value. */
static int64_t evaluate_formula(const rg_sizes *sizes, const char *name)
{
    int64_t sum = 0, product = 0;
    formula_term t;
    for (bool is_first = true; next_term(&name, is_first, &t); is_first = false) {
        const axis *operand = rg_map_get(&sizes->plan->by_name, t.word);
        int64_t size = operand ? sizes->by_axis[operand->index] : strtoll(t.word.data, NULL, 10);
        if (t.operation == '+' || t.operation == '-') {
            if (!rg_checked_add(sum, product, &sum))
                return -1;
            product = t.operation == '-' ? -size : size;
        } else if (t.operation == '/' ? size == 0 : !rg_checked_mul(product, size, &product)) {
            return -1;
        } else if (t.operation == '/') {
            product /= size;
        }
    }
    return rg_checked_add(sum, product, &sum) ? sum : -1;
}

static void find_formulas(rg_size_plan *plan)
{
    for (size_t i = 0, declared = plan->axes.count; i < declared; i++) {
        axis *a = plan->axes.items[i];
        a->is_formula = is_formula(plan, a->name);
        const char *rest = a->name;
        formula_term t;
        for (bool is_first = true; a->is_formula && next_term(&rest, is_first, &t);
             is_first = false)
            if (!is_numeral(t.word))
                axis_named(plan, rg_strdup(plan->arena, t.word));
    }
}

/* ---- The plan ---- */

static void add_axes(rg_size_plan *plan, const rg_value *input)
{
    rg_shape declared = input->declared.shape, inferred = input->fact.type.shape;
    const rg_tensor *fallback = input->initializer;
    for (int at = 0; at < declared.rank; at++) {
        if (rg_dim_is_number(declared.dims[at]) || (fallback && !rg_dim_name(declared.dims[at])))
            continue;
        axis *a = axis_named(plan, name_of_axis(plan->arena, declared, at));
        a->is_leading |= at == 0;
        a->is_cache |= rg_axis_is_cache(input, at);
        if (at < inferred.rank)
            a->inferred = rg_dim_resolve(plan->model->dims, inferred.dims[at]);
        if (fallback && at < fallback->rank)
            a->fixed = fallback->dims[at];
    }
}

static void add_hint(rg_size_plan *plan, int64_t size)
{
    bool is_new = size > 1 && size <= LARGEST_HINT && plan->hints.count < MOST_HINTS;
    for (size_t i = 0; is_new && i < plan->hints.count; i++)
        is_new = plan->hints.items[i] != size;
    if (is_new)
        rg_vec_push(plan->arena, &plan->hints, size);
}

/* Sizes that survive pooling, then those that tracing may have frozen into a Reshape. */
static void find_hints(rg_size_plan *plan)
{
    static const int64_t usual[] = {4, 16, 32, 64, 224};
    for (size_t i = 0; i < RG_COUNT(usual); i++)
        add_hint(plan, usual[i]);
    RG_EACH_NODE (node, plan->model->graph) {
        const rg_value *target = rg_node_is(node, "Reshape") ? rg_node_input(node, 1) : NULL;
        const rg_dim *contents = target ? target->fact.contents : NULL;
        for (int64_t i = 0; contents && i < rg_shape_static_count(target->fact.type.shape); i++)
            if (rg_dim_is_number(contents[i]))
                add_hint(plan, contents[i].number);
    }
}

static void find_scales(rg_size_plan *plan)
{
    rg_values values = rg_model_values(plan->arena, plan->model);
    for (size_t i = 0; i < plan->free_axes.count; i++) {
        axis *a = plan->free_axes.items[i];
        a->scale = rg_least_size(plan->model, values, a->inferred);
    }
}

static bool fail_unknown_axis(const rg_size_plan *plan, const char *name, rg_error *error)
{
    rg_text names = {.arena = plan->arena};
    for (size_t i = 0; i < plan->axes.count; i++)
        rg_text_printf(&names, "%s'%s'", i ? ", " : "",
                       rg_escape(plan->arena, plan->axes.items[i]->name));
    return rg_fail(error, "no input has an axis named '%s'; the symbolic axes are: %s",
                   rg_escape(plan->arena, name), names.length ? rg_text_string(&names) : "none");
}

rg_size_plan *rg_size_plan_new(rg_arena *arena, const rg_model *model, rg_named_sizes fixed,
                               rg_error *error)
{
    rg_size_plan *plan = RG_NEW(arena, rg_size_plan);
    *plan = (rg_size_plan){arena, model, .by_name = {.arena = arena}};
    for (size_t i = 0; i < model->graph->inputs.count; i++)
        add_axes(plan, model->graph->inputs.items[i]);
    find_formulas(plan);
    for (size_t i = 0; i < fixed.count; i++) {
        axis *a = rg_map_get(&plan->by_name, rg_str_of(fixed.items[i].name));
        if (!a) {
            fail_unknown_axis(plan, fixed.items[i].name, error);
            return NULL;
        }
        a->fixed = fixed.items[i].size;
    }
    for (size_t i = 0; i < plan->axes.count; i++)
        if (plan->axes.items[i]->fixed == NOT_FIXED && !plan->axes.items[i]->is_formula)
            rg_vec_push(arena, &plan->free_axes, plan->axes.items[i]);
    if (plan->free_axes.count)
        find_hints(plan);
    find_scales(plan);
    return plan;
}

/* A hint goes on all the axes that lead no input, or on a single axis. */
static int placements(const rg_size_plan *plan)
{
    return 1 + (int)rg_min((int64_t)plan->free_axes.count, MOST_SINGLED_OUT);
}

int rg_size_plan_attempts(const rg_size_plan *plan)
{
    return FIRST_HINTED + (int)plan->hints.count * placements(plan);
}

/* ---- Choosing ---- */

static int64_t choose(const rg_size_plan *plan, size_t place, int variant, int attempt)
{
    static const int64_t primes[][6] = {
        {2, 5, 3, 7, 11, 13}, {3, 7, 2, 5, 13, 11}, {2, 11, 7, 3, 5, 13}, {3, 3, 3, 3, 3, 3}};
    const axis *a = plan->free_axes.items[place];
    if (attempt >= FIRST_HINTED) {
        int placement = (attempt - FIRST_HINTED) % placements(plan);
        if (placement == 0 ? !a->is_leading : place == (size_t)placement - 1)
            return plan->hints.items[(attempt - FIRST_HINTED) / placements(plan)];
    }
    int64_t scale = attempt == LONG_ENOUGH ? a->scale : 1;
    if (variant == RG_SMALLEST_SIZES)
        return a->is_cache && attempt != ALL_EQUAL ? 0 : scale;
    const int64_t *row = primes[(size_t)variant % RG_COUNT(primes)];
    return scale * row[attempt == ALL_EQUAL ? 0 : place % RG_COUNT(primes[0])];
}

static void follow_inference(rg_sizes *sizes)
{
    for (size_t i = 0; i < sizes->plan->free_axes.count; i++) {
        const axis *a = sizes->plan->free_axes.items[i];
        rg_dim size = rg_sizes_evaluate(sizes, a->inferred);
        if (rg_dim_is_number(size) && size.number >= 0)
            sizes->by_axis[a->index] = size.number;
    }
}

rg_sizes rg_sizes_choose(rg_arena *arena, const rg_size_plan *plan, int variant, int attempt)
{
    rg_sizes sizes = {plan, arena, RG_NEW_ARRAY(arena, int64_t, plan->axes.count), attempt};
    for (size_t i = 0; i < plan->axes.count; i++)
        sizes.by_axis[i] = rg_max(plan->axes.items[i]->fixed, 0);
    for (size_t i = 0; i < plan->free_axes.count; i++)
        sizes.by_axis[plan->free_axes.items[i]->index] = choose(plan, i, variant, attempt);
    if (attempt != DISTINCT)
        follow_inference(&sizes);
    for (size_t i = 0; i < plan->axes.count; i++)
        if (plan->axes.items[i]->is_formula && plan->axes.items[i]->fixed == NOT_FIXED)
            sizes.by_axis[i] = rg_max(evaluate_formula(&sizes, plan->axes.items[i]->name), 0);
    return sizes;
}

rg_ints rg_sizes_of_input(const rg_sizes *sizes, const rg_value *input)
{
    static const int64_t guess[] = {2, 3, 2, 3};
    static const int guessed_ranks[] = {2, 4, 0};
    rg_shape declared = input->declared.shape;
    if (input->initializer)
        return rg_tensor_dims(input->initializer);
    if (!rg_shape_has_rank(declared))
        return (rg_ints){guess, guessed_ranks[(size_t)sizes->attempt % RG_COUNT(guessed_ranks)]};

    int64_t *dims = RG_NEW_ARRAY(sizes->arena, int64_t, declared.rank);
    for (int at = 0; at < declared.rank; at++) {
        const axis *a =
            rg_map_get(&sizes->plan->by_name, rg_str_of(name_of_axis(sizes->arena, declared, at)));
        dims[at] = rg_dim_is_number(declared.dims[at]) ? declared.dims[at].number
                                                       : sizes->by_axis[a->index];
    }
    return (rg_ints){dims, declared.rank};
}

static rg_dim size_of_symbol(void *context, rg_dim symbol)
{
    const rg_sizes *sizes = context;
    const char *name = rg_dim_name(rg_dim_as_declared(symbol));
    const axis *a = name ? rg_map_get(&sizes->plan->by_name, rg_str_of(name)) : NULL;
    return a ? rg_dim_of(sizes->by_axis[a->index]) : RG_UNKNOWN_DIM;
}

rg_dim rg_sizes_evaluate(const rg_sizes *sizes, rg_dim dim)
{
    return rg_dim_substitute(sizes->plan->model->dims, dim, size_of_symbol, (void *)sizes);
}

const char *rg_sizes_describe(const rg_sizes *sizes)
{
    rg_text text = {.arena = sizes->arena};
    for (size_t i = 0; i < sizes->plan->axes.count; i++)
        if (!sizes->plan->axes.items[i]->is_formula)
            rg_text_printf(&text, "%s%s=%lld", text.length ? ", " : "",
                           rg_escape(sizes->arena, sizes->plan->axes.items[i]->name),
                           (long long)sizes->by_axis[i]);
    return rg_text_string(&text);
}
