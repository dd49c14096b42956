/* How the engine has a change of values judged, once a rule has made it everywhere. Like the judge,
 * the assessor is a callback, since verify/ stands above the engine. */
#ifndef RG_ENGINE_EDIT_ASSESSOR_H
#define RG_ENGINE_EDIT_ASSESSOR_H

#include "ir/graph.h"

struct rg_rule;

typedef struct rg_assessor {
    /* Both models are sorted and named, and last only as long as the call. False ends the run. */
    bool (*accepts)(void *context, const struct rg_rule *rule, const rg_model *before,
                    const rg_model *after, rg_error *error);
    void *context;
} rg_assessor;

#endif
