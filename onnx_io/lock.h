/* Makes the runs that replace files in one folder take turns, be they threads or processes. */
#ifndef RG_ONNX_IO_LOCK_H
#define RG_ONNX_IO_LOCK_H

#include "onnx_io/output_file.h"

/* Waits for the folder, unless `options` cancel, and holds it for as long as `arena` lives.
 * Errors give the cause alone. */
bool rg_lock_folder(rg_arena *arena, const char *folder, const rg_output_file_options *options,
                    rg_error *error);

#endif
