/* The functions that rules can call. The list is closed: a new one needs two rules that want it,
 * and must not be one rule in disguise. docs/rules.md lists them. */
#ifndef RG_ENGINE_REWRITE_BUILTINS_H
#define RG_ENGINE_REWRITE_BUILTINS_H

#include "engine/rewrite/attempt.h"

enum { RG_ANY_NUMBER = 1 << 20 };

typedef struct rg_builtin {
    const char *name;
    int least, most; /* arguments */

    /* No argument is unknown. One of the wrong kind gives unknown. */
    rg_object (*call)(rg_attempt *attempt, const rg_object *arguments, int count);
} rg_builtin;

/* Defines a `call` whose parameters are `attempt`, `arguments` and `count`. */
#define RG_BUILTIN(name)                                                      \
    static rg_object name(__attribute__((unused)) rg_attempt *attempt,        \
                          __attribute__((unused)) const rg_object *arguments, \
                          __attribute__((unused)) int count)

/* Each table ends in an entry without a name, and the list of tables in NULL. */
extern const rg_builtin rg_tensor_builtins[], rg_list_builtins[], rg_shape_builtins[];
extern const rg_builtin rg_algebra_builtins[], rg_bounds_builtins[];
extern const rg_builtin *const rg_builtin_tables[];

const rg_builtin *rg_builtin_find(const char *name);

#endif
