/* The readers of .npy and .pb files: every element of what they accept can be read. */
#include "onnx_io/tensor_file.h"
#include "tests/fuzz/fuzz.h"

typedef struct file_reading {
    rg_arena *arena;
    const char *path;
} file_reading;

static void use(rg_arena *arena, const rg_tensor *tensor)
{
    int64_t count;
    require(rg_element_count(rg_tensor_dims(tensor), &count) && count == tensor->count,
            "the count is the product of the dimensions");
    require(rg_tensor_equal(tensor, rg_tensor_copy(arena, tensor)), "a copy is equal");
    for (int64_t i = 0; tensor->dtype == RG_BOOL && i < count; i++)
        require(rg_tensor_real(tensor, i) <= 1, "a boolean is 0 or 1");
}

static bool read_as_everything(void *context)
{
    static const rg_kind kinds[] = {RG_KIND_TENSOR, RG_KIND_SEQUENCE, RG_KIND_OPTIONAL_TENSOR,
                                    RG_KIND_OPTIONAL_SEQUENCE};
    const file_reading *job = context;
    rg_error error;
    const rg_tensor *array = rg_tensor_read_npy(job->arena, job->path, &error);
    if (array)
        use(job->arena, array);

    for (size_t i = 0; i < RG_COUNT(kinds); i++) {
        rg_datum datum;
        if (!rg_datum_read_pb(job->arena, job->path, kinds[i], &datum, &error))
            continue;
        if (datum.kind == RG_DATUM_TENSOR)
            use(job->arena, datum.tensor);
        for (size_t item = 0; item < datum.count; item++)
            use(job->arena, datum.items[item]);
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rg_error error;
    file_reading job = {rg_arena_new(), fuzz_file(data, size)};
    require(job.arena && rg_arena_guard(job.arena, read_as_everything, &job, &error),
            "a small input needs little memory");
    rg_arena_free(job.arena);
    return 0;
}
