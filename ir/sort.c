#include "ir/sort.h"

typedef enum progress { UNSEEN, OPEN, PLACED } progress;

/* A node whose reads, from `next` to the top of the stack of reads, are still to be placed. */
typedef struct frame {
    rg_node *node;
    size_t first, next;
} frame;

typedef struct sorter {
    rg_arena *arena;
    uint8_t *progress; /* by node id */
    RG_VEC(frame) path;
    rg_values reads;
    rg_nodes order;
    rg_error *error;
} sorter;

static void open_node(sorter *s, rg_node *node)
{
    s->progress[node->id] = OPEN;
    rg_vec_push(s->arena, &s->path, (frame){node, s->reads.count, s->reads.count});
    rg_node_collect_reads(s->arena, node, &s->reads);
}

/* Appends `root` to the order, after whatever it reads from that is not there yet. */
static bool place(sorter *s, rg_node *root)
{
    open_node(s, root);
    while (s->path.count) {
        frame *top = &rg_vec_last(&s->path);
        if (top->next == s->reads.count) {
            s->progress[top->node->id] = PLACED;
            s->reads.count = top->first;
            rg_vec_push(s->arena, &s->order, top->node);
            s->path.count--;
            continue;
        }
        rg_node *source = s->reads.items[top->next++]->producer;
        if (!source || source->graph != root->graph || s->progress[source->id] == PLACED)
            continue;
        if (s->progress[source->id] == OPEN)
            return rg_fail(s->error, "the graph has a cycle through node '%s' (%s)",
                           rg_node_label(source), source->op_type);
        open_node(s, source);
    }
    return true;
}

static bool sort_graph(sorter *s, rg_graph *graph)
{
    s->order.count = 0;
    RG_EACH_NODE (node, graph)
        if (s->progress[node->id] == UNSEEN && !place(s, node))
            return false;

    graph->first = graph->last = NULL;
    for (size_t i = 0; i < s->order.count; i++)
        rg_graph_insert(s->order.items[i], NULL);

    RG_EACH_NODE (node, graph)
        for (size_t i = 0; i < node->subgraphs.count; i++)
            if (!sort_graph(s, node->subgraphs.items[i]))
                return false;
    return true;
}

bool rg_graph_sort(rg_graph *graph, rg_error *error)
{
    sorter s = {.arena = rg_arena_child(graph->model->arena), .error = error};
    s.progress = RG_NEW_ARRAY(s.arena, uint8_t, graph->model->node_count);
    bool sorted = sort_graph(&s, graph);
    rg_arena_free(s.arena);
    return sorted;
}
