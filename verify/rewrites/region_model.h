/* A region as a model of its own, perhaps with smaller dimensions and with stand-ins for weights.
 *
 * Its inputs are the region's boundary, and its outputs are the values that the rewrite replaces.
 * It knows all that the real graph knows about them, in the same symbols, and it has learned what
 * its own nodes require, even if the real ones lie in a subgraph. */
#ifndef RG_VERIFY_REWRITES_REGION_MODEL_H
#define RG_VERIFY_REWRITES_REGION_MODEL_H

#include "ir/clone.h"
#include "verify/rewrites/region.h"

/* What becomes of every dimension and integer parameter. */
typedef struct rg_shrinkage {
    enum {
        RG_SHRINK_FACTOR, /* a factor `from` becomes `to` */
        RG_SHRINK_POWER,  /* also where it occurs several times */
        RG_SHRINK_TAIL,   /* a number of at least `from` loses the difference */
        RG_SHRINK_ONLY,   /* only `from` itself changes */
    } how;
    int64_t from, to;
} rg_shrinkage;

typedef RG_VEC(rg_shrinkage) rg_scale;

rg_dim rg_dim_shrink(rg_dims *dims, rg_dim dim, rg_shrinkage step);

/* What stands in for weights, and for the constants whose shapes the scale changes. */
typedef enum rg_stand_ins {
    RG_NO_STAND_INS,      /* inputs, which is enough to ask about shapes */
    RG_RANDOM_STAND_INS,  /* for numbers; other types are cropped */
    RG_FILLS_AND_RANDOM,  /* the same, but a weight that repeats one number is cropped */
    RG_CROPPED_STAND_INS, /* the leading corner, which on the real scale is the weight itself */
    RG_MARKED_STAND_INS,  /* the corner, with the extremes of the whole */
} rg_stand_ins;

typedef struct rg_region_model {
    const rg_region *region;
    rg_model *model;
    rg_cloner cloner; /* maps the region's values to the model's */
    uint64_t digest;  /* of the replayed rewrite with all its constants, given a table for it */
} rg_region_model;

rg_region_model rg_region_model_new(rg_arena *arena, const rg_region *region, rg_scale scale,
                                    rg_stand_ins stand_ins);

/* Puts the real replacement into a region model that has the real scale and weights. */
void rg_region_model_graft(rg_region_model *region_model);

/* Has the rule rewrite the region model. False unless it does so as it did the real region. */
bool rg_region_model_replay(rg_region_model *region_model, rg_dims *table);

/* Makes a rewritten region model ready to run: sorted and named. False if it has a cycle. */
bool rg_region_model_settle(rg_region_model *region_model);

#endif
