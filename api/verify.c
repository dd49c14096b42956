#include "api/verify.h"

#include "api/watch.h"
#include "verify/model.h"

typedef struct owned_verification {
    rg_verification verification; /* first, so that one can be cast to the other */
    rg_arena *arena;
    RG_VEC(rg_output_error) outputs;
} owned_verification;

static bool read_sizes(rg_call *call, const rg_verify_options *options, rg_named_sizes *sizes)
{
    for (const rg_axis_size *dim = options->dims; dim && dim->name; dim++) {
        if (options->inputs)
            return rg_fail(call->error, "the sizes of axes cannot be set when inputs are given");
        if (dim->size < 0)
            return rg_fail(call->error, "the size of '%s' is negative", dim->name);
        rg_vec_push(call->scratch, sizes, (rg_named_size){dim->name, dim->size});
    }
    return true;
}

rg_verification *rg_verification_new(rg_call *call, const rg_model *first, const rg_model *second,
                                     const rg_verify_options *options)
{
    rg_watch watch = {"verifying", options->on_progress, options->is_cancelled, options->context};
    rg_check_options checking = {.inputs = options->inputs,
                                 .save_inputs = options->save_inputs,
                                 .running = {.progress = rg_watch_relay, .context = &watch}};
    rg_arena *arena = rg_call_result_arena(call);
    rg_equivalence found;
    if (!read_sizes(call, options, &checking.sizes) ||
        !rg_check_models(first, second, &checking, arena, &found, call->error))
        return NULL;

    owned_verification *owned = RG_NEW(arena, owned_verification);
    *owned = (owned_verification){{found.difference, found.trials}, arena};
    for (size_t i = 0; i < found.outputs.count; i++) {
        rg_output_check output = found.outputs.items[i];
        rg_vec_push(
            arena, &owned->outputs,
            (rg_output_error){output.name, output.absolute, output.relative, output.agrees});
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
    if (rg_call_read_options(call, job->options, &options, sizeof options))
        *job->verification = rg_verification_new(call, job->first, job->second, &options);
    return *job->verification != NULL;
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

const rg_output_error *rg_verification_output(const rg_verification *verification, size_t index)
{
    const owned_verification *owned = (const owned_verification *)verification;
    return index < owned->outputs.count ? &owned->outputs.items[index] : NULL;
}
