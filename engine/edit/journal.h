/* A record of each change that the editor makes: who made it, and which nodes went and came.
 *
 * While the engine runs, the journal only keeps pointers. Names are read at the end, so that those
 * of the nodes that stay are the ones in the written model. The functions that the engine calls do
 * nothing for a NULL journal. */
#ifndef RG_ENGINE_EDIT_JOURNAL_H
#define RG_ENGINE_EDIT_JOURNAL_H

#include "engine/edit/snapshot.h"

typedef struct rg_noted_node {
    const rg_node *source;      /* while the model lives */
    const char *op, *name;      /* the name is "" if it has none */
    const char *const *outputs; /* then NULL */
} rg_noted_node;

typedef RG_VEC(rg_noted_node) rg_noted_nodes;

typedef struct rg_change {
    size_t entry; /* the place of its pass or rule in the rule set */
    rg_noted_nodes removed, added;
    rg_snapshot *snapshot; /* for the first change of each entry; otherwise NULL */
} rg_change;

typedef struct rg_journal {
    RG_VEC(rg_change) changes;

    rg_arena *arena;
    size_t entry;
    bool is_open;                     /* the last change is still being made */
    rg_map snapshotted, former_names; /* by entry, and by value */
} rg_journal;

/* The changes are allocated in `arena`, and all else in `scratch`. */
rg_journal rg_journal_new(rg_arena *arena, rg_arena *scratch);

/* Copies the names out of the model, which must still be alive. */
void rg_journal_finish(rg_journal *journal);

/* ---- For the engine ---- */

/* What follows is a new change by the same entry, or by another. */
static inline void rg_journal_next(rg_journal *journal)
{
    if (journal)
        journal->is_open = false;
}

static inline void rg_journal_next_by(rg_journal *journal, size_t entry)
{
    if (journal)
        journal->entry = entry;
    rg_journal_next(journal);
}

/* The last two are called before the fact. */
void rg_journal_add(rg_journal *journal, const rg_node *node);
void rg_journal_remove(rg_journal *journal, const rg_node *node);
void rg_journal_replace(rg_journal *journal, const rg_value *from, const rg_value *to);

#endif
