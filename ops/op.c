#include "ops/op.h"

#include "ops/declared.h"

/* Before this opset, arithmetic broadcast by other rules. */
enum { OLDEST_OPSET = 7 };

const rg_op *rg_op_find(const char *domain, const char *name)
{
    for (const rg_op *const *family = rg_op_families; *family; family++)
        for (const rg_op *op = *family; op->name; op++)
            if (op->name[0] == name[0] && rg_streq(op->name, name) &&
                rg_streq(op->domain ? op->domain : "", domain))
                return op;
    return NULL;
}

bool rg_schema_has_legacy_broadcast(const rg_schema *schema)
{
    return !*schema->domain && schema->since < OLDEST_OPSET &&
           (rg_schema_attr(schema, "broadcast") || rg_schema_attr(schema, "consumed_inputs") ||
            rg_schema_attr(schema, "is_test"));
}

void rg_node_bind(rg_node *node)
{
    node->op = NULL;
    node->schema = NULL;
    node->callee =
        rg_model_find_function(node->graph->model, node->domain, node->op_type, node->overload);
    if (node->callee)
        return;

    const rg_declared *declared =
        rg_declared_find(node->graph->model->declared, node->domain, node->op_type);
    if (declared) {
        node->schema = &declared->schema;
        node->op = &declared->op;
        return;
    }
    int64_t opset = rg_graph_opset(node->graph, node->domain);
    node->schema = rg_schema_find(node->domain, node->op_type, opset);
    if (!node->schema || rg_schema_has_legacy_broadcast(node->schema))
        return;
    const rg_op *op = rg_op_find(node->domain, node->op_type);
    node->op = op && opset >= op->since ? op : NULL;
}

static void bind_visited(void *unused, rg_node *node)
{
    (void)unused;
    rg_node_bind(node);
}

void rg_graph_bind(rg_graph *graph)
{
    rg_graph_walk(graph, bind_visited, NULL);
}

void rg_model_bind(rg_model *model)
{
    rg_graph_bind(model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        rg_graph_bind(model->functions.items[i]->body);
}

bool rg_node_only_selects(const rg_node *node)
{
    const rg_attr *reduction = rg_node_attr(node, "reduction");
    return rg_node_has(node, RG_MOVES_DATA | RG_SELECTS) &&
           (!reduction || (reduction->kind == RG_ATTR_STRING && rg_str_is(reduction->s, "none")));
}

bool rg_node_is_pure(const rg_node *node)
{
    if (!(node->op && node->op->is_pure ? node->op->is_pure(node) : rg_node_has(node, RG_PURE)))
        return false;
    for (size_t i = 0; i < node->subgraphs.count; i++)
        RG_EACH_NODE (inner, node->subgraphs.items[i])
            if (!rg_node_is_pure(inner))
                return false;
    return true;
}

static bool attrs_hold_in(const rg_node *node, const rg_node *other)
{
    for (size_t i = 0; i < node->attrs.count; i++) {
        const rg_attr *attr = &node->attrs.items[i], *theirs = rg_node_attr(other, attr->name);
        const rg_attr_schema *schema = theirs ? NULL : rg_schema_attr(other->schema, attr->name);
        if (schema && schema->has_default)
            theirs = &schema->fallback;
        if (!theirs || !rg_attr_equal(attr, theirs))
            return false;
    }
    return true;
}

bool rg_node_does_same(const rg_node *a, const rg_node *b)
{
    return a->schema && a->schema == b->schema && attrs_hold_in(a, b) && attrs_hold_in(b, a);
}
