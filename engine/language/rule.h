/* What a rule set holds once it is loaded: rules, definitions and targets, with resolved trees. */
#ifndef RG_ENGINE_LANGUAGE_RULE_H
#define RG_ENGINE_LANGUAGE_RULE_H

#include "base/map.h"
#include "base/vec.h"
#include "engine/language/ruleset.h"
#include "engine/language/syntax.h"
#include "engine/language/target.h"

enum { RG_RULE_FORMAT_VERSION = 1, RG_MAX_NAMES = 128, RG_LONGEST_CHAIN = 4 };

typedef RG_VEC(rg_expr *) rg_exprs;
typedef RG_VEC(const rg_source *) rg_sources;

/* One case of a rule, one form of a definition, or a function. Its names share one scope. */
typedef struct rg_clause {
    rg_expr *pattern; /* `match` or `is`: a block that ends in the root */
    rg_exprs guards;
    rg_exprs emit_guards; /* of a form: asked only when it is emitted */
    rg_expr *result;      /* `emit` or `value`; a form emits its pattern */

    RG_VEC(const char *) names; /* by slot; a definition's parameters come first */
    const rg_expr **bindings;   /* by slot: the pattern's `name = ...` line, or NULL */
    bool *matched;              /* by slot: the pattern binds it */
    bool is_emittable;          /* of a form */
    int size;                   /* the most operators that the pattern matches */
    const struct rg_rule *rule;
} rg_clause;

typedef RG_VEC(rg_clause *) rg_clauses;

/* The rules of a phase join in once the earlier phases have nothing left to do. */
typedef enum rg_phase {
    RG_PHASE_CLEAN,     /* removes noise, and hides no pattern */
    RG_PHASE_RECOGNIZE, /* finds large patterns while they are whole */
    RG_PHASE_ECONOMIZE, /* is made only where it saves time (engine/rewrite/saving.h) */
    RG_PHASE_SIMPLIFY,
    RG_PHASE_FINISH, /* picks spellings that other rules would not see through */
    RG_PHASE_LOWER,  /* grows the graph on purpose; no other rule undoes it (keep_lowered.h) */
    RG_PHASE_COUNT
} rg_phase;

typedef struct rg_expected_count {
    const char *domain, *op_type;
    size_t count;
} rg_expected_count;

/* A model from a file, and what optimizing it is expected to do. */
typedef struct rg_model_test {
    const rg_source *path, *target; /* `target` may be NULL */
    size_t fired;
    RG_VEC(rg_expected_count) leaves;
} rg_model_test;

typedef struct rg_rule {
    const char *name, *doc;
    rg_span span; /* of its name */
    rg_extent extent;
    const char *warning; /* `warn`: the rule reports what it matches, and has no replacement */
    const char *keeping; /* `keep`: why other rules must leave what it matches; likewise */
    const char *change;  /* `changes`: how it changes values on purpose; see engine/changes.h */
    rg_clauses cases;
    rg_phase phase;
    bool is_enabling;
    bool is_exact;           /* it says that it keeps every bit */
    double tolerance;        /* relative; 0 for a rule that is exact up to rounding */
    rg_sources fires, skips; /* parsed only when they are run */
    RG_VEC(rg_model_test) models;
} rg_rule;

typedef struct rg_define {
    const char *name, *doc;
    rg_span span;
    rg_extent extent;
    const rg_expr *head; /* the call that lists the parameters */
    rg_clauses clauses;  /* the forms, cheapest first, or a function's only one */
    bool is_function;
    bool builds; /* a function with `emit` in place of `value`: it makes nodes */
    enum { RG_UNRESOLVED, RG_RESOLVING, RG_RESOLVED } state;
} rg_define;

struct rg_ruleset {
    rg_arena *arena;
    rg_language_host host;
    RG_VEC(rg_rule *) rules;
    RG_VEC(rg_define *) defines;
    RG_VEC(rg_target *) targets;
    RG_VEC(struct rg_declaration *) declarations;
    const struct rg_declared *declared; /* the same, as models are lent them */
    rg_map defines_by_name;             /* the latest with each name */
    rg_map packs;                       /* those loaded already */
    size_t resolved_defines, resolved_rules, resolved_targets, resolved_declarations;
    bool has_added_files; /* beyond the built-in ones */
};

/* Reads one file's entries into the set, unresolved. */
bool rg_ruleset_read(rg_ruleset *set, const rg_rule_file *file, rg_error *error);

/* Each is NULL when the set has none with that name. */
const rg_rule *rg_ruleset_rule(const rg_ruleset *set, const char *name);
const rg_target *rg_ruleset_target(const rg_ruleset *set, const char *name);

/* The target for a name as users write it, perhaps with a release: "onnxruntime@1.30". That makes a
 * copy in `arena`. NULL, with the cause in the error, when there is no such target or release. */
const rg_target *rg_ruleset_choose_target(const rg_ruleset *set, rg_arena *arena, const char *name,
                                          rg_error *error);

/* NULL, with a suggestion in the error, when the set has no rule with that name. */
const rg_rule *rg_ruleset_require_rule(const rg_ruleset *set, rg_arena *arena, const char *name,
                                       rg_error *error);

/* Appends the operands of a `+` or `*` chain in a pattern. Returns how many it has, which may be
 * more than the RG_LONGEST_CHAIN that are stored. */
int rg_chain_operands(const rg_expr *chain, const rg_expr **operands);

#endif
