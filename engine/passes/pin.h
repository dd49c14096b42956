/* Fixes the sizes of a model's inputs, so that more of it can be folded. */
#ifndef RG_ENGINE_PASSES_PIN_H
#define RG_ENGINE_PASSES_PIN_H

#include "ir/graph.h"

/* The size of a symbolic axis, or the whole shape of an input. */
typedef struct rg_pin {
    const char *name;
    bool is_input;
    rg_ints sizes; /* one, for an axis */
} rg_pin;

typedef RG_VEC(rg_pin) rg_pins;

/* Rewrites the declared inputs and outputs. An axis that a shape pins is pinned wherever its name
 * occurs. Fails, leaving the model untouched, on an unknown name, on sizes that contradict the
 * declared ones or each other, and on sizes that a node cannot take. */
bool rg_model_pin(rg_model *model, const rg_pins *pins, rg_error *error);

#endif
