#include "tests/backend_cuda/host_device.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend_cuda/kernels.h"

#define REQUIRE(condition) ((condition) ? (void)0 : breach(#condition, __LINE__))

static _Noreturn void breach(const char *condition, int line)
{
    fprintf(stderr, "%s:%d: the device requires %s\n", __FILE__, line, condition);
    abort();
}

/* ---- Memory ---- */

/* No address of the host's has this bit, on x86-64 or on Arm. */
static const uintptr_t DEVICE_BIT = (uintptr_t)1 << 54;

static void *toggled(const void *address)
{
    return (void *)((uintptr_t)address ^ DEVICE_BIT); /* NOLINT(performance-no-int-to-ptr) */
}

static void *opened(const void *address)
{
    REQUIRE((uintptr_t)address & DEVICE_BIT);
    return toggled(address);
}

static void *allocate(rg_device *device, size_t size, rg_error *error)
{
    (void)device;
    REQUIRE(size > 0);
    void *memory;
    if (size > (size_t)1 << 36 || posix_memalign(&memory, 256, size) != 0) {
        rg_fail_as(error, RG_FAULT_MEMORY, "allocating %zu bytes: out of device memory", size);
        return NULL;
    }
    return toggled(memset(memory, 0xff, size));
}

static void release(rg_device *device, void *memory)
{
    (void)device;
    free(opened(memory));
}

static bool upload(rg_device *device, void *to, const void *from, size_t size, rg_error *error)
{
    (void)device, (void)error;
    REQUIRE(size > 0);
    return memcpy(opened(to), from, size);
}

static bool download(rg_device *device, void *to, const void *from, size_t size, rg_error *error)
{
    (void)device, (void)error;
    REQUIRE(size > 0);
    return memcpy(to, opened(from), size);
}

/* ---- Kernels ---- */

#define RUN_JOBS(NAME, name)                               \
    case RG_KERNEL_##NAME:                                 \
        for (int64_t job = own.count - 1; job >= 0; job--) \
            rg_job_##name(&own, job);                      \
        break;

/* A GPU runs jobs at once, so two must never write the same element. */
static bool has_distinct_results(const rg_launch *kernel)
{
    for (int axis = 0; kernel->kernel != RG_KERNEL_FOLD && axis < kernel->rank; axis++)
        if (kernel->axes[axis].size > 1 && kernel->axes[axis].strides[RG_TO] == 0 &&
            !(kernel->kernel == RG_KERNEL_PLACE && kernel->axes[axis].strides[RG_Y] != 0))
            return false;
    return true;
}

/* Nor may a job read what another writes. */
static bool is_apart_or_same(const rg_launch *kernel, int operand)
{
    const rg_launch_operand *to = &kernel->operands[RG_TO], *from = &kernel->operands[operand];
    bool is_same = from->size == to->size;
    for (int axis = 0; axis < kernel->rank; axis++)
        is_same &= kernel->axes[axis].strides[operand] == kernel->axes[axis].strides[RG_TO];
    return from->data != to->data || is_same;
}

rg_launch host_launch_opened(const rg_launch *kernel)
{
    REQUIRE(kernel->count > 0 && kernel->rank <= RG_LAUNCH_RANK && kernel->operands[RG_TO].data);
    REQUIRE(has_distinct_results(kernel));
    rg_launch own = *kernel;
    for (int i = 0; i < RG_LAUNCH_OPERANDS; i++) {
        rg_launch_operand *operand = &own.operands[i];
        REQUIRE(is_apart_or_same(kernel, i));
        REQUIRE(!operand->data || (uintptr_t)operand->data % (uintptr_t)operand->size == 0);
        operand->data = operand->data ? opened(operand->data) : NULL;
    }
    return own;
}

static bool launch(rg_device *device, const rg_launch *kernel, rg_error *error)
{
    (void)device, (void)error;
    rg_launch own = host_launch_opened(kernel);
    switch (own.kernel) {
        RG_KERNELS(RUN_JOBS)
    }
    return true;
}

/* ---- Products ---- */

static int size_of(rg_dtype dtype)
{
    return dtype == RG_I8 ? 1 : dtype == RG_F16 || dtype == RG_BF16 ? 2 : dtype == RG_F64 ? 8 : 4;
}

static int64_t rows_of(rg_gemm_matrix matrix)
{
    return matrix.is_transposed ? matrix.columns : matrix.rows;
}

static int64_t columns_of(rg_gemm_matrix matrix)
{
    return matrix.is_transposed ? matrix.rows : matrix.columns;
}

static void check_plan(const rg_gemm_call *call)
{
    const rg_gemm_plan *plan = &call->plan;
    REQUIRE(plan->batch >= 1 && plan->batch <= 65535);
    REQUIRE(rows_of(plan->a) == plan->d.rows && columns_of(plan->b) == plan->d.columns);
    REQUIRE(columns_of(plan->a) == rows_of(plan->b) && !plan->d.is_transposed);
    REQUIRE(plan->batch == 1 || plan->d.batch_stride >= rg_gemm_extent(plan->d));
    REQUIRE(!call->bias == !plan->bias_alignment);
    REQUIRE(!call->bias || (uintptr_t)call->bias % (uintptr_t)plan->bias_alignment == 0);
    if (plan->operand_type != RG_I8) {
        REQUIRE(plan->operand_type == plan->result_type);
        REQUIRE(plan->result_type == RG_F32 || plan->result_type == RG_F64 ||
                plan->result_type == RG_F16 || plan->result_type == RG_BF16);
        return;
    }
    REQUIRE(plan->result_type == RG_I32 && !call->bias && call->alpha == 1 && call->beta == 0);
    REQUIRE(plan->a.is_transposed && !plan->b.is_transposed);
    REQUIRE((plan->d.rows | plan->a.rows | plan->a.leading | plan->b.leading | plan->d.leading |
             plan->a.alignment | plan->b.alignment) %
                4 ==
            0);
}

