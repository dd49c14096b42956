/* ONNX files to the IR and back.
 *
 * Weights are never copied: tensors point into the mapped input, and the writer streams them out.
 * Whatever the IR does not model is kept through `origin`, so an untouched model is written back
 * equal to what was read. Errors name the file. docs/files.md states the formats and limits. */
#ifndef RG_ONNX_IO_MODEL_FILE_H
#define RG_ONNX_IO_MODEL_FILE_H

#include "ir/graph.h"

/* The model lives in `arena`. Its graphs are sorted, and its nodes are not bound or inferred. */
rg_model *rg_onnx_read_file(rg_arena *arena, const char *path, rg_error *error);

/* `bytes` must outlive the model. External data is looked for in `folder`, and refused for NULL. */
rg_model *rg_onnx_read_memory(rg_arena *arena, rg_str bytes, const char *folder, rg_error *error);

typedef struct rg_onnx_source {
    const char *path; /* as it was given; NULL for memory */
    uint64_t size;    /* with the external data */
    double seconds;   /* that reading took */
} rg_onnx_source;

/* Zeroed for a model that was not read. */
rg_onnx_source rg_onnx_source_of(const rg_model *model);

/* Whether `path` leads to the file that the model was read from, or to one of its data files. */
bool rg_onnx_is_source(const rg_model *model, const char *path);

/* Where the weights of a written model go. */
typedef enum rg_onnx_weights {
    RG_ONNX_WEIGHTS_AUTO,     /* external if the input's were, or if the model would pass 2 GB */
    RG_ONNX_WEIGHTS_INLINE,   /* in the model file; fails past 2 GB */
    RG_ONNX_WEIGHTS_EXTERNAL, /* in one data file beside it */
    RG_ONNX_WEIGHTS_KEEP,     /* unchanged external ones stay in the input's data files */
} rg_onnx_weights;

typedef struct rg_onnx_write_options {
    rg_onnx_weights weights;
    bool (*is_cancelled)(void *context); /* asked between pieces of the output; may be NULL */
    void *context;
} rg_onnx_write_options;

/* Hints that the model will be written to `path`, so that a thread can start on its weights. */
void rg_onnx_prepare_write(rg_model *model, const char *path, rg_onnx_weights weights);

/* Tells that thread, if there is one, which weights the model has by now. */
void rg_onnx_write_ahead(const rg_model *model);

/* Every value must have its name (ir/names.h) and every graph be sorted. The output appears whole
 * or not at all, and may replace the input, but never a file that another model uses. `size`,
 * unless NULL, receives the size of the model with the external data that it uses. The model is
 * not modified and stays usable. */
bool rg_onnx_write_file(const rg_model *model, const char *path, rg_onnx_write_options options,
                        uint64_t *size, rg_error *error);

/* The same with all weights inline. `bytes` lives in `arena`. */
bool rg_onnx_write_memory(const rg_model *model, rg_arena *arena, rg_str *bytes, rg_error *error);

#endif
