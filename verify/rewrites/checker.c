#include "verify/rewrites/checker.h"

#include "ir/print.h"
#include "ops/interpreter/fact_check.h"
#include "ops/interpreter/unknown.h"
#include "verify/compare/experiment.h"
#include "verify/rewrites/shrink.h"
#include "verify/rewrites/siblings.h"

/* The cost of a run (verify/inputs/sizes.h) up to which a rule that reads the elements of a weight
 * is given the real one, and the limit. */
enum { MODEST_WORK = 1 << 18, MOST_WORK = 1 << 24 };

/* A smaller scale pays only if it saves this factor. */
enum { LEAST_SAVING = 4 };

/* A check may cost a few usual runs and this much more. */
enum { USUAL_RUNS = 3, SPARE_WORK = 1 << 20 };

/* For one case of a rule, at one wide node. */
enum { MOST_JOINT_CHECKS = 4 };

typedef struct check {
    rg_checker *checker;
    const rg_region *region;
    rg_arena *arena;
    double work;        /* on the real scale */
    bool reads_weights; /* the rule fires on the real ones, but not on random ones */
    rg_scale scale;     /* of the latest comparison */
} check;

/* ---- One region ---- */

static const rg_node *first_without_kernel(rg_nodes nodes)
{
    for (size_t i = 0; i < nodes.count; i++)
        if (rg_node_is_unknown(nodes.items[i]))
            return nodes.items[i];
    return NULL;
}

static const char *counter_example(const rg_experiment *e)
{
    const rg_values *inputs = &e->pairing->before->graph->inputs;
    rg_text text = {.arena = e->arena};
    rg_text_add(&text, e->difference.reason);
    for (size_t i = 0; i < inputs->count; i++) {
        rg_datum datum = e->witness.feed[i];
        rg_text_printf(&text, "\ninput '%s': %s", rg_escape(e->arena, inputs->items[i]->name),
                       rg_datum_describe(e->arena, datum));
        if (datum.tensor) {
            rg_text_add(&text, " = ");
            rg_print_tensor(&text, datum.tensor);
        }
    }
    if (*e->witness.description)
        rg_text_printf(&text, "\nwith %s", e->witness.description);
    return rg_text_string(&text);
}

static rg_check_result conclude(const rg_experiment *e)
{
    if (e->difference.reason)
        return (rg_check_result){RG_REFUTED, "it changes the result", counter_example(e)};
    if (!e->trials)
        return (rg_check_result){RG_UNCHECKED, "no valid inputs were found", e->rejection};
    for (size_t i = 0; i < e->pairing->before->graph->outputs.count; i++)
        if (!e->outputs[i].is_clear)
            return (rg_check_result){RG_UNCHECKED, e->outputs[i].has_numbers
                                                       ? "rounding drowns the result"
                                                       : "the result is always NaN"};
    return (rg_check_result){RG_VERIFIED};
}

static rg_check_result compare(const check *c, const rg_region_model *before,
                               const rg_region_model *after)
{
    rg_pairing pairing = {.before = before->model,
                          .after = after->model,
                          .tolerance = c->region->rewrite->tolerance,
                          .is_exact = c->region->rewrite->is_exact,
                          .running = c->checker->running};
    pairing.running.check_facts = pairing.running.is_frugal = true;
    rg_generator_options options = {.other = after->model,
                                    .floats = c->region->rewrite->assumes_finite ? RG_ONLY_FINITE
                                                                                 : RG_ANY_FLOAT};
    rg_experiment experiment = {
        .pairing = &pairing, .arena = c->arena, .usual_runs = USUAL_RUNS, .spare_work = SPARE_WORK};
    rg_generator generator;
    rg_error error;
    bool can_draw = rg_generator_make(c->arena, before->model, options, &generator, &error);
    if (can_draw && rg_experiment_run(&experiment, &generator, &error))
        return conclude(&experiment);
    return (rg_check_result){RG_UNCHECKED,
                             can_draw ? "it cannot be evaluated"
                                      : "an input of its type cannot be made up",
                             rg_strdup(c->arena, rg_str_of(error.message))};
}

static rg_check_result check_as_it_is(check *c)
{
    c->scale = (rg_scale){0};
    rg_region_model before =
        rg_region_model_new(c->arena, c->region, c->scale, RG_CROPPED_STAND_INS);
    rg_region_model after =
        rg_region_model_new(c->arena, c->region, c->scale, RG_CROPPED_STAND_INS);
    rg_region_model_graft(&after);
    return compare(c, &before, &after);
}

static double work_on(const check *c, rg_scale scale)
{
    return rg_usual_work(rg_region_model_new(c->arena, c->region, scale, RG_NO_STAND_INS).model);
}

