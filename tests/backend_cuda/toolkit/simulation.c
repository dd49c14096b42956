#include "tests/backend_cuda/toolkit/simulation.h"

#include <stdlib.h>

#include "backend_cuda/module/entries.h"
#include "tests/backend_cuda/host_device.h"
#include "tests/unit/support/testing.h"

simulation simulated = {.driver_version = CUDART_VERSION, 1, 9, .algorithm_count = 1};

static rg_error unused;

static bool fails(void)
{
    return ++simulated.calls == simulated.failing_call;
}

static cudaError_t status(void)
{
    return fails() ? cudaErrorUnknown : cudaSuccess;
}

/* Streams, pools and handles are blocks of memory, so that a leak or a second free shows. */
static cudaError_t create(void *handle)
{
    if (fails())
        return cudaErrorUnknown;
    *(void **)handle = malloc(1);
    simulated.resources++;
    return cudaSuccess;
}

static cudaError_t destroy(void *handle)
{
    free(handle);
    simulated.resources--;
    return cudaSuccess;
}

/* ---- The runtime ---- */

const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaErrorUnknown ? "unknown error" : "another error";
}

cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    if (simulated.count_status != cudaSuccess)
        return simulated.count_status;
    *count = simulated.gpu_count;
    return status();
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    *driverVersion = simulated.driver_version;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return status();
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    assert_int_equal(device, 0);
    *prop = (struct cudaDeviceProp){.name = "a simulated GPU", .major = simulated.major};
    return status();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned int flags)
{
    (void)flags;
    return create(pStream);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return destroy(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    assert_non_null(stream);
    return status();
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *memPool, const struct cudaMemPoolProps *poolProps)
{
    assert_int_equal(poolProps->allocType, cudaMemAllocationTypePinned);
    assert_int_equal(poolProps->location.type, cudaMemLocationTypeDevice);
    return create(memPool);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value)
{
    assert_true(memPool && attr == cudaMemPoolAttrReleaseThreshold && *(uint64_t *)value > 0);
    return status();
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool)
{
    return destroy(memPool);
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    if (fails())
        return cudaErrorUnknown;
    *devPtr = host_device.allocate(NULL, size, &unused);
    simulated.resources += *devPtr != NULL;
    return *devPtr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void *devPtr)
{
    host_device.release(NULL, devPtr);
    simulated.resources--;
    return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                    cudaStream_t stream)
{
    assert_true(memPool && stream);
    return cudaMalloc(ptr, size);
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    assert_non_null(hStream);
    cudaFree(devPtr);
    return status();
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    assert_non_null(stream);
    (kind == cudaMemcpyHostToDevice ? host_device.upload : host_device.download)(NULL, dst, src,
                                                                                 count, &unused);
    return status();
}

cudaError_t rg_kernels_load(void)
{
    return status();
}

cudaError_t rg_kernels_launch(const rg_launch *launch, cudaStream_t stream)
{
    assert_non_null(stream);
    host_device.launch(NULL, launch, &unused);
    return status();
}

/* ---- cuBLASLt ---- */

/* Reads an attribute, whose size the library checks. */
#define GET(kind, descriptor, attribute, into)                                                   \
    assert_int_equal(                                                                            \
        cublasLt##kind##GetAttribute(descriptor, attribute, into, sizeof *(into), &(size_t){0}), \
        CUBLAS_STATUS_SUCCESS)

/* What the heuristic promised an algorithm for. */
typedef struct promise {
    simulated_algorithm algorithm;
    uint32_t alignments[4], bias_alignment;
    uint64_t workspace;
} promise;

_Static_assert(sizeof(promise) <= sizeof(cublasLtMatmulAlgo_t), "it travels in the algorithm");

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle)
{
    return create(lightHandle) == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                              : CUBLAS_STATUS_INTERNAL_ERROR;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle)
{
    destroy(lightHandle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t preference, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount)
{
    assert_true(lightHandle && Adesc && Bdesc && Cdesc && Ddesc);
    promise promised = {0};
    uintptr_t bias;
    for (int i = 0; i < 4; i++)
        GET(MatmulPreference, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + i,
            &promised.alignments[i]);
    GET(MatmulPreference, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
        &promised.workspace);
    GET(MatmulPreference, preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        &simulated.reduction_schemes);
    GET(MatmulDesc, operationDesc, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias);
    promised.bias_alignment = bias ? 1 << __builtin_ctzll(bias | 256) : 0;

    *returnAlgoCount = (int)rg_min(simulated.algorithm_count, requestedAlgoCount);
    for (int i = 0; i < *returnAlgoCount; i++) {
        promised.algorithm = simulated.algorithms[i];
        memcpy(&heuristicResultsArray[i].algo, &promised, sizeof promised);
        heuristicResultsArray[i].state = promised.algorithm.state;
    }
    return fails() ? CUBLAS_STATUS_INTERNAL_ERROR : simulated.heuristic_status;
}

static promise promise_of(const cublasLtMatmulAlgo_t *algo)
{
    promise promised;
    memcpy(&promised, algo, sizeof promised);
    return promised;
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algo,
                                                    cublasLtMatmulAlgoConfigAttributes_t attr,
                                                    void *buf, size_t sizeInBytes,
                                                    size_t *sizeWritten)
{
    simulated_algorithm algorithm = promise_of(algo).algorithm;
    assert_int_equal(*sizeWritten = sizeInBytes, sizeof(int32_t));
    *(int32_t *)buf = attr == CUBLASLT_ALGO_CONFIG_ID ? algorithm.id : algorithm.splits;
    return fails() ? CUBLAS_STATUS_INTERNAL_ERROR : CUBLAS_STATUS_SUCCESS;
}

/* The combinations of types that NVIDIA's guide lists, less those that round more. */
static const struct combination {
    rg_dtype operand_type, result_type;
    int32_t operands, result, compute, scale;
} combinations[] = {
    {RG_F16, RG_F16, CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F, CUDA_R_32F},
    {RG_BF16, RG_BF16, CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F, CUDA_R_32F},
    {RG_F32, RG_F32, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, CUDA_R_32F},
    {RG_F64, RG_F64, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, CUDA_R_64F},
    {RG_I8, RG_I32, CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, CUDA_R_32I},
    {0},
};

/* Returns the type. All layouts of a call must have one batch count. */
static int32_t read_layout(cublasLtMatrixLayout_t layout, rg_gemm_matrix *matrix, int32_t *batch)
{
    int32_t type, order, count;
    GET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_TYPE, &type);
    GET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_ORDER, &order);
    GET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_ROWS, &matrix->rows);
    GET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_COLS, &matrix->columns);
    GET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_LD, &matrix->leading);
    GET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &matrix->batch_stride);
    GET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count);
    assert_int_equal(order, CUBLASLT_ORDER_COL);
    assert_true(*batch == 0 || *batch == count);
    *batch = count;
    return type;
}

