/* A user's own operator: its signature and, in the rule language, its outputs and its meaning. */
#ifndef RG_ENGINE_LANGUAGE_DECLARATION_H
#define RG_ENGINE_LANGUAGE_DECLARATION_H

#include "engine/language/rule.h"
#include "ops/declared.h"

/* Each is NULL when it is left out. */
typedef struct rg_output_rule {
    rg_expr *type, *shape;
} rg_output_rule;

typedef struct rg_declaration {
    rg_declared declared; /* its record's `detail` points back here */
    const rg_expr *head;  /* acme.Gate(x, bias=none, alpha=1.0) */
    rg_clause meaning;    /* its first names are the head's; `result` is NULL when there is none */
    RG_VEC(rg_output_rule) outputs;
} rg_declaration;

/* The name of one of a head's inputs or attributes, or NULL if the item is neither. */
const char *rg_parameter_name(const rg_expr *item);

/* Works out the signature, and adds the operator to the set. `opset` is the version of its domain
 * that a model gets if it has none. */
bool rg_ruleset_declare(rg_ruleset *set, rg_declaration *declaration, int opset, rg_error *error);

/* The versions of a built-in or declared operator, oldest first; NULL if there are none. */
const rg_schema *rg_ruleset_schemas(const rg_ruleset *set, const char *domain, const char *op_type,
                                    int *count);

#endif
