/* Mutations of a graph's inputs and constants: their sizes, ranks, types and elements. */
#include "ir/elements.h"
#include "ops/op.h"
#include "verify/inputs/roles.h"
#include "verify/rules/mutation.h"

enum { LONGEST_LIST = 12, MOST_AXES = 6, MOST_ELEMENTS = 1 << 16 };

static rg_value *any_leaf(rg_mutant *m)
{
    return m->leaves.items[rg_mutant_below(m, m->leaves.count)];
}

static rg_type type_of(const rg_mutant *m, const rg_value *leaf)
{
    return leaf->initializer ? rg_type_of_tensor(m->arena, leaf->initializer) : leaf->declared;
}

static void set_tensor(rg_mutant *m, rg_value *leaf, const rg_tensor *tensor)
{
    leaf->initializer = tensor;
    leaf->declared = leaf->is_input ? rg_type_of_tensor(m->arena, tensor) : (rg_type){0};
}

/* A constant that holds a parameter, such as axes or a shape. */
static bool is_list(const rg_value *leaf)
{
    const rg_tensor *tensor = leaf->initializer;
    return tensor && tensor->dtype == RG_I64 && tensor->rank <= 1 && tensor->count <= LONGEST_LIST;
}

static rg_ints list_of(const rg_mutant *m, const rg_value *leaf)
{
    return (rg_ints){rg_tensor_ints(m->arena, leaf->initializer), (int)leaf->initializer->count};
}

static void set_list(rg_mutant *m, rg_value *leaf, rg_ints ints)
{
    const rg_tensor *list = rg_tensor_from_ints(m->arena, RG_I64, ints);
    bool stays_scalar = leaf->initializer->rank == 0 && ints.count == 1;
    set_tensor(m, leaf, stays_scalar ? rg_tensor_view(m->arena, list, (rg_ints){0}) : list);
}

/* ---- Sizes ---- */

/* A constant's new elements lie between its old ones, which keeps a variance positive. */
static void reshape(rg_mutant *m, rg_value *leaf, rg_shape shape)
{
    const rg_tensor *old = leaf->initializer;
    rg_ints dims;
    int64_t count = rg_shape_static_count(shape);
    if (!old)
        leaf->declared.shape = shape;
    if (!old || !old->count || count > MOST_ELEMENTS || count < 0 ||
        !rg_shape_to_ints(m->arena, shape, &dims))
        return;
    rg_tensor *tensor = rg_tensor_new(m->arena, old->dtype, dims);
    for (int64_t i = 0; i < count; i++) {
        double own = rg_tensor_real(old, i % old->count);
        double other = rg_tensor_real(old, rg_mutant_below(m, old->count));
        bool mixes = i >= old->count && rg_dtype_is_float(old->dtype) && own != other;
        rg_tensor_set_real(tensor, i, mixes ? (own + other) / 2 : own);
    }
    set_tensor(m, leaf, tensor);
}

/* The size of one axis of one leaf, or unknown. */
static rg_dim any_size(rg_mutant *m)
{
    const rg_value *leaf = any_leaf(m);
    rg_shape shape = type_of(m, leaf).shape;
    return shape.rank && !is_list(leaf) ? shape.dims[rg_mutant_below(m, shape.rank)]
                                        : RG_UNKNOWN_DIM;
}

static rg_dim other_size(rg_mutant *m)
{
    rg_dim borrowed = any_size(m);
    int way = rg_mutant_below(m, 6);
    if (way < 2 && rg_dim_is_known(borrowed))
        return borrowed;
    if (way == 2)
        return rg_dim_symbol(m->model->dims, rg_mutant_flip(m) ? "n" : "m");
    return rg_dim_of(RG_PICK(m, 0, 1, 1, 1, 2, 2, 3, 4, 5, 6, 8));
}

static rg_ints with_number_replaced(rg_mutant *m, rg_ints ints, int64_t from, int64_t to)
{
    int64_t *items = RG_COPY_ARRAY(m->arena, int64_t, ints.items, ints.count);
    for (int i = 0; i < ints.count; i++)
        items[i] = items[i] == from ? to : items[i];
    return (rg_ints){items, ints.count};
}

static void replace_in_attributes(rg_mutant *m, rg_node *node, int64_t from, int64_t to)
{
    for (size_t i = 0; i < node->attrs.count; i++) {
        rg_attr *attr = &node->attrs.items[i];
        if (attr->kind == RG_ATTR_INTS && rg_attr_may_hold_sizes(attr->name))
            attr->ints = with_number_replaced(m, attr->ints, from, to);
        if (attr->kind == RG_ATTR_INT && rg_attr_may_hold_sizes(attr->name) && attr->i == from)
            attr->i = to;
    }
}

