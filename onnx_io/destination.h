/* Where a model is about to be written, and which files there may be replaced: never one that the
 * input, the new model or a neighbour still needs. Errors give the cause alone. */
#ifndef RG_ONNX_IO_DESTINATION_H
#define RG_ONNX_IO_DESTINATION_H

#include "onnx_io/neighbours.h"
#include "onnx_io/origin.h"

typedef struct rg_destination {
    rg_arena *arena;
    const rg_model_origin *origin;
    const char *path;
    const char *data_path; /* NULL until it is chosen */
    const char *folder;    /* resolved */
    bool is_stream, replaces_input;

    rg_map kept;                     /* the inputs that the new model goes on using */
    rg_paths old_data;               /* of the model that is replaced */
    const rg_neighbours *neighbours; /* NULL until they are asked for */
} rg_destination;

bool rg_destination_open(rg_arena *arena, const char *path, const rg_model_origin *origin,
                         rg_destination *destination, rg_error *error);

/* Notes that the new model points into one of the input's data files. */
void rg_destination_keep(rg_destination *destination, const rg_input_file *file);

/* Shuts other runs out for as long as the arena lives, and checks that what was read still holds
 * and that `path` is nobody's external data. It comes before the two below. */
bool rg_destination_claim(rg_destination *destination, const rg_output_file_options *options,
                          rg_error *error);

/* Sets `data_path` to the first of PATH.data, PATH.1.data and so on that nobody needs. */
bool rg_destination_choose_data_path(rg_destination *destination, rg_error *error);

/* Once the new model is in place: removes each PATH.N.data that only the old one used. */
void rg_destination_remove_old_data(rg_destination *destination);

#endif
