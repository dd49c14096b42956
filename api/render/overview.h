/* What `regraft show` prints. */
#ifndef RG_API_RENDER_OVERVIEW_H
#define RG_API_RENDER_OVERVIEW_H

#include "ir/graph.h"

/* Both take an inferred model. Its interface, its size, its arithmetic and its operators: */
void rg_render_overview(rg_text *text, rg_arena *scratch, const rg_model *model);

/* Its nodes under short names, with constants where they are read. This spoils the model. */
void rg_render_short_listing(rg_text *text, rg_model *model);

#endif
