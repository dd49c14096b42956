/* A report as a document. Names from the model may be any bytes, and stay text in each format.
 * The arena of the text serves as scratch. */
#ifndef RG_API_RENDER_RENDER_H
#define RG_API_RENDER_RENDER_H

#include "api/report.h"

/* docs/reports.md has the schema. False when memory has run out. */
bool rg_render_json(rg_text *text, const rg_report *report);

/* One page with no script, which loads nothing else. */
void rg_render_html(rg_text *page, const rg_report *report);

#endif
