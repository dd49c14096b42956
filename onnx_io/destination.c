#include "onnx_io/destination.h"

#include "onnx_io/lock.h"

bool rg_destination_open(rg_arena *arena, const char *path, const rg_model_origin *origin,
                         rg_destination *d, rg_error *error)
{
    *d = (rg_destination){.arena = arena,
                          .origin = origin,
                          .path = path,
                          .is_stream = rg_path_is_stream(arena, path),
                          .kept = {.arena = arena}};
    d->folder = rg_path_resolve(arena, rg_path_folder(arena, path));
    if (!d->folder && !d->is_stream)
        return rg_fail_with_errno(error);
    const rg_input_file *input = rg_input_files_at(&origin->inputs, path);
    if (input && input != origin->file)
        return rg_fail(error, "it holds the input's external data");
    if (input && d->is_stream)
        return rg_fail(error, "it is redirected to the input");

    /* Replacing another link to the input leaves the input as it is, with need of its data. */
    d->replaces_input = input && rg_path_depends_on(arena, input->real_path, path);
    return true;
}

void rg_destination_keep(rg_destination *d, const rg_input_file *file)
{
    rg_map_put(&d->kept, RG_KEY(file), file);
}

static bool check_inputs(const rg_destination *d, rg_error *error)
{
    for (size_t i = 0; i < d->origin->inputs.count; i++) {
        const rg_input_file *input = d->origin->inputs.items[i];
        if (rg_input_file_is_modified(input))
            return rg_fail(error, "%s has changed since it was read",
                           rg_escape(d->arena, input->real_path));
        if (rg_map_get(&d->kept, RG_KEY(input)) && !rg_input_file_is_at(input, input->real_path))
            return rg_fail(error, "it cannot keep using %s, which has been replaced",
                           rg_escape(d->arena, input->real_path));
    }
    return true;
}

bool rg_destination_claim(rg_destination *d, const rg_output_file_options *options, rg_error *error)
{
    if (d->is_stream)
        return check_inputs(d, error);
    if (!rg_lock_folder(d->arena, d->folder, options, error) || !check_inputs(d, error))
        return false;
    rg_skimmed old = rg_skim(d->arena, d->path);
    d->old_data = old.data;
    return !rg_could_be_data(old.kind) || rg_check_is_no_data(d->arena, d->path, error);
}

typedef enum need { FREE, NEEDED, UNKNOWN /* with the error set */ } need;

static need need_of(rg_destination *d, const char *path, rg_error *error)
{
    if (!rg_path_exists(path))
        return FREE;
    const rg_input_file *input = rg_input_files_at(&d->origin->inputs, path);
    if (input && (!d->replaces_input || rg_map_get(&d->kept, RG_KEY(input))))
        return NEEDED;
    if (rg_path_is_stream(d->arena, path) || rg_skim(d->arena, path).kind == RG_FILE_MODEL)
        return NEEDED;
    if (!d->neighbours)
        d->neighbours = rg_neighbours_find(d->arena, d->folder, d->path, error);
    if (!d->neighbours)
        return UNKNOWN;
    return rg_neighbours_need(d->arena, d->neighbours, path) ? NEEDED : FREE;
}

bool rg_destination_choose_data_path(rg_destination *d, rg_error *error)
{
    need found;
    d->data_path = rg_sprintf(d->arena, "%s.data", d->path);
    for (int number = 1; (found = need_of(d, d->data_path, error)) == NEEDED; number++)
        d->data_path = rg_sprintf(d->arena, "%s.%d.data", d->path, number);
    return found == FREE;
}

/* Only we give such names, whereas PATH.data may be the work of anybody. */
static bool is_numbered(const rg_destination *d, const char *path)
{
    size_t length = strlen(d->path);
    if (strncmp(path, d->path, length) != 0 || path[length] != '.')
        return false;
    size_t digits = strspn(path + length + 1, "0123456789");
    return digits && rg_streq(path + length + 1 + digits, ".data");
}

void rg_destination_remove_old_data(rg_destination *d)
{
    for (size_t i = 0; i < d->old_data.count; i++) {
        const char *path = d->old_data.items[i];
        bool is_reused = d->data_path && rg_streq(path, d->data_path);
        if (is_numbered(d, path) && !is_reused && need_of(d, path, &(rg_error){0}) == FREE)
            rg_fs_remove(path);
    }
}
