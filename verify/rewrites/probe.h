/* The feeds on which the two sides of a rewrite are compared. Each probe has numbers of its own
 * kind, so that between them they reach both signs, small and large magnitudes, every bound that
 * the region compares with, padding and NaN. */
#ifndef RG_VERIFY_REWRITES_PROBE_H
#define RG_VERIFY_REWRITES_PROBE_H

#include "ops/eval.h"
#include "verify/draw.h"
#include "verify/rewrites/binding.h"

typedef struct rg_probe {
    rg_sizing sizing;
    rg_style style;
    bool tests_arithmetic; /* it shows nothing new where data is only moved */
    bool seeks_bounds;
} rg_probe;

extern const rg_probe rg_probes[];
extern const size_t rg_probe_count;

typedef struct rg_prober {
    rg_ladder ladder;
    const rg_role *roles;
    RG_VEC(double) bounds;
    bool computes; /* either side does more than move data */
} rg_prober;

rg_prober rg_prober_new(rg_arena *arena, const rg_model *before, const rg_model *after);

/* The first input that no feed can be made for, or NULL. */
const rg_value *rg_prober_obstacle(const rg_prober *prober);

typedef struct rg_probe_feed {
    const rg_datum *data; /* see verify/feed.h */
    rg_binding binding;
    rg_drawer drawer;
} rg_probe_feed;

rg_probe_feed rg_probe_draw(rg_arena *arena, const rg_prober *prober, const rg_probe *probe,
                            rg_binding binding, uint64_t seed);

/* A line for each input, and one for the sizes and the kind of numbers. */
void rg_probe_describe(rg_text *text, const rg_probe_feed *feed);

#endif
