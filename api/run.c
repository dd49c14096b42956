/* Running a model on arrays or files. */
#include "api/arrays.h"
#include "api/backend.h"
#include "api/rules.h"
#include "api/watch.h"
#include "ops/interpreter/interpreter.h"
#include "verify/inputs/feed.h"

struct rg_outputs {
    rg_arena *arena;
    const rg_array *arrays;
    size_t count;
    const rg_placement *placement;
};

typedef struct running {
    const rg_model *model;
    const rg_run_options *options;
    rg_outputs **outputs;
} running;

/* `data` is NULL if the outputs went to a folder. */
static bool hand_out(rg_call *call, const rg_graph *graph, const rg_datum *data,
                     const rg_open_backend *backend, rg_outputs **outputs)
{
    rg_outputs result = {rg_call_result_arena(call),
                         .placement = rg_backend_placement(call, backend)};
    if (data) {
        rg_values values = rg_output_values(call->scratch, graph);
        result.arrays = rg_arrays_of_data(result.arena, data, values, call->error);
        result.count = values.count;
        if (!result.arrays)
            return false;
    }
    *outputs = RG_COPY_ARRAY(result.arena, rg_outputs, &result, 1);
    return true;
}

static bool run(rg_call *call, void *arguments)
{
    const running *job = arguments;
    rg_run_options options;
    rg_open_backend backend;
    if (!rg_call_read_options(call, job->options, &options, sizeof options) ||
        !rg_backend_open(call, options.backend, &backend))
        return false;
    const rg_model *model = rg_model_with_rules(call, job->model, options.rules);
    model = model ? rg_runnable_copy(call->scratch, model, call->error) : NULL;
    const rg_datum *feed =
        model ? rg_feed_of_options(call, model->graph, options.inputs, options.input_folder) : NULL;
    if (!feed)
        return false;

    rg_watch watch = {"running", options.monitor};
    rg_interpret_options how = {.executor = backend.executor,
                                .check_facts = options.check_shapes,
                                .progress = rg_watch_relay,
                                .context = &watch};
    rg_arena *results = job->outputs ? rg_call_result_arena(call) : call->scratch;
    rg_datum *data = RG_NEW_ARRAY(call->scratch, rg_datum, model->graph->outputs.count);
    return rg_interpret(model, feed, data, &how, results, call->error) &&
           (!options.output_folder || rg_outputs_write(call->scratch, model->graph, data,
                                                       options.output_folder, call->error)) &&
           (!job->outputs || hand_out(call, model->graph, options.output_folder ? NULL : data,
                                      &backend, job->outputs));
}

rg_error *rg_run(const rg_model *model, const rg_run_options *options, rg_outputs **outputs)
{
    if (outputs)
        *outputs = NULL;
    return rg_call_run(NULL, run, &(running){model, options, outputs});
}

void rg_outputs_free(rg_outputs *outputs)
{
    if (outputs)
        rg_arena_free(outputs->arena);
}

const rg_array *rg_outputs_at(const rg_outputs *outputs, size_t index)
{
    return index < outputs->count ? &outputs->arrays[index] : NULL;
}

const rg_placement *rg_outputs_placement(const rg_outputs *outputs)
{
    return outputs->placement;
}
