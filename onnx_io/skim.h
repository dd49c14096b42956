/* A quick look at a file that is not ours to read: whether it is a model, and which data files it
 * names. Weights are stepped over, and nothing is mapped, since its owner may be rewriting it. */
#ifndef RG_ONNX_IO_SKIM_H
#define RG_ONNX_IO_SKIM_H

#include "base/span.h"
#include "base/vec.h"

typedef RG_VEC(const char *) rg_paths;

typedef enum rg_file_kind {
    RG_FILE_NONE, /* missing, empty, or not a regular file */
    RG_FILE_UNREADABLE,
    RG_FILE_MODEL,
    RG_FILE_RESULT, /* a report, or a tensor of a run */
    RG_FILE_OTHER,
} rg_file_kind;

typedef struct rg_skimmed {
    rg_file_kind kind;
    rg_paths
        data;    /* each location once, joined to the folder of the path; of a damaged model too */
    int failure; /* the errno of RG_FILE_UNREADABLE, otherwise 0 */
} rg_skimmed;

rg_skimmed rg_skim(rg_arena *arena, const char *path);

static inline bool rg_could_be_data(rg_file_kind kind)
{
    return kind == RG_FILE_OTHER || kind == RG_FILE_UNREADABLE;
}

#endif
