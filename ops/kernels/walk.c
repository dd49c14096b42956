#include "ops/kernels/walk.h"

void rg_strides(rg_ints dims, int64_t *strides)
{
    int64_t stride = 1;
    for (int axis = dims.count - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= dims.items[axis];
    }
}

void rg_walk_init(rg_walk *walk, rg_ints dims, int64_t longest)
{
    walk->rank = dims.count;
    walk->operand_count = 0;
    walk->longest = longest;
    for (int axis = 0; axis < dims.count; axis++)
        walk->dims[axis] = dims.items[axis];
}

void rg_walk_add(rg_walk *walk, int64_t offset, const int64_t *strides)
{
    int operand = walk->operand_count++;
    walk->offset[operand] = offset;
    for (int axis = 0; axis < walk->rank; axis++)
        walk->strides[operand][axis] = strides[axis];
}

void rg_walk_add_broadcast(rg_walk *walk, rg_ints dims)
{
    int64_t strides[RG_MAX_RANK + 1] = {0}, *tail = strides + (walk->rank - dims.count);
    rg_strides(dims, tail);
    for (int axis = 0; axis < dims.count; axis++)
        tail[axis] = dims.items[axis] == 1 ? 0 : tail[axis];
    rg_walk_add(walk, 0, strides);
}

static bool continues(const rg_walk *walk, int outer, int inner)
{
    for (int i = 0; i < walk->operand_count; i++)
        if (walk->strides[i][outer] != walk->strides[i][inner] * walk->dims[inner])
            return false;
    return true;
}

/* Drops axes of size 1 and joins neighbours that every operand crosses evenly. */
static void merge_axes(rg_walk *walk)
{
    int kept = 0;
    for (int axis = 0; axis < walk->rank; axis++) {
        int64_t size = walk->dims[axis];
        if (size == 1)
            continue;
        if (kept > 0 && continues(walk, kept - 1, axis))
            size *= walk->dims[--kept];
        for (int i = 0; i < walk->operand_count; i++)
            walk->strides[i][kept] = walk->strides[i][axis];
        walk->dims[kept++] = size;
    }
    if (kept == 0) {
        for (int i = 0; i < walk->operand_count; i++)
            walk->strides[i][0] = 0;
        walk->dims[kept++] = 1;
    }
    walk->rank = kept;
}

void rg_walk_start(rg_walk *walk)
{
    walk->length = 0;
    for (int axis = 0; axis < walk->rank; axis++)
        if (walk->dims[axis] == 0)
            return;
    merge_axes(walk);
    for (int axis = 0; axis < walk->rank; axis++)
        walk->index[axis] = 0;
    for (int i = 0; i < walk->operand_count; i++)
        walk->step[i] = walk->strides[i][walk->rank - 1];
    walk->length = rg_min(walk->dims[walk->rank - 1], walk->longest);
}

static void move(rg_walk *walk, int axis, int64_t distance)
{
    walk->index[axis] += distance;
    for (int i = 0; i < walk->operand_count; i++)
        walk->offset[i] += distance * walk->strides[i][axis];
}

void rg_walk_next(rg_walk *walk)
{
    int last = walk->rank - 1, axis = last;
    int64_t distance = walk->length;
    for (; axis >= 0 && walk->index[axis] + distance == walk->dims[axis]; axis--, distance = 1)
        move(walk, axis, -walk->index[axis]);
    if (axis >= 0)
        move(walk, axis, distance);
    walk->length = axis < 0 ? 0 : rg_min(walk->dims[last] - walk->index[last], walk->longest);
}

/* Inlined with a constant size, so that each memcpy becomes one move. */
static inline void copy_row(const rg_walk *walk, char *to, const char *from, int64_t size)
{
    int64_t length = walk->length, to_step = walk->step[0] * size, from_step = walk->step[1] * size;
    for (int64_t i = 0; i < length; i++)
        memcpy(to + i * to_step, from + i * from_step, (size_t)size);
}

void rg_walk_copy(rg_walk *walk, rg_tensor *to, const rg_tensor *from)
{
    int64_t size = (int64_t)rg_dtype_size(to->dtype);
    for (rg_walk_start(walk); walk->length; rg_walk_next(walk)) {
        char *target = (char *)to->data + walk->offset[0] * size;
        const char *source = (const char *)from->data + walk->offset[1] * size;
        if (walk->step[0] == 1 && walk->step[1] == 1)
            memcpy(target, source, (size_t)(walk->length * size));
        else if (size == 4)
            copy_row(walk, target, source, 4);
        else if (size == 8)
            copy_row(walk, target, source, 8);
        else if (size == 2)
            copy_row(walk, target, source, 2);
        else
            copy_row(walk, target, source, size);
    }
}

void rg_copy_permuted(rg_tensor *to, const rg_tensor *from, rg_ints perm)
{
    int64_t stored[RG_MAX_RANK], permuted[RG_MAX_RANK + 1] = {0};
    rg_strides(rg_tensor_dims(from), stored);
    for (int axis = 0; axis < perm.count; axis++)
        permuted[axis] = stored[perm.items[axis]];

    rg_walk walk;
    rg_walk_init(&walk, rg_tensor_dims(to), INT64_MAX);
    rg_walk_add_broadcast(&walk, rg_tensor_dims(to));
    rg_walk_add(&walk, 0, permuted);
    rg_walk_copy(&walk, to, from);
}
