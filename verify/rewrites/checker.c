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

static rg_judgment compare(const check *c, const rg_specimen *before, const rg_specimen *after)
{
    rg_pairing pairing = {.before = before->model,
                          .after = after->model,
                          .tolerance = c->region->rewrite->tolerance,
                          .is_exact = c->region->rewrite->is_exact,
                          .running = c->checker->running};
    pairing.running.check_facts = pairing.running.is_frugal = true;
    return rg_experiment(&pairing, c->region->rewrite->assumes_finite, c->arena);
}

static rg_judgment check_as_it_is(const check *c)
{
    rg_specimen before = rg_specimen_new(c->arena, c->region, (rg_scale){0}, RG_CROPPED_STAND_INS);
    rg_specimen after = rg_specimen_new(c->arena, c->region, (rg_scale){0}, RG_CROPPED_STAND_INS);
    rg_specimen_graft(&after);
    return compare(c, &before, &after);
}

static double work_on(const check *c, rg_scale scale)
{
    return rg_usual_work(rg_specimen_new(c->arena, c->region, scale, RG_NO_STAND_INS).model);
}

/* Random weights show more, but a rule that looks at the elements needs the real ones. */
static rg_judgment check_stand_in(const check *c, rg_scale scale)
{
    rg_judgment judgment = {RG_UNCHECKED};
    if (work_on(c, scale) > MOST_WORK)
        return judgment;
    for (rg_stand_ins kind = RG_RANDOM_STAND_INS; kind <= RG_CROPPED_STAND_INS && !judgment.ruling;
         kind++) {
        rg_specimen after = rg_specimen_new(c->arena, c->region, scale, kind);
        if (!rg_specimen_replay(&after))
            continue;
        rg_specimen before = rg_specimen_new(c->arena, c->region, scale, kind);
        judgment = compare(c, &before, &after);
    }
    if (judgment.ruling == RG_REFUTED)
        judgment.detail =
            rg_sprintf(c->arena, "%s\nfound on a small stand-in for these nodes", judgment.detail);
    return judgment;
}

static rg_judgment check_region(const check *c)
{
    const rg_node *node = first_without_kernel(c->region->nodes);
    node = node ? node : first_without_kernel(c->region->rewrite->added);
    if (node)
        return (rg_judgment){RG_UNCHECKED,
                             rg_sprintf(c->arena, "%s cannot be evaluated",
                                        rg_op_spelling(c->arena, node->domain, node->op_type))};

    double work = work_on(c, (rg_scale){0});
    if (work <= LITTLE_WORK && c->region->is_light)
        return check_as_it_is(c);

    /* Some operators and rules want sizes that are multiples of something. */
    static const int64_t grains[] = {1, 8, 32};
    rg_judgment judgment = {RG_UNCHECKED};
    for (size_t i = 0; i < RG_COUNT(grains) && !judgment.ruling; i++)
        judgment = check_stand_in(c, rg_shrink(c->arena, c->region, grains[i]));
    if (!judgment.ruling && work > LITTLE_WORK)
        judgment = check_stand_in(c, rg_shrink_gently(c->arena, c->region));
    if (judgment.ruling)
        return judgment;
    if (work <= MOST_WORK)
        return check_as_it_is(c);
    return judgment.reason
               ? judgment
               : (rg_judgment){RG_UNCHECKED, "it is too large, and has no small stand-in"};
}

/* ---- The judge ---- */

static const char *keep(const rg_checker *checker, const char *text)
{
    return text ? rg_strdup(checker->log_arena, rg_str_of(text)) : NULL;
}

static const rg_judgment *find(rg_checker *checker, const rg_rewrite *rewrite, rg_arena *arena)
{
    rg_region region = rg_region_of(arena, rewrite);
    uint64_t alike = rg_region_fingerprint(&region, checker->dims, arena);
    uint64_t same = rg_hash(&rewrite->root->id, sizeof rewrite->root->id, alike);
    const rg_judgment *known = rg_map_get(&checker->judgments, RG_KEY(alike));
    known = known ? known : rg_map_get(&checker->judgments, RG_KEY(same));
    if (known)
        return known;

    rg_judgment *judgment = RG_NEW(checker->arena, rg_judgment);
    *judgment = check_region(&(check){checker, &region, arena});
    judgment->reason = keep(checker, judgment->reason);
    judgment->detail = keep(checker, judgment->detail);

    /* A counter-example names values, so it serves only its own node. */
    uint64_t key = judgment->ruling == RG_REFUTED ? same : alike;
    rg_map_put(&checker->judgments, RG_KEY(key), judgment);
    return judgment;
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
    rg_judgment judgment = checker->is_off ? (rg_judgment){RG_UNCHECKED, "checking is off"}
                                           : *find(checker, rewrite, arena);
    rg_arena_free(arena);
    if (judgment.ruling != RG_REFUTED || is_news(checker, rewrite))
        rg_vec_push(checker->log_arena, &checker->log,
                    (rg_checked){keep(checker, rewrite->rule),
                                 keep(checker, rg_node_label(rewrite->root)), judgment});
    return judgment.ruling != RG_REFUTED;
}

rg_checker rg_checker_new(rg_arena *log_arena, rg_arena *scratch)
{
    return (rg_checker){.log_arena = log_arena,
                        .arena = scratch,
                        .dims = rg_dims_new(scratch),
                        .judgments = {scratch},
                        .refuted = {scratch}};
}

rg_judge rg_checker_judge(rg_checker *checker)
{
    return (rg_judge){accepts, checker};
}