/* A number that the rule emits is not shrunk, so a small axis may fall short of it. */
static bool keeps_sides(const check *c, const rg_region_model *replayed)
{
    rg_region_model real = rg_region_model_new(c->arena, c->region, (rg_scale){0}, RG_NO_STAND_INS);
    rg_region_model_graft(&real);
    return rg_thresholds_find(c->arena, real.model).sides ==
           rg_thresholds_find(c->arena, replayed->model).sides;
}

static bool replay(const check *c, rg_scale scale, rg_stand_ins kind, rg_region_model *after)
{
    *after = rg_region_model_new(c->arena, c->region, scale, kind);
    return rg_region_model_replay(after, c->checker->dims);
}

/* Regions of different sizes often shrink to the very same stand-in. */
static rg_check_result compare_small(check *c, rg_scale scale, rg_stand_ins kind,
                                     const rg_region_model *after)
{
    rg_map *verified = &c->checker->verified_stand_ins;
    const rg_rewrite *rewrite = c->region->rewrite;
    const double demands[] = {rewrite->tolerance, rewrite->is_exact, rewrite->assumes_finite};
    uint64_t key = rg_hash(demands, sizeof demands, after->digest);
    c->scale = scale;
    if (rg_map_get(verified, RG_KEY(key)))
        return (rg_check_result){RG_VERIFIED};
    rg_region_model before = rg_region_model_new(c->arena, c->region, scale, kind);
    rg_check_result result = compare(c, &before, after);
    if (result.verdict == RG_VERIFIED)
        rg_map_put(verified, RG_KEY(key), verified);
    return result;
}

/* Random weights show more, but a rule that looks at the elements needs the real ones. It may have
 * looked at too few of them, so it gets all that is affordable. A fill's corner hides nothing. */
static rg_check_result check_stand_in(check *c, rg_scale scale)
{
    if (work_on(c, scale) > MOST_WORK)
        return (rg_check_result){RG_UNCHECKED};
    rg_region_model after, marked;
    rg_stand_ins kind = RG_RANDOM_STAND_INS;
    if (!replay(c, scale, kind, &after) && !replay(c, scale, kind = RG_FILLS_AND_RANDOM, &after)) {
        if (!replay(c, scale, kind = RG_CROPPED_STAND_INS, &after))
            return (rg_check_result){RG_UNCHECKED};
        c->reads_weights = true;
        if (c->work <= MODEST_WORK)
            return check_as_it_is(c);
        if (replay(c, scale, RG_MARKED_STAND_INS, &marked)) {
            kind = RG_MARKED_STAND_INS;
            after = marked;
        }
    }
    c->reads_weights |= kind == RG_FILLS_AND_RANDOM;
    if (scale.count && !keeps_sides(c, &after))
        return (rg_check_result){RG_UNCHECKED};

    rg_check_result result = compare_small(c, scale, kind, &after);
    if (!result.verdict && kind < RG_CROPPED_STAND_INS &&
        replay(c, scale, RG_CROPPED_STAND_INS, &after))
        result = compare_small(c, scale, RG_CROPPED_STAND_INS, &after);
    if (result.verdict == RG_REFUTED)
        result.detail =
            rg_sprintf(c->arena, "%s\nfound on a small stand-in for these nodes", result.detail);
    return result;
}

static rg_check_result check_region(check *c)
{
    const rg_node *node = first_without_kernel(c->region->nodes);
    node = node ? node : first_without_kernel(c->region->rewrite->added);
    if (node)
        return (rg_check_result){RG_UNCHECKED,
                                 rg_sprintf(c->arena, "%s cannot be evaluated",
                                            rg_op_spelling(c->arena, node->domain, node->op_type))};

    c->work = work_on(c, (rg_scale){0});
    bool is_little = c->work <= LEAST_SAVING * rg_small_enough(c->region);
    if (is_little && c->region->is_light)
        return check_as_it_is(c);

    /* Some operators and rules want sizes that are multiples of something. */
    static const int64_t grains[] = {1, 8, 32};
    rg_check_result result = {RG_UNCHECKED};
    for (size_t i = 0; i < RG_COUNT(grains) && !result.verdict; i++)
        result = check_stand_in(c, rg_shrink(c->arena, c->region, grains[i]));
    if (!result.verdict && !is_little)
        result = check_stand_in(c, rg_shrink_gently(c->arena, c->region));
    if (result.verdict)
        return result;
    if (c->work <= MOST_WORK)
        return check_as_it_is(c);
    return result.reason
               ? result
               : (rg_check_result){RG_UNCHECKED, "it is too large, and has no small stand-in"};
}

/* ---- Siblings ---- */

static int count_joint_check(rg_checker *checker, const rg_rewrite *rewrite, const rg_value *hub)
{
    const uint64_t key[] = {(uintptr_t)rewrite->clause, hub->id};
    void **slot = rg_map_slot(&checker->joint_checks, RG_KEY(key));
    int *count = *slot = *slot ? *slot : RG_NEW(checker->arena, int);
    return ++*count;
}

