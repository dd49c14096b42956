/* The roundings inside fused operators, for a shaken float64 run (ops/interpreter/interpreter.h).
 *
 * Our kernels compute a normalization, an attention or an activation in double and round once.
 * Runtimes round at every step, as the operators' definitions do, so our own runs would understate
 * the noise of a model that has them. */
#ifndef RG_VERIFY_COMPARE_FUSED_H
#define RG_VERIFY_COMPARE_FUSED_H

#include "ops/interpreter/interpreter.h"

/* Evaluates on the CPU, and imitates those roundings with numbers from `random`. */
rg_executor rg_fused_shaker(rg_random *random);

#endif
