#include "verify/inputs/axes.h"

#include <ctype.h>
#include <stdlib.h>

#include "ops/op.h"
#include "verify/inputs/numbers.h"
#include "verify/inputs/roles.h"

enum { SMALL = 16, LARGEST_SCALE = 1 << 16 };

rg_axis *rg_axis_of(const rg_axes *axes, rg_dim dim)
{
    return dim.kind == RG_DIM_SYMBOLIC ? rg_map_get(&axes->by_symbol, RG_KEY(dim.polynomial))
                                       : NULL;
}

const rg_axis_name *rg_axis_name_of(const rg_axes *axes, rg_dim declared)
{
    const char *name = rg_dim_name(declared);
    return name ? rg_map_get(&axes->by_name, rg_str_of(name)) : NULL;
}

static rg_dim resolved(const rg_axes *axes, rg_dim dim)
{
    return rg_dim_resolve(axes->model->dims, dim);
}

static rg_dim size_of(const rg_axes *axes, const rg_value *input, int at)
{
    rg_shape shape = input->fact.type.shape;
    return at < shape.rank ? resolved(axes, shape.dims[at]) : RG_UNKNOWN_DIM;
}

/* ---- Ties ---- */

typedef struct dependence {
    const rg_axes *axes;
    const rg_axis *on;
    int steps;
    bool is_possible;
} dependence;

static rg_dim tie_of(const rg_axis *axis)
{
    return rg_dim_is_known(axis->by_name) ? axis->by_name : axis->leader;
}

/* Ties can lead back only to an axis that is followed. Their paths may be exponentially many, so a
 * long search gives up. */
static rg_dim note_dependence(void *context, rg_dim symbol)
{
    enum { MOST_STEPS = 256 };
    dependence *d = context;
    const rg_axis *axis = rg_axis_of(d->axes, symbol);
    d->is_possible |= !axis || axis == d->on || ++d->steps > MOST_STEPS;
    if (!d->is_possible && d->on->is_followed)
        rg_dim_substitute(d->axes->model->dims, tie_of(axis), note_dependence, d);
    return rg_dim_of(1);
}

static rg_dim note_followed(void *axes, rg_dim symbol)
{
    rg_axis_of(axes, symbol)->is_followed = true;
    return rg_dim_of(1);
}

/* Makes `size` one of the axis's ties, if it is computed from the other axes alone. */
static bool tie(const rg_axes *axes, const rg_axis *axis, rg_dim *which, rg_dim size)
{
    dependence d = {axes, axis};
    rg_dim_substitute(axes->model->dims, size, note_dependence, &d);
    if (!rg_dim_is_known(size) || d.is_possible)
        return false;
    rg_dim_substitute(axes->model->dims, size, note_followed, (void *)axes);
    *which = size;
    return true;
}

/* Of two sizes that should be equal, the second follows the first if it can. */
static void tie_by_name(const rg_axes *axes, rg_dim first, rg_dim second)
{
    for (int side = 0; side < 2; side++) {
        rg_axis *axis = rg_axis_of(axes, side ? first : second);
        if (axis && !rg_dim_is_known(axis->by_name) &&
            tie(axes, axis, &axis->by_name, side ? second : first))
            return;
    }
}

/* ---- Names ---- */

static rg_axis_name *add_name(rg_axes *axes, rg_str text, rg_dim size)
{
    void **slot = rg_map_slot(&axes->by_name, text);
    if (!*slot) {
        rg_axis_name name = {rg_strdup(axes->arena, text), axes->names.count, size};
        *slot = RG_COPY_ARRAY(axes->arena, rg_axis_name, &name, 1);
        rg_vec_push(axes->arena, &axes->names, *slot);
    }
    return *slot;
}

/* Formulas are sums of products of names and numbers. */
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

/* "batch-size" is a name, and "seq-1" or "total-past" are formulas if those are axes. */
static bool is_formula(const rg_axes *axes, const char *name)
{
    bool is_arithmetic = strpbrk(name, "+*") != NULL;
    int count = 0;
    for (formula_term t; *name; count++) {
        if (!next_term(&name, count == 0, &t))
            return false;
        is_arithmetic |= rg_map_get(&axes->by_name, t.word) != NULL;
    }
    return count > 1 && is_arithmetic;
}

/* A name that only formulas have is an axis too. */
static rg_dim operand(rg_axes *axes, rg_str word)
{
    if (strspn(word.data, "0123456789") == word.length)
        return rg_dim_of(strtoll(word.data, NULL, 10));
    rg_axis_name *name = add_name(axes, word, RG_UNKNOWN_DIM);
    if (!rg_dim_is_known(name->size))
        name->size = rg_dim_fresh(axes->model->dims);
    return resolved(axes, name->size);
}

