/* f16 and bf16, a run at a time. The results are those of ir/minifloat.h, but these loops have no
 * branches, so compilers vectorize them. Codes may be unaligned. */
#ifndef RG_IR_HALF_H
#define RG_IR_HALF_H

#include "ir/minifloat.h"

void rg_decode_halves(rg_minifloat format, const void *codes, int64_t count, double *numbers);
void rg_encode_halves(rg_minifloat format, const double *numbers, int64_t count, void *codes);

#endif
