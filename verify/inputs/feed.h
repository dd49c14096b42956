/* A feed is one datum for each input of a model's main graph, absent where the initializer serves.
 *
 * In a folder, an input is NAME.npy or input_N.pb. As in ONNX's test data, N counts the inputs that
 * have no initializer; those that can be overridden follow. In a .npz file, it is the array NAME.
 */
#ifndef RG_VERIFY_INPUTS_FEED_H
#define RG_VERIFY_INPUTS_FEED_H

#include "ops/eval.h"

/* Whether a caller may give this input of the main graph, and whether it must. */
bool rg_input_is_fed(const rg_value *input);
bool rg_input_is_required(const rg_value *input);

rg_values rg_output_values(rg_arena *arena, const rg_graph *graph);

/* From a folder or a .npz file. NULL on failure. */
rg_datum *rg_feed_read(rg_arena *arena, const rg_graph *graph, const char *path, rg_error *error);

/* One that exists already will do. */
bool rg_make_folder(const char *folder, rg_error *error);

/* These write input_N.pb or output_N.pb, and make the folder if it is missing. */
bool rg_feed_write(rg_arena *scratch, const rg_graph *graph, const rg_datum *feed,
                   const char *folder, rg_error *error);
bool rg_outputs_write(rg_arena *scratch, const rg_graph *graph, const rg_datum *outputs,
                      const char *folder, rg_error *error);

#endif
