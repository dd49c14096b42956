/* The page's cards: what each rule did, a picture of its first rewrite, and a list of the rest. */
#ifndef RG_API_RENDER_CARD_H
#define RG_API_RENDER_CARD_H

#include "api/report.h"

/* Rules that need a look come first, then the other rules and then the passes, each by the number
 * of nodes that they saved. */
void rg_add_cards(rg_text *page, const rg_report *report);

#endif
