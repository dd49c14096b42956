/* The models around a file, which may need it as their external data.
 *
 * A location leads down from its model's folder. So the neighbours of a file are the models in its
 * folder, whatever their names, and those in the folders above that have ".onnx" in theirs. */
#ifndef RG_ONNX_IO_NEIGHBOURS_H
#define RG_ONNX_IO_NEIGHBOURS_H

#include "onnx_io/skim.h"

typedef struct rg_neighbour {
    const char *path;
    rg_paths data;
    int64_t unread_since; /* for one that cannot be read: when it last changed, in nanoseconds */
} rg_neighbour;

typedef RG_VEC(rg_neighbour) rg_neighbours;

/* Those that have external data, or might. `folder` is resolved. The model at `leaving`, unless
 * that is NULL, is about to be replaced: it is left out, and so are symbolic links to it. */
const rg_neighbours *rg_neighbours_find(rg_arena *arena, const char *folder, const char *leaving,
                                        rg_error *error);

/* Whether replacing or removing `path` could change one of them. */
bool rg_neighbours_need(rg_arena *arena, const rg_neighbours *neighbours, const char *path);

/* Fails, with the cause alone, if `path` leads to the external data of a neighbour. */
bool rg_check_is_no_data(rg_arena *arena, const char *path, rg_error *error);

/* For writing something that is no model: fails, naming `path`, if it leads to a model or to
 * external data. The folder is searched only if what is there could be such data. */
bool rg_check_no_model_needs(rg_arena *arena, const char *path, rg_error *error);

#endif
