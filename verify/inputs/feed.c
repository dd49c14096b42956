#include "verify/inputs/feed.h"

#include <errno.h>

#include "base/system/paths.h"
#include "onnx_io/tensor_file.h"

bool rg_input_is_required(const rg_value *input)
{
    return !input->initializer && !input->is_sparse;
}

bool rg_input_is_fed(const rg_value *input)
{
    return rg_input_is_required(input) || input->graph->model->ir_version >= 4;
}

rg_values rg_output_values(rg_arena *arena, const rg_graph *graph)
{
    rg_values values = {0};
    for (size_t i = 0; i < graph->outputs.count; i++)
        rg_vec_push(arena, &values, graph->outputs.items[i]->use.value);
    return values;
}

static const char *numbered_path(rg_arena *arena, const char *folder, const char *stem, size_t n)
{
    return rg_sprintf(arena, "%s/%s_%zu.pb", folder, stem, n);
}

/* The N of each input's input_N.pb. */
static size_t *file_numbers(rg_arena *arena, const rg_graph *graph)
{
    size_t *numbers = RG_NEW_ARRAY(arena, size_t, graph->inputs.count), next = 0;
    for (int required = true; required >= 0; required--)
        for (size_t i = 0; i < graph->inputs.count; i++)
            if (rg_input_is_required(graph->inputs.items[i]) == required)
                numbers[i] = next++;
    return numbers;
}

static bool exists(const char *path)
{
    return rg_fs_stat(path, &(rg_entry_status){0});
}

static bool read_input(rg_arena *arena, const rg_value *input, const char *folder, size_t number,
                       rg_datum *datum, rg_error *error)
{
    const char *numbered = numbered_path(arena, folder, "input", number);
    const char *named = rg_sprintf(arena, "%s/%s.npy", folder, input->name);
    const char *name = rg_escape(arena, input->name);
    if (input->declared.kind == RG_KIND_OTHER)
        return rg_fail_as(error, RG_FAULT_UNSUPPORTED,
                          "input '%s' is a map, a sparse tensor or a nested sequence, which "
                          "cannot be evaluated",
                          name);
    if (exists(numbered) && exists(named))
        return rg_fail(error, "%s: both input_%zu.pb and %s.npy give input '%s'", folder, number,
                       name, name);
    if (exists(named)) {
        *datum = rg_datum_of(rg_tensor_read_npy(arena, named, error));
        return datum->tensor != NULL;
    }
    if (!exists(numbered))
        return !rg_input_is_required(input) ||
               rg_fail(error, "%s: input '%s' needs input_%zu.pb or %s.npy", folder, name, number,
                       name);

    if (!rg_datum_read_pb(arena, numbered, input->declared.kind, datum, error))
        return false;
    if (datum->kind == RG_DATUM_SEQUENCE && !datum->count)
        datum->dtype = input->declared.dtype;
    return true;
}

static rg_datum *read_folder(rg_arena *arena, const rg_graph *graph, const char *folder,
                             rg_error *error)
{
    if (!exists(rg_sprintf(arena, "%s/.", folder))) {
        rg_fail(error, "%s: %s", folder, strerror(errno));
        return NULL;
    }
    const char *extra = numbered_path(arena, folder, "input", graph->inputs.count);
    if (exists(extra)) {
        rg_fail(error, "%s: the model has only %zu inputs", extra, graph->inputs.count);
        return NULL;
    }
    rg_datum *feed = RG_NEW_ARRAY(arena, rg_datum, graph->inputs.count);
    const size_t *numbers = file_numbers(arena, graph);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const rg_value *input = graph->inputs.items[i];
        if (rg_input_is_fed(input) &&
            !read_input(arena, input, folder, numbers[i], &feed[i], error))
            return NULL;
    }
    return feed;
}

static rg_datum *read_archive(rg_arena *arena, const rg_graph *graph, const char *path,
                              rg_error *error)
{
    rg_named_tensors arrays;
    if (!rg_tensors_read_npz(arena, path, &arrays, error))
        return NULL;
    rg_map by_name = {arena};
    rg_text names = {.arena = arena};
    for (size_t i = 0; i < arrays.count; i++) {
        rg_map_put(&by_name, rg_str_of(arrays.items[i].name), arrays.items[i].tensor);
        rg_text_printf(&names, "%s'%s'", i ? ", " : "", rg_escape(arena, arrays.items[i].name));
    }
    rg_datum *feed = RG_NEW_ARRAY(arena, rg_datum, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const rg_value *input = graph->inputs.items[i];
        const rg_tensor *tensor = rg_map_get(&by_name, rg_str_of(input->name));
        if (tensor && rg_input_is_fed(input)) {
            feed[i] = rg_datum_of(tensor);
        } else if (rg_input_is_required(input)) {
            rg_fail(error, "%s: input '%s' is missing; the arrays are: %s", rg_escape(arena, path),
                    rg_escape(arena, input->name), names.length ? rg_text_string(&names) : "none");
            return NULL;
        }
    }
    return feed;
}

rg_datum *rg_feed_read(rg_arena *arena, const rg_graph *graph, const char *path, rg_error *error)
{
    bool is_file = exists(path) && !exists(rg_sprintf(arena, "%s/.", path));
    return (is_file ? read_archive : read_folder)(arena, graph, path, error);
}

bool rg_make_folder(const char *folder, rg_error *error)
{
    return rg_fs_make_folder(folder) || errno == EEXIST ||
           rg_fail(error, "%s: %s", folder, strerror(errno));
}

bool rg_feed_write(rg_arena *scratch, const rg_graph *graph, const rg_datum *feed,
                   const char *folder, rg_error *error)
{
    const size_t *numbers = file_numbers(scratch, graph);
    bool done = rg_make_folder(folder, error);
    for (size_t i = 0; done && i < graph->inputs.count; i++) {
        const rg_value *input = graph->inputs.items[i];
        done = feed[i].kind == RG_DATUM_ABSENT ||
               rg_datum_write_pb(scratch, numbered_path(scratch, folder, "input", numbers[i]),
                                 input->name, input->declared.kind, feed[i], error);
    }
    return done;
}

bool rg_outputs_write(rg_arena *scratch, const rg_graph *graph, const rg_datum *outputs,
                      const char *folder, rg_error *error)
{
    bool done = rg_make_folder(folder, error);
    for (size_t i = 0; done && i < graph->outputs.count; i++) {
        const rg_output *output = graph->outputs.items[i];
        done = rg_datum_write_pb(scratch, numbered_path(scratch, folder, "output", i),
                                 output->use.value->name, output->declared.kind, outputs[i], error);
    }
    return done;
}