/* One matrix of a batch. */
static rg_launch_operand matrix_at(const void *data, rg_gemm_matrix matrix, rg_dtype dtype,
                                   int64_t index)
{
    char *start = (char *)opened(data) + index * matrix.batch_stride * size_of(dtype);
    REQUIRE(matrix.rows > 0 && matrix.columns > 0 && matrix.leading >= matrix.rows);
    REQUIRE(matrix.leading <= INT32_MAX && matrix.columns <= INT32_MAX && matrix.batch_stride >= 0);
    REQUIRE((uintptr_t)start % (uintptr_t)matrix.alignment == 0);
    return (rg_launch_operand){start, 0, dtype, size_of(dtype)};
}

static double element(rg_launch_operand matrix, int64_t at)
{
    return rg_bits_as_real(matrix.dtype, rg_load_bits(&matrix, at));
}

/* The same layout in doubles. So sums round otherwise than on the CPU, as a GPU's do. */
static double *widened(rg_launch_operand operand, rg_gemm_matrix matrix)
{
    double *wide = calloc((size_t)rg_gemm_extent(matrix), sizeof *wide);
    REQUIRE(wide);
    for (int64_t column = 0; column < matrix.columns; column++)
        for (int64_t at = column * matrix.leading, end = at + matrix.rows; at < end; at++)
            wide[at] = element(operand, at);
    return wide;
}

static void multiply(const rg_gemm_call *call, int64_t index)
{
    const rg_gemm_plan *plan = &call->plan;
    rg_launch_operand a = matrix_at(call->a, plan->a, plan->operand_type, index);
    rg_launch_operand b = matrix_at(call->b, plan->b, plan->operand_type, index);
    rg_launch_operand d = matrix_at(call->d, plan->d, plan->result_type, index);
    rg_launch_operand bias = {call->bias ? opened(call->bias) : NULL, 0, d.dtype, d.size};
    int m = (int)plan->d.rows, n = (int)plan->d.columns, k = (int)rows_of(plan->b);
    enum CBLAS_TRANSPOSE op_a = plan->a.is_transposed ? CblasTrans : CblasNoTrans;
    enum CBLAS_TRANSPOSE op_b = plan->b.is_transposed ? CblasTrans : CblasNoTrans;

    double *wide_a = widened(a, plan->a), *wide_b = widened(b, plan->b);
    double *sums = calloc((size_t)m * n, sizeof *sums);
    REQUIRE(sums);
    cblas_dgemm(CblasColMajor, op_a, op_b, m, n, k, call->alpha, wide_a, (int)plan->a.leading,
                wide_b, (int)plan->b.leading, 0, sums, m);
    for (int64_t column = 0; column < n; column++)
        for (int64_t row = 0; row < m; row++) {
            int64_t at = column * plan->d.leading + row;
            double sum = sums[column * m + row] + element(bias, row);
            sum += call->beta != 0 ? call->beta * element(d, at) : 0;
            REQUIRE(d.dtype != RG_I32 || fabs(sum) <= INT32_MAX);
            rg_store_bits(&d, at, rg_real_as_bits(d.dtype, sum));
        }
    free(wide_a);
    free(wide_b);
    free(sums);
}

void host_gemm(const rg_gemm_call *call)
{
    check_plan(call);
    for (int64_t index = 0; index < call->plan.batch; index++)
        multiply(call, index);
}

struct rg_prepared_gemm {
    rg_gemm_plan plan;
};

static rg_gemm_status prepare_gemm(rg_device *device, const rg_gemm_call *call,
                                   rg_prepared_gemm **prepared, rg_error *error)
{
    (void)device, (void)error;
    *prepared = malloc(sizeof **prepared);
    REQUIRE(*prepared);
    (*prepared)->plan = call->plan;
    return RG_GEMM_DONE;
}

static rg_gemm_status run_gemm(rg_device *device, rg_prepared_gemm *prepared,
                               const rg_gemm_call *call, rg_error *error)
{
    (void)device, (void)error;
    REQUIRE(memcmp(&prepared->plan, &call->plan, sizeof call->plan) == 0);
    host_gemm(call);
    return RG_GEMM_DONE;
}

static void discard_gemm(rg_prepared_gemm *prepared)
{
    free(prepared);
}

static void close_device(rg_device *device)
{
    (void)device;
}

const rg_device host_device = {
    .name = "the tests' stand-in for a GPU",
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .launch = launch,
    .prepare_gemm = prepare_gemm,
    .run_gemm = run_gemm,
    .discard_gemm = discard_gemm,
};
