/* Common subexpressions. Two nodes that read the same values cannot depend on each other, so either
 * can stand for the other, wherever it is in its graph. */
#include "engine/passes/pass.h"
#include "ops/op.h"

static bool commutes(const rg_node *node)
{
    return node->input_count == 2 && rg_node_has(node, RG_COMMUTATIVE);
}

/* Sums, so that the order of attributes and of commuting inputs does not matter. */
static uint64_t hash_of(const rg_node *node)
{
    uint64_t hash = (uintptr_t)node->schema;
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *input = node->inputs[i].value;
        if (input)
            hash += rg_hash(&input->id, sizeof input->id, commutes(node) ? 0 : (uint64_t)i);
    }
    for (size_t i = 0; i < node->attrs.count; i++) {
        const rg_attr *attr = &node->attrs.items[i];
        const rg_attr_schema *schema = rg_schema_attr(node->schema, attr->name);
        if (!schema || !schema->has_default || !rg_attr_equal(attr, &schema->fallback))
            hash += rg_hash(attr->name, strlen(attr->name), rg_attr_hash(attr));
    }
    return hash;
}

static bool reads_same(const rg_node *a, const rg_node *b)
{
    if (commutes(a) && commutes(b) && rg_node_input(a, 0) == rg_node_input(b, 1) &&
        rg_node_input(a, 1) == rg_node_input(b, 0))
        return true;
    for (int i = 0; i < a->input_count || i < b->input_count; i++)
        if (rg_node_input(a, i) != rg_node_input(b, i))
            return false;
    return true;
}

/* The number of outputs can decide what they hold, as Split's does. */
static bool has_same_outputs(const rg_node *a, const rg_node *b)
{
    for (int i = 0; i < a->output_count; i++)
        if (!rg_node_output(a, i) != !rg_node_output(b, i))
            return false;
    return a->output_count == b->output_count;
}

typedef struct key {
    const rg_graph *graph;
    uint64_t hash, output_count;
} key;

/* An entry is not removed when its node changes or goes, so it is checked here. */
static rg_node *find_twin(const rg_editor *editor, const rg_node *node, key place)
{
    for (; place.graph; place.graph = rg_graph_outer(place.graph)) {
        rg_node *other = rg_map_get(&editor->expressions, RG_KEY(place));
        if (other && other != node && other->is_linked && rg_node_does_same(node, other) &&
            reads_same(node, other) && has_same_outputs(node, other))
            return other;
    }
    return NULL;
}

static size_t visit(rg_editor *editor, rg_node *node)
{
    if (node->subgraphs.count || node->is_invalid || !rg_node_is_pure(node) ||
        rg_node_has(node, RG_QUANTIZATION) || rg_node_only_names(node) || rg_node_is_unused(node))
        return 0;
    key place = {node->graph, hash_of(node), (uint64_t)node->output_count};
    rg_node *twin = find_twin(editor, node, place);
    if (twin)
        rg_editor_replace_node(editor, node, twin->outputs);
    else
        rg_map_put(&editor->expressions, RG_KEY(place), node);
    return twin != NULL;
}

const rg_pass rg_common_nodes_pass = {
    .name = "common-nodes",
    .doc = "Keeps one of several nodes that compute the same thing from the same values.",
    .visit = visit,
};
