/* Watches one rule through a run of the engine: where it fired, and how near it came elsewhere. It
 * sees each node as the rule did, after other rules had changed the graph. */
#ifndef RG_ENGINE_EXPLAIN_H
#define RG_ENGINE_EXPLAIN_H

#include "engine/match/reasons.h"

/* In the order in which they are told. */
typedef enum rg_fate {
    RG_FATE_FIRED,
    RG_FATE_MISSED,
    RG_FATE_TAKEN, /* another rule replaced the node before this one was tried there */
} rg_fate;

/* The same thing happened at each of its nodes. */
typedef struct rg_sighting {
    rg_fate fate;
    rg_reason reason; /* whole only for a miss */
    rg_span span;
    RG_VEC(const char *) nodes;
} rg_sighting;

typedef RG_VEC(rg_sighting *) rg_sightings;

typedef struct rg_observer rg_observer;

/* With `at`, only the attempts that reach the node or value of that name count, and each case of
 * the rule is told apart. */
rg_observer *rg_observer_new(rg_arena *arena, const rg_rule *rule, const char *at);
const rg_watcher *rg_observer_watcher(rg_observer *observer);

/* Firings, then misses from the nearest on. */
rg_sightings rg_observer_sightings(const rg_observer *observer);

/* Whether `name` is that of the node or of one of its outputs. */
bool rg_node_answers_to(const rg_node *node, const char *name);

#endif
