/* The operators of object detectors: NonMaxSuppression and RoiAlign. */
#include <math.h>
#include <stdlib.h>

#include "base/vec.h"
#include "ops/eval.h"
#include "ops/kernels/scalar.h"
#include "ops/require.h"

/* ---- NonMaxSuppression ----
 * Overlaps are computed in f32, the operator's only type, so that one which equals the threshold
 * there does so here. */

enum { BOXES, SCORES, MOST_BOXES, IOU_THRESHOLD, SCORE_THRESHOLD };

typedef struct box {
    float low[2], high[2];
    double score;
    int64_t index;
} box;

static bool infer_suppression(rg_infer *in)
{
    rg_dim batch = {0}, count = {0}, classes = {0}, corners = rg_dim_of(4);
    rg_shape triples = rg_shape_new(in->arena, 2);
    triples.dims[1] = rg_dim_of(3);
    return RG_REQUIRE_SHAPE(in, BOXES, &batch, &count, &corners) &&
           RG_REQUIRE_SHAPE(in, SCORES, &batch, &classes, &count) &&
           rg_infer_set_shape(in, 0, triples);
}

static void read_corners(const rg_tensor *boxes, int64_t at, bool is_centered, box *into)
{
    for (int axis = 0; axis < 2; axis++) {
        float a = (float)rg_tensor_real(boxes, 4 * at + axis);
        float b = (float)rg_tensor_real(boxes, 4 * at + 2 + axis);
        into->low[axis] = is_centered ? a - b / 2 : fminf(a, b);
        into->high[axis] = is_centered ? a + b / 2 : fmaxf(a, b);
    }
}

static float intersection_over_union(const box *a, const box *b)
{
    float shared = 1, a_area = 1, b_area = 1;
    for (int axis = 0; axis < 2; axis++) {
        float length = fminf(a->high[axis], b->high[axis]) - fmaxf(a->low[axis], b->low[axis]);
        if (length <= 0)
            return 0;
        shared *= length;
        a_area *= a->high[axis] - a->low[axis];
        b_area *= b->high[axis] - b->low[axis];
    }
    return shared / (a_area + b_area - shared);
}

static int by_falling_score(const void *left, const void *right)
{
    const box *a = left, *b = right;
    if (a->score != b->score)
        return a->score < b->score ? 1 : -1;
    return (a->index > b->index) - (a->index < b->index);
}

/* Moves the boxes that survive to the front, best first, and counts them. */
static int64_t suppress(box *boxes, int64_t count, int64_t most, float threshold)
{
    qsort(boxes, (size_t)count, sizeof *boxes, by_falling_score);
    int64_t kept = 0;
    for (int64_t next = 0; next < count && kept < most; next++) {
        bool survives = true;
        for (int64_t i = 0; survives && i < kept; i++)
            survives = !(intersection_over_union(&boxes[i], &boxes[next]) > threshold);
        if (survives)
            boxes[kept++] = boxes[next];
    }
    return kept;
}

static double scalar_or(const rg_eval *ev, int index, double otherwise)
{
    const rg_tensor *tensor = rg_eval_input(ev, index);
    return tensor && tensor->count ? rg_tensor_real(tensor, 0) : otherwise;
}

/* The boxes that pass the score threshold, for one class of one batch entry. */
static int64_t find_candidates(const rg_eval *ev, int64_t row, box *candidates)
{
    const rg_tensor *boxes = rg_eval_input(ev, BOXES), *scores = rg_eval_input(ev, SCORES);
    bool is_centered = rg_infer_int(ev->in, "center_point_box", 0) != 0;
    double least = scalar_or(ev, SCORE_THRESHOLD, NAN);
    int64_t count = 0, total = scores->dims[2];
    for (int64_t i = 0; i < total; i++) {
        box candidate = {.score = rg_tensor_real(scores, row * total + i), .index = i};
        if (candidate.score <= least)
            continue;
        read_corners(boxes, row / scores->dims[1] * total + i, is_centered, &candidate);
        candidates[count++] = candidate;
    }
    return count;
}