static void read_operation(cublasLtMatmulDesc_t operation, const struct combination *types,
                           rg_gemm_call *call)
{
    int32_t compute, scale, op_a, op_b, epilogue;
    GET(MatmulDesc, operation, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, &compute);
    GET(MatmulDesc, operation, CUBLASLT_MATMUL_DESC_SCALE_TYPE, &scale);
    GET(MatmulDesc, operation, CUBLASLT_MATMUL_DESC_TRANSA, &op_a);
    GET(MatmulDesc, operation, CUBLASLT_MATMUL_DESC_TRANSB, &op_b);
    GET(MatmulDesc, operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue);
    GET(MatmulDesc, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &call->bias);
    assert_int_equal(compute, types->compute);
    assert_int_equal(scale, types->scale);
    assert_int_equal(epilogue, call->bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT);
    call->plan.a.is_transposed = op_a == CUBLAS_OP_T;
    call->plan.b.is_transposed = op_b == CUBLAS_OP_T;
    call->plan.operand_type = types->operand_type;
    call->plan.result_type = types->result_type;
}

static double read_factor(const void *factor, int32_t type)
{
    if (type == CUDA_R_32I)
        return *(const int32_t *)factor;
    return type == CUDA_R_64F ? *(const double *)factor : *(const float *)factor;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc,
                              const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *C, cublasLtMatrixLayout_t Cdesc, void *D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream)
{
    promise promised = promise_of(algo);
    assert_true(lightHandle && stream && C == D && Cdesc == Ddesc);
    assert_true(workspace && (uintptr_t)workspace % 256 == 0);
    assert_true(workspaceSizeInBytes >= promised.workspace);
    assert_int_equal(promised.alignments[2], promised.alignments[3]);

    rg_gemm_call call = {.a = A, .b = B, .d = D};
    rg_gemm_plan *plan = &call.plan;
    int32_t operands = read_layout(Adesc, &plan->a, &plan->batch);
    const struct combination *types = combinations;
    while (types->operand_type && types->operands != operands)
        types++;
    assert_int_equal(read_layout(Bdesc, &plan->b, &plan->batch), types->operands);
    assert_int_equal(read_layout(Ddesc, &plan->d, &plan->batch), types->result);
    read_operation(computeDesc, types, &call);
    plan->a.alignment = (int32_t)promised.alignments[0];
    plan->b.alignment = (int32_t)promised.alignments[1];
    plan->d.alignment = (int32_t)promised.alignments[3];
    plan->bias_alignment = (int32_t)promised.bias_alignment;
    call.alpha = read_factor(alpha, types->scale);
    call.beta = read_factor(beta, types->scale);
    host_gemm(&call);

    simulated.products++;
    simulated.algorithm_used = promised.algorithm.id;
    simulated.longest_batch = (int)rg_max(simulated.longest_batch, plan->batch);
    return fails() ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}
