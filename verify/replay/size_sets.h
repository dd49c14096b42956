/* The sizes at which a model is replayed. They start from those of verify/inputs/. Since a replay
 * costs the same at any size, long axes and empty ones are tried too. */
#ifndef RG_VERIFY_REPLAY_SIZE_SETS_H
#define RG_VERIFY_REPLAY_SIZE_SETS_H

#include "ir/graph.h"

/* Returns whether the model takes inputs of these shapes, of which there is one for each input. */
typedef bool rg_size_taker(void *context, const rg_shape *inputs);

/* Offers different sets for an inferred model, each until one of its kind is taken. The shapes are
 * allocated in `arena`. */
void rg_offer_size_sets(rg_arena *arena, const rg_model *model, rg_size_taker *takes,
                        void *context);

/* The inputs that have a symbolic axis, as in "x [2,5], mask [2,5]"; "" if there are none. */
const char *rg_size_set_describe(rg_arena *arena, const rg_graph *graph, const rg_shape *inputs);

#endif
