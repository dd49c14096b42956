#include "verify/narrow/conversion.h"

#include "engine/narrow/retype.h"
#include "ops/propagate.h"
#include "verify/narrow/samples.h"

/* How many plans the search may run. */
enum { MOST_TRIES = 64 };

typedef struct converter {
    const rg_narrowing_options *options;
    rg_arena *arena;
    rg_error *error;
    rg_samples samples;
    rg_netlist netlist;
    rg_hazards hazards;
    bool *is_exact;   /* by node id: those that the search keeps */
    bool saves_casts; /* not during the search, where it would keep a culprit by chance */

    size_t output_count;
    rg_deviation *accepted; /* for each output, under the latest plan that passed */
    const char *complaint;  /* about the latest plan, or NULL if it passed */
} converter;

/* ---- Judging a plan ---- */

static const char *output_name(const converter *c, size_t index)
{
    return rg_escape(c->arena, c->netlist.model->graph->outputs.items[index]->use.value->name);
}

static const char *complain(const converter *c, size_t output, rg_deviation deviation)
{
    double error = RG_ERROR_MARGIN * deviation.relative;
    if (isinf(error))
        return rg_sprintf(c->arena, "output '%s' overflows, or changes its shape",
                          output_name(c, output));
    if (error > c->options->tolerance)
        return rg_sprintf(c->arena, "output '%s' is off by up to %.2g", output_name(c, output),
                          error);
    return NULL;
}

static bool judge_sample(converter *c, const rg_model *model, rg_sample sample,
                         rg_deviation *deviations, rg_arena *arena)
{
    const rg_datum *outputs = rg_samples_rerun(arena, &c->samples, model, sample.feed, c->error);
    if (!outputs) {
        c->complaint = rg_strdup(c->arena, rg_str_of(c->error->message));
        return c->error->fault != RG_FAULT_CANCELLED;
    }
    for (size_t i = 0; i < c->output_count && !c->complaint; i++) {
        rg_deviation_add(arena, &deviations[i], sample.outputs[i], outputs[i]);
        c->complaint = complain(c, i, deviations[i]);
    }
    return true;
}

static rg_type_plan current_plan(const converter *c, rg_arena *arena)
{
    rg_type_plan plan = rg_type_plan_make(arena, &c->netlist, c->hazards, c->is_exact);
    if (c->saves_casts)
        rg_save_casts(arena, &plan);
    return plan;
}

/* Sets the complaint. The sample that a plan fails on is the first to be tried on the next. */
static bool judge(converter *c)
{
    rg_arena *arena = rg_arena_child(c->arena);
    rg_type_plan plan = current_plan(c, arena);
    const rg_model *model = rg_retyped_copy(&plan, arena);
    rg_deviation *deviations = RG_NEW_ARRAY(c->arena, rg_deviation, c->output_count);
    rg_sample *runs = c->samples.runs.items;
    c->complaint = NULL;
    for (size_t i = 0; i < c->samples.runs.count && !c->complaint; i++) {
        rg_arena *own = rg_arena_child(arena);
        rg_sample sample = runs[i];
        if (!judge_sample(c, model, sample, deviations, own))
            return false;
        runs[i] = runs[0];
        runs[0] = sample;
        rg_arena_free(own);
    }
    c->accepted = c->complaint ? c->accepted : deviations;
    rg_arena_free(arena);
    return true;
}

/* ---- Searching ---- */

typedef struct node_run {
    rg_node **nodes;
    size_t count;
} node_run;

static void set_exact(converter *c, node_run nodes, bool is_exact)
{
    for (size_t i = 0; i < nodes.count; i++)
        c->is_exact[nodes.nodes[i]->id] = is_exact;
}

/* The nodes that round something, or that read something rounded which could be left alone. */
static node_run suspects(const converter *c)
{
    rg_nodes found = {0};
    for (size_t i = 0; i < c->netlist.nodes.count; i++) {
        rg_node *node = c->netlist.nodes.items[i];
        rg_node_hazard own = c->hazards.nodes[node->id];
        if (own.hazard ? !own.is_exact && rg_node_reads_weight(&c->netlist, node)
                       : c->netlist.choices[node->id] == RG_CHOICE_EITHER)
            rg_vec_push(c->arena, &found, node);
    }
    return (node_run){found.items, found.count};
}

