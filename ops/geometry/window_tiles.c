/* The tiles of ops/geometry/window.h: where a window's taps meet the image. */
#include "ops/geometry/window.h"

/* A tile's columns stay near the size of a second-level cache, unless that would leave too few
 * stops for an efficient product. */
enum { TILE_ELEMENTS = 1 << 18, FEWEST_STOPS = 128 };

rg_tile rg_tile_start(rg_arena *arena, const rg_window *window, int64_t depth)
{
    int64_t stops = rg_max(TILE_ELEMENTS / window->taps / rg_max(depth, 1), FEWEST_STOPS);
    return (rg_tile){.step = window->axes[window->rank - 1].stride,
                     .arena = arena,
                     .window = window,
                     .most_stops = rg_min(stops, window->stops)};
}

/* Where a tap meets the image at a stop, both numbered over all axes but the last; or -1. */
static int64_t image_row(const rg_window *window, int64_t stop, int64_t tap)
{
    int64_t row = 0, stride = 1;
    for (int at = window->rank - 2; at >= 0; at--) {
        const rg_window_axis *axis = &window->axes[at];
        int64_t index =
            stop % axis->stops * axis->stride + tap % axis->taps * axis->dilation - axis->pad_begin;
        if (index < 0 || index >= axis->image)
            return -1;
        row += index * stride;
        stride *= axis->image;
        stop /= axis->stops;
        tap /= axis->taps;
    }
    return row;
}

/* Adds the stretches of one row of stops against one row of taps. */
static void add_stretches(rg_tile *tile, int64_t stop_row, int64_t tap_row)
{
    const rg_window_axis *last = &tile->window->axes[tile->window->rank - 1];
    int64_t row = image_row(tile->window, stop_row, tap_row);
    int64_t origin = stop_row * last->stops - tile->first_stop; /* of the row, in the tile */
    int64_t row_from = rg_max(-origin, 0), row_to = rg_min(tile->stop_count - origin, last->stops);

    for (int64_t tap = 0; row >= 0 && tap < last->taps; tap++) {
        int64_t shift = tap * last->dilation - last->pad_begin;
        int64_t from = rg_max(row_from, -rg_floor_div(shift, last->stride));
        int64_t to = rg_min(row_to, rg_floor_div(last->image - 1 - shift, last->stride) + 1);
        if (from < to)
            rg_vec_push(tile->arena, &tile->stretches,
                        (rg_stretch){.tap = tap_row * last->taps + tap,
                                     .stop = origin + from,
                                     .element = row * last->image + from * last->stride + shift,
                                     .length = to - from});
    }
}

static void find_element_range(rg_tile *tile)
{
    int64_t from = tile->window->image, to = 0;
    for (size_t i = 0; i < tile->stretches.count; i++) {
        const rg_stretch *stretch = &tile->stretches.items[i];
        from = rg_min(from, stretch->element);
        to = rg_max(to, stretch->element + (stretch->length - 1) * tile->step + 1);
    }
    for (size_t i = 0; i < tile->stretches.count; i++)
        tile->stretches.items[i].element -= from;
    tile->first_element = from;
    tile->element_count = rg_max(to - from, 0);
}

bool rg_tile_next(rg_tile *tile)
{
    const rg_window *window = tile->window;
    const rg_window_axis *last = &window->axes[window->rank - 1];
    tile->first_stop += tile->stop_count;
    tile->stop_count = rg_min(tile->most_stops, window->stops - tile->first_stop);
    if (tile->stop_count == 0)
        return false;

    int64_t first_row = tile->first_stop / last->stops;
    int64_t last_row = (tile->first_stop + tile->stop_count - 1) / last->stops;
    tile->stretches.count = 0;
    for (int64_t tap_row = 0; tap_row < window->taps / last->taps; tap_row++)
        for (int64_t stop_row = first_row; stop_row <= last_row; stop_row++)
            add_stretches(tile, stop_row, tap_row);
    find_element_range(tile);
    return true;
}

static int64_t start_in(const rg_tile *tile, int64_t plane)
{
    return plane * tile->window->image + tile->first_element;
}

void rg_tile_load(const rg_tile *tile, const rg_tensor *images, int64_t plane, double *elements)
{
    rg_load_reals(images, start_in(tile, plane), 1, tile->element_count, elements);
}

/* Inlined for each element size, so that the inner memcpy is one move. */
static inline void gather(const rg_tile *tile, const char *image, char *columns, int64_t size)
{
    memset(columns, 0, (size_t)(tile->window->taps * tile->stop_count * size));
    for (size_t at = 0; at < tile->stretches.count; at++) {
        rg_stretch stretch = tile->stretches.items[at];
        const char *from = image + stretch.element * size;
        char *to = columns + (stretch.tap * tile->stop_count + stretch.stop) * size;
        if (tile->step == 1)
            memcpy(to, from, (size_t)(stretch.length * size));
        else
            for (int64_t i = 0, step = tile->step; i < stretch.length; i++)
                memcpy(to + i * size, from + i * step * size, (size_t)size);
    }
}

void rg_tile_gather(const rg_tile *tile, const rg_tensor *images, int64_t plane, rg_tensor *columns,
                    int64_t offset)
{
    int64_t size = (int64_t)rg_dtype_size(images->dtype);
    const char *image = (const char *)images->data + start_in(tile, plane) * size;
    char *matrix = (char *)columns->data + offset * size;
    if (size == 4)
        gather(tile, image, matrix, 4);
    else
        gather(tile, image, matrix, 8);
}

void rg_tile_scatter(const rg_tile *tile, const rg_tensor *columns, int64_t offset,
                     int64_t row_stride, rg_tensor *images, int64_t plane, double *elements)
{
    rg_tile_load(tile, images, plane, elements);
    for (size_t at = 0; at < tile->stretches.count; at++) {
        rg_stretch stretch = tile->stretches.items[at];
        for (int64_t done = 0; done < stretch.length; done += RG_RUN) {
            double run[RG_RUN];
            int64_t count = rg_min(RG_RUN, stretch.length - done);
            rg_load_reals(columns, offset + stretch.tap * row_stride + stretch.stop + done, 1,
                          count, run);
            for (int64_t i = 0; i < count; i++)
                elements[stretch.element + (done + i) * tile->step] += run[i];
        }
    }
    rg_store_reals(images, start_in(tile, plane), 1, tile->element_count, elements);
}
