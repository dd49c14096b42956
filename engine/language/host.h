/* What the rule language needs from the parts of the engine that stand above it. */
#ifndef RG_ENGINE_LANGUAGE_HOST_H
#define RG_ENGINE_LANGUAGE_HOST_H

#include "ops/op.h"

struct rg_attempt;
struct rg_object;

enum { RG_ANY_NUMBER = 1 << 20 };

/* A function that rules can call. */
typedef struct rg_builtin {
    const char *name;
    int least, most; /* arguments */

    /* No argument is unknown. One of the wrong kind gives unknown. */
    struct rg_object (*call)(struct rg_attempt *attempt, const struct rg_object *arguments,
                             int count);
    bool reads_elements; /* of its first argument, which operators may compute from constants */
} rg_builtin;

/* One of the engine's own passes, or a rule. */
typedef struct rg_ruleset_entry {
    const char *name, *doc;
    const char *file; /* NULL for a pass */
    int line;
    bool is_judged; /* each of its changes has a verdict */
} rg_ruleset_entry;

typedef struct rg_language_host {
    /* Each table ends in an entry without a name, and the list of tables in NULL. */
    const rg_builtin *const *builtins;

    /* The record of every operator that a rule file declares. */
    bool (*infer_declared)(rg_infer *in);
    bool (*eval_declared)(rg_eval *ev);

    size_t pass_count;
    rg_ruleset_entry (*pass_at)(size_t index);
} rg_language_host;

#endif
