/* The record of a declared operator (engine/language/declaration.h). It infers by the declaration's
 * `outputs` or else by its meaning, and evaluates by building that meaning as a model and running
 * it.
 */
#ifndef RG_ENGINE_MATCH_DECLARED_OPERATOR_H
#define RG_ENGINE_MATCH_DECLARED_OPERATOR_H

#include "ops/op.h"

bool rg_infer_declared(rg_infer *in);
bool rg_eval_declared(rg_eval *ev);

#endif
