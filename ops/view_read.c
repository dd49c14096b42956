/* Reads a stretch of a view in row-major order, quickly also when the view is a transposition. */
#include "ops/view.h"

enum { TILE = 32 };

rg_view rg_view_merged(const rg_view *view)
{
    rg_view merged = {.offset = view->offset};
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t size = view->dims[axis], stride = view->strides[axis];
        if (size == 1)
            continue;
        if (merged.rank > 0 && merged.strides[merged.rank - 1] == stride * size)
            size *= merged.dims[--merged.rank];
        merged.dims[merged.rank] = size;
        merged.strides[merged.rank++] = stride;
    }
    return merged.rank ? merged : (rg_view){1, view->offset, {1}, {1}};
}

/* Some rows of a view, or a part of one. */
typedef struct block {
    int64_t offset, rows, columns, row_step, column_step;
} block;

static block block_at(const rg_view *view, int64_t start, int64_t count)
{
    int last = view->rank - 1;
    int64_t width = view->dims[last], column = start % width;
    block b = {view->offset, 1, rg_min(width - column, count), 0, view->strides[last]};
    if (last > 0 && column == 0 && count >= width) {
        int64_t height = view->dims[last - 1];
        b.rows = rg_min(count / width, height - start / width % height);
        b.row_step = view->strides[last - 1];
    }
    for (int axis = last; axis >= 0; start /= view->dims[axis--])
        b.offset += start % view->dims[axis] * view->strides[axis];
    return b;
}

/* Within a tile, each cache line of either side is used whole. Inlined with a constant size, so
 * that each memcpy becomes one move. */
static inline void copy_tiles(block b, const char *restrict from, char *restrict to, int64_t size)
{
    int64_t width = b.rows == 1 ? b.columns : TILE;
    for (int64_t top = 0; top < b.rows; top += TILE) {
        int64_t bottom = rg_min(top + TILE, b.rows);
        for (int64_t left = 0; left < b.columns; left += width) {
            int64_t right = rg_min(left + width, b.columns);
            for (int64_t row = top; row < bottom; row++)
                for (int64_t column = left; column < right; column++)
                    memcpy(to + (row * b.columns + column) * size,
                           from + (b.offset + row * b.row_step + column * b.column_step) * size,
                           (size_t)size);
        }
    }
}

static void copy_block(block b, const rg_tensor *from, char *to)
{
    int64_t size = (int64_t)rg_dtype_size(from->dtype);
    if (b.column_step == 1) {
        for (int64_t row = 0; row < b.rows; row++)
            rg_tensor_read(from, b.offset + row * b.row_step, b.columns,
                           to + row * b.columns * size);
    } else if (size == 4) {
        copy_tiles(b, from->data, to, 4);
    } else if (size == 2) {
        copy_tiles(b, from->data, to, 2);
    } else if (size == 8) {
        copy_tiles(b, from->data, to, 8);
    } else if (size == 1) {
        copy_tiles(b, from->data, to, 1);
    } else {
        copy_tiles(b, from->data, to, size);
    }
}

void rg_view_read(const rg_view *view, const rg_tensor *from, int64_t start, int64_t count,
                  void *to)
{
    for (int64_t done = 0; done < count;) {
        block b = block_at(view, start + done, count - done);
        copy_block(b, from, (char *)to + (size_t)done * rg_dtype_size(from->dtype));
        done += b.rows * b.columns;
    }
}
