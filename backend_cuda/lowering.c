#include "backend_cuda/lowering.h"

#include "base/vec.h"

rg_map rg_lowerings_by_name(rg_arena *arena)
{
    static const rg_lowering *const tables[] = {
        rg_attention_lowerings, rg_einsum_lowerings,    rg_elementwise_lowerings,
        rg_move_lowerings,      rg_normalize_lowerings, rg_product_lowerings,
        rg_quantize_lowerings,  rg_reduce_lowerings,    rg_window_lowerings,
    };
    rg_map by_name = {arena};
    for (size_t i = 0; i < RG_COUNT(tables); i++)
        for (const rg_lowering *lowering = tables[i]; lowering->lower; lowering++)
            for (const char *const *name = lowering->names; *name; name++)
                rg_map_put(&by_name, rg_str_of(*name), lowering);
    return by_name;
}

bool rg_lowering_takes_operand(const rg_lowering *lowering, int index)
{
    return lowering->operands & RG_INPUT(rg_min(index, 31));
}

rg_gpu_array rg_input_array(rg_work *w, const rg_eval *ev, int index)
{
    const rg_tensor *input = rg_eval_input(ev, index);
    return input ? rg_gpu_of(w, input) : RG_NO_ARRAY;
}

rg_gpu_array rg_output_array(rg_work *w, rg_eval *ev, int index)
{
    const rg_tensor *output = rg_eval_output(ev, index);
    rg_gpu_array array = rg_gpu_new(w, output->dtype, rg_tensor_dims(output));
    rg_result_set(w, ev, output, array);
    return array;
}

void rg_output_set(rg_work *w, rg_eval *ev, int index, rg_gpu_array x)
{
    if (rg_eval_output(ev, index))
        rg_result_set(w, ev, rg_eval_output(ev, index), x);
}

rg_tensor *rg_result_new(rg_eval *ev, rg_dtype dtype, rg_ints dims)
{
    rg_tensor *result = RG_NEW(ev->results, rg_tensor);
    *result =
        (rg_tensor){dtype, dims.count, RG_COPY_ARRAY(ev->results, int64_t, dims.items, dims.count)};
    return rg_element_count(dims, &result->count) ? result : NULL;
}

void rg_result_set(rg_work *w, rg_eval *ev, const rg_tensor *result, rg_gpu_array x)
{
    x = rg_gpu_dense(w, x, result->dtype);
    if (!w->failed)
        rg_memory_attach(w->memory, ev->results, result, x.data);
}