/* A size changes wherever it occurs, and perhaps in parameters too. */
bool rg_mutate_size(rg_mutant *m)
{
    rg_dim from = any_size(m), to = other_size(m);
    if (!rg_dim_is_known(from) || rg_dim_equal(from, to))
        return false;
    bool in_parameters = rg_dim_is_number(from) && rg_mutant_flip(m);
    int64_t number = rg_dim_is_number(to) ? to.number : -1;
    for (size_t i = 0; i < m->leaves.count; i++) {
        rg_value *leaf = m->leaves.items[i];
        rg_shape shape = rg_shape_copy(m->arena, type_of(m, leaf).shape);
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = rg_dim_equal(shape.dims[axis], from) ? to : shape.dims[axis];
        if (!is_list(leaf))
            reshape(m, leaf, shape);
        else if (in_parameters)
            set_list(m, leaf, with_number_replaced(m, list_of(m, leaf), from.number, number));
    }
    for (size_t i = 0; in_parameters && number > 0 && i < m->nodes.count; i++)
        replace_in_attributes(m, m->nodes.items[i], from.number, number);
    return true;
}

/* One axis of one leaf changes, or trades places with another. */
bool rg_mutate_axis(rg_mutant *m)
{
    rg_value *leaf = any_leaf(m);
    rg_shape shape = rg_shape_copy(m->arena, type_of(m, leaf).shape);
    if (shape.rank == 0 || is_list(leaf))
        return false;
    rg_dim *one = &shape.dims[rg_mutant_below(m, shape.rank)], size = *one;
    rg_dim *other = &shape.dims[rg_mutant_below(m, shape.rank)];
    if (one != other && rg_mutant_below(m, 4) == 0) {
        *one = *other;
        *other = size;
    } else {
        *one = other_size(m);
    }
    reshape(m, leaf, shape);
    return true;
}

/* Where all sizes but the ones are equal, a confusion of axes is valid, and so it shows. */
bool rg_mutate_squareness(rg_mutant *m)
{
    rg_dim size = rg_dim_of(RG_PICK(m, 2, 2, 3, 4));
    for (size_t i = 0; i < m->leaves.count; i++) {
        rg_shape shape = rg_shape_copy(m->arena, type_of(m, m->leaves.items[i]).shape);
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = rg_dim_is(shape.dims[axis], 1) ? shape.dims[axis] : size;
        if (!is_list(m->leaves.items[i]))
            reshape(m, m->leaves.items[i], shape);
    }
    return true;
}

/* ---- Ranks ---- */

/* With a new axis of that size at `at` or, if the size is unknown, without the axis there. */
static rg_shape with_other_rank(rg_mutant *m, rg_shape shape, int at, rg_dim size)
{
    bool adds = rg_dim_is_known(size);
    rg_shape front =
        rg_shape_concat(m->arena, rg_shape_slice(shape, 0, at), (rg_shape){adds, &size});
    return rg_shape_concat(m->arena, front, rg_shape_slice(shape, at + !adds, shape.rank));
}

static void adapt_permutation(rg_mutant *m, rg_attr *attr, int at, bool adds)
{
    int64_t *items = RG_NEW_ARRAY(m->arena, int64_t, attr->ints.count + 1);
    int count = 0;
    for (int i = 0; i <= attr->ints.count; i++) {
        if (adds && i == at)
            items[count++] = at;
        int64_t axis = i < attr->ints.count ? attr->ints.items[i] : 0;
        if (i < attr->ints.count && (adds || axis != at))
            items[count++] = axis < at || axis > RG_MAX_RANK ? axis : axis + (adds ? 1 : -1);
    }
    attr->ints = (rg_ints){items, count};
}

