#include "backend_cuda/load.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "base/vec.h"

/* The module lies beside the file that holds this code or, for an installed command, with the
 * libraries. Its name has the version in it, as the two sides share structs. */
static const char *const folders[] = {"", RG_CUDA_MODULE_FOLDER "/"};

static const char *own_folder(rg_arena *arena)
{
    Dl_info info;
    struct link_map *object = NULL;
    char path[PATH_MAX];
    if (!dladdr1(folders, &info, (void **)&object, RTLD_DL_LINKMAP) ||
        !realpath(*object->l_name ? object->l_name : "/proc/self/exe", path))
        return NULL;
    return rg_strdup(arena, rg_str_of(dirname(path)));
}

static const char *find_module(rg_arena *arena, rg_error *error)
{
    const char *home = own_folder(arena);
    for (size_t i = 0; home && i < RG_COUNT(folders); i++) {
        const char *path = rg_sprintf(arena, "%s/%s%s", home, folders[i], RG_CUDA_MODULE);
        if (access(path, F_OK) == 0)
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
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    rg_device *(*open)(rg_error *) = module ? dlsym(module, "rg_device_open") : NULL;
    if (!open) {
        rg_fail_as(error, RG_FAULT_UNSUPPORTED,
                   "the CUDA module or a library that it needs cannot be loaded: %s",
                   rg_escape(arena, dlerror()));
        return NULL;
    }
    rg_device *device = open(error);
    if (device)
        rg_arena_defer(arena, close_device, device);
    return device;
}
