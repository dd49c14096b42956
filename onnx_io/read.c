/* From bytes to a model, saying what the bytes are when they are something else. */
#include <inttypes.h>

#include "base/system/process.h"
#include "onnx_io/external.h"
#include "onnx_io/from_proto.h"
#include "onnx_io/leading.h"
#include "onnx_io/model_file.h"

enum { OLDEST_IR_VERSION = 3, MOST_ATTEMPTS = 16 };

/* Writers put ir_version, the varint numbered 1, first. */
enum { IR_VERSION_TAG = 0x08 };

static const struct {
    size_t offset;
    const char *magic, *what;
} lookalikes[] = {
    {0, "PK\3\4", "a zip archive, such as a PyTorch checkpoint"},
    {0, "\x1f\x8b", "compressed with gzip"},
    {0, "GGUF", "a GGUF file"},
    {0, "<!", "a web page"},
    {0, "<html", "a web page"},
    {0, "<", "text; only the binary form is read"},
    {4, "ORTM", "in onnxruntime's own format"},
    {4, "TFL3", "a TensorFlow Lite model"},
    {8, "{\"", "a safetensors file"},
};

static bool fail_not_onnx(rg_str bytes, rg_error *error)
{
    if (!bytes.length)
        return rg_fail(error, "is empty");
    if (rg_is_lfs_pointer(bytes))
        return rg_fail(error, RG_LFS_POINTER_MESSAGE);
    for (size_t i = 0; i < RG_COUNT(lookalikes); i++) {
        size_t offset = lookalikes[i].offset, length = strlen(lookalikes[i].magic);
        if (bytes.length >= offset + length &&
            memcmp(bytes.data + offset, lookalikes[i].magic, length) == 0)
            return rg_fail(error, "is not an ONNX model: it is %s", lookalikes[i].what);
    }
    return rg_fail(error, "is not an ONNX model");
}

/* `proto` is NULL, with the error set, if the bytes could not be unpacked. */
static bool check_header(const Onnx__ModelProto *proto, rg_str bytes, rg_error *error)
{
    bool starts_like_onnx = bytes.length && bytes.data[0] == IR_VERSION_TAG;
    if ((!proto || !proto->graph) && !starts_like_onnx)
        return fail_not_onnx(bytes, error);
    if (!proto)
        return false;
    if (!proto->graph)
        return rg_fail(error, "has no graph: it is cut short, or not an ONNX model");
    if (proto->ir_version < OLDEST_IR_VERSION)
        return rg_fail(error, "has IR version %" PRId64 ", and the oldest that can be read is %d",
                       proto->ir_version, OLDEST_IR_VERSION);
    if (!proto->n_opset_import)
        return rg_fail(error, "imports no operator set: it is cut short, or lacks opset_import");
    return true;
}

static void release(const void *origin, rg_str bytes)
{
    const rg_input_file *file =
        rg_input_files_find(&((const rg_model_origin *)origin)->inputs, bytes.data);
    if (file)
        rg_input_file_release(file, bytes);
}

static rg_model *read_bytes(rg_arena *arena, rg_str bytes, const rg_input_file *file,
                            const char *path, const char *folder, rg_error *error)
{
    double start = rg_now();
    Onnx__ModelProto *proto =
        rg_wire_unpack(arena, &onnx__model_proto__descriptor, bytes, file, error);
    if (!check_header(proto, bytes, error))
        return NULL;

    rg_model_origin *origin = RG_NEW(arena, rg_model_origin);
    *origin = (rg_model_origin){.proto = proto, .file = file, .size = bytes.length, .path = path};
    origin->has_initializers_first = rg_has_initializers_first(bytes);
    origin->next_write = RG_NEW(arena, rg_next_write);
    if (file)
        rg_vec_push(arena, &origin->inputs, file);
    if (!rg_external_resolve(arena, proto, folder, origin, error))
        return NULL;
    rg_input_files_sort(&origin->inputs);
    rg_model *model = rg_model_from_proto(arena, origin, error);
    if (model)
        model->release = release;
    origin->seconds = rg_now() - start;
    return model;
}

/* A run replaces a model before its data, so while `path` still leads to the file that was read,
 * the data that was found belongs to it. Otherwise this starts again. */
static rg_model *read_with_own_data(rg_arena *arena, const char *path, rg_error *error)
{
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        const rg_input_file *file = rg_input_file_map(arena, path, error);
        if (!file)
            return NULL;
        if (file->is_descriptor)
            return read_bytes(arena, file->bytes, file, path, NULL, error);
        rg_model *model =
            read_bytes(arena, file->bytes, file, path, rg_path_folder(arena, path), error);
        if (rg_input_file_is_at(file, path))
            return model;
    }
    rg_fail(error, "keeps being replaced while it is read");
    return NULL;
}

rg_model *rg_onnx_read_file(rg_arena *arena, const char *path, rg_error *error)
{
    rg_model *model = read_with_own_data(arena, rg_strdup(arena, rg_str_of(path)), error);
    if (!model)
        rg_fail_within(error, "%s", rg_escape(arena, path));
    return model;
}

rg_model *rg_onnx_read_memory(rg_arena *arena, rg_str bytes, const char *folder, rg_error *error)
{
    rg_model *model = read_bytes(arena, bytes, NULL, NULL, folder, error);
    if (!model)
        rg_fail_within(error, "the model in memory");
    return model;
}

rg_onnx_source rg_onnx_source_of(const rg_model *model)
{
    const rg_model_origin *origin = model->origin;
    return origin ? (rg_onnx_source){origin->path, origin->size, origin->seconds}
                  : (rg_onnx_source){0};
}

bool rg_onnx_is_source(const rg_model *model, const char *path)
{
    const rg_model_origin *origin = model->origin;
    return origin && rg_input_files_at(&origin->inputs, path);
}
