/* Times the backend's products beside direct calls to cuBLASLt, on the same operands and stream,
 * and checks that both give the same numbers. Exits 1 if they do not, and 77 without a GPU. */
#include <stdio.h>
#include <stdlib.h>

#include "backend_cuda/module/module.h"
#include "backend_cuda/multiply.h"
#include "base/system/process.h"
#include "base/vec.h"

/* The tests run it at a smaller scale. */
#ifndef SHRINK
#define SHRINK 1
#define ROUNDS 7
#define CALLS 20
#endif

#define MUST(call) must((call) == 0, #call)

/* [batch, m, k] times the transpose of [batch, n, k]. */
typedef struct problem {
    rg_dtype dtype;
    cudaDataType_t type;
    int32_t batch;
    int64_t m, n, k;
} problem;

static const problem problems[] = {
    {RG_F32, CUDA_R_32F, 1, 4096, 4096, 4096},   {RG_F16, CUDA_R_16F, 1, 4096, 4096, 4096},
    {RG_BF16, CUDA_R_16BF, 1, 4096, 4096, 4096}, {RG_F64, CUDA_R_64F, 1, 2048, 2048, 2048},
    {RG_I8, CUDA_R_8I, 1, 4096, 4096, 4096},     {RG_F32, CUDA_R_32F, 1, 512, 3072, 768},
    {RG_F32, CUDA_R_32F, 96, 128, 128, 64},      {RG_F16, CUDA_R_16F, 96, 512, 512, 64},
};

typedef struct timing_pair {
    rg_work *w;
    rg_cuda_device *device;
    rg_multiplication terms;
    rg_gpu_array ours, theirs;

    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t layouts[3];
    cublasLtMatmulHeuristicResult_t choice;
    rg_gpu_array one, zero;
} timing_pair;

static void must(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

/* Of -1, 0 and 1, so that sums are exact in any order. */
static rg_gpu_array random_array(rg_work *w, rg_random *random, rg_dtype dtype, rg_ints dims)
{
    rg_tensor *tensor = rg_tensor_new(w->scratch, dtype, dims);
    for (int64_t i = 0; i < tensor->count; i++)
        rg_tensor_set_int(tensor, i, rg_random_below(random, 3) - 1);
    return rg_gpu_of(w, tensor);
}

static cublasLtMatrixLayout_t layout_of(cudaDataType_t type, int64_t rows, int64_t columns,
                                        int32_t batch)
{
    cublasLtMatrixLayout_t layout;
    int64_t stride = rows * columns;
    MUST(cublasLtMatrixLayoutCreate(&layout, type, rows, columns, rows));
    MUST(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                          sizeof batch));
    MUST(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                          &stride, sizeof stride));
    return layout;
}

/* The library's first choice, with nothing asked of it but the workspace. */
static void prepare_direct(timing_pair *c, problem p)
{
    bool is_int = p.dtype == RG_I8, is_double = p.dtype == RG_F64;
    rg_dtype scale = is_int ? RG_I32 : is_double ? RG_F64 : RG_F32;
    c->one = rg_gpu_number(scale, 1);
    c->zero = rg_gpu_number(scale, 0);
    MUST(cublasLtMatmulDescCreate(&c->operation,
                                  is_int      ? CUBLAS_COMPUTE_32I
                                  : is_double ? CUBLAS_COMPUTE_64F
                                              : CUBLAS_COMPUTE_32F,
                                  is_int      ? CUDA_R_32I
                                  : is_double ? CUDA_R_64F
                                              : CUDA_R_32F));
    MUST(cublasLtMatmulDescSetAttribute(c->operation, CUBLASLT_MATMUL_DESC_TRANSA,
                                        &(int32_t){CUBLAS_OP_T}, sizeof(int32_t)));
    c->layouts[0] = layout_of(p.type, p.k, p.n, p.batch);
    c->layouts[1] = layout_of(p.type, p.k, p.m, p.batch);
    c->layouts[2] = layout_of(is_int ? CUDA_R_32I : p.type, p.n, p.m, p.batch);

    cublasLtMatmulPreference_t preference;
    int count = 0;
    MUST(cublasLtMatmulPreferenceCreate(&preference));
    MUST(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                              &c->device->workspace_size, sizeof(uint64_t)));
    MUST(cublasLtMatmulAlgoGetHeuristic(c->device->lt, c->operation, c->layouts[0], c->layouts[1],
                                        c->layouts[2], c->layouts[2], preference, 1, &c->choice,
                                        &count));
    MUST(cublasLtMatmulPreferenceDestroy(preference));
    must(count == 1, "cuBLASLt has an algorithm");
}

