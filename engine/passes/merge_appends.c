/* A run of appends to a known sequence becomes one SequenceConstruct. A rule would rebuild the list
 * at every step, in quadratic time. */
#include "engine/passes/pass.h"
#include "ops/op.h"

static bool is_append(const rg_node *node)
{
    return node && rg_node_is(node, "SequenceInsert") && !node->is_invalid &&
           !rg_node_input(node, 2) && rg_node_output(node, 0);
}

static bool run_goes_on(const rg_node *append)
{
    const rg_value *sequence = append->outputs[0];
    return sequence->use_count == 1 && !sequence->is_pinned && is_append(sequence->uses->user);
}

/* Lists what the run appends, from the last back. Returns the node before the run, or NULL. */
static const rg_node *follow_run(rg_arena *arena, const rg_node *node, rg_values *appended)
{
    do {
        rg_vec_push(arena, appended, rg_node_input(node, 1));
        node = rg_node_input(node, 0)->producer;
    } while (is_append(node) && run_goes_on(node));
    return node;
}

static size_t visit(rg_editor *editor, rg_node *node)
{
    enum { ALWAYS_COPIED = 256 };
    if (!is_append(node) || run_goes_on(node) || rg_node_is_unused(node))
        return 0;
    rg_values appended = {0};
    const rg_node *start = follow_run(editor->scratch, node, &appended);
    bool is_known = start && !start->is_invalid &&
                    (rg_node_is(start, "SequenceConstruct") || rg_node_is(start, "SequenceEmpty"));
    if (!is_known || (size_t)start->input_count > ALWAYS_COPIED + appended.count)
        return 0;

    int count = start->input_count + (int)appended.count;
    rg_node *whole = rg_node_new(node->graph, "", "SequenceConstruct", count, 1);
    for (int i = 0; i < count; i++)
        rg_node_set_input(whole, i,
                          i < start->input_count ? rg_node_input(start, i) : rg_vec_pop(&appended));
    rg_node_add_output(whole, 0, NULL);
    whole->name = node->name;
    rg_node_bind(whole);
    rg_editor_insert(editor, whole, node);
    rg_editor_replace_node(editor, node, whole->outputs);
    return 1;
}

const rg_pass rg_merge_appends_pass = {
    .name = "merge-appends",
    .doc = "Builds a sequence at once, in place of a run of appends to it.",
    .visit = visit,
};
