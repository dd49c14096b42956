/* Seeded elements for one input tensor, valid for the role that it has. */
#ifndef RG_VERIFY_INPUTS_DRAW_H
#define RG_VERIFY_INPUTS_DRAW_H

#include "base/random.h"
#include "verify/inputs/roles.h"

typedef enum rg_mask_side { RG_PAD_NOTHING, RG_PAD_RIGHT, RG_PAD_LEFT } rg_mask_side;

enum { RG_PADDING_BIAS = -10000 };

typedef struct rg_style {
    double spread;
    int64_t largest_integer;
    rg_mask_side padding;
    bool is_positive;
    bool limits_indices; /* they too stay below the largest integer */
} rg_style;

typedef struct rg_drawer {
    rg_style style;
    rg_random random;
    bool is_tame;              /* an earlier feed was rejected, so integers stay tiny */
    int turn;                  /* decides whether tame sizes and counts are 0 or 1 */
    bool has_mask, has_floats; /* among what has been drawn */
} rg_drawer;

/* Fills a tensor of numbers or strings. Indices stay below `bound`, which is positive. */
void rg_draw(rg_drawer *drawer, rg_tensor *tensor, rg_use_kind use, int64_t bound);

/* Adds a part, unless it is NULL or empty, to a list with commas. */
void rg_list_add(rg_text *list, const char *part);

#endif