/* One leaf gains or loses an axis, or all leaves of its rank do. */
bool rg_mutate_rank(rg_mutant *m)
{
    const rg_value *chosen = any_leaf(m);
    rg_shape model = type_of(m, chosen).shape;
    bool adds = model.rank == 0 || rg_mutant_flip(m), is_for_all = rg_mutant_flip(m);
    if (!rg_shape_has_rank(model) || model.rank + adds > MOST_AXES)
        return false;
    int at = rg_mutant_flip(m) ? 0 : rg_mutant_below(m, model.rank + adds);
    rg_dim size = !adds ? RG_UNKNOWN_DIM : rg_mutant_flip(m) ? rg_dim_of(1) : other_size(m);
    for (size_t i = 0; i < m->leaves.count; i++) {
        rg_value *leaf = m->leaves.items[i];
        rg_shape shape = type_of(m, leaf).shape;
        if (leaf == chosen ||
            (is_for_all && shape.dims && shape.rank == model.rank && !is_list(leaf)))
            reshape(m, leaf, with_other_rank(m, shape, at, size));
    }
    for (size_t i = 0; i < m->nodes.count; i++) {
        rg_attr *perm = (rg_attr *)rg_node_attr(m->nodes.items[i], "perm");
        if (perm && perm->ints.count == model.rank && rg_mutant_below(m, 8))
            adapt_permutation(m, perm, at, adds);
    }
    return true;
}

/* ---- Types and elements ---- */

/* A fraction does not become 0, which could not divide. */
static const rg_tensor *converted(rg_mutant *m, const rg_tensor *old, rg_dtype dtype)
{
    rg_tensor *tensor = rg_tensor_convert(m->arena, old, dtype);
    for (int64_t i = 0; rg_dtype_is_integer(dtype) && i < old->count; i++)
        if (rg_tensor_real(old, i) != 0 && rg_tensor_int(tensor, i) == 0)
            rg_tensor_set_int(tensor, i, RG_PICK(m, 2, 3, 5));
    return tensor;
}

bool rg_mutate_dtype(rg_mutant *m)
{
    const rg_value *chosen = any_leaf(m);
    rg_dtype from = type_of(m, chosen).dtype;
    rg_dtype to =
        (rg_dtype)RG_PICK(m, RG_F32, RG_F16, RG_F64, RG_I32, RG_I64, RG_I8, RG_U8, RG_BOOL);
    bool is_for_all = rg_mutant_below(m, 4);
    if (from == to || is_list(chosen) || !rg_dtype_is_number(from))
        return false;
    for (size_t i = 0; i < m->leaves.count; i++) {
        rg_value *leaf = m->leaves.items[i];
        if (leaf != chosen && !(is_for_all && type_of(m, leaf).dtype == from && !is_list(leaf)))
            continue;
        if (leaf->initializer)
            set_tensor(m, leaf, converted(m, leaf->initializer, to));
        else
            leaf->declared.dtype = to;
    }
    return true;
}

static const rg_tensor *with_other_elements(rg_mutant *m, const rg_tensor *old)
{
    rg_tensor *tensor = rg_tensor_copy(m->arena, old);
    int64_t at = RG_PICK(m, 0, old->count - 1, rg_mutant_below(m, old->count));
    double number = rg_mutant_real(m, rg_tensor_real(old, at));
    int way = rg_mutant_below(m, 4);
    for (int64_t i = 0; i < old->count; i++)
        if (way == 0 || (way == 1 && i == at))
            rg_tensor_set_real(tensor, i, number);
        else if (way == 2)
            rg_tensor_set_real(tensor, i, -rg_tensor_real(old, i));
        else if (way == 3)
            rg_tensor_set_real(tensor, i, rg_mutant_real(m, rg_tensor_real(old, i)));
    return tensor;
}

/* Constants that were equal may stay so, as a pattern that names one twice needs. */
bool rg_mutate_constant(rg_mutant *m)
{
    rg_value *chosen = any_leaf(m);
    const rg_tensor *old = chosen->initializer;
    if (is_list(chosen))
        set_list(m, chosen, rg_mutant_ints(m, list_of(m, chosen)));
    else if (old && old->count)
        set_tensor(m, chosen, with_other_elements(m, old));
    else
        return false;
    bool is_for_all = rg_mutant_flip(m);
    for (size_t i = 0; is_for_all && i < m->leaves.count; i++)
        if (m->leaves.items[i]->initializer &&
            rg_tensor_equal(m->leaves.items[i]->initializer, old))
            set_tensor(m, m->leaves.items[i], chosen->initializer);
    return true;
}

/* A constant becomes an input, or an input a constant. */
bool rg_mutate_constness(rg_mutant *m)
{
    rg_value *leaf = any_leaf(m);
    rg_type type = type_of(m, leaf);
    if (is_list(leaf) || rg_value_is_output(leaf) || !rg_dtype_is_number(type.dtype))
        return false;
    rg_value_replace_uses(leaf, rg_mutant_leaf(m, type, !leaf->initializer));
    return true;
}
