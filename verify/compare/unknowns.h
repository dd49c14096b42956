/* Finds out whether two models have the same operators that cannot be evaluated. If so, each can be
 * taken for one unknown function (ops/interpreter/unknown.h). */
#ifndef RG_VERIFY_COMPARE_UNKNOWNS_H
#define RG_VERIFY_COMPARE_UNKNOWNS_H

#include "ir/graph.h"

/* The operators as a list with commas; NULL if there are none, or if one lacks a twin with the same
 * version and attributes. The twins are given the same declared outputs, so the models must be
 * copies. */
const char *rg_match_unknowns(rg_arena *arena, rg_model *before, rg_model *after);

#endif
