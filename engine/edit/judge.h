/* How the engine has a rewrite judged before it commits it. The judge is a callback, since verify/
 * stands above the engine. */
#ifndef RG_ENGINE_EDIT_JUDGE_H
#define RG_ENGINE_EDIT_JUDGE_H

#include "ir/graph.h"

struct rg_editor;

/* A rewrite that is about to be made. The graph is as it was, except that the added nodes, which
 * are not linked into it, already read its values. */
typedef struct rg_rewrite {
    const char *rule;
    double tolerance;    /* the rule's own, or the error of the `~` constants that it matched */
    bool is_exact;       /* the rule says that it keeps every bit */
    bool assumes_finite; /* it rests on the model's inputs having no infinity or NaN */
    bool changes_values; /* on purpose, so it is judged later, at the model's outputs */
    rg_node *root;
    rg_nodes matched, added; /* `matched` may repeat a node; `added` is in dependency order */
    rg_nodes consulted;      /* others that the rule has looked at, and may rely on */
    rg_values from, to;      /* each of `from` is to be replaced by its counterpart */

    const struct rg_clause *clause; /* the case that matched */
    const struct rg_target *target;

    /* For a pass, which has no clause: makes the same rewrite at a copy of the root. */
    bool (*redo)(struct rg_editor *editor, rg_node *root, const void *plan);
    const void *plan;
} rg_rewrite;

typedef struct rg_judge {
    /* False drops the rewrite. The same one may be offered again later. */
    bool (*accepts)(void *context, const rg_rewrite *rewrite);
    void *context;
} rg_judge;

#endif
