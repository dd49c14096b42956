/* Matching of computed values: numbers and lists against parameters and constant tensors. */
#include "engine/match/evaluate.h"
#include "engine/match/goal.h"
#include "engine/match/parameters.h"
#include "ir/elements.h"
#include "ops/op.h"

typedef struct comparison {
    rg_attempt *attempt;
    rg_dtype precision;
    bool is_rough;
    double error; /* relative, and the largest so far */
} comparison;

static bool agrees(comparison *c, rg_object wanted, rg_object found)
{
    if (wanted.kind == RG_LIST && found.kind == RG_LIST && wanted.count == found.count) {
        for (int i = 0; i < wanted.count; i++)
            if (!agrees(c, wanted.items[i], found.items[i]))
                return false;
        return true;
    }
    double number;
    if (found.kind != RG_REAL || !rg_object_to_real(wanted, &number))
        return rg_object_equal(c->attempt->dims, wanted, found) == RG_TRUE;

    /* A number that the type cannot hold is not what it overflows or underflows to. */
    double rounded = c->precision ? rg_round_to(c->precision, number) : number;
    if (number == found.real || (rounded == found.real && isfinite(rounded) && rounded != 0))
        return true;
    double error = fabs((found.real - number) / number);
    c->error = fmax(c->error, error);
    return c->is_rough && error <= fmax(1e-4, rg_dtype_epsilon(c->precision));
}

/* Whether a one-element input could stand as a scalar without changing the result's rank. */
static bool acts_as_scalar(const rg_value *constant, const rg_node *reader)
{
    int rank = constant->fact.type.shape.rank;
    for (int i = 0; rank > 0 && reader && i < reader->input_count; i++) {
        const rg_value *other = reader->inputs[i].value;
        if (other && other != constant && rg_node_has(reader, RG_ELEMENTWISE) &&
            rg_max(other->fact.type.shape.rank, other->fact.least_rank) >= rank)
            return true;
    }
    return rank == 0;
}

/* What a constant tensor counts as beside a number or a list. */
static rg_object read_like(rg_attempt *attempt, const rg_goal *goal, rg_object wanted)
{
    const rg_value *value = goal->subject.value;
    rg_shape shape = value->fact.type.shape;
    bool as_list = wanted.kind == RG_LIST;
    if (rg_shape_static_count(shape) != (as_list ? wanted.count : 1) ||
        !(as_list ? shape.rank == 1 : acts_as_scalar(value, goal->site.reader)))
        return RG_UNKNOWN_OBJECT;
    rg_object elements = rg_object_of_elements(attempt->arena, value);
    return as_list || elements.kind != RG_LIST ? elements : elements.items[0];
}

bool rg_pursue_literal(rg_attempt *attempt, const rg_goal *goal)
{
    const rg_expr *expr = goal->expr;
    comparison c = {attempt, goal->site.precision, .is_rough = expr->kind == RG_EXPR_ROUGHLY};
    rg_object wanted = rg_evaluate(attempt, goal->scope, expr), found = goal->subject;
    if (found.kind == RG_TENSOR && wanted.kind != RG_TENSOR) {
        c.precision = found.value->fact.type.dtype;
        found = read_like(attempt, goal, wanted);
    }
    if (goal->site.axis_rank > 0) {
        wanted = rg_normalize_axes(attempt->arena, wanted, goal->site.axis_rank);
        found = rg_normalize_axes(attempt->arena, found, goal->site.axis_rank);
    }
    if (!agrees(&c, wanted, found))
        return rg_mismatch(attempt, goal, NULL);

    double roughness = attempt->roughness;
    attempt->roughness = fmax(roughness, c.error);
    if (rg_pursue(attempt, goal->next))
        return true;
    attempt->roughness = roughness;
    return false;
}
