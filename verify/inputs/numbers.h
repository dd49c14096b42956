/* Sets of whole numbers, and the sizes that a model mentions. */
#ifndef RG_VERIFY_INPUTS_NUMBERS_H
#define RG_VERIFY_INPUTS_NUMBERS_H

#include "ir/graph.h"

/* Ascending, and each once. */
typedef RG_VEC(int64_t) rg_numbers;
void rg_numbers_add(rg_arena *arena, rg_numbers *numbers, int64_t number);

/* The numbers above 1 among a model's dimensions and integer parameters, up to a limit. */
rg_numbers rg_model_sizes(rg_arena *arena, const rg_model *model);

/* What inference knows of a small integer tensor's elements, as a list. */
rg_shape rg_value_contents(const rg_value *value);

#endif
