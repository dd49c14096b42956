/* The options of rg_optimize that change a model on purpose, as the engine takes them. */
#ifndef RG_API_SURGERY_H
#define RG_API_SURGERY_H

#include "api/call.h"
#include "engine/surgery/surgery.h"

/* The result borrows from the options and the call's scratch arena. */
bool rg_surgery_of_options(rg_call *call, const rg_optimize_options *options, rg_surgery *surgery);

#endif
