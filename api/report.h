/* Builds the public rg_report. It copies all that it keeps, and owns the arena that it is in. */
#ifndef RG_API_REPORT_H
#define RG_API_REPORT_H

#include "api/regraft.h"
#include "engine/optimize.h"
#include "verify/rewrites/checker.h"

/* Counts the operators of a model that is about to be optimized. */
rg_report *rg_report_begin(rg_arena *arena, const rg_model *model);

/* `outcome` must live in the report's arena. */
void rg_report_finish(rg_report *report, const rg_model *model, const rg_outcome *outcome);

/* So must the checker's log. */
void rg_report_set_verdicts(rg_report *report, const rg_checker *checker);

/* So must `verification`. */
void rg_report_set_verification(rg_report *report, const rg_verification *verification);

#endif
