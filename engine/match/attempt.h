/* One attempt to apply one case of a rule at one node: the state that matching, evaluating and
 * emitting share, and the way that they say why they gave up. */
#ifndef RG_ENGINE_MATCH_ATTEMPT_H
#define RG_ENGINE_MATCH_ATTEMPT_H

#include "engine/language/rule.h"
#include "engine/match/object.h"

/* The values of a clause's names. */
typedef struct rg_scope {
    const rg_clause *clause;
    rg_object *slots;
} rg_scope;

typedef enum rg_miss_kind {
    RG_MISS_PATTERN, /* `subject` does not match `expr` */
    RG_MISS_GUARD,   /* `expr` is false or unknown, as `subject` tells */
    RG_MISS_EMIT,    /* the replacement cannot be built, or is not of the root's type */
    RG_MISS_TARGET,  /* the target or the opset lacks an operator of it */
    RG_MISS_COST,    /* it is no improvement */
    RG_MISS_CHECK,   /* it was refuted */
} rg_miss_kind;

/* Valid only while the watcher is being told. */
typedef struct rg_miss {
    rg_miss_kind kind;
    const struct rg_attempt *attempt;
    const rg_expr *expr;
    const rg_scope *scope; /* that `expr` belongs to */
    rg_object subject;
    const char *detail; /* in words, or NULL */
} rg_miss;

/* For tools that explain and test rules. Every field is optional. */
typedef struct rg_watcher {
    void (*missed)(void *context, const rg_miss *miss);
    void (*fired)(void *context, const struct rg_attempt *attempt); /* just before the commit */
    void *context;
    const rg_expr *waived; /* a guard that is left out */
} rg_watcher;

typedef struct rg_attempt {
    rg_arena *arena; /* for all that lasts only as long as the attempt */
    rg_dims *dims;
    const rg_target *target; /* NULL allows every operator */
    const rg_watcher *watcher;
    rg_error *ignored; /* takes the errors that only mean "no" */

    const rg_clause *clause;
    rg_node *root;
    rg_nodes matched;       /* so far; a node that two parts of the pattern match is there twice */
    rg_nodes consulted;     /* see rg_attempt_producer */
    double roughness;       /* the largest relative error of a `~` constant so far */
    struct rg_draft *draft; /* while emitting */
    bool assumes_finite;    /* a guard has found that callers can give no infinity or NaN */
    bool is_replay;         /* on a copy of the matched nodes alone */
    struct rg_editor *editor; /* optional: it knows the nodes' order, and what is finite */
    int depth;
    int64_t steps;
} rg_attempt;

rg_scope rg_scope_new(rg_attempt *attempt, const rg_clause *clause);

/* Counts a step. False once the attempt has taken too many, which makes every rule end quickly. */
bool rg_attempt_step(rg_attempt *attempt);

/* The same for work on that many items of a list. */
bool rg_attempt_spend(rg_attempt *attempt, int64_t items);

/* The value's producer, for a function that looks past the matched nodes. The rule may then rely on
 * what that node does, so it becomes part of what is checked. */
const rg_node *rg_attempt_producer(rg_attempt *attempt, const rg_value *value);

/* See `means_newest` in ops/op.h. */
bool rg_node_means_newest(const rg_attempt *attempt, const rg_node *node);

/* Tells the watcher, and returns false. */
bool rg_attempt_miss(const rg_attempt *attempt, rg_miss miss);

/* The same with a detail, which is formatted only if somebody is watching. */
bool rg_attempt_decline(const rg_attempt *attempt, rg_miss_kind kind, const rg_expr *expr,
                        const char *format, ...) RG_PRINTF(4, 5);

#endif
