/* Plans (backend_cuda/gemm.h) as cuBLASLt's descriptors and algorithms. */
#include <stdlib.h>

#include "backend_cuda/module/module.h"

struct rg_prepared_gemm {
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t a, b, d; /* C is D, which cuBLASLt allows if they share a layout */
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulAlgo_t algorithm;
};

bool rg_lt_check(cublasStatus_t status, const char *function, rg_error *error)
{
    if (status == CUBLAS_STATUS_ALLOC_FAILED)
        return rg_fail_as(error, RG_FAULT_MEMORY, "out of memory in %s", function);
    return status == CUBLAS_STATUS_SUCCESS ||
           rg_fail_as(error, RG_FAULT_UNSUPPORTED, "%s failed: %s", function,
                      cublasLtGetStatusString(status));
}

static rg_gemm_status outcome(cublasStatus_t status, const char *function, rg_error *error)
{
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH)
        return RG_GEMM_DECLINED;
    return rg_lt_check(status, function, error) ? RG_GEMM_DONE : RG_GEMM_FAILED;
}

/* ---- Descriptors ---- */

/* cuBLASLt checks the size of an attribute, so each is set with its type from cublasLt.h. */
#define SET(kind, descriptor, attribute, type, value) \
    RG_LT(error, cublasLt##kind##SetAttribute, descriptor, attribute, &(type){value}, sizeof(type))

static cudaDataType_t data_type(rg_dtype dtype)
{
    static const cudaDataType_t types[RG_DTYPE_COUNT] = {
        [RG_F16] = CUDA_R_16F, [RG_BF16] = CUDA_R_16BF, [RG_F32] = CUDA_R_32F,
        [RG_F64] = CUDA_R_64F, [RG_I8] = CUDA_R_8I,     [RG_I32] = CUDA_R_32I,
    };
    return types[dtype];
}

/* The type of the sums, and of alpha and beta. */
static rg_dtype sum_type(const rg_gemm_plan *plan)
{
    return plan->result_type == RG_F64 || plan->result_type == RG_I32 ? plan->result_type : RG_F32;
}

static bool describe_matrix(cublasLtMatrixLayout_t *layout, rg_gemm_matrix matrix, rg_dtype dtype,
                            int32_t batch, rg_error *error)
{
    return RG_LT(error, cublasLtMatrixLayoutCreate, layout, data_type(dtype), matrix.rows,
                 matrix.columns, matrix.leading) &&
           SET(MatrixLayout, *layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t, batch) &&
           SET(MatrixLayout, *layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t,
               matrix.batch_stride);
}

static bool set_bias(cublasLtMatmulDesc_t operation, const void *bias, rg_error *error)
{
    return !bias ||
           SET(MatmulDesc, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, const void *, bias);
}

/* Plain 32F never rounds operands to TF32. The heuristic reads the alignment of the bias. */
static bool describe_operation(cublasLtMatmulDesc_t *operation, const rg_gemm_call *call,
                               rg_error *error)
{
    const rg_gemm_plan *plan = &call->plan;
    rg_dtype sums = sum_type(plan);
    cublasComputeType_t compute = sums == RG_F64   ? CUBLAS_COMPUTE_64F
                                  : sums == RG_I32 ? CUBLAS_COMPUTE_32I
                                                   : CUBLAS_COMPUTE_32F;
    return RG_LT(error, cublasLtMatmulDescCreate, operation, compute, data_type(sums)) &&
           SET(MatmulDesc, *operation, CUBLASLT_MATMUL_DESC_TRANSA, int32_t,
               plan->a.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N) &&
           SET(MatmulDesc, *operation, CUBLASLT_MATMUL_DESC_TRANSB, int32_t,
               plan->b.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N) &&
           SET(MatmulDesc, *operation, CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t,
               call->bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT) &&
           set_bias(*operation, call->bias, error);
}

/* By default, a sum that is split among blocks may be finished in the type of the result. */
static bool describe_preference(cublasLtMatmulPreference_t *preference, const rg_gemm_plan *plan,
                                size_t workspace_size, rg_error *error)
{
#define PREFER(name, type, value) \
    SET(MatmulPreference, *preference, CUBLASLT_MATMUL_PREF_##name, type, value)
    return RG_LT(error, cublasLtMatmulPreferenceCreate, preference) &&
           PREFER(MAX_WORKSPACE_BYTES, uint64_t, workspace_size) &&
           PREFER(REDUCTION_SCHEME_MASK, uint32_t, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) &&
           PREFER(MIN_ALIGNMENT_A_BYTES, uint32_t, plan->a.alignment) &&
           PREFER(MIN_ALIGNMENT_B_BYTES, uint32_t, plan->b.alignment) &&
           PREFER(MIN_ALIGNMENT_C_BYTES, uint32_t, plan->d.alignment) &&
           PREFER(MIN_ALIGNMENT_D_BYTES, uint32_t, plan->d.alignment);
#undef PREFER
}

static bool describe(const rg_cuda_device *device, const rg_gemm_call *call, rg_prepared_gemm *gemm,
                     rg_error *error)
{
    const rg_gemm_plan *plan = &call->plan;
    return describe_operation(&gemm->operation, call, error) &&
           describe_matrix(&gemm->a, plan->a, plan->operand_type, plan->batch, error) &&
           describe_matrix(&gemm->b, plan->b, plan->operand_type, plan->batch, error) &&
           describe_matrix(&gemm->d, plan->d, plan->result_type, plan->batch, error) &&
           describe_preference(&gemm->preference, plan, device->workspace_size, error);
}

void rg_lt_discard(rg_prepared_gemm *prepared)
{
    cublasLtMatrixLayout_t layouts[] = {prepared->a, prepared->b, prepared->d};
    for (int i = 0; i < 3; i++)
        if (layouts[i])
            cublasLtMatrixLayoutDestroy(layouts[i]);
    if (prepared->operation)
        cublasLtMatmulDescDestroy(prepared->operation);
    if (prepared->preference)
        cublasLtMatmulPreferenceDestroy(prepared->preference);
    free(prepared);
}

/* ---- Algorithms, less those that CUDA's release notes list as faulty ---- */

/* At compute capability 12, a batch whose matrices overlap may be read beyond its end. */
static bool may_read_too_far(const rg_cuda_device *device, const rg_gemm_plan *plan)
{
    return device->properties.major == 12 && plan->batch > 1 &&
           (plan->a.batch_stride < rg_gemm_extent(plan->a) ||
            plan->b.batch_stride < rg_gemm_extent(plan->b));
}

/* Algorithm 66 can be wrong when it splits the inner dimension unevenly. */
static rg_gemm_status vet(const cublasLtMatmulAlgo_t *algorithm, const rg_gemm_plan *plan,
                          rg_error *error)
{
    int32_t id, splits;
    size_t written;
    if (!RG_LT(error, cublasLtMatmulAlgoConfigGetAttribute, algorithm, CUBLASLT_ALGO_CONFIG_ID, &id,
               sizeof id, &written) ||
        !RG_LT(error, cublasLtMatmulAlgoConfigGetAttribute, algorithm,
               CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &splits, sizeof splits, &written))
        return RG_GEMM_FAILED;
    int64_t inner = plan->a.is_transposed ? plan->a.rows : plan->a.columns;
    return id == 66 && splits > 1 && inner % splits != 0 ? RG_GEMM_DECLINED : RG_GEMM_DONE;
}

static rg_gemm_status choose(const rg_cuda_device *device, const rg_gemm_plan *plan,
                             rg_prepared_gemm *gemm, rg_error *error)
{
    enum { CANDIDATES = 8 };
    cublasLtMatmulHeuristicResult_t found[CANDIDATES] = {0};
    int count = 0;
    cublasStatus_t answer =
        cublasLtMatmulAlgoGetHeuristic(device->lt, gemm->operation, gemm->a, gemm->b, gemm->d,
                                       gemm->d, gemm->preference, CANDIDATES, found, &count);
    /* That is how it refuses some valid problems, such as a bias for a matrix of one row. */
    if (answer == CUBLAS_STATUS_INVALID_VALUE)
        return RG_GEMM_DECLINED;
    rg_gemm_status status = outcome(answer, "cublasLtMatmulAlgoGetHeuristic", error);
    if (status != RG_GEMM_DONE)
        return status;

    status = RG_GEMM_DECLINED;
    for (int i = 0; i < count && status == RG_GEMM_DECLINED; i++) {
        gemm->algorithm = found[i].algo;
        if (found[i].state == CUBLAS_STATUS_SUCCESS)
            status = vet(&gemm->algorithm, plan, error);
    }
    return status;
}

rg_gemm_status rg_lt_prepare(rg_device *table, const rg_gemm_call *call,
                             rg_prepared_gemm **prepared, rg_error *error)
{
    const rg_cuda_device *device = (rg_cuda_device *)table;
    if (may_read_too_far(device, &call->plan))
        return RG_GEMM_DECLINED;
    rg_prepared_gemm *gemm = calloc(1, sizeof *gemm);
    if (!gemm) {
        rg_fail_as(error, RG_FAULT_MEMORY, "out of memory");
        return RG_GEMM_FAILED;
    }
    rg_gemm_status status = describe(device, call, gemm, error)
                                ? choose(device, &call->plan, gemm, error)
                                : RG_GEMM_FAILED;
    if (status == RG_GEMM_DONE)
        *prepared = gemm;
    else
        rg_lt_discard(gemm);
    return status;
}

/* ---- Running ---- */

typedef union scale_factor {
    float f32;
    double f64;
    int32_t i32;
} scale_factor;

static scale_factor factor_of(rg_dtype dtype, double number)
{
    return dtype == RG_F64   ? (scale_factor){.f64 = number}
           : dtype == RG_I32 ? (scale_factor){.i32 = (int32_t)number}
                             : (scale_factor){.f32 = (float)number};
}

rg_gemm_status rg_lt_run(rg_device *table, rg_prepared_gemm *prepared, const rg_gemm_call *call,
                         rg_error *error)
{
    const rg_cuda_device *device = (rg_cuda_device *)table;
    scale_factor alpha = factor_of(sum_type(&call->plan), call->alpha);
    scale_factor beta = factor_of(sum_type(&call->plan), call->beta);
    if (!set_bias(prepared->operation, call->bias, error))
        return RG_GEMM_FAILED;
    return outcome(cublasLtMatmul(device->lt, prepared->operation, &alpha, call->a, prepared->a,
                                  call->b, prepared->b, &beta, call->d, prepared->d, call->d,
                                  prepared->d, &prepared->algorithm, device->workspace,
                                  device->workspace_size, device->stream),
                   "cublasLtMatmul", error);
}
