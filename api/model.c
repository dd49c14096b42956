/* Loading, showing and saving. The public rg_model is the IR's own, in a root arena. */
#include "api/call.h"
#include "api/render/overview.h"
#include "api/report.h"
#include "base/system/process.h"
#include "ir/check.h"
#include "ir/clone.h"
#include "ir/print.h"
#include "onnx_io/model_file.h"
#include "ops/propagate.h"

typedef struct loading {
    const char *path; /* of the file or, for bytes, of the folder */
    const rg_str *bytes;
    rg_model **model;
} loading;

static bool load(rg_call *call, void *arguments)
{
    const loading *job = arguments;
    rg_arena *arena = rg_call_result_arena(call);
    rg_model *model = job->bytes ? rg_onnx_read_memory(arena, *job->bytes, job->path, call->error)
                                 : rg_onnx_read_file(arena, job->path, call->error);
    if (!model)
        return false;
    rg_model_bind(model);
    *job->model = model;
    return true;
}

rg_error *rg_model_load(const char *path, rg_model **model)
{
    *model = NULL;
    return rg_call_run(NULL, load, &(loading){path, NULL, model});
}

rg_error *rg_model_load_memory(const void *bytes, size_t size, const char *folder, rg_model **model)
{
    *model = NULL;
    return rg_call_run(NULL, load, &(loading){folder, &(rg_str){bytes, size}, model});
}

void rg_model_free(rg_model *model)
{
    if (model)
        rg_arena_free(model->arena);
}

typedef struct model_listing {
    const rg_model *model;
    const rg_describe_options *options;
    rg_buffer **text;
} model_listing;

typedef enum axis_naming { EACH_AXIS_APART, AXES_AS_NAMED } axis_naming;

/* A copy, so that what inference learns does not outlast a later change of shapes. */
static rg_model *inferred_copy(rg_call *call, const rg_model *model, axis_naming naming)
{
    rg_model *copy = rg_clone_model(call->scratch, model);
    copy->has_one_size_per_name = naming == AXES_AS_NAMED;
    rg_model_bind(copy);
    rg_model_infer(copy);
    return copy;
}

static bool show(rg_call *call, void *arguments)
{
    const model_listing *job = arguments;
    rg_text text = {.arena = rg_call_result_arena(call)};
    rg_print_model(&text, inferred_copy(call, job->model, EACH_AXIS_APART));
    *job->text = rg_call_result_buffer(call, rg_text_str(&text));
    return true;
}

rg_error *rg_model_show(const rg_model *model, rg_buffer **text)
{
    *text = NULL;
    return rg_call_run(NULL, show, &(model_listing){model, NULL, text});
}

static bool describe(rg_call *call, void *arguments)
{
    const model_listing *job = arguments;
    rg_describe_options options;
    if (!rg_call_read_options(call, job->options, &options, sizeof options))
        return false;
    if ((unsigned)options.listing > RG_LISTING_NONE)
        return rg_fail(call->error, "%d is not an rg_listing_style", (int)options.listing);

    rg_text text = {.arena = rg_call_result_arena(call)};
    rg_model *as_named = inferred_copy(call, job->model, AXES_AS_NAMED);
    rg_render_overview(&text, call->scratch, as_named);
    rg_text_add(&text, options.listing == RG_LISTING_NONE ? "" : "\n");
    if (options.listing == RG_LISTING_SHORT)
        rg_render_short_listing(&text, as_named);
    if (options.listing == RG_LISTING_FULL)
        rg_print_model(&text, inferred_copy(call, job->model, EACH_AXIS_APART));
    *job->text = rg_call_result_buffer(call, rg_text_str(&text));
    return true;
}

rg_error *rg_model_describe(const rg_model *model, const rg_describe_options *options,
                            rg_buffer **text)
{
    *text = NULL;
    return rg_call_run(NULL, describe, &(model_listing){model, options, text});
}

typedef struct saving {
    rg_model *model;
    const rg_save_options *options;
    const char *path;
    rg_buffer **bytes; /* in place of a path */
} saving;

static bool save_to_memory(rg_call *call, const saving *job, const rg_save_options *options,
                           uint64_t *size)
{
    if (options->weights != RG_WEIGHTS_AUTO && options->weights != RG_WEIGHTS_INLINE)
        return rg_fail(call->error, "external data needs an output that is a file");
    rg_str bytes;
    if (!rg_onnx_write_memory(job->model, rg_call_result_arena(call), &bytes, call->error))
        return false;
    *job->bytes = rg_call_result_buffer(call, bytes);
    *size = bytes.length;
    return true;
}

static bool read_placement(rg_call *call, rg_weights weights, rg_onnx_weights *placement)
{
    static const rg_onnx_weights placements[] = {
        [RG_WEIGHTS_AUTO] = RG_ONNX_WEIGHTS_AUTO,
        [RG_WEIGHTS_INLINE] = RG_ONNX_WEIGHTS_INLINE,
        [RG_WEIGHTS_EXTERNAL] = RG_ONNX_WEIGHTS_EXTERNAL,
        [RG_WEIGHTS_KEEP] = RG_ONNX_WEIGHTS_KEEP,
    };
    if ((size_t)weights >= RG_COUNT(placements))
        return rg_fail(call->error, "%d is not an rg_weights", (int)weights);
    *placement = placements[weights];
    return true;
}

static bool save_to_file(rg_call *call, const saving *job, const rg_save_options *options,
                         uint64_t *size)
{
    rg_onnx_write_options writing = {.is_cancelled = options->monitor.is_cancelled,
                                     .context = options->monitor.context};
    return read_placement(call, options->weights, &writing.weights) &&
           rg_onnx_write_file(job->model, job->path, writing, size, call->error);
}

static bool save(rg_call *call, void *arguments)
{
    const saving *job = arguments;
    double start = rg_now();
    rg_save_options options;
    if (!rg_call_read_options(call, job->options, &options, sizeof options))
        return false;
    if (!rg_model_check(job->model, call->error))
        return rg_fail_within(call->error, "%s: not written, because of a bug in regraft",
                              job->bytes ? "the model" : job->path);
    uint64_t size = 0;
    if (!(job->bytes ? save_to_memory : save_to_file)(call, job, &options, &size))
        return false;
    if (options.report)
        rg_report_note_output(options.report, job->path, size, rg_now() - start);
    return true;
}

static bool prepare_save(rg_call *call, void *arguments)
{
    const saving *job = arguments;
    rg_save_options options;
    rg_onnx_weights placement = RG_ONNX_WEIGHTS_AUTO;
    if (!rg_call_read_options(call, job->options, &options, sizeof options) ||
        !read_placement(call, options.weights, &placement))
        return false;
    rg_onnx_prepare_write(job->model, job->path, placement);
    return true;
}

rg_error *rg_model_prepare_save(rg_model *model, const char *path, const rg_save_options *options)
{
    return rg_call_run(model->arena, prepare_save, &(saving){model, options, path});
}

rg_error *rg_model_save(rg_model *model, const char *path, const rg_save_options *options)
{
    return rg_call_run(model->arena, save, &(saving){model, options, path});
}

rg_error *rg_model_save_memory(rg_model *model, const rg_save_options *options, rg_buffer **bytes)
{
    *bytes = NULL;
    return rg_call_run(model->arena, save, &(saving){model, options, NULL, bytes});
}
