#include "backend_cuda/load.h"

#include "base/system/process.h"
#include "base/text.h"
#include "base/vec.h"

/* The module lies beside the file that holds this code or, for an installed command, with the
 * libraries. Its name has the version in it, as the two sides share structs. */
static const char *const folders[] = {"", RG_CUDA_MODULE_FOLDER "/"};

static const char *own_folder(rg_arena *arena)
{
    rg_path_buffer path;
    if (!rg_own_path(&path))
        return NULL;
    return rg_strdup(arena, (rg_str){path.text, (size_t)(rg_path_name(path.text) - path.text) - 1});
}

static const char *find_module(rg_arena *arena, rg_error *error)
{
    const char *home = own_folder(arena);
    for (size_t i = 0; home && i < RG_COUNT(folders); i++) {
        const char *path = rg_sprintf(arena, "%s/%s%s", home, folders[i], RG_CUDA_MODULE);
        if (rg_fs_stat(path, &(rg_entry_status){0}))
            return path;
    }
    rg_fail_as(error, RG_FAULT_UNSUPPORTED,
               "the CUDA module is missing: there is no %s in %s; build regraft with the CUDA "
               "Toolkit and -DREGRAFT_CUDA=ON",
               RG_CUDA_MODULE, home ? rg_escape(arena, home) : "a folder that can be found");
    return NULL;
}

static void close_device(void *device)
{
    ((rg_device *)device)->close(device);
}

/* The module is never unloaded: CUDA's runtime leaves threads and exit handlers behind. */
rg_device *rg_device_load(rg_arena *arena, rg_error *error)
{
    const char *path = find_module(arena, error);
    if (!path)
        return NULL;
    char cause[sizeof error->message / 2] = "it has no rg_device_open";
    void *module = rg_library_open(path, cause, sizeof cause);
    rg_device *(*open)(rg_error *) = module ? rg_library_find(module, "rg_device_open") : NULL;
    if (!open) {
        rg_fail_as(error, RG_FAULT_UNSUPPORTED,
                   "the CUDA module or a library that it needs cannot be loaded: %s",
                   rg_escape(arena, cause));
        return NULL;
    }
    rg_device *device = open(error);
    if (device)
        rg_arena_defer(arena, close_device, device);
    return device;
}
