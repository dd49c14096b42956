/* From a model to files: decides where the weights go. */
#include <inttypes.h>

#include "onnx_io/destination.h"
#include "onnx_io/leading.h"
#include "onnx_io/model_file.h"
#include "onnx_io/tensor_proto.h"
#include "onnx_io/to_proto.h"

/* Runtimes read shapes and axes before external data, so small tensors must stay inline. */
enum { SMALLEST_EXTERNAL = 1024 };

/* A large tensor starts on a page so that it can be mapped, and any other on a cache line. */
enum { LARGE_TENSOR = 1 << 20, PAGE = 4096, CACHE_LINE = 64 };

typedef struct saver {
    rg_arena *arena;
    const rg_model *model;
    const rg_model_origin *origin;
    const char *path;
    rg_destination destination;
    rg_onnx_weights mode;
    rg_output_file_options draft_options;
    Onnx__ModelProto *proto;

    rg_places extents;                      /* of the new data file, in order */
    rg_map extents_by_bytes;                /* so that tensors which share data go on sharing it */
    Onnx__StringStringEntryProto *location; /* one entry, shared by all tensors in that file */
    uint64_t data_size, kept_size, size;
    rg_error *error;
} saver;

static bool fail_at_path(const saver *s)
{
    return rg_fail_within(s->error, "%s: cannot write", rg_escape(s->arena, s->path));
}

static size_t size_of(const Onnx__ModelProto *proto)
{
    return protobuf_c_message_get_packed_size(&proto->base);
}

static bool check_fits(const Onnx__ModelProto *proto, rg_error *error)
{
    size_t size = size_of(proto);
    return size <= RG_MAX_MESSAGE_BYTES ||
           rg_fail(error,
                   "the model would have %zu bytes, and without external data ONNX holds 2 GB",
                   size);
}

/* ---- Placing weights ---- */

static Onnx__StringStringEntryProto *new_entry(saver *s, const char *key, const char *value)
{
    Onnx__StringStringEntryProto *entry =
        rg_wire_copy(s->arena, &onnx__string_string_entry_proto__descriptor, NULL);
    entry->key = (char *)key;
    entry->value = (char *)value;
    return entry;
}

static void make_external(saver *s, Onnx__TensorProto *proto,
                          Onnx__StringStringEntryProto *location, rg_placed place)
{
    Onnx__StringStringEntryProto *entries[] = {
        location,
        new_entry(s, "offset", rg_sprintf(s->arena, "%" PRIu64, place.offset)),
        new_entry(s, "length", rg_sprintf(s->arena, "%zu", place.bytes.length)),
    };
    rg_tensor_proto_clear_data(proto);
    proto->has_data_location = true;
    proto->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    proto->n_external_data = RG_COUNT(entries);
    proto->external_data = rg_alloc_copy(s->arena, entries, 1, sizeof entries);
}

static rg_placed place_in_data_file(saver *s, rg_str bytes)
{
    void **slot = rg_map_slot(&s->extents_by_bytes, RG_KEY(bytes));
    if (!*slot) {
        uint64_t alignment = bytes.length >= LARGE_TENSOR ? PAGE : CACHE_LINE;
        rg_placed *place = *slot = RG_NEW(s->arena, rg_placed);
        *place = (rg_placed){bytes, (s->data_size + alignment - 1) / alignment * alignment};
        s->data_size = place->offset + bytes.length;
        rg_vec_push(s->arena, &s->extents, *place);
    }
    return *(rg_placed *)*slot;
}

static bool keep_in_place(saver *s, Onnx__TensorProto *proto, const rg_input_file *file,
                          rg_str bytes)
{
    const char *location = rg_path_under(file->real_path, s->destination.folder);
    if (!location)
        return rg_fail(s->error, "it cannot keep using %s, which is outside its folder",
                       rg_escape(s->arena, file->real_path));
    rg_placed place = {bytes, (uint64_t)(bytes.data - file->bytes.data)};
    make_external(s, proto, new_entry(s, "location", location), place);
    rg_destination_keep(&s->destination, file);
    s->kept_size += bytes.length;
    return true;
}

/* Empty for strings, and for unknown types in typed fields: those have no raw form. */
static rg_str raw_bytes(saver *s, rg_weight weight)
{
    if (weight.tensor->dtype == RG_STRING)
        return (rg_str){0};
    if (weight.proto->has_raw_data && weight.proto->raw_data.len)
        return rg_str_of_binary(weight.proto->raw_data);
    const rg_tensor *packed = rg_tensor_packed(s->arena, weight.tensor);
    return (rg_str){packed->data, rg_tensor_bytes(packed)};
}

