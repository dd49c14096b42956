#include "onnx_io/neighbours.h"

#include <errno.h>

#include "base/text.h"
#include "onnx_io/output_file.h"

typedef struct folder_search {
    rg_arena *arena;
    const char *folder, *leaving;
    rg_neighbours found;
    rg_error *error;
} folder_search;

static bool has_model_name(const char *path)
{
    return rg_contains_in_any_case(rg_path_name(path), ".onnx");
}

/* A file may be private or gone. Any other failure leaves too much unknown to go on. */
static bool tolerate(const folder_search *s, const char *path, int failure)
{
    if (!failure || failure == EACCES || failure == EPERM || failure == ENOENT || failure == ESTALE)
        return true;
    errno = failure;
    rg_fail_with_errno(s->error);
    return rg_fail_within(s->error, "looking for other models: %s", rg_escape(s->arena, path));
}

static bool consider(folder_search *s, const char *path)
{
    rg_skimmed file = rg_skim(s->arena, path);
    rg_neighbour neighbour = {path, file.data};
    rg_entry_status status;
    if (file.kind == RG_FILE_UNREADABLE && has_model_name(path) && rg_fs_stat(path, &status))
        neighbour.unread_since = status.changed;
    if ((neighbour.data.count || neighbour.unread_since) &&
        !(s->leaving && rg_path_depends_on(s->arena, path, s->leaving)))
        rg_vec_push(s->arena, &s->found, neighbour);
    return tolerate(s, path, file.failure);
}

static void close_listing(void *resource)
{
    rg_listing **listing = resource;
    if (*listing)
        rg_listing_close(*listing);
}

static bool search_folder(folder_search *s, const char *folder)
{
    rg_arena *scratch = rg_arena_child(s->arena);
    rg_listing **listing = RG_NEW(scratch, rg_listing *);
    rg_arena_defer(scratch, close_listing, listing);
    *listing = rg_listing_open(folder);
    bool done = *listing || tolerate(s, folder, errno);
    if (!*listing && folder == s->folder)
        rg_vec_push(s->arena, &s->found, (rg_neighbour){folder, .unread_since = INT64_MAX});
    bool is_folder;
    for (const char *name; done && *listing && (name = rg_listing_next(*listing, &is_folder));)
        if (!is_folder && (folder == s->folder || has_model_name(name)) &&
            !rg_path_is_temporary(name))
            done = consider(s, rg_sprintf(s->arena, "%s/%s", folder, name));
    rg_arena_free(scratch);
    return done;
}

const rg_neighbours *rg_neighbours_find(rg_arena *arena, const char *folder, const char *leaving,
                                        rg_error *error)
{
    folder_search s = {.arena = arena, .folder = folder, .leaving = leaving, .error = error};
    for (; search_folder(&s, folder); folder = rg_path_folder(arena, folder))
        if (!folder[rg_path_root_length(folder)])
            return RG_COPY_ARRAY(arena, rg_neighbours, &s.found, 1);
    return NULL;
}

/* One that cannot be read is taken to use every file that is not newer than it. */
static bool may_use(rg_arena *arena, const rg_neighbour *neighbour, const char *path)
{
    for (size_t i = 0; i < neighbour->data.count; i++)
        if (rg_path_depends_on(arena, neighbour->data.items[i], path))
            return true;
    rg_entry_status status;
    return neighbour->unread_since && rg_fs_stat(path, &status) &&
           status.modified <= neighbour->unread_since;
}

bool rg_neighbours_need(rg_arena *arena, const rg_neighbours *neighbours, const char *path)
{
    for (size_t i = 0; i < neighbours->count; i++)
        if (may_use(arena, &neighbours->items[i], path))
            return true;
    return false;
}

/* Only one that names the file counts: a guess may cost a data file its name, but not a run. */
static bool check_neighbours_of(rg_arena *arena, const char *path, rg_error *error)
{
    const char *folder = rg_path_resolve(arena, rg_path_folder(arena, path));
    if (!folder)
        return rg_fail_with_errno(error);
    const rg_neighbours *all = rg_neighbours_find(arena, folder, NULL, error);
    for (size_t i = 0; all && i < all->count; i++)
        for (size_t k = 0; k < all->items[i].data.count; k++)
            if (rg_path_is_same_file(all->items[i].data.items[k], path))
                return rg_fail(error, "it holds the external data of %s",
                               rg_escape(arena, all->items[i].path));
    return all != NULL;
}

bool rg_check_is_no_data(rg_arena *arena, const char *path, rg_error *error)
{
    const char *target = rg_path_resolve(arena, path);
    bool is_link = target && !rg_path_depends_on(arena, target, path);
    return check_neighbours_of(arena, path, error) &&
           (!is_link || check_neighbours_of(arena, target, error));
}

bool rg_check_no_model_needs(rg_arena *arena, const char *path, rg_error *error)
{
    rg_file_kind kind = rg_skim(arena, path).kind;
    bool is_free = kind == RG_FILE_MODEL
                       ? rg_fail(error, "it holds a model")
                       : !rg_could_be_data(kind) || rg_check_is_no_data(arena, path, error);
    return is_free || rg_fail_within(error, "%s: cannot write", rg_escape(arena, path));
}
