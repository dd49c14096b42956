/* A window's attributes, and the sizes and padding that follow from them. */
#include "ops/geometry/window.h"

#include "ops/require.h"

/* Attributes stay below this, so that sums of their products fit. */
enum { LARGEST_ATTRIBUTE = INT32_MAX };

enum { NOTSET, VALID, SAME_UPPER, SAME_LOWER };

typedef struct attributes {
    int rank; /* spatial; 0 when not known */
    rg_shape kernel;
    rg_ints strides, dilations, pads, output_padding, output_shape;
    int auto_pad;
    bool ceil_mode;
} attributes;

static const rg_window_kind *kind_of(const rg_infer *in)
{
    return in->node->op->detail;
}

static rg_shape weights_shape(const rg_infer *in)
{
    return kind_of(in)->weights ? rg_infer_shape(in, kind_of(in)->weights) : (rg_shape){0};
}

static int spatial_rank(const rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0), weights = weights_shape(in);
    const rg_attr *kernel = rg_infer_attr(in, "kernel_shape");
    int rank = rg_shape_has_rank(input)     ? input.rank - 2
               : rg_shape_has_rank(weights) ? weights.rank - 2
               : kernel                     ? kernel->ints.count
                                            : 0;
    return rank > 0 && rank <= RG_MAX_RANK - 2 ? rank : 0;
}

static rg_ints repeated(rg_arena *arena, int64_t value, int count)
{
    int64_t *items = RG_NEW_ARRAY(arena, int64_t, count);
    for (int i = 0; i < count; i++)
        items[i] = value;
    return (rg_ints){items, count};
}

bool rg_window_default_ints(rg_infer *in, const char *name, rg_ints *ints)
{
    int rank = spatial_rank(in);
    rg_shape weights = weights_shape(in);
    if (rank == 0)
        return false;
    if (rg_streq(name, "kernel_shape"))
        return rg_shape_has_rank(weights) && weights.rank > 2 &&
               rg_shape_to_ints(in->arena, rg_shape_slice(weights, 2, weights.rank), ints);

    if (rg_streq(name, "strides") || rg_streq(name, "dilations"))
        *ints = repeated(in->arena, 1, rank);
    else if (rg_streq(name, "output_padding"))
        *ints = repeated(in->arena, 0, rank);
    else if (rg_streq(name, "pads") && !rg_infer_attr(in, "output_shape") &&
             rg_str_is(rg_infer_string(in, "auto_pad", "NOTSET"), "NOTSET"))
        *ints = repeated(in->arena, 0, 2 * rank);
    else
        return false;
    return true;
}

/* ---- Reading the attributes ---- */

static bool check_list(rg_infer *in, const char *name, rg_ints list, int count, int64_t least)
{
    if (list.count != count)
        return rg_infer_fail(in, "%s has %d entries, not %d", name, list.count, count);
    for (int i = 0; i < count; i++)
        if (list.items[i] < least || list.items[i] > LARGEST_ATTRIBUTE)
            return rg_infer_fail(in, "%s has the entry %lld, which is out of range", name,
                                 (long long)list.items[i]);
    return true;
}

/* The least value is also the default. */
static bool read_list(rg_infer *in, const char *name, int count, int64_t least, rg_ints *list)
{
    const rg_attr *attr = rg_infer_attr(in, name);
    *list = attr && attr->ints.count ? attr->ints : repeated(in->arena, least, count);
    return check_list(in, name, *list, count, least);
}

static bool read_kernel(rg_infer *in, attributes *window)
{
    const rg_attr *attr = rg_infer_attr(in, "kernel_shape");
    if (attr && !check_list(in, "kernel_shape", attr->ints, window->rank, 1))
        return false;
    window->kernel =
        attr ? rg_shape_from_ints(in->arena, attr->ints) : rg_shape_new(in->arena, window->rank);

    rg_shape weights = weights_shape(in);
    if (!rg_shape_has_rank(weights))
        return true;
    if (!rg_infer_require_rank(in, kind_of(in)->weights, window->rank + 2, window->rank + 2))
        return false;
    for (int axis = 0; axis < window->rank; axis++) {
        rg_dim *taps = &window->kernel.dims[axis];
        if (!rg_infer_unify(in, taps, weights.dims[axis + 2], "kernel_shape and the weights"))
            return false;
        if (rg_dim_is(weights.dims[axis + 2], 0))
            return rg_infer_fail(in, "the kernel is empty");
    }
    return true;
}

static bool read_auto_pad(rg_infer *in, attributes *window)
{
    if (!rg_require_choice(in, "auto_pad", "NOTSET, VALID, SAME_UPPER, SAME_LOWER",
                           &window->auto_pad))
        return false;
    if (window->auto_pad != NOTSET)
        window->pads = repeated(in->arena, 0, 2 * window->rank);
    return true;
}