static rg_dim formula_size(rg_axes *axes, const char *formula)
{
    rg_dims *dims = axes->model->dims;
    rg_dim sum = rg_dim_of(0), product = sum;
    formula_term t;
    for (bool is_first = true; next_term(&formula, is_first, &t); is_first = false) {
        rg_dim size = operand(axes, t.word);
        if (t.operation == '*') {
            product = rg_dim_mul(dims, product, size);
        } else if (t.operation == '/') {
            product = rg_dim_floor_div(dims, product, size);
        } else {
            sum = rg_dim_add(dims, sum, product);
            product = rg_dim_mul(dims, size, rg_dim_of(t.operation == '-' ? -1 : 1));
        }
    }
    return rg_dim_add(dims, sum, product);
}

static void find_names(rg_axes *axes)
{
    const rg_values *inputs = &axes->model->graph->inputs;
    for (size_t i = 0; i < inputs->count; i++) {
        rg_shape declared = inputs->items[i]->declared.shape;
        for (int at = 0; at < declared.rank; at++)
            if (rg_dim_name(declared.dims[at]))
                add_name(axes, rg_str_of(rg_dim_name(declared.dims[at])),
                         size_of(axes, inputs->items[i], at));
    }
    for (size_t i = 0, count = axes->names.count; i < count; i++) {
        rg_axis_name *name = axes->names.items[i];
        name->is_formula = is_formula(axes, name->name);
        if (name->is_formula)
            formula_size(axes, name->name);
    }
}

static bool fix_size(rg_axes *axes, rg_named_size fixed, rg_error *error)
{
    rg_axis_name *name = rg_map_get(&axes->by_name, rg_str_of(fixed.name));
    if (name) {
        rg_dims_learn_equal(axes->model->dims, resolved(axes, name->size), rg_dim_of(fixed.size));
        name->size = rg_dim_of(fixed.size);
        name->is_fixed = true;
        return true;
    }
    rg_text names = {.arena = axes->arena};
    for (size_t i = 0; i < axes->names.count; i++)
        rg_text_printf(&names, "%s'%s'", i ? ", " : "",
                       rg_escape(axes->arena, axes->names.items[i]->name));
    return rg_fail(error, "no input has an axis named '%s'; the symbolic axes are: %s",
                   rg_escape(axes->arena, fixed.name),
                   names.length ? rg_text_string(&names) : "none");
}

/* Axes without a name go by their place, among inputs of one rank. */
static void tie_namesakes(rg_axes *axes, const rg_value *input, rg_map *unnamed)
{
    rg_shape declared = input->declared.shape;
    for (int at = 0; at < declared.rank; at++) {
        rg_dim size = size_of(axes, input, at);
        const rg_axis_name *name = rg_axis_name_of(axes, declared.dims[at]);
        const int place[] = {declared.rank, at};
        const rg_dim *first = name ? &name->size : rg_map_get(unnamed, RG_KEY(place));
        if (rg_dim_is_number(declared.dims[at]))
            continue;
        if (input->initializer && at < input->initializer->rank)
            tie_by_name(axes, rg_dim_of(input->initializer->dims[at]),
                        name ? resolved(axes, name->size) : size);
        if (first)
            tie_by_name(axes, resolved(axes, *first), size);
        else if (!input->initializer)
            rg_map_put(unnamed, RG_KEY(place), RG_COPY_ARRAY(axes->arena, rg_dim, &size, 1));
    }
}

/* A decoder's mask spans its cache and its new tokens. Often all that says so is an output, the
 * longer cache, whose axis has the name of the mask's. */
static void tie_mask_to_outputs(rg_axes *axes, const rg_value *mask)
{
    int last = mask->declared.shape.rank - 1;
    const rg_axis_name *name = rg_axis_name_of(axes, mask->declared.shape.dims[last]);
    for (size_t i = 0; name && i < axes->model->graph->outputs.count; i++) {
        const rg_output *output = axes->model->graph->outputs.items[i];
        for (int at = 0; at < output->declared.shape.rank; at++) {
            rg_dim size = size_of(axes, output->use.value, at);
            if (rg_axis_name_of(axes, output->declared.shape.dims[at]) == name &&
                size.kind == RG_DIM_SYMBOLIC && !rg_axis_of(axes, size))
                tie_by_name(axes, size, size_of(axes, mask, last));
        }
    }
}

/* ---- What the operators suggest ---- */

