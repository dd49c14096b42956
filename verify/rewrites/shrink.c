#include "verify/rewrites/shrink.h"

#include <math.h>

#include "ir/elements.h"
#include "ops/op.h"
#include "verify/inputs/sizes.h"
#include "verify/inputs/thresholds.h"
#include "verify/rewrites/stand_in.h"

enum { MOST_TRIES = 48, MOST_CANDIDATES = 12, SMALL_ENOUGH = 2048, WORK_PER_VALUE = 64 };

typedef struct scale_search {
    rg_arena *arena;
    const rg_region *region;
    int64_t grain;
    rg_scale scale;
    rg_region_model region_model; /* on that scale */
    rg_numbers sizes;             /* in the region model */
    rg_numbers quoted;            /* see note_quotes */
    int tries;
} scale_search;

/* ---- Sizes that floats stand for ---- */

static void note_quote(scale_search *s, double number)
{
    const double sizes[] = {number, 1 / number, number * number, 1 / (number * number)};
    for (size_t i = 0; i < RG_COUNT(sizes); i++) {
        double size = fabs(sizes[i]);
        if (size < INT32_MAX && fabs(size - round(size)) < 0.002 * size)
            rg_numbers_add(s->arena, &s->quoted, llround(size));
    }
}

/* A float such as 1/768 or 1/sqrt(64) may stand for a size, and floats are not shrunk. If that size
 * changed, a right rewrite could fail; if another became it, a wrong one could pass. */
static void note_quotes(scale_search *s, rg_nodes nodes)
{
    for (size_t i = 0; i < nodes.count; i++) {
        const rg_node *node = nodes.items[i];
        for (int j = 0; j < node->input_count; j++) {
            const rg_tensor *tensor =
                node->inputs[j].value ? node->inputs[j].value->fact.constant : NULL;
            if (tensor && tensor->count == 1 && rg_dtype_is_float(tensor->dtype))
                note_quote(s, rg_tensor_real(tensor, 0));
        }
        for (size_t j = 0; j < node->attrs.count; j++)
            if (node->attrs.items[j].kind == RG_ATTR_FLOAT)
                note_quote(s, node->attrs.items[j].f);
    }
}

static bool is_quoted(const scale_search *s, int64_t size)
{
    for (size_t i = 0; i < s->quoted.count; i++)
        if (s->quoted.items[i] == size)
            return true;
    return false;
}

/* ---- Steps ---- */

static int64_t gcd(int64_t a, int64_t b)
{
    return b ? gcd(b, a % b) : a;
}

/* The smallest come first, since they keep the most relations true. */
static rg_numbers common_factors(const scale_search *s)
{
    rg_numbers factors = {0};
    for (size_t i = 0; i < s->sizes.count; i++)
        for (size_t j = i; j < s->sizes.count; j++)
            rg_numbers_add(s->arena, &factors, gcd(s->sizes.items[i], s->sizes.items[j]));
    return factors;
}

static int64_t shrunk(const scale_search *s, int64_t size, rg_shrinkage step)
{
    return rg_dim_shrink(s->region_model.model->dims, rg_dim_of(size), step).number;
}

static bool suits_every_size(const scale_search *s, rg_shrinkage step)
{
    rg_numbers sizes = {0};
    for (size_t i = 0; i < s->sizes.count; i++) {
        int64_t size = shrunk(s, s->sizes.items[i], step);
        if (size != s->sizes.items[i] && (is_quoted(s, size) || is_quoted(s, s->sizes.items[i])))
            return false;
        if (s->sizes.items[i] % s->grain == 0 && size % s->grain != 0)
            return false;
        rg_numbers_add(s->arena, &sizes, size);
    }
    return sizes.count == s->sizes.count;
}

static bool keeps_count(const rg_node *node)
{
    const rg_value *input = rg_node_input(node, 0), *output = rg_node_output(node, 0);
    rg_dims *dims = node->graph->model->dims;
    return input && output &&
           rg_dim_equal(rg_shape_count(dims, input->fact.type.shape),
                        rg_shape_count(dims, output->fact.type.shape));
}

/* An axis that has all but vanished would hide faults. */
static bool keeps_axes(const rg_value *older, const rg_value *newer)
{
    rg_shape a = older->fact.type.shape, b = newer->fact.type.shape;
    for (int i = 0; a.rank == b.rank && i < a.rank; i++)
        if (rg_dim_is_number(b.dims[i]) && b.dims[i].number < 2 &&
            !rg_dim_equal(a.dims[i], b.dims[i]))
            return false;
    return a.rank == b.rank;
}

