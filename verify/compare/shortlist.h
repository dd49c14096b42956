/* A list in a verdict, which names its first few items and counts the rest. */
#ifndef RG_VERIFY_COMPARE_SHORTLIST_H
#define RG_VERIFY_COMPARE_SHORTLIST_H

#include "verify/inputs/draw.h"

enum { RG_MOST_LISTED = 3 };

typedef struct rg_shortlist {
    rg_text text;
    size_t count;
} rg_shortlist;

static inline void rg_shortlist_add(rg_shortlist *list, const char *item)
{
    if (list->count++ < RG_MOST_LISTED)
        rg_list_add(&list->text, item);
}

/* NULL if it is empty. */
static inline const char *rg_shortlist_finish(rg_shortlist *list)
{
    if (list->count > RG_MOST_LISTED)
        rg_text_printf(&list->text, " and %zu more", list->count - RG_MOST_LISTED);
    return list->count ? rg_text_string(&list->text) : NULL;
}

#endif
