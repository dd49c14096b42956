#include "onnx_io/input_file.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"

/* The first is a multiple of every page size. The kernel may map the second for one touched byte.
 */
enum { SMALL_CLUSTER = 1 << 16, LARGE_CLUSTER = 1 << 21 };

enum { FIRST_PIPE_BUFFER = 1 << 16 };

bool rg_fail_with_errno(rg_error *error)
{
    return rg_fail_as(error, errno == ENOMEM ? RG_FAULT_MEMORY : RG_FAULT_INVALID, "%s",
                      strerror(errno));
}

static void discard(void *resource)
{
    const rg_input_file *input = resource;
    if (input->mapping.data)
        rg_fs_unmap(&input->mapping);
    else if (input->status.kind == RG_ENTRY_PIPE)
        free((void *)input->bytes.data);
}

static bool read_pipe(rg_handle pipe, rg_input_file *input, rg_error *error)
{
    char *data = NULL;
    for (size_t size = 0, capacity = 0; size <= INT32_MAX;) {
        if (size == capacity) {
            capacity = capacity ? 2 * capacity : FIRST_PIPE_BUFFER;
            data = realloc((void *)input->bytes.data, capacity);
            if (!data)
                return rg_fail_as(error, RG_FAULT_MEMORY, "out of memory");
        }
        input->bytes = (rg_str){data, size};
        int64_t length = rg_fs_read(pipe, data + size, capacity - size);
        if (length <= 0)
            return length == 0 || rg_fail_with_errno(error);
        size += (size_t)length;
    }
    return rg_fail(error, "is longer than the 2 GB that ONNX holds");
}

static bool take_contents(rg_handle file, rg_input_file *input, rg_error *error)
{
    if (!rg_fs_fstat(file, &input->status))
        return rg_fail_with_errno(error);
    rg_entry_kind kind = input->status.kind;
    if (kind == RG_ENTRY_PIPE && input->is_descriptor)
        return read_pipe(file, input, error);
    if (kind != RG_ENTRY_FILE)
        return rg_fail(error, kind == RG_ENTRY_FOLDER ? "is a folder, not a file"
                                                      : "is a pipe or a device, not a file");
    size_t size = (size_t)input->status.size;
    if (size && !rg_fs_map(file, size, &input->mapping))
        return rg_fail_with_errno(error);
    input->bytes = (rg_str){size ? input->mapping.data : "", size};
    return true;
}

const rg_input_file *rg_input_file_map(rg_arena *arena, const char *path, rg_error *error)
{
    rg_input_file *input = RG_NEW(arena, rg_input_file);
    rg_arena_defer(arena, discard, input);
    const char *resolved = rg_path_resolve(arena, path);
    input->real_path = resolved ? resolved : rg_strdup(arena, rg_str_of(path));

    int descriptor = rg_path_descriptor(arena, path);
    input->is_descriptor = descriptor >= 0;
    rg_handle file = input->is_descriptor ? rg_fs_duplicate(descriptor) : rg_fs_open(path);
    if (file == RG_NO_HANDLE) {
        rg_fail_with_errno(error);
        return NULL;
    }
    bool done = take_contents(file, input, error);
    rg_fs_close(file);
    return done ? input : NULL;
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
    rg_entry_status status;
    return rg_fs_stat(path, &status) && rg_is_same_inode(&status, &input->status);
}

const rg_input_file *rg_input_files_at(const rg_input_files *inputs, const char *path)
{
    rg_entry_status status;
    if (!rg_fs_stat(path, &status) || status.kind != RG_ENTRY_FILE)
        return NULL;
    for (size_t i = 0; i < inputs->count; i++)
        if (rg_is_same_inode(&status, &inputs->items[i]->status))
            return inputs->items[i];
    return NULL;
}

bool rg_input_file_is_modified(const rg_input_file *input)
{
    rg_entry_status now;
    return input->status.kind == RG_ENTRY_FILE && rg_fs_stat(input->real_path, &now) &&
           rg_is_same_inode(&now, &input->status) &&
           (now.size != input->status.size || now.modified != input->status.modified);
}

static void advise(const rg_input_file *input, rg_str part, size_t cluster,
                   void (*advice)(const char *, size_t))
{
    size_t lead = (size_t)(part.data - input->bytes.data) % cluster;
    if (input->mapping.data)
        advice(part.data - lead, lead + part.length);
}

void rg_input_file_prefetch(const rg_input_file *input, rg_str part)
{
    advise(input, part, SMALL_CLUSTER, rg_fs_prefetch);
}

void rg_input_file_release(const rg_input_file *input, rg_str part)
{
    advise(input, part, LARGE_CLUSTER, rg_fs_release);
}

bool rg_is_lfs_pointer(rg_str bytes)
{
    static const char start[] = "version https://git-lfs.";
    return bytes.length >= sizeof start && bytes.length < 1024 &&
           memcmp(bytes.data, start, sizeof start - 1) == 0;
}
