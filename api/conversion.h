/* The step of rg_optimize that converts a model to a 16-bit float. */
#ifndef RG_API_CONVERSION_H
#define RG_API_CONVERSION_H

#include "api/call.h"
#include "api/report.h"

/* Fails on options that make no sense, before any work is done. */
bool rg_check_conversion(rg_call *call, const rg_model *model, const rg_optimize_options *options);

/* Does nothing unless the options ask for it. */
bool rg_convert(rg_call *call, rg_model *model, const rg_ruleset *rules,
                const rg_optimize_options *options, rg_report *report);

#endif
