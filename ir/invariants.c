#include "ir/invariants.h"

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition, invariant) \
    do {                              \
        if (!(condition))             \
            return invariant;         \
    } while (false)

static const char *read_violation(const rg_use *use, const rg_graph *reader)
{
    const rg_value *value = use->value;
    if (!value)
        return NULL;
    bool is_given = value->is_input || value->initializer || value->is_sparse;
    REQUIRE(!value->is_removed, "nothing reads a removed value");
    REQUIRE(is_given != (value->producer != NULL), "a value has one definition");
    REQUIRE(is_given || value->producer->is_linked, "a value's producer is in the graph");
    REQUIRE(rg_graph_contains(value->graph, reader), "a value is read only in its scope");
    REQUIRE(*(use->previous ? &use->previous->next : &value->uses) == use &&
                (!use->next || use->next->previous == use),
            "every read is on the value's use list");
    return NULL;
}

const char *rg_node_violation(const rg_node *node)
{
    const rg_graph *graph = node->graph;
    for (int i = 0; i < node->output_count; i++) {
        const rg_value *output = node->outputs[i];
        REQUIRE(!output || (output->producer == node && output->graph == graph),
                "a node's outputs name it as their producer");
        REQUIRE(!output || node->is_linked || !output->uses, "nothing reads a removed node");
    }
    if (!node->is_linked)
        return NULL;
    REQUIRE((node->previous ? node->previous->next : graph->first) == node &&
                (node->next ? node->next->previous : graph->last) == node,
            "a node is linked to its neighbours");
    for (size_t i = 0; i < node->subgraphs.count; i++)
        REQUIRE(node->subgraphs.items[i]->owner == node, "a subgraph names its owner");
    const char *violation = NULL;
    for (int i = 0; i < node->input_count && !violation; i++)
        violation = read_violation(&node->inputs[i], graph);
    return violation;
}

static const char *use_list_violation(const rg_value *value)
{
    int uses = 0, outputs = 0;
    RG_EACH_USE (use, value) {
        REQUIRE(use->value == value && (!use->user || use->user->is_linked),
                "a use list holds only the value's reads");
        uses++;
        outputs += !use->user;
    }
    REQUIRE(uses == value->use_count && outputs == value->output_count, "uses are counted");
    return NULL;
}

static const char *whole_node_violation(const rg_node *node)
{
    const char *violation = rg_node_violation(node);
    for (int i = 0; i < node->output_count && !violation; i++)
        violation = node->outputs[i] ? use_list_violation(node->outputs[i]) : NULL;
    for (size_t i = 0; i < node->subgraphs.count && !violation; i++)
        violation = rg_graph_violation(node->subgraphs.items[i]);
    return violation;
}

const char *rg_graph_violation(const rg_graph *graph)
{
    const char *violation = NULL;
    for (size_t i = 0; i < graph->inputs.count && !violation; i++)
        violation = use_list_violation(graph->inputs.items[i]);
    for (size_t i = 0; i < graph->initializers.count && !violation; i++)
        violation = use_list_violation(graph->initializers.items[i]);
    for (const rg_node *node = graph->first; node && !violation; node = node->next)
        violation = whole_node_violation(node);
    for (size_t i = 0; i < graph->outputs.count && !violation; i++)
        violation = read_violation(&graph->outputs.items[i]->use, graph);
    return violation;
}

void rg_abort_on(const char *violation, const char *file, int line)
{
    if (!violation)
        return;
    fprintf(stderr, "%s:%d: an invariant of the IR is broken: %s\n", file, line, violation);
    abort();
}
