#include "engine/edit/journal.h"

#include "ir/print.h"

rg_journal rg_journal_new(rg_arena *arena, rg_arena *scratch)
{
    return (rg_journal){.arena = arena, .snapshotted = {scratch}, .former_names = {scratch}};
}

static rg_change *open_change(rg_journal *journal)
{
    if (!journal->is_open) {
        rg_change change = {journal->entry};
        void **snapshotted = rg_map_slot(&journal->snapshotted, RG_KEY(journal->entry));
        if (!*snapshotted) {
            *snapshotted = change.snapshot = RG_NEW(journal->arena, rg_snapshot);
            change.snapshot->arena = journal->arena;
        }
        rg_vec_push(journal->arena, &journal->changes, change);
        journal->is_open = true;
    }
    return &rg_vec_last(&journal->changes);
}

void rg_journal_add(rg_journal *journal, const rg_node *node)
{
    if (!journal)
        return;
    rg_change *change = open_change(journal);
    rg_vec_push(journal->arena, &change->added, (rg_noted_node){node});
    if (change->snapshot)
        rg_snapshot_add_node(change->snapshot, &change->snapshot->after, node);
}

void rg_journal_remove(rg_journal *journal, const rg_node *node)
{
    if (!journal)
        return;
    rg_change *change = open_change(journal);
    rg_vec_push(journal->arena, &change->removed, (rg_noted_node){node});
    if (change->snapshot)
        rg_snapshot_add_node(change->snapshot, &change->snapshot->before, node);
}

void rg_journal_replace(rg_journal *journal, const rg_value *from, const rg_value *to)
{
    if (!journal)
        return;
    rg_change *change = open_change(journal);
    if (from->name) /* which `to` may be about to take */
        rg_map_put(&journal->former_names, RG_KEY(from), from->name);
    if (change->snapshot)
        rg_snapshot_add_result(change->snapshot, from, to);
}

/* A value that one rewrite made and the next removed may never have had a name. */
static const char *name_of(const rg_journal *journal, const rg_value *value)
{
    const char *name = value->is_removed ? rg_map_get(&journal->former_names, RG_KEY(value)) : NULL;
    name = name ? name : value->name;
    return name ? rg_strdup(journal->arena, rg_str_of(name))
                : rg_sprintf(journal->arena, "%%%zu", value->id);
}

static void copy_names(const rg_journal *journal, rg_noted_nodes nodes)
{
    rg_arena *arena = journal->arena;
    for (size_t i = 0; i < nodes.count; i++) {
        const rg_node *node = nodes.items[i].source;
        const char **outputs = RG_NEW_ARRAY(arena, const char *, node->output_count + 1);
        for (int at = 0; at < node->output_count; at++)
            outputs[at] = node->outputs[at] ? name_of(journal, node->outputs[at]) : "";
        nodes.items[i] =
            (rg_noted_node){NULL, rg_op_spelling(arena, node->domain, node->op_type),
                            node->name ? rg_strdup(arena, rg_str_of(node->name)) : "", outputs};
    }
}

void rg_journal_finish(rg_journal *journal)
{
    for (size_t i = 0; i < journal->changes.count; i++) {
        const rg_change *change = &journal->changes.items[i];
        copy_names(journal, change->removed);
        copy_names(journal, change->added);
        for (size_t at = 0; change->snapshot && at < change->snapshot->values.count; at++) {
            rg_snapshot_value *value = change->snapshot->values.items[at];
            value->name = name_of(journal, value->source);
        }
    }
}
