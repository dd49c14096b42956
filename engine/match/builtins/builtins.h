/* The functions that rules can call. The list is closed: a new one needs two rules that want it,
 * and must not be one rule in disguise. docs/rules.md lists them. */
#ifndef RG_ENGINE_MATCH_BUILTINS_BUILTINS_H
#define RG_ENGINE_MATCH_BUILTINS_BUILTINS_H

#include "engine/match/attempt.h"

/* Defines a `call` whose parameters are `attempt`, `arguments` and `count`. */
#define RG_BUILTIN(name)                                                      \
    static rg_object name(__attribute__((unused)) rg_attempt *attempt,        \
                          __attribute__((unused)) const rg_object *arguments, \
                          __attribute__((unused)) int count)

extern const rg_builtin rg_tensor_builtins[], rg_list_builtins[], rg_shape_builtins[];
extern const rg_builtin rg_graph_builtins[], rg_finite_builtins[];

/* inputs_are_finite() takes the weights on trust, since reading them all is slow and most attempts
 * fail later. This reads them, for a rewrite that is about to be made. */
bool rg_weights_are_finite(const rg_attempt *attempt);

#endif
