/* The sliding window of convolutions and pools, over any number of spatial axes: its attributes,
 * the sizes that follow from them, and which input element each tap of the kernel meets. */
#ifndef RG_OPS_GEOMETRY_WINDOW_H
#define RG_OPS_GEOMETRY_WINDOW_H

#include "base/vec.h"
#include "ops/eval.h"

/* The `detail` of every record that uses this module. */
typedef struct rg_window_kind {
    int weights;     /* the input whose shape gives the kernel's; 0 for none */
    bool transposed; /* the window slides over the output, and stops once for each input element */
} rg_window_kind;

/* Checks the attributes, and gives the output the shape [batch, channels, spatial...]. */
bool rg_window_infer(rg_infer *in, rg_dim channels);

/* A record's `default_ints`. */
bool rg_window_default_ints(rg_infer *in, const char *name, rg_ints *ints);

/* At stop s, tap t meets element s * stride + t * dilation - pad_begin of the image. */
typedef struct rg_window_axis {
    int64_t image, stops, taps, stride, dilation, pad_begin, pad_end;
} rg_window_axis;

typedef struct rg_window {
    int rank;
    rg_window_axis axes[RG_MAX_RANK];
    int64_t image, stops, taps; /* products over the axes */
} rg_window;

/* The window of the node being evaluated. */
bool rg_window_of(rg_eval *ev, rg_window *window);

/* The same for a node whose image and kernel are not the shapes of its tensors. */
bool rg_window_over(rg_eval *ev, rg_ints image, rg_ints kernel, rg_window *window);

/* For rg_eval_spend: the cost of sliding it over so many images. */
double rg_window_steps(const rg_window *window, int64_t images);

/* How many taps meet the image at a stop, or the image and its declared padding. */
double rg_window_taps_inside(const rg_window *window, int64_t stop, bool with_padding);

/* Consecutive stops at which one tap meets the image and not its padding. Stop `stop + i` meets
 * element `element + i * step`; both count from the start of the tile. */
typedef struct rg_stretch {
    int64_t tap, stop, element, length;
} rg_stretch;

/* A range of stops, in row-major order, and the range of image elements that they meet. Working a
 * tile at a time bounds scratch memory, and its stretches serve every channel.
 *
 *     for (rg_tile tile = rg_tile_start(arena, &window, depth); rg_tile_next(&tile);)
 */
typedef struct rg_tile {
    int64_t first_stop, stop_count, first_element, element_count, step;
    RG_VEC(rg_stretch) stretches; /* at any one stop, in the order of the taps */

    rg_arena *arena;
    const rg_window *window;
    int64_t most_stops;
} rg_tile;

/* `depth` is the number of channels whose taps the caller holds at once for each stop. */
rg_tile rg_tile_start(rg_arena *arena, const rg_window *window, int64_t depth);
bool rg_tile_next(rg_tile *tile);

/* Loads the tile's range of one image, numbered `plane`, into room for a whole image. */
void rg_tile_load(const rg_tile *tile, const rg_tensor *images, int64_t plane, double *elements);

/* Fills a matrix of taps × stop_count, at `offset` in `columns`, with what the taps meet in one
 * image. Padding is zero. Both tensors have the same type, of 4 or 8 bytes. */
void rg_tile_gather(const rg_tile *tile, const rg_tensor *images, int64_t plane, rg_tensor *columns,
                    int64_t offset);

/* The reverse: adds such a matrix, whose rows lie `row_stride` apart, to one image. `elements` is
 * scratch with room for a whole image. */
void rg_tile_scatter(const rg_tile *tile, const rg_tensor *columns, int64_t offset,
                     int64_t row_stride, rg_tensor *images, int64_t plane, double *elements);

#endif
