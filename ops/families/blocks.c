/* onnxruntime's operators on weights that are quantized in blocks, with a scale for each. */
#include "ops/geometry/indexing.h"
#include "ops/geometry/product.h"
#include "ops/kernels/accumulator.h"
#include "ops/require.h"

/* Rows of codes of `bits` bits, lowest bits first. Each row starts on a new byte. */
typedef struct packing {
    int bits;
    int64_t row_length;
} packing;

static int64_t row_bytes(packing p)
{
    return p.row_length / 8 * p.bits + (p.row_length % 8 * p.bits + 7) / 8;
}

static double code_at(const rg_tensor *bytes, packing p, int64_t row, int64_t column)
{
    const uint8_t *codes = (const uint8_t *)bytes->data + row * row_bytes(p);
    int64_t bit = column * p.bits;
    return codes[bit / 8] >> bit % 8 & ((1 << p.bits) - 1);
}

static bool has_rows(const rg_tensor *bytes, packing p, int64_t rows)
{
    int64_t count;
    return rg_checked_mul(rows, row_bytes(p), &count) && bytes->count == count;
}

static bool read_bits(rg_infer *in, int *bits)
{
    int64_t given = rg_infer_int(in, "bits", 4);
    *bits = given == 2 || given == 8 ? (int)given : 4;
    return *bits == given ||
           rg_fail_as(in->error, RG_FAULT_UNSUPPORTED, "regraft knows codes of 2, 4 and 8 bits");
}

static bool read_block_size(rg_eval *ev, int64_t *size)
{
    *size = rg_infer_int(ev->in, "block_size", 0);
    return (*size >= 16 && *size <= INT32_MAX && (*size & (*size - 1)) == 0) ||
           rg_eval_unsupported(ev, "block_size is not a power of two from 16 on");
}

/* ---- MatMulNBits and MatMulBnb4 ---- */

enum { A, B, SCALES, ZEROS, GROUPS, BIAS };

static bool infer_block_product(rg_infer *in)
{
    rg_shape b = rg_shape_new(in->arena, 2), y;
    b.dims[0] = rg_dim_of(rg_infer_int(in, "K", 0));
    b.dims[1] = rg_dim_of(rg_infer_int(in, "N", 0));
    if (b.dims[0].number < 0 || b.dims[1].number < 0)
        return rg_infer_fail(in, "K or N is negative");
    if (!rg_infer_int(in, "transB", 1)) /* the backward pass of training */
        return true;
    return rg_product_infer(in, rg_infer_shape(in, A), (rg_layout){0}, b, (rg_layout){0}, &y) &&
           RG_REQUIRE_SHAPE(in, BIAS, &b.dims[1]) && rg_infer_set_shape(in, 0, y);
}

/* A weight of n rows of k, each cut into blocks. */
typedef struct blocked {
    int64_t n, k, block_size;
    packing codes, zeros; /* a row of zero points has one for each block */
} blocked;

static bool read_blocked(rg_eval *ev, blocked *w)
{
    *w = (blocked){.n = rg_infer_int(ev->in, "N", 0), .k = rg_infer_int(ev->in, "K", 0)};
    if (!read_bits(ev->in, &w->codes.bits) || !read_block_size(ev, &w->block_size))
        return false;
    const rg_tensor *zeros = rg_eval_input(ev, ZEROS), *groups = rg_eval_input(ev, GROUPS);
    if (rg_infer_int(ev->in, "weight_prepacked", 0) || rg_eval_input(ev, B)->count == 0 ||
        w->k > INT32_MAX || w->n > INT32_MAX)
        return rg_eval_unsupported(ev, "regraft evaluates it with a whole, plain weight");

    int64_t blocks = (w->k + w->block_size - 1) / w->block_size;
    w->codes.row_length = blocks * w->block_size;
    w->zeros = (packing){w->codes.bits, blocks};
    bool zeros_fit = !zeros || (zeros->dtype == RG_U8 ? has_rows(zeros, w->zeros, w->n)
                                                      : zeros->count == w->n * blocks);
    if (!has_rows(rg_eval_input(ev, B), w->codes, w->n) || !zeros_fit ||
        rg_eval_input(ev, SCALES)->count != w->n * blocks || (groups && groups->count < w->k))
        return rg_eval_fail(ev, "the weight and its parameters do not fit K, N and block_size");
    for (int64_t i = 0; groups && i < w->k; i++)
        if (rg_tensor_int(groups, i) < 0 || rg_tensor_int(groups, i) >= blocks)
            return rg_eval_fail(ev, "g_idx names a block that is not there");
    return true;
}