bool rg_shrink_is_faithful(const rg_model *larger, const rg_model *smaller)
{
    const rg_node *older = larger->graph->first;
    RG_EACH_NODE (node, smaller->graph) {
        if (node->is_invalid || (keeps_count(older) && !keeps_count(node) &&
                                 (rg_node_is(node, "Reshape") || rg_node_is(node, "Slice"))))
            return false;
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i] && !keeps_axes(older->outputs[i], node->outputs[i]))
                return false;
        older = older->next;
    }
    return rg_thresholds_find(larger->arena, larger).sides ==
           rg_thresholds_find(smaller->arena, smaller).sides;
}

/* Chooses `step.to`, among the multiples of `grain` if `step.from` is one. */
static bool try_step(scale_search *s, rg_shrinkage step, int64_t grain)
{
    grain = step.from % grain ? 1 : grain;
    step.to = rg_max(grain, RG_LEAST_SHRUNK_SIZE);
    int64_t most = rg_min(step.from / 2, step.to + MOST_CANDIDATES * grain);
    while (step.to <= most && !suits_every_size(s, step))
        step.to += grain;
    if (step.to > most || ++s->tries > MOST_TRIES)
        return false;

    rg_vec_push(s->arena, &s->scale, step);
    rg_region_model smaller = rg_region_model_new(s->arena, s->region, s->scale, RG_NO_STAND_INS);
    bool is_better = rg_usual_work(smaller.model) < rg_usual_work(s->region_model.model) &&
                     rg_shrink_is_faithful(s->region_model.model, smaller.model);
    if (is_better)
        s->region_model = smaller;
    else
        s->scale.count--;
    return is_better;
}

static bool has_square(const scale_search *s, int64_t factor)
{
    for (size_t i = 0; i < s->sizes.count; i++)
        if (s->sizes.items[i] % (factor * factor) == 0)
            return true;
    return false;
}

/* The largest size that it is a multiple of, as a width is of the number of heads; or 0. */
static int64_t largest_part(const scale_search *s, int64_t factor)
{
    int64_t part = 0;
    for (size_t i = 0; i < s->sizes.count && s->sizes.items[i] < factor; i++)
        part = factor % s->sizes.items[i] ? part : s->sizes.items[i];
    return part;
}

static bool try_factor(scale_search *s, int64_t factor)
{
    int64_t part = largest_part(s, factor);
    return (has_square(s, factor) &&
            try_step(s, (rg_shrinkage){RG_SHRINK_POWER, factor}, s->grain)) ||
           try_step(s, (rg_shrinkage){RG_SHRINK_FACTOR, factor}, s->grain) ||
           (part && try_step(s, (rg_shrinkage){RG_SHRINK_FACTOR, factor}, part * s->grain));
}

static bool take_step(scale_search *s)
{
    s->sizes = rg_model_sizes(s->arena, s->region_model.model);
    rg_numbers factors = common_factors(s);
    for (size_t i = 0; i < factors.count; i++)
        if (try_factor(s, factors.items[i]))
            return true;
    /* Parts that have no factor in common, such as 3 and 53 of 56. */
    for (size_t i = 0; i < s->sizes.count; i++)
        if (try_step(s, (rg_shrinkage){RG_SHRINK_TAIL, s->sizes.items[i]}, s->grain))
            return true;
    return false;
}

static scale_search begin(rg_arena *arena, const rg_region *region, int64_t grain)
{
    scale_search s = {arena, region, grain};
    note_quotes(&s, region->nodes);
    note_quotes(&s, region->rewrite->added);
    s.region_model = rg_region_model_new(arena, region, s.scale, RG_NO_STAND_INS);
    return s;
}

double rg_small_enough(const rg_region *region)
{
    int64_t values = (int64_t)region->boundary.count;
    for (size_t i = 0; i < region->nodes.count; i++)
        values += region->nodes.items[i]->output_count;
    return (double)rg_max(SMALL_ENOUGH, WORK_PER_VALUE * values);
}

rg_scale rg_shrink(rg_arena *arena, const rg_region *region, int64_t grain)
{
    scale_search s = begin(arena, region, grain);
    while (rg_usual_work(s.region_model.model) > rg_small_enough(region) && take_step(&s))
        continue;
    return s.scale;
}

static bool still_fires(const scale_search *s)
{
    rg_arena *arena = rg_arena_child(s->arena);
    rg_region_model region_model =
        rg_region_model_new(arena, s->region, s->scale, RG_CROPPED_STAND_INS);
    bool fires = rg_region_model_replay(&region_model, NULL);
    rg_arena_free(arena);
    return fires;
}

rg_scale rg_shrink_gently(rg_arena *arena, const rg_region *region)
{
    scale_search s = begin(arena, region, 1);
    rg_numbers sizes = rg_model_sizes(arena, s.region_model.model);
    for (size_t i = sizes.count; i-- > 0;) {
        s.sizes = rg_model_sizes(arena, s.region_model.model);
        scale_search before = s;
        if (try_step(&s, (rg_shrinkage){RG_SHRINK_ONLY, sizes.items[i]}, 1) && !still_fires(&s))
            s = before;
    }
    return s.scale;
}