/* An axis that has the size of another by its name passes the suggestion on. */
static void follow(const rg_axes *axes, rg_dim size, rg_dim leader)
{
    rg_axis *axis = rg_axis_of(axes, size);
    const rg_axis *other = rg_axis_of(axes, leader);
    if (!axis || rg_dim_is(leader, 1) || rg_dim_is_number(axis->leader) ||
        (other && other->index >= axis->index) || !tie(axes, axis, &axis->leader, leader))
        return;
    follow(axes, axis->by_name, leader);
}

static void broadcast(const rg_axes *axes, rg_shape a, rg_shape b)
{
    for (int i = 1; i <= a.rank && i <= b.rank; i++) {
        if (rg_dim_equal(a.dims[a.rank - i], b.dims[b.rank - i]))
            continue;
        rg_dim one = resolved(axes, a.dims[a.rank - i]), other = resolved(axes, b.dims[b.rank - i]);
        follow(axes, one, other);
        follow(axes, other, one);
    }
}

typedef struct balance {
    const rg_axes *axes;
    rg_dim given, wanted;
} balance;

static rg_dim balance_axis(void *context, rg_dim symbol)
{
    const balance *b = context;
    rg_dims *dims = b->axes->model->dims;
    rg_axis *axis = rg_axis_of(b->axes, symbol);
    rg_dim size = rg_dim_floor_div(dims, rg_dim_mul(dims, b->wanted, symbol), b->given);
    if (axis && rg_dim_is_number(size) && size.number > 0) {
        axis->leader = size;
        follow(b->axes, axis->by_name, size);
    }
    return rg_dim_of(1);
}

/* A Reshape of [seq, batch] to [64, batch] holds only if seq is 64, unless it is empty. */
static void balance_counts(const rg_axes *axes, const rg_value *input, const rg_value *output)
{
    rg_dims *dims = axes->model->dims;
    balance b = {axes, rg_shape_count(dims, input->fact.type.shape),
                 rg_shape_count(dims, output->fact.type.shape)};
    if (!rg_dim_equal(b.given, b.wanted))
        rg_dim_substitute(dims, b.given, balance_axis, &b);
}

/* A MatMul's batch axes, or those before the one that a Concat joins. */
static rg_shape leading_axes(const rg_node *node, const rg_value *operand)
{
    rg_shape shape = operand->fact.type.shape;
    const rg_attr *axis = rg_node_attr(node, "axis");
    int64_t end = axis ? axis->i : -2;
    end = end < 0 ? end + shape.rank : end;
    return rg_shape_slice(shape, 0, (int)rg_max(rg_min(end, shape.rank), 0));
}

static void find_leaders(const rg_axes *axes, const rg_node *node)
{
    enum { MOST_OPERANDS = 8 };
    if (node->is_invalid)
        return;
    if (rg_node_is(node, "Reshape") && node->outputs[0])
        balance_counts(axes, node->inputs[0].value, node->outputs[0]);
    for (int i = 0; i < node->input_count; i++) {
        for (int j = 0; j < i && j < MOST_OPERANDS; j++) {
            const rg_value *a = node->inputs[j].value, *b = node->inputs[i].value;
            if (a && b && rg_node_has(node, RG_ELEMENTWISE))
                broadcast(axes, a->fact.type.shape, b->fact.type.shape);
            else if (a && b && rg_node_is(node, "Expand"))
                broadcast(axes, a->fact.type.shape, rg_value_contents(b));
            else if (a && b && (rg_node_is(node, "MatMul") || rg_node_is(node, "Concat")))
                broadcast(axes, leading_axes(node, a), leading_axes(node, b));
        }
    }
}

/* A lone leader comes before its follower, so one pass leaves no chain of them. */
static void shorten_chains(const rg_axes *axes)
{
    for (size_t i = 0; i < axes->all.count; i++) {
        const rg_axis *next = rg_axis_of(axes, axes->all.items[i]->leader);
        if (next && !rg_dim_is_known(next->by_name) && next->leader.kind == RG_DIM_SYMBOLIC)
            axes->all.items[i]->leader = next->leader;
    }
}

/* ---- Strides ---- */

typedef struct guess {
    const rg_axes *axes;
    rg_axis *axis;
    int64_t size;
} guess;

static rg_dim guessed_size(void *context, rg_dim symbol)
{
    guess *g = context;
    rg_axis *axis = rg_axis_of(g->axes, symbol);
    g->axis = g->axis ? g->axis : axis;
    return axis && axis == g->axis ? rg_dim_of(g->size) : RG_UNKNOWN_DIM;
}

