/* Reads a stretch of a view in row-major order, quickly also when the view is a transposition. */
#include "ops/geometry/view.h"

enum { TILE = 16, WIDEST_ELEMENT = 8, CACHE_LINE = 64 };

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
typedef struct row_block {
    int64_t offset, rows, columns, row_step, column_step;
} row_block;

static row_block block_at(const rg_view *view, int64_t start, int64_t count)
{
    int last = view->rank - 1;
    int64_t width = view->dims[last], column = start % width;
    row_block b = {view->offset, 1, rg_min(width - column, count), 0, view->strides[last]};
    if (last > 0 && column == 0 && count >= width) {
        int64_t height = view->dims[last - 1];
        b.rows = rg_min(count / width, height - start / width % height);
        b.row_step = view->strides[last - 1];
    }
    for (int axis = last; axis >= 0; start /= view->dims[axis--])
        b.offset += start % view->dims[axis] * view->strides[axis];
    return b;
}

typedef uint32_t quad __attribute__((vector_size(16)));

/* Four rows of four elements of four bytes. Compilers turn each pair of halves into one shuffle. */
static inline void transpose_quads(const char *from, int64_t from_step, char *to, int64_t to_step)
{
    quad in[4];
    for (int i = 0; i < 4; i++)
        memcpy(&in[i], from + i * from_step, sizeof(quad));
    quad a = {in[0][0], in[1][0], in[0][1], in[1][1]}, b = {in[0][2], in[1][2], in[0][3], in[1][3]};
    quad c = {in[2][0], in[3][0], in[2][1], in[3][1]}, d = {in[2][2], in[3][2], in[2][3], in[3][3]};
    quad out[4] = {{a[0], a[1], c[0], c[1]},
                   {a[2], a[3], c[2], c[3]},
                   {b[0], b[1], d[0], d[1]},
                   {b[2], b[3], d[2], d[3]}};
    for (int i = 0; i < 4; i++)
        memcpy(to + i * to_step, &out[i], sizeof(quad));
}

/* A whole tile of a transposition goes through a buffer, where compilers shuffle it in vector
 * registers, and where long strides cannot crowd its lines into one set of the cache. */
static inline __attribute__((always_inline)) void
transpose_tile(const char *from, int64_t from_step, char *to, int64_t to_step, size_t size)
{
    char read[TILE * TILE * WIDEST_ELEMENT], turned[TILE * TILE * WIDEST_ELEMENT];
    if (size == 4) {
        for (int64_t i = 0; i < TILE; i += 4)
            for (int64_t j = 0; j < TILE; j += 4)
                transpose_quads(from + i * from_step + j * 4, from_step,
                                turned + (j * TILE + i) * 4, (int64_t)TILE * 4);
    } else {
        for (size_t i = 0; i < TILE; i++)
            memcpy(read + i * TILE * size, from + (int64_t)i * from_step, TILE * size);
        for (size_t i = 0; i < TILE; i++)
            for (size_t j = 0; j < TILE; j++)
                memcpy(turned + (i * TILE + j) * size, read + (j * TILE + i) * size, size);
    }
    for (size_t i = 0; i < TILE; i++)
        memcpy(to + (int64_t)i * to_step, turned + i * TILE * size, TILE * size);
}

/* The next band of a transposition's source. Tiles read from many rows at once, which a processor
 * does not foresee, so each tile asks for its share of the band, in the order of the addresses. */
typedef struct band {
    const char *first;
    int64_t row_step, row_length; /* in bytes */
    int64_t row, at;
} band;

static inline void prefetch_share(band *next, int64_t bytes)
{
    for (; bytes > 0 && next->first && next->row < TILE; bytes -= CACHE_LINE) {
        __builtin_prefetch(next->first + next->row * next->row_step + next->at, 0, 2);
        next->at += CACHE_LINE;
        if (next->at >= next->row_length) {
            next->row++;
            next->at = 0;
        }
    }
}

/* Inlined with a constant size, so that each memcpy becomes a move. */
static inline __attribute__((always_inline)) void copy_tiles(row_block b, const char *from,
                                                             char *to, int64_t size)
{
    int64_t width = b.rows == 1 ? b.columns : TILE;
    int64_t down = b.row_step * size, across = b.column_step * size, line = b.columns * size;
    for (int64_t left = 0; left < b.columns; left += width) {
        bool is_last = left + TILE + TILE > b.columns;
        band next = {is_last ? NULL : from + b.offset * size + (left + TILE) * across, across,
                     b.rows * size};
        for (int64_t top = 0; top < b.rows; top += TILE) {
            int64_t rows = rg_min(TILE, b.rows - top), columns = rg_min(width, b.columns - left);
            const char *source = from + b.offset * size + top * down + left * across;
            char *target = to + top * line + left * size;
            if (rows == TILE && columns == TILE && b.row_step == 1 && size <= WIDEST_ELEMENT) {
                prefetch_share(&next, size * TILE * TILE);
                transpose_tile(source, across, target, line, (size_t)size);
                continue;
            }
            for (int64_t i = 0; i < rows; i++)
                for (int64_t j = 0; j < columns; j++)
                    memcpy(target + i * line + j * size, source + i * down + j * across,
                           (size_t)size);
        }
    }
}

/* Doubles each row's filled part, since memcpy outruns a loop over elements. */
static void repeat_in_rows(row_block b, const char *from, char *to, int64_t size)
{
    int64_t length = b.columns * size;
    for (int64_t row = 0; row < b.rows; row++, to += length) {
        memcpy(to, from + (b.offset + row * b.row_step) * size, (size_t)size);
        for (int64_t done = size; done < length; done *= 2)
            memcpy(to + done, to, (size_t)rg_min(done, length - done));
    }
}

static void copy_block(row_block b, const rg_tensor *from, char *to)
{
    int64_t size = (int64_t)rg_dtype_size(from->dtype);
    if (b.column_step == 1) {
        for (int64_t row = 0; row < b.rows; row++)
            rg_tensor_read(from, b.offset + row * b.row_step, b.columns,
                           to + row * b.columns * size);
    } else if (b.column_step == 0 && b.columns > 2 * TILE) {
        repeat_in_rows(b, from->data, to, size);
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
        row_block b = block_at(view, start + done, count - done);
        copy_block(b, from, (char *)to + (size_t)done * rg_dtype_size(from->dtype));
        done += b.rows * b.columns;
    }
}
