/* Finds where two models part ways. */
#ifndef RG_VERIFY_COMPARE_CULPRIT_H
#define RG_VERIFY_COMPARE_CULPRIT_H

#include "verify/compare/trial.h"

/* Describes the first value that both main graphs compute under one name and that differs on this
 * feed; NULL if there is none. It costs three more runs, and judges a large value by a sample. */
const char *rg_find_culprit(const rg_pairing *pairing, const rg_datum *feed, rg_arena *arena);

#endif
