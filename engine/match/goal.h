/* The matcher's inner workings, shared by its files.
 *
 * What remains to be matched is a list of goals on the C stack. Pursuing a goal does its own part,
 * then pursues the next; returning false undoes its bindings, which is all that backtracking is. */
#ifndef RG_ENGINE_MATCH_GOAL_H
#define RG_ENGINE_MATCH_GOAL_H

#include "engine/match/match.h"

/* Where the subject stands, which decides how a literal is compared with it. */
typedef struct rg_site {
    const rg_node *reader; /* of a tensor */
    int axis_rank;         /* see rg_parameter_axis_rank */
    rg_dtype precision;    /* of a float parameter */
} rg_site;

typedef struct rg_goal rg_goal;
typedef bool rg_pursuit(rg_attempt *attempt, const rg_goal *goal);

struct rg_goal {
    rg_pursuit *pursue;
    const rg_goal *next;
    const rg_scope *scope;
    const rg_expr *expr;
    rg_object subject;
    rg_site site;
    int at;           /* how far along a list of items, guards or roots it is */
    const void *data; /* whatever else the pursuit needs */
};

bool rg_pursue(rg_attempt *attempt, const rg_goal *goal);

/* The same scope, site and next goal, to match another expression with another subject. */
rg_goal rg_subgoal(const rg_goal *goal, const rg_expr *expr, rg_object subject);

/* Reports that the goal's subject does not match its expression. */
bool rg_mismatch(rg_attempt *attempt, const rg_goal *goal, const char *detail);

/* The positional items of `expr`, from `at` on, match the list `subject`. */
rg_pursuit rg_pursue_items;

/* The node `data` matches the operator call `expr`, whatever its outputs are. */
rg_pursuit rg_pursue_node;

/* The tensor `subject` is the only output of a node that matches `expr`: a call, or arithmetic. */
rg_pursuit rg_pursue_operator;

/* `subject` equals the value of `expr`, which is not a pattern. */
rg_pursuit rg_pursue_literal;

#endif
