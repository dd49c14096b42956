/* Tests rules by their own examples and by a search from those. On request, it also tests the
 * examples by deleting guards. */
#ifndef RG_VERIFY_RULES_SUITE_H
#define RG_VERIFY_RULES_SUITE_H

#include "engine/optimize.h"
#include "verify/rules/example.h"

typedef struct rg_suite_options {
    rg_names only; /* by default the rules that were added or, if nothing was, the built-in ones */
    bool tests_guards;
    const char *save; /* a folder for the examples as models, or NULL */
    bool (*progress)(void *context, size_t done, size_t total); /* false cancels */
    void *context;
    size_t tries; /* of the search for a counter-example, for each rule */
} rg_suite_options;

typedef struct rg_suite_entry {
    const char *owner; /* a rule or a definition */
    const char *kind;
    rg_span span;
    rg_mark mark;
} rg_suite_entry;

typedef RG_VEC(rg_suite_entry) rg_suite_entries;

/* The entries live in `arena`, and borrow from the set. A test that fails is an entry; an error
 * means wrong options, nothing to test, a file that cannot be written, or a cancelled run. */
bool rg_suite_run(const rg_ruleset *set, const rg_suite_options *options, rg_arena *arena,
                  rg_suite_entries *entries, rg_error *error);

#endif
