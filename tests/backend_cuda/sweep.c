#include "tests/backend_cuda/sweep.h"

#include "base/vec.h"
#include "ops/kernels/accumulator.h"
#include "tests/unit/support/testing.h"

rg_work work_on(rg_arena *arena, rg_device *device)
{
    rg_products *products = RG_NEW(arena, rg_products);
    products->prepared.arena = arena;
    return (rg_work){device, rg_memory_new(arena, device), products, arena,
                     RG_NEW(arena, rg_error)};
}

static int64_t below(rg_random *random, int64_t limit)
{
    return rg_random_below(random, limit);
}

/* Small whole numbers, whose products and sums every type holds exactly. */
static rg_tensor *random_tensor(rg_arena *arena, rg_random *random, rg_dtype dtype, rg_ints dims)
{
    rg_tensor *tensor = rg_tensor_new(arena, dtype, dims);
    for (int64_t i = 0; i < tensor->count; i++)
        rg_tensor_set_int(tensor, i, below(random, 5) - 2);
    return tensor;
}

static int64_t random_size(rg_random *random)
{
    static const int64_t sizes[] = {1, 1, 2, 3, 4, 4, 4, 5, 8, 8, 8, 8};
    return below(random, 40) == 0 ? 0 : sizes[below(random, RG_COUNT(sizes))];
}

/* How a [batch..., rows, columns] is stored. Some axes of its batch become 1, and `seen` learns of
 * the others. A vector has only its inner dimension. */
static rg_view stored_shape(rg_random *random, int rank, const int64_t batch[3], int64_t seen[3],
                            rg_ints matrix, int64_t inner, rg_layout layout)
{
    rg_view shape = {rank, .dims = {inner}};
    if (rank == 1)
        return shape;
    int64_t *next = shape.dims + layout.batch_transposed;
    for (int axis = 3 - (rank - 2); axis < 3; axis++)
        *next++ = below(random, 3) ? (seen[axis] = batch[axis]) : 1;
    shape.dims[layout.batch_transposed ? 0 : rank - 2] = matrix.items[layout.transposed];
    shape.dims[rank - 1] = matrix.items[!layout.transposed];
    return shape;
}

typedef struct trial {
    rg_multiplication terms;
    rg_tensor *a, *b, *c, *y;
} trial;

static void choose_shapes(rg_arena *arena, rg_random *random, rg_dtype dtype, trial *t)
{
    int a_rank = 1 + below(random, 5), b_rank = below(random, 2) ? a_rank : 1 + below(random, 5);
    bool may_move = a_rank == b_rank && a_rank >= 3;
    t->terms.a_layout = (rg_layout){may_move && below(random, 2), below(random, 2)};
    t->terms.b_layout = (rg_layout){may_move && below(random, 2), below(random, 2)};

    int64_t m = random_size(random), n = random_size(random), k = random_size(random);
    int64_t batch[] = {2, 1 + below(random, 3), 3}, y[5] = {1, 1, 1};
    rg_view a = stored_shape(random, a_rank, batch, y, RG_INTS(m, k), k, t->terms.a_layout);
    rg_view b = stored_shape(random, b_rank, batch, y, RG_INTS(k, n), k, t->terms.b_layout);
    y[3] = a_rank == 1 ? 1 : m;
    y[4] = b_rank == 1 ? 1 : n;
    t->a = random_tensor(arena, random, dtype, rg_view_dims(&a));
    t->b = random_tensor(arena, random, dtype, rg_view_dims(&b));
    t->y = rg_tensor_new(arena, dtype == RG_I8 ? RG_I32 : dtype, (rg_ints){y, 5});
}

static trial random_trial(rg_arena *arena, rg_random *random)
{
    static const rg_dtype dtypes[] = {RG_F16, RG_BF16, RG_F32, RG_F64, RG_I8, RG_I8, RG_I16};
    rg_dtype dtype = dtypes[below(random, RG_COUNT(dtypes))];
    trial t = {{.alpha = 1}};
    choose_shapes(arena, random, dtype, &t);
    if (dtype != RG_I8) {
        t.terms.alpha = below(random, 2) ? 1 : -2;
        t.terms.beta = (double)below(random, 3);
    }
    rg_ints c = RG_INTS(below(random, 3) ? 1 : t.y->dims[3], below(random, 4) ? t.y->dims[4] : 1);
    t.c = random_tensor(arena, random, t.y->dtype, c);
    return t;
}

static const rg_tensor *on_cpu(rg_arena *arena, const trial *t)
{
    rg_tensor *y = rg_tensor_new(arena, RG_F64, rg_tensor_dims(t->y));
    rg_product product = rg_product_of(rg_tensor_dims(t->a), t->terms.a_layout,
                                       rg_tensor_dims(t->b), t->terms.b_layout);
    rg_product_run(&(rg_eval){0}, &product, rg_tensor_convert(arena, t->a, RG_F64),
                   rg_tensor_convert(arena, t->b, RG_F64), y);
    rg_accumulator_multiply(y, rg_tensor_from_real(arena, RG_F64, t->terms.alpha));
    rg_accumulator_add(y, t->terms.beta, t->c);
    return y;
}

static void check_trial(rg_work *w, trial t, int number)
{
    t.terms.a = rg_gpu_of(w, t.a);
    t.terms.b = rg_gpu_of(w, t.b);
    t.terms.c = rg_gpu_of(w, t.c);
    rg_gpu_array y = rg_gpu_new(w, t.y->dtype, rg_tensor_dims(t.y));
    rg_gpu_multiply(w, y, t.terms);
    if (w->failed || (t.y->count && !w->device->download(w->device, t.y->data, y.data,
                                                         rg_tensor_bytes(t.y), w->error)))
        fail_msg("product %d: %s", number, w->error->message);

    const rg_tensor *wanted = on_cpu(w->scratch, &t);
    for (int64_t i = 0; i < wanted->count; i++)
        if (rg_tensor_real(t.y, i) != rg_tensor_real(wanted, i))
            fail_msg("product %d has %g for %g at %d", number, rg_tensor_real(t.y, i),
                     rg_tensor_real(wanted, i), (int)i);
}

rg_products sweep_products(rg_arena *arena, rg_device *device, int count)
{
    rg_arena *session = rg_arena_child(arena);
    rg_work w = work_on(session, device);
    rg_random random = {1};
    for (int i = 0; i < count; i++) {
        w.scratch = rg_arena_child(session);
        check_trial(&w, random_trial(w.scratch, &random), i);
        rg_arena_free(w.scratch);
    }
    rg_products counts = {.by_library = w.products->by_library, .by_kernel = w.products->by_kernel};
    rg_arena_free(session);
    return counts;
}

static rg_gpu_array ones(rg_work *w, rg_dtype dtype, rg_ints dims)
{
    return rg_gpu_dense(w, rg_gpu_reshape(rg_gpu_number(dtype, 1), dims), dtype);
}

void multiply_ones(rg_work *w, rg_dtype dtype, rg_ints a, rg_ints b, rg_ints y)
{
    rg_multiplication terms = {ones(w, dtype, a), ones(w, dtype, b), .alpha = 1};
    rg_gpu_multiply(w, rg_gpu_new(w, dtype, y), terms);
}
