#include "onnx_io/sink.h"

#include <errno.h>

/* No write crosses a multiple of this, so the kernel caches the file in pages of this size. Larger
 * ones are often memory that a virtual machine has to win back, which takes twice as long. */
enum { STRIPE = 1 << 17 };

void rg_sink_write(rg_sink *s, rg_str *bytes)
{
    while (bytes->length) {
        int64_t length = rg_min((int64_t)bytes->length, STRIPE - (int64_t)(s->offset % STRIPE));
        int64_t written = rg_fs_write(s->file, bytes->data, (size_t)length);
        if (written < 0) {
            s->failure = errno;
            return;
        }
        *bytes = (rg_str){bytes->data + written, bytes->length - (size_t)written};
        s->offset += (uint64_t)written;
        if (written != length)
            return;
    }
}

void rg_sink_skip(rg_sink *s, uint64_t length)
{
    s->offset += length;
    if (!rg_fs_seek(s->file, s->offset))
        s->failure = errno;
}