static void read_zeros(const rg_tensor *given, const blocked *w, int64_t row, double *zeros)
{
    int64_t blocks = w->zeros.row_length;
    for (int64_t i = 0; i < blocks; i++)
        zeros[i] = !given                  ? 1 << (w->codes.bits - 1)
                   : given->dtype == RG_U8 ? code_at(given, w->zeros, row, i)
                                           : rg_tensor_real(given, row * blocks + i);
}

static rg_tensor *dequantize_rows(rg_eval *ev, const blocked *w, rg_dtype dtype)
{
    rg_arena *arena = ev->in->arena;
    const rg_tensor *codes = rg_eval_input(ev, B), *groups = rg_eval_input(ev, GROUPS);
    int64_t blocks = w->zeros.row_length, *block_of = RG_NEW_ARRAY(arena, int64_t, w->k);
    for (int64_t i = 0; i < w->k; i++)
        block_of[i] = groups ? rg_tensor_int(groups, i) : i / w->block_size;

    rg_tensor *weight = rg_tensor_new(arena, dtype, RG_INTS(w->n, w->k));
    double *reals = RG_NEW_ARRAY(arena, double, w->k);
    double *scales = RG_NEW_ARRAY(arena, double, blocks);
    double *zeros = RG_NEW_ARRAY(arena, double, blocks);
    for (int64_t row = 0; row < w->n; row++) {
        rg_load_reals(rg_eval_input(ev, SCALES), row * blocks, 1, blocks, scales);
        read_zeros(rg_eval_input(ev, ZEROS), w, row, zeros);
        for (int64_t i = 0; i < w->k; i++)
            reals[i] =
                (code_at(codes, w->codes, row, i) - zeros[block_of[i]]) * scales[block_of[i]];
        rg_store_reals(weight, row * w->k, 1, w->k, reals);
    }
    return weight;
}

/* accuracy_level lets a runtime round A, and does not make it. */
static bool eval_matmul_nbits(rg_eval *ev)
{
    blocked w;
    if (!read_blocked(ev, &w))
        return false;
    rg_arena *arena = ev->in->arena;
    const rg_tensor *a = rg_accumulator_input(arena, rg_eval_input(ev, A));
    const rg_tensor *b = dequantize_rows(ev, &w, a->dtype);
    rg_tensor *sums = rg_accumulator_output(arena, rg_eval_output(ev, 0));
    rg_product product = rg_product_of(rg_tensor_dims(a), (rg_layout){0}, rg_tensor_dims(b),
                                       (rg_layout){.transposed = true});
    if (!rg_product_run(ev, &product, a, b, sums))
        return false;
    if (rg_eval_input(ev, BIAS))
        rg_accumulator_add(sums, 1, rg_eval_input(ev, BIAS));
    rg_accumulator_finish(sums, rg_eval_output(ev, 0));
    return true;
}

/* ---- GatherBlockQuantized ---- */

enum { TABLE, INDICES };

/* The table's shape in codes, of which a uint8 holds several along the last axis. */
static bool infer_table(rg_infer *in, rg_shape *table, int *axis)
{
    int bits = 8;
    *table = rg_shape_copy(in->arena, rg_infer_shape(in, TABLE));
    if (!rg_infer_axis(in, rg_infer_int(in, "gather_axis", 0), table->rank, axis) ||
        (rg_infer_dtype(in, TABLE) == RG_U8 && !read_bits(in, &bits)))
        return false;
    rg_dim *last = &table->dims[table->rank - 1];
    *last = rg_dim_mul(in->dims, *last, rg_dim_of(8 / bits));
    return true;
}

