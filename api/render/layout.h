/* Places the boxes and arrows of diagrams, by running Graphviz's `dot` once for all of them. It is
 * given only numbers, so no name from a model can reach it. Lengths are in CSS pixels, from the top
 * left. */
#ifndef RG_API_RENDER_LAYOUT_H
#define RG_API_RENDER_LAYOUT_H

#include "base/vec.h"

typedef struct rg_point {
    double x, y;
} rg_point;

typedef struct rg_box {
    double width, height;
    rg_point centre; /* set by the layout */
} rg_box;

typedef struct rg_arrow {
    size_t from, to; /* those into one box are drawn in their order, from the left */
} rg_arrow;

/* A start, then three points for each cubic Bézier curve. */
typedef RG_VEC(rg_point) rg_curve;

typedef struct rg_diagram {
    RG_VEC(rg_box) boxes;
    RG_VEC(rg_arrow) arrows;

    /* Set by the layout. */
    double width, height;
    RG_VEC(rg_curve) curves;
} rg_diagram;

typedef RG_VEC(rg_diagram *) rg_diagrams;

/* False if `dot` is not on PATH, or fails. */
bool rg_lay_out(rg_arena *arena, rg_diagrams diagrams);

#endif
