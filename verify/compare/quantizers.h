/* Keeps the quantizers of several runs in step.
 *
 * One rounding error can move a number to a quantizer's next level. The layers after it then move
 * others, and a few layers on two sound runs differ by several percent, which would hide a fault of
 * that size. So a quantizer whose input is, up to rounding, one that the first run had gets exactly
 * that input, and rounds it in the same type. */
#ifndef RG_VERIFY_COMPARE_QUANTIZERS_H
#define RG_VERIFY_COMPARE_QUANTIZERS_H

#include "ops/eval.h"

typedef struct rg_quantizer_log {
    rg_arena *arena;
    RG_VEC(struct rg_quantizer_input) inputs;
    bool is_closed;   /* the first run is over */
    bool has_strayed; /* since then, an input was like none of them */
    bool is_lost;     /* and the first such had a shape that none has, so it shows no fault */
} rg_quantizer_log;

/* Whether the first model has quantizers, and the second rounds in no place that is hidden in an
 * operator which the first lacks. */
bool rg_quantizers_can_follow(rg_arena *scratch, const rg_model *before, const rg_model *after);

/* An `amend` for the interpreter, whose context is the log. */
bool rg_quantizers_follow(void *log, const rg_node *node, rg_datum *inputs, rg_arena *scratch);

#endif