static bool read_output_shape(rg_infer *in, attributes *window)
{
    const rg_attr *attr = rg_infer_attr(in, "output_shape");
    if (!attr || attr->ints.count == 0)
        return true;
    window->output_shape = attr->ints;
    if (attr->ints.count == window->rank + 2) /* runtimes accept the batch and channels too */
        window->output_shape = (rg_ints){attr->ints.items + 2, window->rank};
    return check_list(in, "output_shape", window->output_shape, window->rank, 0);
}

/* All but the rank and the kernel. */
static bool read_movement(rg_infer *in, attributes *window)
{
    int rank = window->rank;
    window->ceil_mode = rg_infer_int(in, "ceil_mode", 0) != 0;
    return read_list(in, "strides", rank, 1, &window->strides) &&
           read_list(in, "dilations", rank, 1, &window->dilations) &&
           read_list(in, "pads", 2 * rank, 0, &window->pads) &&
           read_list(in, "output_padding", rank, 0, &window->output_padding) &&
           read_auto_pad(in, window) && read_output_shape(in, window);
}

static bool read_attributes(rg_infer *in, attributes *window)
{
    *window = (attributes){.rank = spatial_rank(in)};
    return rg_infer_require_rank(in, 0, 3, RG_MAX_RANK) &&
           (window->rank == 0 || (read_kernel(in, window) && read_movement(in, window)));
}

/* ---- Sizes ---- */

static bool is_same(const attributes *window)
{
    return window->auto_pad == SAME_UPPER || window->auto_pad == SAME_LOWER;
}

static rg_dim plus(rg_dims *dims, rg_dim dim, int64_t number)
{
    return rg_dim_add(dims, dim, rg_dim_of(number));
}

/* The distance that `count` points cover, `step` apart. */
static rg_dim span(rg_dims *dims, rg_dim count, int64_t step)
{
    return plus(dims, rg_dim_mul(dims, plus(dims, count, -1), rg_dim_of(step)), 1);
}

static rg_dim kernel_span(rg_dims *dims, const attributes *window, int axis)
{
    return span(dims, window->kernel.dims[axis], window->dilations.items[axis]);
}

/* The size of the padded image that a number of stops covers. */
static rg_dim covered(rg_dims *dims, const attributes *window, int axis, rg_dim stops)
{
    rg_dim starts = span(dims, stops, window->strides.items[axis]);
    return plus(dims, rg_dim_add(dims, starts, kernel_span(dims, window, axis)),
                window->output_padding.items[axis] - 1);
}

/* Unknown when the kernel does not fit: runtimes fail, or disagree on the size. */
static rg_dim count_stops(rg_dims *dims, const attributes *window, int axis, rg_dim image)
{
    int64_t stride = window->strides.items[axis];
    if (is_same(window))
        return rg_dim_ceil_div(dims, image, rg_dim_of(stride));

    /* The last stop starts at most this far beyond the image. In ceil mode its kernel may overhang
     * the padding, but it must start inside the image. */
    rg_dim beyond = rg_dim_sub(dims, rg_dim_of(window->pads.items[window->rank + axis]),
                               kernel_span(dims, window, axis));
    if (window->ceil_mode)
        beyond = rg_dim_min(dims, plus(dims, beyond, stride - 1), rg_dim_of(-1));
    rg_dim room = plus(dims, rg_dim_add(dims, image, beyond), window->pads.items[axis] + stride);
    rg_dim stops = rg_dim_floor_div(dims, room, rg_dim_of(stride));
    return rg_dim_is_number(stops) && stops.number < 1 ? RG_UNKNOWN_DIM : stops;
}

static rg_dim transposed_size(rg_dims *dims, const attributes *window, int axis, rg_dim stops)
{
    if (window->output_shape.count)
        return rg_dim_of(window->output_shape.items[axis]);

    rg_dim whole = covered(dims, window, axis, stops);
    if (is_same(window)) {
        /* Runtimes disagree on the size when it would take negative padding. */
        rg_dim size = rg_dim_mul(dims, stops, rg_dim_of(window->strides.items[axis]));
        return rg_dim_at_most(dims, size, whole) ? size : RG_UNKNOWN_DIM;
    }
    return plus(dims, whole, -window->pads.items[axis] - window->pads.items[window->rank + axis]);
}