/* The real one if it is affordable. A sibling that the hub's does not suit finds a scale in its own
 * check, which may suit the others that are left. */
static rg_scale joint_scale(const check *c, const rg_value *hub, int turn)
{
    if (c->work <= SPARE_WORK || !c->scale.count)
        return (rg_scale){0};
    return turn == 1 ? rg_hub_scale(c->arena, hub) : c->scale;
}

/* Records only agreement. A sibling that gets none has its own check when its turn comes. */
static void check_siblings(const check *c, const rg_check_result *verified)
{
    rg_checker *checker = c->checker;
    const rg_rewrite *first = c->region->rewrite;
    const rg_value *hub = c->reads_weights ? NULL : rg_region_hub(c->region);
    int turn = hub ? count_joint_check(checker, first, hub) : 0;
    if (!hub || turn > MOST_JOINT_CHECKS)
        return;
    rg_scale scale = joint_scale(c, hub, turn);
    if (work_on(c, scale) > MOST_WORK)
        return;
    rg_siblings siblings = rg_siblings_find(c->arena, c->region, checker->dims, &checker->results);
    rg_joint_model joint;
    if (!rg_siblings_join(c->arena, first, &siblings, scale, &joint) ||
        compare(c, &joint.before, &joint.after).verdict != RG_VERIFIED)
        return;
    for (size_t i = 0; i < siblings.count; i++)
        rg_map_put(&checker->results, RG_KEY(siblings.items[i].fingerprint), verified);
}

/* ---- The judge ---- */

static const char *keep(const rg_checker *checker, const char *text)
{
    return text ? rg_strdup(checker->log_arena, rg_str_of(text)) : NULL;
}

static const rg_check_result *find(rg_checker *checker, const rg_rewrite *rewrite, rg_arena *arena)
{
    rg_region region = rg_region_of(arena, rewrite);
    uint64_t alike = rg_region_fingerprint(&region, checker->dims, arena);
    uint64_t same = rg_hash(&rewrite->root->id, sizeof rewrite->root->id, alike);
    uint64_t own = rg_map_get(&checker->readers, RG_KEY(alike))
                       ? rg_region_hash_weights(&region, alike)
                       : alike;
    const rg_check_result *known = rg_map_get(&checker->results, RG_KEY(own));
    known = known ? known : rg_map_get(&checker->results, RG_KEY(same));
    if (known)
        return known;

    rg_check_result *result = RG_NEW(checker->arena, rg_check_result);
    check c = {.checker = checker, .region = &region, .arena = arena};
    *result = check_region(&c);
    result->reason = keep(checker, result->reason);
    result->detail = keep(checker, result->detail);

    if (c.reads_weights && own == alike) {
        rg_map_put(&checker->readers, RG_KEY(alike), checker);
        own = rg_region_hash_weights(&region, alike);
    }

    /* A counter-example names values, so it serves only its own node. */
    uint64_t key = result->verdict == RG_REFUTED ? same : own;
    rg_map_put(&checker->results, RG_KEY(key), result);
    if (result->verdict == RG_VERIFIED)
        check_siblings(&c, result);
    return result;
}

static bool is_news(rg_checker *checker, const rg_rewrite *rewrite)
{
    const void *key[] = {rewrite->rule, rewrite->root};
    void **slot = rg_map_slot(&checker->refuted, RG_KEY(key));
    bool is_first = !*slot;
    *slot = checker;
    return is_first;
}

static bool accepts(void *context, const rg_rewrite *rewrite)
{
    rg_checker *checker = context;
    rg_arena *arena = rg_arena_child(checker->arena);
    rg_check_result result = {RG_UNCHECKED, "checking is off"};
    if (rewrite->changes_values)
        result.reason = "it changes values on purpose";
    else if (!checker->is_off)
        result = *find(checker, rewrite, arena);
    rg_arena_free(arena);
    if (result.verdict != RG_REFUTED || is_news(checker, rewrite))
        rg_vec_push(checker->log_arena, &checker->log,
                    (rg_checked){keep(checker, rewrite->rule),
                                 keep(checker, rg_node_label(rewrite->root)), result});
    return result.verdict != RG_REFUTED;
}

rg_checker rg_checker_new(rg_arena *log_arena, rg_arena *scratch)
{
    return (rg_checker){.log_arena = log_arena,
                        .arena = scratch,
                        .dims = rg_dims_new(scratch),
                        .results = {scratch},
                        .readers = {scratch},
                        .verified_stand_ins = {scratch},
                        .joint_checks = {scratch},
                        .refuted = {scratch}};
}

rg_judge rg_checker_judge(rg_checker *checker)
{
    return (rg_judge){accepts, checker};
}
