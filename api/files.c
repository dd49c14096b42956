/* Files other than models, which must not take the place of one. */
#include "api/call.h"
#include "base/text.h"
#include "onnx_io/model_file.h"
#include "onnx_io/neighbours.h"
#include "onnx_io/output_file.h"

typedef struct filing {
    const char *path;
    const rg_model *model;
    const rg_buffer *bytes;
} filing;

static bool check(rg_call *call, void *arguments)
{
    const filing *job = arguments;
    if (job->model && rg_onnx_is_source(job->model, job->path))
        return rg_fail(call->error, "%s: cannot write: it holds the input or its external data",
                       rg_escape(call->scratch, job->path));
    return rg_check_no_model_needs(call->scratch, job->path, call->error);
}

static bool save(rg_call *call, void *arguments)
{
    const filing *job = arguments;
    return check(call, arguments) &&
           rg_output_file_write_whole(call->scratch, job->path,
                                      (rg_str){job->bytes->data, job->bytes->size}, call->error);
}

rg_error *rg_file_check(const char *path, const rg_model *model)
{
    return rg_call_run(NULL, check, &(filing){path, model});
}

rg_error *rg_file_save(const char *path, const rg_buffer *bytes)
{
    return rg_call_run(NULL, save, &(filing){path, .bytes = bytes});
}