static bool infer_block_gather(rg_infer *in)
{
    rg_shape table = rg_infer_shape(in, TABLE), indices = rg_infer_shape(in, INDICES);
    int axis;
    if (!rg_shape_has_rank(table) || !rg_shape_has_rank(indices) || !rg_infer_dtype(in, TABLE))
        return true;
    return infer_table(in, &table, &axis) &&
           rg_infer_set_shape(in, 0, rg_gathered_shape(in->arena, table, axis, indices));
}

/* A table whose rows are cut into blocks. */
typedef struct block_table {
    const rg_tensor *codes, *scales, *zeros;
    int64_t block_size;
    packing code_rows, zero_rows; /* for uint8 */
} block_table;

static bool read_table(rg_eval *ev, rg_ints dims, block_table *t)
{
    *t = (block_table){.codes = rg_eval_input(ev, TABLE),
                       .scales = rg_eval_input(ev, SCALES),
                       .zeros = rg_eval_input(ev, ZEROS),
                       .code_rows = {8, dims.items[dims.count - 1]}};
    int axis;
    if (!read_block_size(ev, &t->block_size) ||
        !rg_infer_axis(ev->in, rg_infer_int(ev->in, "quantize_axis", 1), dims.count, &axis))
        return false;
    if (axis != dims.count - 1 || !rg_dtype_is_integer(t->codes->dtype) || t->codes->count == 0)
        return rg_eval_unsupported(ev, "regraft evaluates it on integers in blocks along a row");
    if (t->codes->dtype == RG_U8 && !read_bits(ev->in, &t->code_rows.bits))
        return false;
    t->zero_rows = (packing){t->code_rows.bits, (t->code_rows.row_length - 1) / t->block_size + 1};
    int64_t rows = rg_tensor_extent(t->codes, 0, axis);
    return (t->scales->count == rows * t->zero_rows.row_length &&
            (!t->zeros || has_rows(t->zeros, t->zero_rows, rows))) ||
           rg_eval_fail(ev, "the scales or zero points do not fit the blocks");
}

static double table_element(const block_table *t, int64_t at)
{
    int64_t row = at / t->code_rows.row_length, column = at % t->code_rows.row_length;
    int64_t block = column / t->block_size, parameter = row * t->zero_rows.row_length + block;
    double scale = rg_tensor_real(t->scales, parameter);
    if (t->codes->dtype != RG_U8)
        return scale * (rg_tensor_real(t->codes, at) -
                        (t->zeros ? rg_tensor_real(t->zeros, parameter) : 0));
    double zero =
        t->zeros ? code_at(t->zeros, t->zero_rows, row, block) : 1 << (t->code_rows.bits - 1);
    return scale * (code_at(t->codes, t->code_rows, row, column) - zero);
}

/* An index that is out of range gives zeros. */
static bool eval_block_gather(rg_eval *ev)
{
    rg_shape shape;
    rg_ints dims;
    int axis;
    block_table table;
    if (!infer_table(ev->in, &shape, &axis) || !rg_shape_to_ints(ev->in->arena, shape, &dims) ||
        !read_table(ev, dims, &table))
        return false;
    const rg_tensor *indices = rg_eval_input(ev, INDICES);
    rg_tensor *y = rg_eval_output(ev, 0);
    rg_lanes lanes = rg_lanes_of(dims, axis);
    for (int64_t i = 0; i < y->count; i++) {
        int64_t pick = i / lanes.inner, index = rg_tensor_int(indices, pick % indices->count);
        index += index < 0 ? lanes.size : 0;
        double element = 0;
        if (index >= 0 && index < lanes.size)
            element =
                table_element(&table, (pick / indices->count * lanes.size + index) * lanes.inner +
                                          i % lanes.inner);
        rg_tensor_set_real(y, i, element);
    }
    return true;
}

enum { QUANTIZED = RG_PURE | RG_QUANTIZATION };

const rg_op rg_blocks_ops[] = {
    {"MatMulNBits", "com.microsoft", QUANTIZED | RG_HEAVY, .infer = infer_block_product,
     .eval = eval_matmul_nbits},
    {"MatMulBnb4", "com.microsoft", QUANTIZED | RG_HEAVY, .infer = infer_block_product},
    {"GatherBlockQuantized", "com.microsoft", QUANTIZED, .infer = infer_block_gather,
     .eval = eval_block_gather},
    {0},
};