static void call_direct(timing_pair *c)
{
    MUST(cublasLtMatmul(c->device->lt, c->operation, &c->one.bits, c->terms.b.data, c->layouts[0],
                        c->terms.a.data, c->layouts[1], &c->zero.bits, c->theirs.data,
                        c->layouts[2], c->theirs.data, c->layouts[2], &c->choice.algo,
                        c->device->workspace, c->device->workspace_size, c->device->stream));
}

static void call_backend(timing_pair *c)
{
    rg_gpu_multiply(c->w, c->ours, c->terms);
}

static double seconds_for_one(timing_pair *c, void (*call)(timing_pair *))
{
    double start = rg_now();
    for (int i = 0; i < CALLS; i++)
        call(c);
    MUST(cudaStreamSynchronize(c->device->stream));
    return (rg_now() - start) / CALLS;
}

static const rg_tensor *fetch(rg_work *w, rg_gpu_array x)
{
    rg_tensor *tensor = rg_tensor_new(w->scratch, x.dtype, RG_DIMS(x));
    must(!w->failed && w->device->download(w->device, tensor->data, x.data, rg_tensor_bytes(tensor),
                                           w->error),
         w->error->message);
    return tensor;
}

static bool agree(timing_pair *c)
{
    const rg_tensor *ours = fetch(c->w, c->ours), *theirs = fetch(c->w, c->theirs);
    for (int64_t i = 0; i < ours->count; i++)
        if (rg_tensor_real(ours, i) != rg_tensor_real(theirs, i))
            return false;
    return true;
}

static bool run_problem(rg_work *w, problem p)
{
    rg_random random = {0};
    timing_pair c = {w, (rg_cuda_device *)w->device, {.b_layout.transposed = true, .alpha = 1}};
    c.terms.a = random_array(w, &random, p.dtype, RG_INTS(p.batch, p.m, p.k));
    c.terms.b = random_array(w, &random, p.dtype, RG_INTS(p.batch, p.n, p.k));
    c.ours = rg_gpu_new(w, p.dtype == RG_I8 ? RG_I32 : p.dtype, RG_INTS(p.batch, p.m, p.n));
    c.theirs = rg_gpu_new(w, c.ours.dtype, RG_DIMS(c.ours));
    must(!w->failed, w->error->message);
    prepare_direct(&c, p);

    double ours = INFINITY, theirs = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        ours = fmin(ours, seconds_for_one(&c, call_backend));
        theirs = fmin(theirs, seconds_for_one(&c, call_direct));
    }
    bool agrees = agree(&c);
    printf("%-5s %5d %5d %5d %5d %11.1f %10.1f %6.2f  %s\n", rg_dtype_name(p.dtype), p.batch,
           (int)p.m, (int)p.n, (int)p.k, ours * 1e6, theirs * 1e6, ours / theirs,
           agrees ? "equal" : "DIFFERENT");
    for (int i = 0; i < 3; i++)
        MUST(cublasLtMatrixLayoutDestroy(c.layouts[i]));
    MUST(cublasLtMatmulDescDestroy(c.operation));
    return agrees;
}

int main(void)
{
    rg_error error = {0};
    rg_device *device = rg_device_open(&error);
    if (!device) {
        puts(error.message);
        return 77;
    }
    rg_arena *arena = rg_arena_new();
    rg_products products = {.prepared.arena = arena};
    rg_work w = {device, rg_memory_new(arena, device), &products, rg_arena_child(arena), &error};
    bool all_agree = true;
    puts("Type  Batch     M     N     K  regraft us  direct us  Ratio  Results");
    for (size_t i = 0; i < RG_COUNT(problems); i++) {
        problem p = problems[i];
        p = (problem){p.dtype, p.type, p.batch, p.m / SHRINK, p.n / SHRINK, p.k / SHRINK};
        all_agree &= run_problem(&w, p);
        rg_arena_clear(w.scratch);
    }
    rg_arena_free(arena);
    device->close(device);
    must(products.by_kernel == 0, "cuBLASLt takes every one of the backend's plans");
    return !all_agree;
}
