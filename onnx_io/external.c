#include "onnx_io/external.h"

#include "base/map.h"
#include "onnx_io/tensor_proto.h"

typedef struct file_resolver {
    rg_arena *arena;
    const char *folder;
    rg_model_origin *origin;
    rg_map by_location, by_real_path;
    rg_error *error;
} file_resolver;

static const char *entry(const Onnx__TensorProto *tensor, const char *key)
{
    const char *value = "";
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (rg_streq(rg_or_empty(tensor->external_data[i]->key), key))
            value = rg_or_empty(tensor->external_data[i]->value);
    return value;
}

/* 0 when absent. */
static bool number_entry(file_resolver *r, const Onnx__TensorProto *tensor, const char *key,
                         int64_t *number)
{
    const char *text = entry(tensor, key);
    *number = 0;
    for (const char *digit = text; *digit; digit++)
        if (*digit < '0' || *digit > '9' || !rg_checked_mul(*number, 10, number) ||
            !rg_checked_add(*number, *digit - '0', number))
            return rg_fail(r->error, "the %s '%s' is not a number of bytes", key,
                           rg_escape(r->arena, text));
    return true;
}

/* In a Hugging Face cache, the model and its data are both links into one other folder. */
static bool is_allowed(const file_resolver *r, const char *real_path)
{
    const char *folder = rg_path_resolve(r->arena, r->folder);
    const rg_input_file *model = r->origin->file;
    return (folder && rg_path_under(real_path, folder)) ||
           (model && rg_path_under(real_path, rg_path_folder(r->arena, model->real_path)));
}

static bool locate(file_resolver *r, const char *location, const char **real_path)
{
    if (!r->folder)
        return rg_fail(r->error, "a model from memory or a pipe has no folder to look in");
    if (!rg_path_leads_down(location))
        return rg_fail(r->error, "the location is outside the model's folder");
    *real_path = rg_path_resolve(r->arena, rg_sprintf(r->arena, "%s/%s", r->folder, location));
    if (!*real_path)
        return rg_fail_with_errno(r->error);
    return is_allowed(r, *real_path) ||
           rg_fail(r->error, "the location leads outside the model's folder");
}

static const rg_input_file *data_file(file_resolver *r, const char *location)
{
    const rg_input_file *file = rg_map_get(&r->by_location, rg_str_of(location));
    const char *real_path = "";
    if (file || !locate(r, location, &real_path))
        return file;

    file = rg_map_get(&r->by_real_path, rg_str_of(real_path));
    if (!file && (file = rg_input_file_map(r->arena, real_path, r->error))) {
        rg_map_put(&r->by_real_path, rg_str_of(real_path), file);
        rg_vec_push(r->arena, &r->origin->inputs, file);
        r->origin->size += file->bytes.length;
    }
    rg_map_put(&r->by_location, rg_str_of(location), file);
    return file;
}

static bool point_into(file_resolver *r, Onnx__TensorProto *tensor, const char *location)
{
    int64_t offset, length;
    if (!number_entry(r, tensor, "offset", &offset) || !number_entry(r, tensor, "length", &length))
        return false;
    const rg_input_file *file = data_file(r, location);
    if (!file)
        return false;
    if (rg_is_lfs_pointer(file->bytes))
        return rg_fail(r->error, RG_LFS_POINTER_MESSAGE);

    size_t start = (size_t)offset, size = (size_t)length, end = file->bytes.length;
    if (!size && !rg_tensor_proto_raw_size(tensor, &size) && start < end)
        size = end - start;
    if (start > end || size > end - start)
        return rg_fail(r->error, "is cut short: it has %zu bytes, and %zu are needed from byte %zu",
                       end, size, start);

    rg_tensor_proto_clear_data(tensor);
    tensor->has_raw_data = true;
    tensor->raw_data = rg_binary_of_str((rg_str){file->bytes.data + start, size});
    tensor->has_data_location = false;
    tensor->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__DEFAULT;
    tensor->n_external_data = 0;
    return true;
}

static bool resolve(void *context, ProtobufCMessage *message)
{
    file_resolver *r = context;
    if (message->descriptor != &onnx__tensor_proto__descriptor)
        return true;
    Onnx__TensorProto *tensor = (Onnx__TensorProto *)message;
    if (tensor->data_location != ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return true;

    r->origin->has_external_data = true;
    const char *location = entry(tensor, "location");
    if (*location ? point_into(r, tensor, location) : rg_fail(r->error, "no location is given"))
        return true;
    return rg_fail_within(r->error, "external data '%s' of tensor '%s'",
                          rg_escape(r->arena, location),
                          rg_escape(r->arena, rg_or_empty(tensor->name)));
}

bool rg_external_resolve(rg_arena *arena, Onnx__ModelProto *proto, const char *folder,
                         rg_model_origin *origin, rg_error *error)
{
    file_resolver r = {arena, folder, origin, {.arena = arena}, {.arena = arena}, error};
    return rg_wire_walk(&proto->base, resolve, &r);
}
