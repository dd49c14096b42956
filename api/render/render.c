#include "api/render/render.h"

#include "api/call.h"

typedef struct rendering {
    const rg_report *report;
    rg_report_format format;
    rg_buffer **text;
} rendering;

static bool render(rg_call *call, void *arguments)
{
    const rendering *job = arguments;
    rg_text text = {.arena = call->scratch};
    if (job->format == RG_REPORT_HTML)
        rg_render_html(&text, job->report);
    else if (job->format != RG_REPORT_JSON)
        return rg_fail(call->error, "%d is not an rg_report_format", (int)job->format);
    else if (!rg_render_json(&text, job->report))
        return rg_fail_as(call->error, RG_FAULT_MEMORY, "out of memory");

    const char *copy = rg_strdup(rg_call_result_arena(call), rg_text_str(&text));
    *job->text = rg_call_result_buffer(call, (rg_str){copy, text.length});
    return true;
}

rg_error *rg_report_render(const rg_report *report, rg_report_format format, rg_buffer **text)
{
    *text = NULL;
    return rg_call_run(NULL, render, &(rendering){report, format, text});
}