/* Each half is given up if the result still passes, and is halved in its turn if not. Long runs
 * come first, so the tries may end at any time. */
static bool give_up_halves(converter *c, node_run all)
{
    RG_VEC(node_run) needed = {0};
    rg_vec_push(c->arena, &needed, all);
    for (size_t next = 0, tries = 0; next < needed.count && tries < MOST_TRIES; next++) {
        node_run whole = needed.items[next];
        size_t front = whole.count / 2;
        if (!front)
            continue;
        node_run halves[] = {{whole.nodes, front}, {whole.nodes + front, whole.count - front}};
        for (size_t i = 0; i < RG_COUNT(halves); i++, tries++) {
            set_exact(c, halves[i], false);
            if (!judge(c))
                return false;
            set_exact(c, halves[i], c->complaint != NULL);
            if (c->complaint)
                rg_vec_push(c->arena, &needed, halves[i]);
        }
    }
    return true;
}

static bool refuse(const converter *c, const char *subject, const char *complaint)
{
    return rg_fail_as(c->error, RG_FAULT_REFUTED, "%s within a tolerance of %g: %s", subject,
                      c->options->tolerance, complaint);
}

/* Starts from keeping every suspect. */
static bool search(converter *c)
{
    node_run all = suspects(c);
    set_exact(c, all, true);
    c->saves_casts = false;
    if (!judge(c))
        return false;
    if (c->complaint)
        return refuse(c, "the inputs and outputs alone do not stay", c->complaint);
    if (!give_up_halves(c, all))
        return false;
    c->saves_casts = true;
    if (!judge(c))
        return false;
    c->saves_casts = !c->complaint;
    return true;
}

/* ---- The whole ---- */

static void count_bytes(const rg_type_plan *plan, rg_narrowing *result)
{
    RG_EACH_NET (net, plan->netlist) {
        uint64_t bytes = net->value->initializer ? rg_tensor_bytes(net->value->initializer) : 0;
        result->bytes_before += bytes;
        result->bytes_after += rg_net_is_narrow(plan, net) ? bytes / 2 : bytes;
    }
}

static void carry_out(converter *c, rg_narrowing *result)
{
    rg_type_plan plan = current_plan(c, c->arena);
    *result = (rg_narrowing){.trials = c->samples.runs.count, .deviations = c->accepted};
    for (size_t i = 0; i < c->netlist.nodes.count; i++) {
        const rg_node *node = c->netlist.nodes.items[i];
        rg_node_hazard why = plan.hazards.nodes[node->id];
        if (why.hazard)
            rg_vec_push(c->arena, &result->wide_nodes, (rg_wide_node){node, why});
        else
            result->narrow_nodes += c->netlist.choices[node->id] == RG_CHOICE_EITHER;
    }
    count_bytes(&plan, result);
    result->casts = rg_retype(&plan, c->arena);
}

static bool require_evidence(const converter *c)
{
    for (size_t i = 0; i < c->output_count; i++)
        if (c->accepted[i].was_nan && !c->accepted[i].was_number)
            return rg_fail_as(c->error, RG_FAULT_UNSUPPORTED,
                              "output '%s' is all NaN on every input that was tried, which shows "
                              "nothing",
                              output_name(c, i));
    return true;
}

bool rg_narrow_model(rg_model *model, const rg_narrowing_options *options, rg_arena *arena,
                     rg_narrowing *result, rg_error *error)
{
    converter c = {.options = options,
                   .arena = arena,
                   .error = error,
                   .samples = {.progress = options->progress, .context = options->context},
                   .is_exact = RG_NEW_ARRAY(arena, bool, model->node_count),
                   .saves_casts = true,
                   .output_count = model->graph->outputs.count};
    rg_model_bind(model);
    rg_model_infer(model);
    if (!rg_samples_take(arena, model, options->feed, &c.samples, error))
        return false;
    c.netlist = rg_netlist_of(arena, model, options->target, options->dtype, options->converts_io);
    c.hazards = rg_hazards_find(arena, &c.netlist, c.samples.spreads);
    if (!judge(&c))
        return false;
    const char *complaint = c.complaint;
    if ((complaint && !search(&c)) || !require_evidence(&c))
        return false;
    carry_out(&c, result);
    return !complaint || result->narrow_nodes || result->bytes_after < result->bytes_before ||
           refuse(&c, "no part of the model stays", complaint);
}
