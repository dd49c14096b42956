#include "api/arrays.h"

#include "verify/inputs/feed.h"

_Static_assert(sizeof(rg_buffer) == sizeof(rg_str) &&
                   offsetof(rg_buffer, size) == offsetof(rg_str, length),
               "an array of strings is used as it is");

static bool describe(const rg_array *array, rg_tensor *tensor, rg_error *error)
{
    *tensor = (rg_tensor){(rg_dtype)array->type, (int)array->rank, array->sizes,
                          .data = (void *)array->data};
    if (!rg_dtype_size(tensor->dtype))
        return rg_fail(error, "%d is not one of ONNX's element types", (int)array->type);
    if (array->rank > RG_MAX_RANK)
        return rg_fail(error, "it has more than %d axes", RG_MAX_RANK);
    if (!rg_element_count(rg_tensor_dims(tensor), &tensor->count))
        return rg_fail(error, "a size is negative or too large");
    return !tensor->count || tensor->data || rg_fail(error, "it has no data");
}

const rg_tensor *rg_tensor_of_array(rg_arena *arena, const rg_array *array, rg_error *error)
{
    rg_tensor *tensor = RG_NEW(arena, rg_tensor);
    return describe(array, tensor, error) ? rg_tensor_ready(arena, tensor) : NULL;
}

rg_datum *rg_data_of_arrays(rg_arena *arena, const rg_array *arrays, rg_values values,
                            const char *role, rg_error *error)
{
    rg_datum *data = RG_NEW_ARRAY(arena, rg_datum, values.count);
    for (const rg_array *array = arrays; array && array->name; array++) {
        bool is_known = false, done = true;
        for (size_t i = 0; done && i < values.count; i++) {
            if (rg_streq(values.items[i]->name, array->name)) {
                is_known = true;
                const rg_tensor *tensor = rg_tensor_of_array(arena, array, error);
                done = tensor != NULL;
                data[i] = rg_datum_of(tensor);
            }
        }
        if (!done || !(is_known || rg_fail(error, "the model has none of that name"))) {
            rg_fail_within(error, "%s '%s'", role, rg_escape(arena, array->name));
            return NULL;
        }
    }
    return data;
}

static bool check_feed(rg_call *call, const rg_graph *graph, const rg_datum *feed)
{
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const rg_value *input = graph->inputs.items[i];
        bool is_given = feed[i].kind != RG_DATUM_ABSENT;
        if (is_given ? !rg_input_is_fed(input) : rg_input_is_required(input))
            return rg_fail(call->error, "input '%s' is %s", rg_escape(call->scratch, input->name),
                           is_given ? "a constant before IR version 4" : "missing");
    }
    return true;
}

rg_datum *rg_feed_of_options(rg_call *call, const rg_graph *graph, const rg_array *arrays,
                             const char *folder)
{
    if (arrays && folder) {
        rg_fail(call->error, "inputs are given both as arrays and as a folder");
        return NULL;
    }
    if (folder)
        return rg_feed_read(call->scratch, graph, folder, call->error);
    rg_datum *feed = rg_data_of_arrays(call->scratch, arrays, graph->inputs, "input", call->error);
    return feed && check_feed(call, graph, feed) ? feed : NULL;
}

rg_array *rg_arrays_of_data(rg_arena *arena, const rg_datum *data, rg_values values,
                            rg_error *error)
{
    rg_array *arrays = RG_NEW_ARRAY(arena, rg_array, values.count + 1), *next = arrays;
    for (size_t i = 0; i < values.count; i++) {
        const char *name = rg_strdup(arena, rg_str_of(values.items[i]->name));
        if (data[i].kind == RG_DATUM_ABSENT)
            continue;
        if (data[i].kind != RG_DATUM_TENSOR) {
            rg_fail_as(error, RG_FAULT_UNSUPPORTED,
                       "'%s' is a sequence or an empty optional, which only a file can hold",
                       rg_escape(arena, name));
            return NULL;
        }
        const rg_tensor *tensor = rg_tensor_ready(arena, data[i].tensor);
        *next++ = (rg_array){name, (int32_t)tensor->dtype, (size_t)tensor->rank, tensor->dims,
                             tensor->data};
    }
    return arrays;
}
