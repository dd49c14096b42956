/* How the engine lets its facts and its changes be checked while it runs. Like the judge, the
 * auditor is a set of callbacks, since verify/ stands above the engine. Unlike it, the auditor
 * only listens: what it finds is a fault in regraft, and nothing that the run could work around.
 *
 * It hears nothing of the edits that come before the first inference, such as pinning. */
#ifndef RG_ENGINE_EDIT_AUDITOR_H
#define RG_ENGINE_EDIT_AUDITOR_H

#include "ir/graph.h"

/* The pass or rule that makes a change. */
typedef struct rg_author {
    const char *name;
    bool is_rule;
} rg_author;

typedef struct rg_auditor {
    /* The model is sorted. The first call comes before any other. */
    void (*inferred_model)(void *context, const rg_model *model);
    void (*inferred_node)(void *context, const rg_node *node);

    /* The readers of `from` are about to read `to`. */
    void (*replacing)(void *context, rg_author author, const rg_value *from, const rg_value *to);

    /* A pass has been at the node, and has left it in the graph. */
    void (*edited)(void *context, rg_author author, const rg_node *node);

    /* The model is sorted, and no node will change any more. */
    void (*finished)(void *context, const rg_model *model);
    void *context;
} rg_auditor;

#endif
