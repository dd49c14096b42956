/* The engine's own passes: what no local pattern can say. They share the worklist with the rules.
 */
#ifndef RG_ENGINE_PASSES_PASS_H
#define RG_ENGINE_PASSES_PASS_H

#include "engine/edit/editor.h"
#include "engine/language/rule.h"

/* Each function is optional, and returns how many times it fired. */
typedef struct rg_pass {
    const char *name, *doc;
    rg_phase phase;                     /* from which on `before_sweep` runs */
    size_t (*start)(rg_editor *editor); /* nothing is inferred yet */
    size_t (*before_sweep)(rg_editor *editor,
                           rg_graph *graph); /* for every graph, while it is sorted */
    size_t (*visit)(rg_editor *editor, rg_node *node);
    size_t (*settled)(rg_editor *editor); /* the last sweep has changed nothing */
    size_t (*finish)(rg_editor *editor);
    bool is_judged; /* each of its changes goes before the judge, as a rule's does */
} rg_pass;

extern const rg_pass rg_inline_pass, rg_dead_code_pass, rg_constant_if_pass, rg_constant_nodes_pass,
    rg_duplicate_weights_pass, rg_transposed_weights_pass, rg_fold_pass, rg_common_nodes_pass,
    rg_common_sizes_pass, rg_move_transposes_pass, rg_merge_appends_pass, rg_hide_invalid_pass,
    rg_write_shapes_pass, rg_lower_opset_pass;

/* In the order in which they get to see a node. */
extern const rg_pass *const rg_passes[];
extern const size_t rg_pass_count;

/* Its place there, which is also its entry in every rule set. */
size_t rg_pass_entry(const rg_pass *pass);

#endif