bool rg_window_infer(rg_infer *in, rg_dim channels)
{
    attributes window;
    if (!read_attributes(in, &window))
        return false;
    if (window.rank == 0)
        return true;

    rg_shape input = rg_infer_shape(in, 0), output = rg_shape_new(in->arena, window.rank + 2);
    if (!rg_shape_has_rank(input))
        input = rg_shape_new(in->arena, output.rank);
    output.dims[0] = input.dims[0];
    output.dims[1] = channels;
    for (int axis = 0; axis < window.rank; axis++)
        output.dims[axis + 2] = (kind_of(in)->transposed ? transposed_size : count_stops)(
            in->dims, &window, axis, input.dims[axis + 2]);
    return rg_infer_set_shape(in, 0, output);
}

/* ---- At run time ---- */

static bool fail_to_fit(rg_eval *ev)
{
    return rg_eval_fail(ev, "the kernel is larger than the padded input");
}

/* Pads the image to what the stops cover. Only SAME_UPPER puts an odd element at the end. */
static bool pad_to_fit(rg_eval *ev, const attributes *given, int at, rg_window_axis *axis)
{
    rg_dim whole = covered(ev->in->dims, given, at, rg_dim_of(axis->stops));
    if (!rg_dim_is_number(whole))
        return rg_eval_fail(ev, "the window is too large");
    int64_t total = rg_max(whole.number - axis->image, 0);
    axis->pad_begin = given->auto_pad == SAME_UPPER ? total / 2 : total - total / 2;
    axis->pad_end = total - axis->pad_begin;
    return true;
}

static bool make_window(rg_eval *ev, const attributes *given, const int64_t *image,
                        const int64_t *stops, rg_window *window)
{
    *window = (rg_window){.rank = given->rank, .taps = rg_shape_static_count(given->kernel)};
    if (window->taps < 0 || !rg_element_count((rg_ints){image, given->rank}, &window->image) ||
        !rg_element_count((rg_ints){stops, given->rank}, &window->stops))
        return rg_eval_fail(ev, "the window is too large");
    for (int at = 0; at < given->rank; at++) {
        window->axes[at] = (rg_window_axis){
            .image = image[at],
            .stops = stops[at],
            .taps = given->kernel.dims[at].number,
            .stride = given->strides.items[at],
            .dilation = given->dilations.items[at],
            .pad_begin = given->pads.items[at],
            .pad_end = given->pads.items[given->rank + at],
        };
        if ((is_same(given) || given->output_shape.count) &&
            !pad_to_fit(ev, given, at, &window->axes[at]))
            return false;
    }
    return true;
}

bool rg_window_of(rg_eval *ev, rg_window *window)
{
    attributes given;
    if (!read_attributes(ev->in, &given))
        return false;
    const rg_tensor *x = rg_eval_input(ev, 0), *y = rg_eval_output(ev, 0);
    if (kind_of(ev->in)->transposed)
        return y ? make_window(ev, &given, y->dims + 2, x->dims + 2, window)
                 : rg_eval_unsupported(ev, "SAME padding with a stride beyond the kernel");
    return y ? make_window(ev, &given, x->dims + 2, y->dims + 2, window) : fail_to_fit(ev);
}

bool rg_window_over(rg_eval *ev, rg_ints image, rg_ints kernel, rg_window *window)
{
    rg_infer *in = ev->in;
    attributes given = {.rank = image.count, .kernel = rg_shape_from_ints(in->arena, kernel)};
    if (!check_list(in, "the kernel's shape", kernel, image.count, 1) || !read_movement(in, &given))
        return false;
    int64_t stops[RG_MAX_RANK];
    for (int axis = 0; axis < image.count; axis++) {
        rg_dim count = count_stops(in->dims, &given, axis, rg_dim_of(image.items[axis]));
        if (!rg_dim_is_number(count))
            return fail_to_fit(ev);
        stops[axis] = count.number;
    }
    return make_window(ev, &given, image.items, stops, window);
}

double rg_window_steps(const rg_window *window, int64_t images)
{
    enum { STRETCH_STEPS = 8 };
    return (double)window->taps * (double)window->stops * ((double)images + STRETCH_STEPS);
}

double rg_window_taps_inside(const rg_window *window, int64_t stop, bool with_padding)
{
    double count = 1;
    for (int at = window->rank - 1; at >= 0; at--) {
        const rg_window_axis *axis = &window->axes[at];
        int64_t start = stop % axis->stops * axis->stride - axis->pad_begin;
        int64_t end = axis->image + (with_padding ? axis->pad_end : 0);
        int64_t from = with_padding ? 0 : rg_max(-rg_floor_div(start, axis->dilation), 0);
        int64_t to = rg_min(rg_floor_div(end - 1 - start, axis->dilation) + 1, axis->taps);
        count *= (double)rg_max(to - from, 0);
        stop /= axis->stops;
    }
    return count;
}
