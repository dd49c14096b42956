/* The steps of rg_model_operate, and what they share. A value keeps its identity through them all,
 * so a name means the same value in every step. */
#ifndef RG_ENGINE_SURGERY_SURGEON_H
#define RG_ENGINE_SURGERY_SURGEON_H

#include "engine/surgery/surgery.h"

typedef struct rg_surgeon {
    rg_model *model;
    const rg_surgery *surgery;
    rg_arena *arena;
    rg_error *error;
    rg_map values;      /* of the main graph, by each name that they answer to */
    rg_values from, to; /* what the surgery's names mean; `to` leaves out the model's own outputs */
} rg_surgeon;

/* ---- lookup.c ---- */

/* A value answers to its name and, where no other has them, to its new name, its short name and
 * the name of a node that gives nothing else. */
void rg_surgeon_index(rg_surgeon *s);

typedef enum rg_sought { RG_ANY_VALUE, RG_AN_INPUT, RG_INPUT_OR_OUTPUT } rg_sought;

/* NULL on failure. */
rg_value *rg_surgeon_find(const rg_surgeon *s, const char *name, rg_sought sought);

/* The value's name, for a message. */
const char *rg_surgeon_name(const rg_surgeon *s, const rg_value *value);

/* Fails for a value that the file names where the IR does not look. It cannot be `changed`. */
bool rg_surgeon_require_free(const rg_surgeon *s, const rg_value *value, const char *changed);

/* ---- cut.c ---- */

/* Gives every value the fact that follows from the model as it is now. */
void rg_surgeon_infer(const rg_surgeon *s);

/* Whether the value is to be one of the new inputs. */
bool rg_surgeon_cuts_from(const rg_surgeon *s, const rg_value *value);

bool rg_cut_outputs(rg_surgeon *s);

/* Also drops the inputs that the cut has left unused. */
bool rg_cut_inputs(rg_surgeon *s);
bool rg_declare_new_outputs(const rg_surgeon *s);

/* ---- pin.c ---- */

/* The inputs that a cut makes, and the one that is left, can be pinned only after it. */
typedef enum rg_pin_turn { RG_BEFORE_CUT, RG_AFTER_CUT } rg_pin_turn;

bool rg_pin_sizes(const rg_surgeon *s, rg_pin_turn turn);

/* Infers the model anew, gives its outputs the sizes that are now fixed, and fails if a node cannot
 * take `what` it was given. */
bool rg_surgeon_settle(const rg_surgeon *s, const char *what);

/* ---- constants.c ---- */

bool rg_make_constants(const rg_surgeon *s);

/* ---- last_position.c ---- */

bool rg_keep_last_positions(const rg_surgeon *s);

#endif
