/* Running a model on files. */
#include "api/call.h"
#include "api/watch.h"
#include "ops/interpreter.h"
#include "verify/feed.h"

typedef struct running {
    const rg_model *model;
    const char *inputs, *outputs;
    const rg_run_options *options;
} running;

static bool run(rg_call *call, void *arguments)
{
    const running *job = arguments;
    rg_run_options options;
    if (!rg_call_read_options(call, job->options, &options, sizeof options))
        return false;
    const rg_model *model = rg_runnable_copy(call->scratch, job->model, call->error);
    const rg_datum *feed =
        model ? rg_feed_read(call->scratch, model->graph, job->inputs, call->error) : NULL;
    if (!feed)
        return false;

    rg_watch watch = {"running", options.on_progress, options.is_cancelled, options.context};
    rg_interpret_options how = {
        .check_facts = options.check_shapes, .progress = rg_watch_relay, .context = &watch};
    rg_datum *outputs = RG_NEW_ARRAY(call->scratch, rg_datum, model->graph->outputs.count);
    return rg_interpret(model, feed, outputs, &how, call->scratch, call->error) &&
           rg_outputs_write(call->scratch, model->graph, outputs, job->outputs, call->error);
}

rg_error *rg_model_run(const rg_model *model, const char *inputs, const char *outputs,
                       const rg_run_options *options)
{
    return rg_call_run(NULL, run, &(running){model, inputs, outputs, options});
}
