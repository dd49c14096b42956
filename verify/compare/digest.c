#include "verify/compare/digest.h"

#include "ir/elements.h"

static uint64_t mix(uint64_t number, uint64_t seed)
{
    return rg_hash(&number, sizeof number, seed);
}

static uint64_t mix_text(const char *text, uint64_t seed)
{
    return text ? rg_hash(text, strlen(text), seed) : seed;
}

uint64_t rg_tensor_digest(const rg_tensor *tensor, uint64_t seed)
{
    seed = rg_hash(tensor->dims, (size_t)tensor->rank * sizeof *tensor->dims,
                   mix(tensor->dtype, seed));
    if (!rg_dtype_is_number(tensor->dtype))
        return mix(rg_tensor_hash(tensor), seed);
    union {
        double reals[RG_RUN];
        int64_t ints[RG_RUN];
    } run;
    for (int64_t start = 0; start < tensor->count; start += RG_RUN) {
        int64_t count = rg_min(RG_RUN, tensor->count - start);
        if (rg_dtype_is_float(tensor->dtype))
            rg_load_reals(tensor, start, 1, count, run.reals);
        else
            rg_load_ints(tensor, start, 1, count, run.ints);
        seed = rg_hash(&run, (size_t)count * sizeof *run.ints, seed);
    }
    return seed;
}

static void record(rg_digester *d, const rg_value *value, uint64_t digest)
{
    rg_map_put(&d->digests, RG_KEY(value), RG_COPY_ARRAY(d->digests.arena, uint64_t, &digest, 1));
}

/* A weight is read only when something that is not opaque needs it. */
uint64_t rg_value_digest(rg_digester *d, const rg_value *value)
{
    const uint64_t *known = rg_map_get(&d->digests, RG_KEY(value));
    if (known || !value)
        return known ? *known : 0;
    const rg_tensor *constant = value->fact.constant ? value->fact.constant : value->initializer;
    uint64_t digest =
        constant && !value->is_input ? rg_tensor_digest(constant, 0) : mix_text(value->name, 0);
    record(d, value, digest);
    return digest;
}

static uint64_t digest_attr(rg_digester *d, const rg_attr *attr)
{
    uint64_t digest = mix_text(attr->reference, mix_text(attr->name, 0));
    if (attr->reference)
        return digest;
    if (attr->kind == RG_ATTR_GRAPH)
        return mix(rg_graph_digest(d, attr->graph), digest);
    return attr->kind == RG_ATTR_TENSOR ? rg_tensor_digest(attr->tensor, digest)
                                        : mix(rg_attr_hash(attr), digest);
}

static bool needs_digest(const rg_digester *d, const rg_value *value)
{
    return value && !value->fact.constant && !rg_map_get(&d->opaque, RG_KEY(value));
}

static void digest_node(rg_digester *d, const rg_node *node)
{
    bool is_needed = node->subgraphs.count > 0;
    for (int i = 0; i < node->output_count; i++)
        is_needed |= needs_digest(d, node->outputs[i]);
    if (!is_needed)
        return;

    uint64_t digest = 0;
    for (size_t i = 0; i < node->attrs.count; i++)
        digest += digest_attr(d, &node->attrs.items[i]); /* in any order */
    digest = mix_text(node->op_type, mix_text(node->domain, digest));
    for (int i = 0; i < node->input_count; i++)
        digest = mix(rg_value_digest(d, node->inputs[i].value), digest);
    for (int i = 0; i < node->output_count; i++)
        if (needs_digest(d, node->outputs[i]))
            record(d, node->outputs[i], mix((uint64_t)i, digest));
}

uint64_t rg_graph_digest(rg_digester *d, const rg_graph *graph)
{
    uint64_t depth = 0, digest = 0;
    for (const rg_graph *outer = rg_graph_outer(graph); outer; outer = rg_graph_outer(outer))
        depth++;
    for (size_t i = 0; (depth || graph->function) && i < graph->inputs.count; i++)
        record(d, graph->inputs.items[i], mix(i, depth));
    RG_EACH_NODE (node, graph)
        digest_node(d, node);
    for (size_t i = 0; i < graph->outputs.count; i++)
        digest = mix(rg_value_digest(d, graph->outputs.items[i]->use.value), digest);
    return digest;
}
