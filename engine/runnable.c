#include "engine/runnable.h"

#include "ops/schema.h"

/* The first node of one version of an operator. */
typedef struct rg_usage {
    const rg_schema *schema;
    const char *label;
} rg_usage;

static void survey_graph(rg_operator_survey *survey, rg_map *seen, const rg_graph *graph)
{
    RG_EACH_NODE (node, graph) {
        for (size_t i = 0; i < node->subgraphs.count; i++)
            survey_graph(survey, seen, node->subgraphs.items[i]);
        if (*node->domain || node->callee || !node->schema ||
            rg_map_get(seen, RG_KEY(node->schema)))
            continue;
        rg_map_put(seen, RG_KEY(node->schema), node);
        const char *label = rg_strdup(survey->arena, rg_str_of(rg_node_label(node)));
        rg_vec_push(survey->arena, &survey->usages, (rg_usage){node->schema, label});
    }
}

rg_operator_survey rg_survey_operators(rg_arena *arena, const rg_model *model,
                                       const rg_target *target)
{
    rg_operator_survey survey = {arena, target, rg_opsets_version(&model->opsets, "")};
    rg_map seen = {.arena = arena};
    survey_graph(&survey, &seen, model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        survey_graph(&survey, &seen, model->functions.items[i]->body);
    return survey;
}

/* An operator that the target does not list, or lacks already, is not lost by raising. */
static bool is_lost(const rg_operator_survey *survey, const rg_target *target,
                    const rg_usage *usage, int64_t opset)
{
    const char *name = usage->schema->name;
    const rg_listing *listing = rg_target_listing(target, name, opset);
    const rg_listing *before = rg_target_listing(target, name, survey->own_opset);
    return listing && !rg_listing_has_opset(listing, opset) &&
           (!before || rg_listing_has_opset(before, survey->own_opset));
}

static const rg_usage *find_lost(const rg_operator_survey *survey, const rg_target *target,
                                 int64_t opset)
{
    for (size_t i = 0; i < survey->usages.count; i++)
        if (is_lost(survey, target, &survey->usages.items[i], opset))
            return &survey->usages.items[i];
    return NULL;
}

static bool runs(const rg_operator_survey *survey, const rg_target *target, int64_t opset)
{
    int newest = rg_target_newest_opset(target);
    return opset <= survey->own_opset ||
           ((!newest || opset <= newest) && !find_lost(survey, target, opset));
}

bool rg_is_runnable_in(const rg_operator_survey *survey, int64_t opset)
{
    return runs(survey, survey->target, opset);
}

static const char *point_to_release(const rg_operator_survey *survey, int64_t opset)
{
    const rg_target *target = survey->target;
    for (rg_release next; (next = rg_target_next_release(target, target->release)).order;) {
        target = rg_target_at(survey->arena, target, next);
        if (runs(survey, target, opset))
            return rg_sprintf(survey->arena, ", and target %s runs this one", target->name);
    }
    return "";
}

bool rg_require_runnable_in(const rg_operator_survey *survey, int64_t opset, rg_error *error)
{
    if (rg_is_runnable_in(survey, opset))
        return true;
    int64_t highest = opset;
    while (!rg_is_runnable_in(survey, highest))
        highest--;
    const rg_usage *lost = find_lost(survey, survey->target, opset);
    const char *what =
        lost ? rg_sprintf(survey->arena, "%s '%s'", lost->schema->name, lost->label) : "any model";
    return rg_fail(
        error,
        "target %s cannot run %s in opset %lld; the highest lower opset that works is %lld%s",
        survey->target->name, what, (long long)opset, (long long)highest,
        point_to_release(survey, opset));
}
