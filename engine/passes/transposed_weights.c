/* A decoder's embedding and its last product often share one matrix, which TorchScript stores a
 * second time, transposed. The product gets a Transpose of the first, which rules then absorb. */
#include <stdatomic.h>

#include "base/parallel.h"
#include "engine/passes/pass.h"
#include "engine/rewrite/cost.h"
#include "ops/geometry/view.h"
#include "ops/op.h"
#include "ops/propagate.h"

/* From this opset on, `product-with-transposed-weight` absorbs the Transpose at every size. */
enum { LEAST_OPSET = 14 };
enum { SAMPLES = 4, TILE = 128, TILES_PER_STRIP = 64 };

/* What a matrix has in common with its transpose, apart from the order of the sizes. */
typedef struct diagonal_sample {
    int64_t dtype, rows, columns;
    uint32_t elements[SAMPLES];
} diagonal_sample;

static size_t element_size(const rg_tensor *matrix)
{
    return (size_t)rg_dtype_bits(matrix->dtype) / 8;
}

static diagonal_sample sample_diagonal(const rg_tensor *matrix)
{
    diagonal_sample sample = {matrix->dtype, matrix->dims[0], matrix->dims[1]};
    int64_t last = rg_min(sample.rows, sample.columns) - 1;
    for (int i = 0; i < SAMPLES; i++)
        rg_tensor_read(matrix, rg_min(i, last) * (sample.columns + 1), 1, &sample.elements[i]);
    return sample;
}

/* Whether the tile of `a` at that row and column is the transpose of its counterpart in `b`. */
static bool tile_matches(const rg_tensor *a, const rg_tensor *b, int64_t row, int64_t column)
{
    uint32_t tile[TILE * TILE], turned[TILE * TILE], line[TILE];
    int64_t rows = rg_min(TILE, a->dims[0] - row), columns = rg_min(TILE, a->dims[1] - column);
    int64_t size = (int64_t)element_size(a), row_bytes = columns * size;
    for (int64_t j = 0; j < columns; j++)
        rg_tensor_read(b, (column + j) * b->dims[1] + row, rows, (char *)tile + j * rows * size);
    rg_view_read(&(rg_view){.rank = 2, .dims = {rows, columns}, .strides = {1, rows}},
                 &(rg_tensor){.dtype = a->dtype, .count = rows * columns, .data = tile}, 0,
                 rows * columns, turned);
    for (int64_t i = 0; i < rows; i++) {
        rg_tensor_read(a, (row + i) * a->dims[1] + column, columns, line);
        if (memcmp(line, (char *)turned + i * row_bytes, (size_t)row_bytes) != 0)
            return false;
    }
    return true;
}

typedef struct twin_test {
    const rg_tensor *a, *b;
    int64_t first_row;
    atomic_bool differs;
} twin_test;

static void compare_tiles(void *context, int64_t start, int64_t count)
{
    twin_test *t = context;
    for (int64_t at = start; at < start + count; at++)
        for (int64_t column = 0; !t->differs && column < t->a->dims[1]; column += TILE)
            if (!tile_matches(t->a, t->b, t->first_row + at * TILE, column))
                t->differs = true;
}

static bool is_transpose(rg_editor *editor, const rg_tensor *a, const rg_tensor *b)
{
    twin_test t = {a, b};
    for (; !t.differs && t.first_row < a->dims[0]; t.first_row += (int64_t)TILES_PER_STRIP * TILE) {
        int64_t tiles = (a->dims[0] - t.first_row + TILE - 1) / TILE;
        rg_parallel_for(rg_min(tiles, TILES_PER_STRIP), TILES_PER_STRIP / 8, compare_tiles, &t);
        rg_model_release(editor->model, a);
        rg_model_release(editor->model, b);
    }
    return !t.differs;
}

/* Folding would bring back a weight that is within the limit on growth. */
static bool is_large_matrix(const rg_editor *editor, const rg_value *value)
{
    const rg_tensor *tensor = value->uses ? rg_value_fixed_initializer(value) : NULL;
    return tensor && tensor->rank == 2 && (tensor->dtype == RG_F32 || tensor->dtype == RG_F16) &&
           rg_value_bytes(value) > rg_max(editor->growth_limit, RG_LEAST_MAPPED);
}

/* The MatMul whose right operand it is, if nothing else reads it. */
static rg_node *only_product(const rg_editor *editor, const rg_value *weight)
{
    rg_node *node = weight->use_count == 1 ? weight->uses->user : NULL;
    bool is_product = node && rg_node_is(node, "MatMul") && node->graph == weight->graph &&
                      rg_node_input(node, 1) == weight && !rg_editor_keeper(editor, node) &&
                      rg_node_input(node, 0)->fact.type.shape.rank >= 2;
    return is_product && !rg_is_ahead_of_jump(&editor->sensitivity, node->outputs[0]) ? node : NULL;
}

static void read_transposed(rg_editor *editor, rg_node *product, rg_value *twin)
{
    rg_value *weight = rg_node_input(product, 1);
    rg_node *transpose = rg_node_new(product->graph, "", "Transpose", 1, 1);
    rg_node_set_input(transpose, 0, twin);
    rg_node_add_output(transpose, 0, NULL);
    rg_node_bind(transpose);
    rg_editor_insert(editor, transpose, product);
    rg_node_infer(transpose, editor->scratch, &(rg_error){0});
    rg_node_set_input(product, 1, transpose->outputs[0]);
    rg_editor_collect_initializer(editor, weight);
    rg_journal_next(editor->journal);
}

static bool replace_by_twin(rg_editor *editor, rg_value *weight, rg_value *twin)
{
    rg_node *product = twin->uses ? only_product(editor, weight) : NULL;
    if (!product)
        return false;
    const rg_tensor *a = twin->initializer, *b = weight->initializer;
    if (!(a->dims[0] >= a->dims[1] ? is_transpose(editor, a, b) : is_transpose(editor, b, a)))
        return false;
    read_transposed(editor, product, twin);
    return true;
}

static size_t before_sweep(rg_editor *editor, rg_graph *graph)
{
    if (rg_graph_opset(graph, "") < LEAST_OPSET ||
        editor->sensitivity.exactness == RG_EXACT_EVERYWHERE)
        return 0;
    size_t replaced = 0;
    rg_map seen = {editor->scratch};
    for (size_t i = 0; i < graph->initializers.count; i++) {
        rg_value *weight = graph->initializers.items[i];
        if (!is_large_matrix(editor, weight))
            continue;
        diagonal_sample sample = sample_diagonal(weight->initializer), mirrored = sample;
        mirrored.rows = sample.columns;
        mirrored.columns = sample.rows;
        rg_model_release(editor->model, weight->initializer);
        rg_value *twin = rg_map_get(&seen, RG_KEY(mirrored));
        rg_map_put(&seen, RG_KEY(sample), weight);
        replaced += twin && (replace_by_twin(editor, weight, twin) ||
                             replace_by_twin(editor, twin, weight));
    }
    return replaced;
}

const rg_pass rg_transposed_weights_pass = {
    .name = "transposed-weights",
    .doc = "Drops a product's weight if the model also stores its transpose.",
    .phase = RG_PHASE_FINISH,
    .before_sweep = before_sweep,
};