static bool place_weight(saver *s, rg_weight weight)
{
    rg_str bytes = raw_bytes(s, weight);
    if (bytes.length < SMALLEST_EXTERNAL)
        return true;
    const rg_input_file *file = rg_input_files_find(&s->origin->inputs, bytes.data);
    if (s->mode == RG_ONNX_WEIGHTS_KEEP && file && file != s->origin->file)
        return keep_in_place(s, weight.proto, file, bytes);
    make_external(s, weight.proto, s->location, place_in_data_file(s, bytes));
    return true;
}

static bool wants_external(const saver *s)
{
    if (s->mode == RG_ONNX_WEIGHTS_INLINE || s->mode == RG_ONNX_WEIGHTS_EXTERNAL)
        return s->mode == RG_ONNX_WEIGHTS_EXTERNAL;
    return !s->destination.is_stream &&
           (s->origin->has_external_data || size_of(s->proto) > RG_MAX_MESSAGE_BYTES);
}

static bool place_weights(saver *s, const rg_weight_list *weights)
{
    if (!wants_external(s))
        return true;
    if (s->destination.is_stream)
        return rg_fail(s->error, "external data needs an output that is a file");
    for (size_t i = 0; i < weights->count; i++)
        if (!place_weight(s, weights->items[i]))
            return false;
    return true;
}

/* ---- Files ---- */

static rg_output_file *draft_model(saver *s, const char *data_path)
{
    s->location->value = (char *)rg_path_name(data_path);
    rg_output_file *output =
        rg_output_file_open(s->arena, s->path, size_of(s->proto), s->draft_options, s->error);
    if (output)
        rg_wire_pack_to_draft(&s->proto->base, output);
    return output && rg_output_file_close(output) ? output : NULL;
}

/* Its name is chosen later. Until then, it has the model's path and permissions. */
static rg_output_file *draft_data(saver *s)
{
    static const char padding[PAGE];
    rg_output_file *output =
        rg_output_file_open(s->arena, s->path, s->data_size, s->draft_options, s->error);
    for (size_t i = 0; output && i < s->extents.count; i++) {
        rg_output_file_add(output, (rg_str){padding, s->extents.items[i].offset - output->size});
        rg_output_file_add(output, s->extents.items[i].bytes);
    }
    return output && rg_output_file_close(output) ? output : NULL;
}

/* Two files cannot be replaced in one step, and the old model must never meet the new data. So an
 * interim model, which uses a twin of the new data under a temporary name, stands in meanwhile. */
static bool replace_both(saver *s, rg_output_file *model, rg_output_file *data)
{
    rg_output_file *twin = rg_output_file_link(data);
    twin = twin ? twin : draft_data(s);
    rg_output_file *interim = twin ? draft_model(s, twin->temporary) : NULL;
    if (!interim || !rg_output_file_publish(interim))
        return false;
    if (rg_output_file_publish(data) && rg_output_file_publish(model))
        return true;
    twin->temporary = NULL; /* the interim model stays, and needs it */
    return false;
}

static bool claim(saver *s)
{
    bool done = rg_destination_claim(&s->destination, &s->draft_options, s->error) &&
                (!s->extents.count || rg_destination_choose_data_path(&s->destination, s->error));
    return done || fail_at_path(s);
}

/* Each returns the published model, or NULL. Other runs wait from the claim on, so the weights are
 * written before it. */
static const rg_output_file *write_model(saver *s)
{
    rg_output_file *model = draft_model(s, "");
    return model && claim(s) && rg_output_file_publish(model) ? model : NULL;
}

static const rg_output_file *write_model_and_data(saver *s)
{
    rg_output_file *data = draft_data(s);
    if (!data || !claim(s))
        return NULL;
    rg_output_file_redirect(data, s->destination.data_path);
    rg_output_file *model = draft_model(s, data->path);
    if (!model)
        return NULL;
    bool done = rg_path_exists(s->path) && rg_path_exists(data->path)
                    ? replace_both(s, model, data)
                    : rg_output_file_publish(data) && rg_output_file_publish(model);
    return done ? model : NULL;
}

