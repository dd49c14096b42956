/* A place in an open file, and the writing of bytes there. It never allocates, so any thread may.
 */
#ifndef RG_ONNX_IO_SINK_H
#define RG_ONNX_IO_SINK_H

#include "base/span.h"
#include "base/system/files.h"

typedef struct rg_sink {
    rg_handle file;
    uint64_t offset;
    int failure; /* an errno */
} rg_sink;

/* Takes what it writes off the front of `bytes`. It stops at the first write that falls short,
 * since a signal may be the reason. */
void rg_sink_write(rg_sink *sink, rg_str *bytes);

void rg_sink_skip(rg_sink *sink, uint64_t length);

#endif
