/* What a pattern asks of the operator at its first root, and of those that feed it. The engine
 * indexes rules by this, so that it tries few of them at each node. */
#ifndef RG_ENGINE_LANGUAGE_PATTERN_ROOT_H
#define RG_ENGINE_LANGUAGE_PATTERN_ROOT_H

#include "engine/language/rule.h"
#include "ir/graph.h"

/* A clause, and the call that its parameters stand for. */
typedef struct rg_caller {
    const rg_clause *clause;
    const rg_expr *call;
    const struct rg_caller *outer;
} rg_caller;

/* A set of operators, hashed to bits. Two sets without a common bit have no common operator. */
typedef uint64_t rg_operator_bits;

/* The pattern may start at a node of this operator only if the result has a bit in common with the
 * node's rg_producer_bits. */
rg_operator_bits rg_pattern_producers(const rg_clause *clause, const char *domain,
                                      const char *op_type);
rg_operator_bits rg_producer_bits(const rg_node *node);

/* False only if the pattern's first root cannot be a node of this operator. */
bool rg_pattern_may_start_at(const rg_clause *clause, const char *domain, const char *op_type);

/* False only if the clause's guards rule out this operator for `call`, which is an `Op(...)`. */
bool rg_op_call_may_be(const rg_clause *clause, const rg_expr *call, const char *domain,
                       const char *op_type);

#endif