static bool eval_suppression(rg_eval *ev)
{
    const rg_tensor *scores = rg_eval_input(ev, SCORES);
    int64_t classes = scores->dims[1], total = scores->dims[2];
    int64_t most = (int64_t)fmin(scalar_or(ev, MOST_BOXES, 0), (double)total);
    double threshold = scalar_or(ev, IOU_THRESHOLD, 0);
    if (!(threshold >= 0 && threshold <= 1))
        return rg_eval_fail(ev, "iou_threshold is not between 0 and 1");
    if (!rg_eval_spend(ev, (double)scores->count * (double)rg_max(most, 0)))
        return false;
    for (int64_t i = 0; i < scores->count; i++)
        if (isnan(rg_tensor_real(scores, i)))
            return rg_eval_unsupported(ev, "a score is NaN, so the boxes have no order");

    RG_VEC(int64_t) selected = {0};
    box *boxes = RG_NEW_ARRAY(ev->in->arena, box, total);
    for (int64_t row = 0; most > 0 && row < scores->dims[0] * classes; row++) {
        int64_t kept = suppress(boxes, find_candidates(ev, row, boxes), most, (float)threshold);
        for (int64_t i = 0; i < kept; i++) {
            rg_vec_push(ev->in->arena, &selected, row / classes);
            rg_vec_push(ev->in->arena, &selected, row % classes);
            rg_vec_push(ev->in->arena, &selected, boxes[i].index);
        }
    }
    rg_tensor *y = rg_eval_new_output(ev, 0, RG_INTS((int64_t)selected.count / 3, 3));
    rg_store_ints(y, 0, 1, y->count, selected.items);
    return true;
}

/* ---- RoiAlign ---- */

enum { X, ROIS, BATCH_INDICES };
enum { AVERAGE, LARGEST };
enum { OUTPUT_HALF_PIXEL, HALF_PIXEL }; /* versions without the attribute mean the first */
enum { MOST_SAMPLES = 1 << 12 };        /* along one axis of a bin */

/* How one axis of a region is divided. */
typedef struct bins {
    double start, size;
    int64_t samples, limit; /* in each bin, and the size of the image */
} bins;

/* The two elements around a sample, with their weights. */
typedef struct neighbours {
    int64_t at[2];
    double weight[2];
} neighbours;

static bool read_modes(rg_infer *in, int *pooling, int *transform)
{
    return rg_require_choice(in, "mode", "avg, max", pooling) &&
           rg_require_choice(in, "coordinate_transformation_mode", "output_half_pixel, half_pixel",
                             transform);
}

static bool infer_roi_align(rg_infer *in)
{
    int pooling, transform;
    rg_dim batch = {0}, height = {0}, width = {0}, corners = rg_dim_of(4);
    rg_shape y = rg_shape_new(in->arena, 4);
    y.dims[2] = rg_dim_of(rg_infer_int(in, "output_height", 1));
    y.dims[3] = rg_dim_of(rg_infer_int(in, "output_width", 1));
    return read_modes(in, &pooling, &transform) &&
           RG_REQUIRE_SHAPE(in, X, &batch, &y.dims[1], &height, &width) &&
           RG_REQUIRE_SHAPE(in, ROIS, &y.dims[0], &corners) &&
           RG_REQUIRE_SHAPE(in, BATCH_INDICES, &y.dims[0]) && rg_infer_set_shape(in, 0, y);
}

static bool has_transform(rg_infer *in)
{
    return rg_infer_attr(in, "coordinate_transformation_mode") != NULL;
}

