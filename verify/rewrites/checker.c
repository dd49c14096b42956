#include "verify/rewrites/checker.h"

#include "ir/print.h"
#include "verify/rewrites/binding.h"
#include "verify/rewrites/shrink.h"

/* The cost of a run (binding.h) up to which a smaller scale would not pay, and the limit. */
enum { LITTLE_WORK = 8192, MOST_WORK = 1 << 24 };

typedef struct check {
    const rg_checker *checker;
    const rg_region *region;
    rg_arena *arena;
} check;

/* ---- One region ---- */

static const rg_node *first_without_kernel(rg_nodes nodes)
{
    for (size_t i = 0; i < nodes.count; i++)
        if (!nodes.items[i]->callee && !(nodes.items[i]->op && nodes.items[i]->op->eval))
            return nodes.items[i];
    return NULL;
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
    return rg_experiment(&pairing, c->region->rewrite->assumes_finite, c->arena);
}

static rg_check_result check_as_it_is(const check *c)
{
    rg_region_model before =
        rg_region_model_new(c->arena, c->region, (rg_scale){0}, RG_CROPPED_STAND_INS);
    rg_region_model after =
        rg_region_model_new(c->arena, c->region, (rg_scale){0}, RG_CROPPED_STAND_INS);
    rg_region_model_graft(&after);
    return compare(c, &before, &after);
}

static double work_on(const check *c, rg_scale scale)
{
    return rg_usual_work(rg_region_model_new(c->arena, c->region, scale, RG_NO_STAND_INS).model);
}

/* Random weights show more, but a rule that looks at the elements needs the real ones. */
static rg_check_result check_stand_in(const check *c, rg_scale scale)
{
    rg_check_result result = {RG_UNCHECKED};
    if (work_on(c, scale) > MOST_WORK)
        return result;
    for (rg_stand_ins kind = RG_RANDOM_STAND_INS; kind <= RG_CROPPED_STAND_INS && !result.verdict;
         kind++) {
        rg_region_model after = rg_region_model_new(c->arena, c->region, scale, kind);
        if (!rg_region_model_replay(&after))
            continue;
        rg_region_model before = rg_region_model_new(c->arena, c->region, scale, kind);
        result = compare(c, &before, &after);
    }
    if (result.verdict == RG_REFUTED)
        result.detail =
            rg_sprintf(c->arena, "%s\nfound on a small stand-in for these nodes", result.detail);
    return result;
}

static rg_check_result check_region(const check *c)
{
    const rg_node *node = first_without_kernel(c->region->nodes);
    node = node ? node : first_without_kernel(c->region->rewrite->added);
    if (node)
        return (rg_check_result){RG_UNCHECKED,
                                 rg_sprintf(c->arena, "%s cannot be evaluated",
                                            rg_op_spelling(c->arena, node->domain, node->op_type))};

    double work = work_on(c, (rg_scale){0});
    if (work <= LITTLE_WORK && c->region->is_light)
        return check_as_it_is(c);

    /* Some operators and rules want sizes that are multiples of something. */
    static const int64_t grains[] = {1, 8, 32};
    rg_check_result result = {RG_UNCHECKED};
    for (size_t i = 0; i < RG_COUNT(grains) && !result.verdict; i++)
        result = check_stand_in(c, rg_shrink(c->arena, c->region, grains[i]));
    if (!result.verdict && work > LITTLE_WORK)
        result = check_stand_in(c, rg_shrink_gently(c->arena, c->region));
    if (result.verdict)
        return result;
    if (work <= MOST_WORK)
        return check_as_it_is(c);
    return result.reason
               ? result
               : (rg_check_result){RG_UNCHECKED, "it is too large, and has no small stand-in"};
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
    const rg_check_result *known = rg_map_get(&checker->results, RG_KEY(alike));
    known = known ? known : rg_map_get(&checker->results, RG_KEY(same));
    if (known)
        return known;

    rg_check_result *result = RG_NEW(checker->arena, rg_check_result);
    *result = check_region(&(check){checker, &region, arena});
    result->reason = keep(checker, result->reason);
    result->detail = keep(checker, result->detail);

    /* A counter-example names values, so it serves only its own node. */
    uint64_t key = result->verdict == RG_REFUTED ? same : alike;
    rg_map_put(&checker->results, RG_KEY(key), result);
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
    rg_check_result result = checker->is_off ? (rg_check_result){RG_UNCHECKED, "checking is off"}
                                             : *find(checker, rewrite, arena);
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
                        .refuted = {scratch}};
}

rg_judge rg_checker_judge(rg_checker *checker)
{
    return (rg_judge){accepts, checker};
}
