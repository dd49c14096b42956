/* Between the public rg_array and the values of a run. Elements are shared, not copied. */
#ifndef RG_API_ARRAYS_H
#define RG_API_ARRAYS_H

#include "api/call.h"
#include "ops/eval.h"

/* NULL on failure. */
const rg_tensor *rg_tensor_of_array(rg_arena *arena, const rg_array *array, rg_error *error);

/* One datum for each of `values`, from the array with its name; absent where there is none. `role`
 * is "input" or "output". NULL on failure. */
rg_datum *rg_data_of_arrays(rg_arena *arena, const rg_array *arrays, rg_values values,
                            const char *role, rg_error *error);

/* A feed (verify/inputs/feed.h) from the caller's arrays or folder. NULL on failure. */
rg_datum *rg_feed_of_options(rg_call *call, const rg_graph *graph, const rg_array *arrays,
                             const char *folder);

/* A list of those of `data` that are present, named after `values`. NULL if one is no tensor. */
rg_array *rg_arrays_of_data(rg_arena *arena, const rg_datum *data, rg_values values,
                            rg_error *error);

#endif