static bool write_files(saver *s)
{
    s->draft_options.is_durable = s->destination.replaces_input;
    const rg_output_file *model = s->extents.count ? write_model_and_data(s) : write_model(s);
    if (!model)
        return false;
    rg_destination_remove_old_data(&s->destination);
    s->size = model->size + s->data_size + s->kept_size;
    return true;
}

static const rg_map *list_deferred(rg_arena *arena, const rg_weight_list *weights)
{
    rg_map *deferred = RG_COPY_ARRAY(arena, rg_map, &(rg_map){arena}, 1);
    for (size_t i = 0; i < weights->count; i++)
        if (weights->items[i].tensor->recipe)
            rg_map_put(deferred, RG_KEY(weights->items[i].tensor), weights->items[i].tensor);
    return deferred;
}

static bool save(void *context)
{
    saver *s = context;
    rg_weight_list weights = {0};
    s->location = new_entry(s, "location", "");
    s->proto = rg_model_to_proto(s->arena, s->model, &weights);
    s->draft_options.deferred = list_deferred(s->arena, &weights);
    bool is_planned =
        rg_destination_open(s->arena, s->path, s->origin, &s->destination, s->error) &&
        place_weights(s, &weights) && check_fits(s->proto, s->error);
    return is_planned ? write_files(s) : fail_at_path(s);
}

static rg_head_start *head_start_of(const rg_model *model)
{
    const rg_model_origin *origin = model->origin;
    return origin ? origin->next_write->head_start : NULL;
}

bool rg_onnx_write_file(const rg_model *model, const char *path, rg_onnx_write_options options,
                        uint64_t *size, rg_error *error)
{
    static const rg_model_origin no_origin;
    rg_arena *arena = rg_arena_child(model->arena);
    saver s = {.arena = arena,
               .model = model,
               .origin = model->origin ? model->origin : &no_origin,
               .path = path,
               .mode = options.weights,
               .extents_by_bytes = {.arena = arena},
               .error = error};
    s.draft_options = (rg_output_file_options){.inputs = &s.origin->inputs,
                                               .is_cancelled = options.is_cancelled,
                                               .context = options.context,
                                               .model = model,
                                               .head_start = head_start_of(model)};
    /* Under a guard of its own, so that the folder is unlocked even when memory runs out. */
    bool done = rg_arena_guard(arena, save, &s, error);
    rg_arena_free(arena);
    rg_head_start_end(head_start_of(model));
    if (done && size)
        *size = s.size;
    return done;
}

bool rg_onnx_write_memory(const rg_model *model, rg_arena *arena, rg_str *bytes, rg_error *error)
{
    rg_head_start_end(head_start_of(model));
    rg_arena *scratch = rg_arena_child(arena);
    rg_weight_list weights = {0};
    const Onnx__ModelProto *proto = rg_model_to_proto(scratch, model, &weights);
    bool fits = check_fits(proto, error);
    for (size_t i = 0; fits && i < weights.count; i++)
        if (weights.items[i].tensor->recipe)
            weights.items[i].proto->raw_data.data =
                rg_tensor_copy(scratch, weights.items[i].tensor)->data;
    if (fits)
        *bytes = rg_wire_pack(arena, &proto->base);
    rg_arena_free(scratch);
    return fits;
}

/* ---- Writing ahead ---- */

void rg_onnx_write_ahead(const rg_model *model)
{
    if (!rg_head_start_serves(head_start_of(model), model))
        return;
    const rg_model_origin *origin = model->origin;
    rg_arena *arena = rg_arena_child(model->arena);
    rg_weight_list weights = {0};
    saver s = {.arena = arena,
               .origin = origin,
               .mode = origin->next_write->weights,
               .proto = rg_leading_weights_to_proto(arena, model, &weights),
               .extents_by_bytes = {.arena = arena}};
    place_weights(&s, &weights);
    rg_places places =
        s.extents.count ? s.extents : rg_wire_places(arena, &s.proto->base, RG_LEAST_LEADING);
    rg_head_start_plan(head_start_of(model), arena, places, list_deferred(arena, &weights));
    rg_arena_free(arena);
}

void rg_onnx_prepare_write(rg_model *model, const char *path, rg_onnx_weights weights)
{
    const rg_model_origin *origin = model->origin;
    if (!origin)
        return;
    rg_head_start_end(origin->next_write->head_start);
    if (weights == RG_ONNX_WEIGHTS_KEEP)
        return;
    *origin->next_write =
        (rg_next_write){rg_head_start_new(model, &origin->inputs, path, origin->size), weights};
    rg_onnx_write_ahead(model);
}
