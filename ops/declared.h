/* Operators that are declared at run time, in a rule file. A model knows them only while it is lent
 * their list; the rest of the time their nodes are unknown ones like any other. */
#ifndef RG_OPS_DECLARED_H
#define RG_OPS_DECLARED_H

#include "ops/op.h"

/* One signature serves every version of the operator's domain. */
typedef struct rg_declared {
    rg_schema schema;
    rg_op op;
    const struct rg_declared *earlier;
} rg_declared;

/* NULL if the list, which may be NULL, has no such operator. */
const rg_declared *rg_declared_find(const rg_declared *list, const char *domain, const char *name);

/* Lends the model a list, or takes it back with NULL, and binds the nodes accordingly. */
void rg_model_declare(rg_model *model, const rg_declared *list);

#endif
