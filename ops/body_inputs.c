#include "ops/body_inputs.h"

#include "ops/op.h"

enum { LOOP_COUNTERS = 2 };

static int rank_of(rg_shape shape)
{
    return rg_shape_has_rank(shape) ? shape.rank : -1;
}

static bool is_scanned(const rg_node *node, int index)
{
    const rg_attr *count = rg_node_attr(node, "num_scan_inputs");
    return rg_node_is(node, "Scan") && count && count->kind == RG_ATTR_INT &&
           node->input_count - index <= count->i;
}

/* Runtimes shape a Loop's trip number and condition as its body declares them. */
int rg_body_first_rank(const rg_graph *body, int index)
{
    const rg_node *node = body->owner;
    if (rg_node_is(node, "Loop") && index < LOOP_COUNTERS)
        return rank_of(body->inputs.items[index]->declared.shape);
    const rg_value *given = node->op ? rg_node_input(node, index) : NULL;
    int rank = given ? rank_of(given->fact.type.shape) : -1;
    return rank >= 0 && is_scanned(node, index) ? rank - 1 : rank;
}

const rg_value *rg_body_next_value(const rg_graph *body, int index)
{
    const rg_node *node = body->owner;
    int from = rg_node_is(node, "Loop") && index >= LOOP_COUNTERS     ? index - 1
               : rg_node_is(node, "Scan") && !is_scanned(node, index) ? index
                                                                      : -1;
    return from >= 0 && (size_t)from < body->outputs.count ? body->outputs.items[from]->use.value
                                                           : NULL;
}
