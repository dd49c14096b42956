#include "onnx_io/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* The first is a multiple of every page size. The kernel may map the second for one touched byte.
 */
enum { SMALL_CLUSTER = 1 << 16, LARGE_CLUSTER = 1 << 21 };

bool rg_fail_with_errno(rg_error *error)
{
    char buffer[128];
    return rg_fail_as(error, errno == ENOMEM ? RG_FAULT_MEMORY : RG_FAULT_INVALID, "%s",
                      strerror_r(errno, buffer, sizeof buffer));
}

static void unmap(void *resource)
{
    const rg_input_file *input = resource;
    munmap((void *)input->bytes.data, input->bytes.length);
}

static bool map_descriptor(int descriptor, rg_input_file *input, rg_error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return rg_fail_with_errno(error);
    if (!S_ISREG(status.st_mode))
        return rg_fail(error, S_ISDIR(status.st_mode) ? "is a folder, not a file"
                                                      : "is a pipe or a device, not a file");
    size_t size = (size_t)status.st_size;
    const char *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : "";
    if (data == MAP_FAILED)
        return rg_fail_with_errno(error);
    input->bytes = (rg_str){data, size};
    input->status = status;
    return true;
}

const rg_input_file *rg_input_file_map(rg_arena *arena, const char *path, rg_error *error)
{
    rg_input_file *input = RG_NEW(arena, rg_input_file);
    const char *resolved = rg_path_resolve(arena, path);
    input->real_path = resolved ? resolved : rg_strdup(arena, rg_str_of(path));

    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        rg_fail_with_errno(error);
        return NULL;
    }
    bool mapped = map_descriptor(descriptor, input, error);
    close(descriptor);
    if (mapped && input->bytes.length)
        rg_arena_defer(arena, unmap, input);
    return mapped ? input : NULL;
}

static int compare_address(const void *address, const void *item)
{
    rg_str bytes = (*(const rg_input_file *const *)item)->bytes;
    uintptr_t at = (uintptr_t)address, start = (uintptr_t)bytes.data;
    return at < start ? -1 : at - start >= bytes.length;
}

static int compare_inputs(const void *a, const void *b)
{
    return compare_address((*(const rg_input_file *const *)a)->bytes.data, b);
}

void rg_input_files_sort(rg_input_files *inputs)
{
    if (inputs->count)
        qsort(inputs->items, inputs->count, sizeof *inputs->items, compare_inputs);
}

const rg_input_file *rg_input_files_find(const rg_input_files *inputs, const void *address)
{
    if (!inputs->count || !address)
        return NULL;
    const rg_input_file **found =
        bsearch(address, inputs->items, inputs->count, sizeof *inputs->items, compare_address);
    return found ? *found : NULL;
}

bool rg_input_file_is_at(const rg_input_file *input, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && rg_is_same_inode(&status, &input->status);
}

const rg_input_file *rg_input_files_at(const rg_input_files *inputs, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    for (size_t i = 0; i < inputs->count; i++)
        if (rg_is_same_inode(&status, &inputs->items[i]->status))
            return inputs->items[i];
    return NULL;
}

bool rg_input_file_is_modified(const rg_input_file *input)
{
    struct stat now;
    return stat(input->real_path, &now) == 0 && rg_is_same_inode(&now, &input->status) &&
           (now.st_size != input->status.st_size ||
            rg_nanoseconds(now.st_mtim) != rg_nanoseconds(input->status.st_mtim));
}

static void advise(const rg_input_file *input, rg_str part, size_t cluster, int advice)
{
    size_t lead = (size_t)(part.data - input->bytes.data) % cluster;
    madvise((void *)(part.data - lead), lead + part.length, advice);
}

void rg_input_file_prefetch(const rg_input_file *input, rg_str part)
{
#ifdef MADV_POPULATE_READ
    advise(input, part, SMALL_CLUSTER, MADV_POPULATE_READ);
#else
    advise(input, part, SMALL_CLUSTER, MADV_WILLNEED);
#endif
}

void rg_input_file_release(const rg_input_file *input, rg_str part)
{
    advise(input, part, LARGE_CLUSTER, MADV_DONTNEED);
}

bool rg_is_lfs_pointer(rg_str bytes)
{
    static const char start[] = "version https://git-lfs.";
    return bytes.length >= sizeof start && bytes.length < 1024 &&
           memcmp(bytes.data, start, sizeof start - 1) == 0;
}
