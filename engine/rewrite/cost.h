/* Decides whether a drafted replacement is worth making.
 *
 * It is if it saves time (saving.h), or if it does not raise the pair (heavy nodes, nodes). Only
 * nodes that would really go away count. Lowering the pair without adding nodes can happen only
 * finitely often, so it is free. Every other rewrite spends fuel, and so optimizing always ends. */
#ifndef RG_ENGINE_REWRITE_COST_H
#define RG_ENGINE_REWRITE_COST_H

#include "engine/match/draft.h"

typedef struct rg_cost {
    int64_t heavy, nodes, bytes; /* the change in each; bytes are those of constants */
    bool is_rebuild;             /* the replacement is what it replaces */
    rg_map removed;              /* the nodes that would go away, by their addresses */
    rg_nodes going, coming;      /* those of the graph and of the draft that make the change */
} rg_cost;

/* The change if each of `from` were replaced by its counterpart in `to`. */
rg_cost rg_cost_of(const rg_draft *draft, const rg_values *from, const rg_values *to);

/* Whether the replacement would come to read a value that it replaces. */
bool rg_would_form_cycle(const rg_draft *draft, const rg_nodes *matched, const rg_values *from,
                         const rg_values *to);

/* The size that a value has as an initializer, or -1 unless its type and shape are static. */
int64_t rg_value_bytes(const rg_value *value);

#endif