/* A speech model needs hundreds of samples for one frame. */
static void outlast(const rg_axes *axes, rg_dim dim)
{
    if (dim.kind != RG_DIM_SYMBOLIC || rg_axis_of(axes, dim))
        return;
    dim = resolved(axes, dim);
    guess g = {axes, NULL, SMALL};
    for (; g.size <= LARGEST_SCALE; g.size *= 2) {
        rg_dim size = rg_dim_substitute(axes->model->dims, dim, guessed_size, &g);
        if (!rg_dim_is_number(size) || size.number > 0)
            break;
    }
    if (g.size == SMALL || g.size > LARGEST_SCALE)
        return;
    for (rg_axis *axis = g.axis; axis && axis->scale < g.size;
         axis = rg_axis_of(axes, tie_of(axis)))
        axis->scale = g.size;
}

static void find_scales(void *axes, rg_node *node)
{
    for (int i = 0; i < node->output_count; i++) {
        rg_shape shape = node->outputs[i] ? node->outputs[i]->fact.type.shape : (rg_shape){0};
        for (int at = 0; at < shape.rank; at++)
            outlast(axes, shape.dims[at]);
    }
}

/* ---- Finding them ---- */

static rg_dim add_axis(void *context, rg_dim symbol)
{
    rg_axes *axes = context;
    void **slot = rg_map_slot(&axes->by_symbol, RG_KEY(symbol.polynomial));
    if (!*slot) {
        rg_axis axis = {.symbol = symbol, .index = axes->all.count, .scale = 1};
        *slot = RG_COPY_ARRAY(axes->arena, rg_axis, &axis, 1);
        rg_vec_push(axes->arena, &axes->all, *slot);
    }
    return symbol;
}

static void add_axes(rg_axes *axes, rg_shape list)
{
    for (int i = 0; i < list.rank; i++)
        rg_dim_substitute(axes->model->dims, resolved(axes, list.dims[i]), add_axis, axes);
}

static void add_input(rg_axes *axes, const rg_value *input)
{
    add_axes(axes, input->fact.type.shape);
    add_axes(axes, rg_value_contents(input));
    for (int at = 0; at < input->fact.type.shape.rank; at++) {
        rg_axis *axis = rg_axis_of(axes, size_of(axes, input, at));
        if (axis) {
            axis->is_first |= at == 0;
            axis->is_cache |= at < input->declared.shape.rank && rg_axis_is_cache(input, at);
        }
    }
}

static void assign_places(const rg_axes *axes)
{
    size_t place = 0;
    for (int is_free = true; is_free >= 0; is_free--)
        for (size_t i = 0; i < axes->all.count; i++)
            if (rg_axis_is_free(axes->all.items[i]) == is_free)
                axes->all.items[i]->place = place++;
}

bool rg_axes_find(rg_arena *arena, const rg_model *model, rg_named_sizes fixed, rg_axes *axes,
                  rg_error *error)
{
    *axes = (rg_axes){.arena = arena, .model = model, .by_symbol = {arena}, .by_name = {arena}};
    find_names(axes);
    for (size_t i = 0; i < fixed.count; i++)
        if (!fix_size(axes, fixed.items[i], error))
            return false;

    const rg_values *inputs = &model->graph->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        add_input(axes, inputs->items[i]);
    for (size_t i = 0; i < axes->names.count; i++)
        add_axes(axes, (rg_shape){1, &axes->names.items[i]->size});
    if (!axes->all.count)
        return true;

    rg_map unnamed = {arena};
    for (size_t i = 0; i < inputs->count; i++)
        tie_namesakes(axes, inputs->items[i], &unnamed);
    for (size_t i = 0; i < inputs->count; i++)
        if (rg_is_called_mask(inputs->items[i]) && inputs->items[i]->declared.shape.rank > 0)
            tie_mask_to_outputs(axes, inputs->items[i]);
    for (size_t i = 0; i < axes->names.count; i++)
        if (axes->names.items[i]->is_formula)
            tie_by_name(axes, formula_size(axes, axes->names.items[i]->name),
                        resolved(axes, axes->names.items[i]->size));
    RG_EACH_NODE (node, model->graph)
        find_leaders(axes, node);
    for (size_t i = 0; i < inputs->count; i++)
        for (int at = 0; at < inputs->items[i]->fact.type.shape.rank; at++)
            outlast(axes, inputs->items[i]->fact.type.shape.dims[at]);
    rg_graph_walk(model->graph, find_scales, axes);
    shorten_chains(axes);
    assign_places(axes);
    return true;
}