/* `axis` is 2 or 3. A region lists its columns before its rows. */
static bool divide_region(rg_eval *ev, int64_t region, int axis, int transform, bins *divided)
{
    const rg_tensor *rois = rg_eval_input(ev, ROIS);
    double scale = rg_infer_float(ev->in, "spatial_scale", 1);
    double start = rg_tensor_real(rois, 4 * region + 3 - axis) * scale;
    double length = rg_tensor_real(rois, 4 * region + 5 - axis) * scale - start;
    if (!isfinite(length))
        return rg_eval_fail(ev, "region %lld is not finite", (long long)region);

    double size = (transform == HALF_PIXEL ? length : fmax(length, 1)) /
                  (double)rg_eval_output(ev, 0)->dims[axis];
    int64_t ratio = rg_infer_int(ev->in, "sampling_ratio", 0);
    double samples = ratio > 0 ? (double)ratio : fmax(ceilf((float)size), 0);
    if (samples > MOST_SAMPLES)
        return rg_eval_unsupported(ev, "a bin has more than %d samples across", MOST_SAMPLES);
    *divided = (bins){start - (transform == HALF_PIXEL ? 0.5 : 0), size, (int64_t)samples,
                      rg_eval_input(ev, X)->dims[axis]};
    return true;
}

/* A sample more than one element outside the image has no weight. */
static neighbours locate(const bins *axis, int64_t bin, int64_t sample)
{
    double x =
        axis->start + axis->size * ((double)bin + ((double)sample + 0.5) / (double)axis->samples);
    if (x < -1 || x > (double)axis->limit)
        return (neighbours){0};
    x = fmin(fmax(x, 0), (double)(axis->limit - 1));
    int64_t low = (int64_t)x;
    return (neighbours){{low, rg_min(low + 1, axis->limit - 1)},
                        {1 - (x - floor(x)), x - floor(x)}};
}

/* In ONNX's own tests and in runtimes, `max` compares the four weighted terms of each sample. */
static double pool_bin(const rg_tensor *x, int64_t plane, const bins *axes, int64_t bin_row,
                       int64_t bin_column, int pooling)
{
    int64_t count = axes[0].samples * axes[1].samples;
    double total = pooling == LARGEST ? -INFINITY : 0;
    for (int64_t sample = 0; sample < count; sample++) {
        neighbours rows = locate(&axes[0], bin_row, sample / axes[1].samples);
        neighbours columns = locate(&axes[1], bin_column, sample % axes[1].samples);
        for (int corner = 0; corner < 4; corner++) {
            int64_t at =
                (plane * x->dims[2] + rows.at[corner / 2]) * x->dims[3] + columns.at[corner % 2];
            double term =
                rows.weight[corner / 2] * columns.weight[corner % 2] * rg_tensor_real(x, at);
            total = pooling == LARGEST ? rg_greater(total, term) : total + term / (double)count;
        }
    }
    return count ? total : 0;
}

static bool eval_roi_align(rg_eval *ev)
{
    int pooling, transform;
    const rg_tensor *x = rg_eval_input(ev, X);
    rg_tensor *y = rg_eval_output(ev, 0);
    if (!read_modes(ev->in, &pooling, &transform))
        return false;
    for (int64_t region = 0, at = 0; at < y->count; region++) {
        int64_t image = rg_tensor_int(rg_eval_input(ev, BATCH_INDICES), region);
        bins axes[2] = {0};
        if (image < 0 || image >= x->dims[0] || x->count == 0)
            return rg_eval_fail(ev, "the batch has no image %lld", (long long)image);
        if (!divide_region(ev, region, 2, transform, &axes[0]) ||
            !divide_region(ev, region, 3, transform, &axes[1]))
            return false;
        double samples = (double)(axes[0].samples * axes[1].samples);
        if (!rg_eval_spend(ev, 4 * samples * (double)rg_tensor_extent(y, 1, y->rank)))
            return false;
        for (int64_t plane = image * x->dims[1]; plane < (image + 1) * x->dims[1]; plane++)
            for (int64_t bin = 0; bin < y->dims[2] * y->dims[3]; bin++)
                rg_tensor_set_real(
                    y, at++, pool_bin(x, plane, axes, bin / y->dims[3], bin % y->dims[3], pooling));
    }
    return true;
}

const rg_op rg_detection_ops[] = {
    {"NonMaxSuppression", .traits = RG_PURE | RG_RANKS, .infer = infer_suppression,
     .eval = eval_suppression},
    {"RoiAlign", .traits = RG_PURE | RG_SAMPLES, .infer = infer_roi_align, .eval = eval_roi_align,
     .means_newest = has_transform},
    {0},
};
