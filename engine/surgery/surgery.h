/* The changes that a caller asks for on purpose: cutting, pinning, constants and new names. They
 * are one stage ahead of optimizing, and the model that they leave is the one whose meaning the
 * optimizer keeps. No weight is read. */
#ifndef RG_ENGINE_SURGERY_SURGERY_H
#define RG_ENGINE_SURGERY_SURGERY_H

#include "ir/graph.h"

typedef struct rg_names {
    const char *const *items;
    size_t count;
} rg_names;

typedef enum rg_pin_kind {
    RG_PIN_AXIS,  /* the one size of a symbolic axis */
    RG_PIN_SHAPE, /* the sizes of an input, where -1 leaves an axis as it is */
    RG_PIN_LABEL, /* a name for one axis of an input */
} rg_pin_kind;

typedef struct rg_pin {
    rg_pin_kind kind;
    const char *name; /* of the axis or the input; "" for the only input that the result needs */
    rg_ints sizes;
    size_t axis;
    const char *label;
} rg_pin;

/* An input that becomes a constant. */
typedef struct rg_setting {
    const char *name;
    const rg_tensor *tensor; /* it is copied */
    const char *literal;     /* or else: such as "16000", "true" or "[[1,2],[3,4]]" */
} rg_setting;

typedef struct rg_renaming {
    const char *name, *new_name;
} rg_renaming;

/* Zeroed, it changes nothing. */
typedef struct rg_surgery {
    rg_names from, to; /* all the inputs, and all the outputs, of the result */
    RG_VEC(rg_pin) pins;
    RG_VEC(rg_setting) settings;
    bool freezes_defaults;
    RG_VEC(rg_renaming) renamings;
    rg_names last_positions; /* the outputs that keep only their last token */
} rg_surgery;

/* Leaves a sorted model bound, sorted and named. A failure leaves it untouched. */
bool rg_model_operate(rg_model *model, const rg_surgery *surgery, rg_error *error);

#endif
