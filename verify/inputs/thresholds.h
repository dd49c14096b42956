/* The numbers at which a graph's behaviour changes, traced back towards its inputs.
 *
 * If a graph clips 2*x at 6, then x has the threshold 3. If it cuts an axis at 512, or looks its
 * positions up in a table of 512 rows, then the size of that axis has the threshold 512. */
#ifndef RG_VERIFY_INPUTS_THRESHOLDS_H
#define RG_VERIFY_INPUTS_THRESHOLDS_H

#include "ir/graph.h"

typedef struct rg_threshold {
    enum {
        RG_THRESHOLD_ROUGH, /* it has passed an operator that cannot be inverted */
        RG_THRESHOLD_EXACT,
        RG_THRESHOLD_TABLE, /* the number of rows that the value indexes */
    } kind;
    double number;
    const rg_tensor *table; /* those rows, if they are constant */
} rg_threshold;

typedef RG_VEC(rg_threshold) rg_threshold_list;

typedef struct rg_size_threshold {
    rg_dim size;
    int64_t number;
} rg_size_threshold;

typedef struct rg_thresholds {
    rg_threshold_list *by_value;     /* by id; a few for each, the nearest last */
    RG_VEC(rg_size_threshold) sizes; /* the symbolic ones, each once */

    /* A hash of which side of its threshold each fixed size is on. A smaller copy of the graph that
     * has another is not the same kind of graph. */
    uint64_t sides;
} rg_thresholds;

/* A count of the elements that pass some test needs an axis that is several times as long. */
enum { RG_SURPLUS = 8 };

/* For an inferred model. The bodies of functions are not looked at. */
rg_thresholds rg_thresholds_find(rg_arena *arena, const rg_model *model);

/* The constant numbers that a value is, or is a converted or rearranged copy of; or NULL. */
const rg_tensor *rg_constant_behind(const rg_value *value);

/* Adds one, unless the list has it. */
void rg_threshold_add(rg_arena *arena, rg_threshold_list *list, rg_threshold threshold);

#endif
