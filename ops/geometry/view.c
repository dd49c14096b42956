#include "ops/geometry/view.h"

#include "ops/kernels/walk.h"

rg_view rg_view_whole(rg_ints dims)
{
    rg_view view = {.rank = dims.count};
    for (int axis = 0; axis < dims.count; axis++)
        view.dims[axis] = dims.items[axis];
    rg_strides(dims, view.strides);
    return view;
}

void rg_view_narrow(rg_view *view, int axis, int64_t start, int64_t count, int64_t step)
{
    /* A start or step that is never used may be of any size. */
    view->offset += count > 0 ? start * view->strides[axis] : 0;
    view->strides[axis] *= count > 1 ? step : 1;
    view->dims[axis] = count;
}

rg_view rg_view_permute(const rg_view *view, rg_ints perm)
{
    rg_view permuted = *view;
    for (int axis = 0; axis < perm.count; axis++) {
        permuted.dims[axis] = view->dims[perm.items[axis]];
        permuted.strides[axis] = view->strides[perm.items[axis]];
    }
    return permuted;
}

static void walk_both(rg_walk *walk, const rg_view *target, const rg_view *source)
{
    rg_walk_init(walk, rg_view_dims(target), INT64_MAX);
    rg_walk_add(walk, target->offset, target->strides);
    rg_walk_add(walk, source->offset, source->strides);
}

void rg_view_copy(rg_tensor *to, const rg_view *target, const rg_tensor *from,
                  const rg_view *source)
{
    rg_walk walk;
    walk_both(&walk, target, source);
    rg_walk_copy(&walk, to, from);
}

void rg_fill(rg_tensor *to, const rg_tensor *from, int64_t at)
{
    if (to->count == 0)
        return;
    size_t size = rg_dtype_size(to->dtype), total = rg_tensor_bytes(to);
    char *bytes = to->data;
    memcpy(bytes, (const char *)from->data + (size_t)at * size, size);
    for (size_t done = size; done < total; done *= 2)
        memcpy(bytes + done, bytes, done < total - done ? done : total - done);
}

void rg_fill_zeros(rg_tensor *to)
{
    if (to->dtype == RG_STRING)
        rg_fill(to, &(rg_tensor){.data = &(rg_str){"", 0}}, 0);
    else
        memset(to->data, 0, rg_tensor_bytes(to));
}

static void copy_contents(rg_shape to, const rg_view *target, rg_shape from, const rg_view *source)
{
    rg_walk walk;
    walk_both(&walk, target, source);
    for (rg_walk_start(&walk); walk.length; rg_walk_next(&walk))
        for (int64_t i = 0; i < walk.length; i++)
            to.dims[walk.offset[0] + i * walk.step[0]] =
                from.dims[walk.offset[1] + i * walk.step[1]];
}

void rg_view_put_contents(rg_shape to, const rg_view *target, rg_shape from)
{
    rg_view source = rg_view_whole(rg_view_dims(target));
    copy_contents(to, target, from, &source);
}

const rg_view *rg_output_views(rg_infer *in)
{
    const rg_op *op = in->node->op;
    rg_shape input = rg_infer_shape(in, 0);
    rg_ints dims;
    if (!op || op->eval != rg_eval_view || rg_shape_static_count(input) < 0 ||
        !rg_shape_to_ints(in->arena, input, &dims))
        return NULL;

    rg_view *views = RG_NEW_ARRAY(in->arena, rg_view, in->node->output_count);
    for (int i = 0; i < in->node->output_count; i++) {
        if (rg_infer_has_output(in, i) && rg_shape_static_count(in->outputs[i].type.shape) < 0)
            return NULL;
        views[i] = rg_view_whole(dims);
    }
    const rg_view_op *detail = op->detail;
    return !detail || detail->place(in, views) ? views : NULL;
}

bool rg_infer_view(rg_infer *in, rg_shape shape)
{
    if (rg_shape_has_rank(shape) && !rg_infer_set_shape(in, 0, shape))
        return false;
    int64_t input_count = rg_shape_static_count(rg_infer_shape(in, 0));
    if (input_count < 0 || input_count > RG_MAX_CONTENTS || !in->inputs[0]->contents)
        return true;

    const rg_view *views = rg_output_views(in);
    for (int i = 0; views && i < in->node->output_count; i++) {
        int64_t count = rg_shape_static_count(in->outputs[i].type.shape);
        if (count <= 0 || count > RG_MAX_CONTENTS)
            continue;
        rg_shape contents = rg_shape_new(in->arena, (int)count);
        rg_view target = rg_view_whole(rg_view_dims(&views[i]));
        copy_contents(contents, &target, rg_infer_contents(in, 0), &views[i]);
        rg_infer_set_contents(in, i, contents);
    }
    return true;
}

bool rg_eval_view(rg_eval *ev)
{
    const rg_view *views = rg_output_views(ev->in);
    if (!views)
        return rg_eval_unsupported(ev, "these parameters do not settle the output's shape");
    for (int i = 0; i < ev->in->node->output_count; i++) {
        rg_tensor *output = rg_eval_output(ev, i);
        if (!output || output->count == 0)
            continue;
        rg_view source = rg_view_merged(&views[i]);
        rg_view_read(&source, rg_eval_input(ev, 0), 0, output->count, output->data);
    }
    return true;
}

const rg_view *rg_concat_views(rg_infer *in)
{
    rg_shape output = in->outputs[0].type.shape;
    rg_ints dims;
    int axis;
    if (rg_shape_static_count(output) < 0 || !rg_shape_to_ints(in->arena, output, &dims) ||
        !rg_infer_axis(in, rg_infer_int(in, "axis", 1), dims.count, &axis))
        return NULL;

    rg_view *views = RG_NEW_ARRAY(in->arena, rg_view, in->node->input_count);
    int64_t start = 0;
    for (int i = 0; i < in->node->input_count; i++) {
        rg_shape part = rg_infer_shape(in, i);
        if (!rg_shape_is_static(part))
            return NULL;
        views[i] = rg_view_whole(dims);
        rg_view_narrow(&views[i], axis, start, part.dims[axis].number, 1);
        start += part.dims[axis].number;
    }
    return views;
}

rg_ints rg_ints_progression(rg_arena *arena, int count, int64_t first, int64_t step)
{
    int64_t *items = RG_NEW_ARRAY(arena, int64_t, count);
    for (int i = 0; i < count; i++)
        items[i] = first + i * step;
    return (rg_ints){items, count};
}
