/* One side of a snapshot on the page: as SVG once its diagram is laid out, or else as text. */
#ifndef RG_API_RENDER_PICTURE_H
#define RG_API_RENDER_PICTURE_H

#include "api/render/layout.h"
#include "base/text.h"
#include "engine/edit/snapshot.h"

typedef struct rg_picture {
    rg_arena *arena;
    const rg_snapshot *snapshot;
    const rg_snapshot_side *side;
    rg_diagram diagram;
    RG_VEC(struct rg_label) labels; /* one for each box */
} rg_picture;

rg_picture *rg_picture_new(rg_arena *arena, const rg_snapshot *snapshot,
                           const rg_snapshot_side *side);

/* The page must define a marker called "arrow". */
void rg_picture_add_svg(rg_text *page, const rg_picture *picture);

void rg_picture_add_text(rg_text *page, const rg_picture *picture);

#endif
