/* A tensor as people type one: 16000, 0.5, true, 1,2,3 or [[1, 2], [3, 4]]. */
#ifndef RG_ENGINE_SURGERY_LITERAL_H
#define RG_ENGINE_SURGERY_LITERAL_H

#include "base/error.h"
#include "ir/tensor.h"

/* Where a string is `wanted`, the text itself. Otherwise i64 if all the numbers are whole, or else
 * f64. NULL on failure. */
const rg_tensor *rg_tensor_of_literal(rg_arena *arena, const char *text, rg_dtype wanted,
                                      rg_error *error);

#endif
