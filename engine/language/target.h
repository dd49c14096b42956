/* Targets: which operators and opsets a runtime runs, release by release. They are data, from
 * rules/targets.yaml or from a user's file. */
#ifndef RG_ENGINE_LANGUAGE_TARGET_H
#define RG_ENGINE_LANGUAGE_TARGET_H

#include "base/map.h"
#include "base/vec.h"
#include "engine/language/source.h"
#include "ir/dtype.h"

/* Such as 1.21.1. `(rg_release){0}` comes before all others. */
typedef struct rg_release {
    int64_t order;
    const char *text;
} rg_release;

/* What a target says of one operator. */
typedef struct rg_listing {
    const char *domain, *op_type;
    rg_dtypes dtypes;
    int last_opset;              /* 0 if it runs in every opset */
    struct rg_clause *condition; /* on a node's inputs and attributes, by name; or NULL */
} rg_listing;

/* What holds from one release on. */
typedef struct rg_support {
    rg_release since;
    int newest_opset; /* 0 if it does not change */
    rg_map operators; /* from spellings, such as "ms.FusedMatMul", to listings */
} rg_support;

/* In a model that has one of the operators, one term of each sum of that rank gets another name for
 * its first dynamic axis. */
typedef struct rg_renamed_addend {
    int rank;
    RG_VEC(const rg_source *) operators;
} rg_renamed_addend;

typedef struct rg_target {
    const char *name;   /* with the release, if one was asked for: "onnxruntime@1.30" */
    const char *family; /* without it */
    const char *doc;
    rg_span span;
    const rg_source *extends;
    const struct rg_target *base; /* answers for what this one does not say */
    const struct rg_ruleset *set;
    RG_VEC(rg_support) support;       /* the entry's own, and then its `releases`, oldest first */
    RG_VEC(rg_listing *) conditional; /* the listings that have a condition */
    const rg_renamed_addend *renamed_addend; /* or NULL */
    rg_release release;                      /* the oldest that it stands for */
    bool is_pinned; /* that release was asked for, so no opset may call for a later one */
} rg_target;

/* False unless the text is one to three numbers with dots between them. */
bool rg_release_parse(const char *text, rg_release *release);

/* A copy that stands for the releases from that one on. */
const rg_target *rg_target_at(rg_arena *arena, const rg_target *target, rg_release release);

/* The first release after `after` in which the target changes; of order 0 if there is none. */
rg_release rg_target_next_release(const rg_target *target, rg_release after);

/* The newest standard opset that the target loads, or 0 if it does not say. */
int rg_target_newest_opset(const rg_target *target);

/* What the target, or else one that it extends, says of an operator in a model of that standard
 * opset. The releases that cannot load such a model do not count. NULL if it is not listed. */
const rg_listing *rg_target_listing(const rg_target *target, const char *spelling, int64_t opset);

/* The types for which its oldest release lists the operator. */
rg_dtypes rg_target_types(const rg_target *target, const char *spelling);

/* That of the target, or else of one that it extends, or NULL. */
const rg_renamed_addend *rg_target_renamed_addend(const rg_target *target);

/* Whether `target` is of the other's family, or extends one that is. */
bool rg_target_extends(const rg_target *target, const rg_target *other);

static inline bool rg_listing_has_opset(const rg_listing *listing, int64_t opset)
{
    return !listing->last_opset || opset <= listing->last_opset;
}

/* Splits a spelling, the inverse of rg_op_spelling. */
void rg_split_spelling(rg_arena *arena, rg_str spelling, const char **domain, const char **op_type);

#endif
