#include "api/backend.h"

#include "backend_cuda/backend.h"
#include "backend_cuda/load.h"
#include "base/text.h"

bool rg_backend_open(rg_call *call, rg_backend chosen, rg_open_backend *backend)
{
    *backend = (rg_open_backend){0};
    if (chosen != RG_BACKEND_CUDA)
        return chosen == RG_BACKEND_CPU ||
               rg_fail(call->error, "%d is not an rg_backend", (int)chosen);

    rg_device *device = rg_device_load(call->scratch, call->error);
    if (!device)
        return rg_fail_within(call->error, "the cuda backend cannot be used");
    rg_cuda *cuda = rg_cuda_new(rg_arena_child(call->scratch), device);
    *backend = (rg_open_backend){rg_cuda_executor(cuda), cuda, device->name};
    return true;
}

bool rg_backend_is_sound(rg_call *call, const rg_open_backend *backend)
{
    return !backend->cuda || rg_cuda_is_sound(backend->cuda, call->error);
}

const rg_placement *rg_backend_placement(rg_call *call, const rg_open_backend *backend)
{
    if (!backend->cuda)
        return NULL;
    rg_arena *arena = rg_call_result_arena(call);
    rg_node_tally tally = rg_cuda_tally(backend->cuda);
    const char **names = RG_NEW_ARRAY(arena, const char *, tally.cpu_operators.count + 1);
    for (size_t i = 0; i < tally.cpu_operators.count; i++)
        names[i] = rg_strdup(arena, rg_str_of(tally.cpu_operators.items[i]));

    rg_placement placement = {
        .device = rg_strdup(arena, rg_str_of(backend->device)),
        .on_device = tally.on_device,
        .on_cpu = tally.on_cpu,
        .cpu_operators = names,
        .shape_arithmetic = tally.shape_arithmetic,
        .library_products = tally.library_products,
        .kernel_products = tally.kernel_products,
    };
    return RG_COPY_ARRAY(arena, rg_placement, &placement, 1);
}
