/* The one way in which passes and rules change a model. Each change keeps the facts true, queues
 * the nodes that it may have given something to do, and takes away what it leaves unused. */
#ifndef RG_ENGINE_EDIT_EDITOR_H
#define RG_ENGINE_EDIT_EDITOR_H

#include "engine/analysis/finiteness.h"
#include "engine/analysis/sensitivity.h"
#include "engine/edit/auditor.h"
#include "engine/edit/journal.h"
#include "engine/edit/judge.h"
#include "engine/edit/marks.h"

typedef struct rg_editor {
    rg_model *model;
    const struct rg_target *target;
    int64_t growth_limit;      /* the bytes of constants that one fold or rewrite may add */
    int64_t file_growth_limit; /* and those that all larger folds may add together */
    rg_judge judge;            /* these four are optional */
    const struct rg_watcher *watcher;
    rg_journal *journal;
    const rg_auditor *auditor;
    rg_author author; /* of the changes that are being made */

    rg_arena *arena;   /* lasts for the run */
    rg_arena *scratch; /* lasts for one node's visit */
    rg_nodes queue;    /* nodes to visit before the sweep goes on */
    size_t changes;
    rg_map expressions, weights; /* what has been seen, by its hash, for merging equal ones */
    rg_map distinct_weights;
    RG_VEC(size_t) places; /* by node id; see rg_editor_place */
    rg_sensitivity sensitivity;
    rg_finiteness finiteness, rough_finiteness; /* the second reads no weights */
    rg_map kept; /* from the nodes that a `keep` rule has matched to that rule */
} rg_editor;

/* Has the node visited again; if `stale`, inferred again too. */
void rg_editor_touch(rg_editor *editor, rg_node *node, bool stale);
void rg_editor_touch_readers(rg_editor *editor, const rg_value *value);

/* Grows along a graph's node list, without a walk of it. The driver sets it before each sweep, and
 * a node that is inserted since shares the place of the one after it. */
size_t rg_editor_place(const rg_editor *editor, const rg_node *node);
void rg_editor_set_place(rg_editor *editor, const rg_node *node, size_t place);

/* The rule that keeps the node as it is, or NULL. */
const struct rg_rule *rg_editor_keeper(const rg_editor *editor, const rg_node *node);

/* Links a new, bound node before `next`, and imports its domain if need be. */
void rg_editor_insert(rg_editor *editor, rg_node *node, rg_node *next);

/* Makes the readers of a node's output read the equal value `to`. A graph output keeps its name,
 * through an Identity if it must. The node stays until it is collected. */
void rg_editor_replace(rg_editor *editor, rg_value *from, rg_value *to);

/* Replaces each output of the node that has a counterpart in `to`, and collects the node. */
void rg_editor_replace_node(rg_editor *editor, rg_node *node, rg_value *const *to);

/* Whether the node does nothing but give a graph output its name, so that replacing it would only
 * bring another like it. */
bool rg_node_only_names(const rg_node *node);

/* A new initializer of the main graph. `storage`, unless NULL, holds the tensor and goes with it.
 */
rg_value *rg_editor_constant(rg_editor *editor, const rg_tensor *tensor, rg_arena *storage);

/* Removes the node if it is unused, and then whatever only it read. Returns how many nodes went.
 * An unknown operator stays, since it may have effects. */
size_t rg_editor_collect(rg_editor *editor, rg_node *node);

/* Removes the initializer if it is unused and not an input that callers can give. */
bool rg_editor_collect_initializer(rg_editor *editor, rg_value *value);

#endif
