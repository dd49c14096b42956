#include "api/verify.h"

#include "api/arrays.h"
#include "api/rules.h"
#include "api/surgery.h"
#include "api/watch.h"
#include "ir/clone.h"
#include "verify/inputs/feed.h"
#include "verify/models.h"

typedef struct owned_verification {
    rg_verification verification; /* first, so that one can be cast to the other */
    rg_arena *arena;
    RG_VEC(rg_output_comparison) outputs;
} owned_verification;

static bool read_sizes(rg_call *call, const rg_verify_options *options, rg_named_sizes *sizes)
{
    for (const rg_axis_size *dim = options->dims; dim && dim->name; dim++) {
        if (options->inputs || options->input_folder)
            return rg_fail(call->error, "the sizes of axes cannot be set when inputs are given");
        if (dim->size < 0)
            return rg_fail(call->error, "the size of '%s' is negative", dim->name);
        rg_vec_push(call->scratch, sizes, (rg_named_size){dim->name, dim->size});
    }
    return true;
}

/* A copy whose inputs declare the shapes that were asked for, or NULL on failure. */
static const rg_model *with_shapes(rg_call *call, const rg_model *model,
                                   const rg_verify_options *options)
{
    rg_optimize_options pinning = {.shapes = options->shapes, .labels = options->labels};
    rg_surgery surgery;
    if (!rg_surgery_of_options(call, &pinning, &surgery))
        return NULL;
    if (!surgery.pins.count)
        return model;
    if (options->inputs || options->input_folder) {
        rg_fail(call->error, "the shapes of inputs cannot be set when inputs are given");
        return NULL;
    }
    rg_model *copy = rg_clone_model(call->scratch, model);
    return rg_model_operate(copy, &surgery, call->error) ? copy : NULL;
}

typedef struct outsider {
    const rg_model *models[2];
    const rg_verify_options *options;
    rg_watch *watch;
} outsider;

static bool run_outside(void *context, bool is_after, const rg_datum *feed, rg_datum *outputs,
                        rg_arena *results, rg_error *error)
{
    const outsider *self = context;
    const rg_model *model = self->models[is_after];
    const rg_array *inputs = rg_arrays_of_data(results, feed, model->graph->inputs, error);
    const rg_array *arrays = NULL;
    if (!inputs)
        return false;
    const char *refusal = self->options->run(self->options->run_context, model, inputs, &arrays);
    if (rg_watch_is_cancelled(self->watch))
        return rg_fail_as(error, RG_FAULT_CANCELLED, "cancelled");
    if (refusal)
        return rg_fail(error, "%s", rg_escape(results, refusal));

    rg_values values = rg_output_values(results, model->graph);
    const rg_datum *data = rg_data_of_arrays(results, arrays, values, "output", error);
    for (size_t i = 0; data && i < values.count; i++) {
        if (data[i].kind == RG_DATUM_ABSENT)
            return rg_fail(error, "output '%s' is missing",
                           rg_escape(results, values.items[i]->name));
        outputs[i] = rg_datum_copy(results, data[i]);
    }
    return data != NULL;
}

rg_verification *rg_verification_new(rg_call *call, const rg_model *first, const rg_model *second,
                                     const rg_verify_options *options,
                                     const rg_open_backend *backend, const char **unreached)
{
    rg_watch watch = {"verifying", options->monitor};
    outsider outside = {{first, second}, options, &watch};
    rg_check_options checking = {
        .runner = {options->run ? run_outside : NULL, &outside},
        .save_inputs = options->save_inputs,
        .before_on_cpu = !second,
        .running = {.executor = backend->executor, .progress = rg_watch_relay, .context = &watch}};
    const rg_model *before = rg_model_with_rules(call, first, options->rules);
    const rg_model *after = second ? rg_model_with_rules(call, second, options->rules) : before;
    before = before ? with_shapes(call, before, options) : NULL;
    if (!before || !after || !read_sizes(call, options, &checking.sizes))
        return NULL;
    if (options->inputs || options->input_folder) {
        checking.feed =
            rg_feed_of_options(call, first->graph, options->inputs, options->input_folder);
        if (!checking.feed)
            return NULL;
    }
    rg_arena *arena = rg_call_result_arena(call);
    rg_equivalence found;
    bool checked = rg_check_models(before, after, &checking, arena, &found, call->error);
    if (!rg_backend_is_sound(call, backend) || !checked)
        return NULL;

    owned_verification *owned = RG_NEW(arena, owned_verification);
    *unreached = found.unreached;
    *owned = (owned_verification){{.difference = found.difference,
                                   .trials = found.trials,
                                   .placement = rg_backend_placement(call, backend),
                                   .notes = found.notes},
                                  arena};
    for (size_t i = 0; i < found.outputs.count; i++) {
        rg_output_check output = found.outputs.items[i];
        rg_vec_push(
            arena, &owned->outputs,
            (rg_output_comparison){output.name, output.absolute, output.relative, output.agrees});
    }
    return &owned->verification;
}

typedef struct verifying {
    const rg_model *first, *second;
    const rg_verify_options *options;
    rg_verification **verification;
} verifying;

static bool verify(rg_call *call, void *arguments)
{
    const verifying *job = arguments;
    rg_verify_options options;
    if (!rg_call_read_options(call, job->options, &options, sizeof options))
        return false;
    if (options.run && options.backend != RG_BACKEND_CPU)
        return rg_fail(call->error, "another runtime cannot be given a backend");
    if (!job->second && options.backend == RG_BACKEND_CPU)
        return rg_fail(call->error, "one model can only be compared across two backends");

    rg_open_backend backend;
    if (!rg_backend_open(call, options.backend, &backend))
        return false;
    const char *unreached = NULL;
    rg_verification *verification =
        rg_verification_new(call, job->first, job->second, &options, &backend, &unreached);
    if (unreached)
        return rg_fail_as(call->error, RG_FAULT_UNSUPPORTED,
                          "no difference was seen, but the models differ in a part that never ran, "
                          "so give inputs that reach it: %s",
                          unreached);
    *job->verification = verification;
    return verification != NULL;
}

rg_error *rg_verify(const rg_model *first, const rg_model *second, const rg_verify_options *options,
                    rg_verification **verification)
{
    *verification = NULL;
    return rg_call_run(NULL, verify, &(verifying){first, second, options, verification});
}

void rg_verification_free(rg_verification *verification)
{
    if (verification)
        rg_arena_free(((owned_verification *)verification)->arena);
}

const rg_output_comparison *rg_verification_output(const rg_verification *verification,
                                                   size_t index)
{
    const owned_verification *owned = (const owned_verification *)verification;
    return index < owned->outputs.count ? &owned->outputs.items[index] : NULL;
}
