/* NumPy's .npz format: a zip archive of .npy files, stored or deflated. */
#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"
#include "onnx_io/input_file.h"
#include "onnx_io/tensor_file.h"

enum { STORED = 0, DEFLATED = 8, ZIP64_FIELD = 1, LARGEST_RATIO = 1040 };

/* The sizes of the fixed parts of a zip file's records. */
enum { END_SIZE = 22, ENTRY_SIZE = 46, HEADER_SIZE = 30 };

typedef struct zip_entry {
    rg_str name;
    uint64_t method, checksum, packed_size, size, offset;
} zip_entry;

/* Little-endian. Past the end there are only zeros. */
static uint64_t number_at(rg_str bytes, uint64_t at, size_t size)
{
    uint64_t number = 0;
    if (at <= bytes.length && size <= bytes.length - at)
        memcpy(&number, bytes.data + at, size);
    return number;
}

static bool has_record(rg_str bytes, uint64_t at, const char *signature, uint64_t size)
{
    return at <= bytes.length && size <= bytes.length - at &&
           memcmp(bytes.data + at, signature, 4) == 0;
}

/* Numbers that do not fit in 32 bits follow in an extra field. */
static void read_large_numbers(rg_str extra, zip_entry *e)
{
    uint64_t at = 0;
    while (at < extra.length && number_at(extra, at, 2) != ZIP64_FIELD)
        at += 4 + number_at(extra, at + 2, 2);
    uint64_t *numbers[] = {&e->size, &e->packed_size, &e->offset};
    at += 4;
    for (size_t i = 0; i < RG_COUNT(numbers); i++) {
        if (*numbers[i] == UINT32_MAX) {
            *numbers[i] = number_at(extra, at, 8);
            at += 8;
        }
    }
}

/* Reads the directory's entry at *at, and moves on. False after the last. */
static bool next_entry(rg_str zip, uint64_t *at, zip_entry *e)
{
    uint64_t name = number_at(zip, *at + 28, 2), extra = number_at(zip, *at + 30, 2);
    if (!has_record(zip, *at, "PK\1\2", ENTRY_SIZE + name + extra))
        return false;
    *e = (zip_entry){.name = {zip.data + *at + ENTRY_SIZE, name},
                     .method = number_at(zip, *at + 10, 2),
                     .checksum = number_at(zip, *at + 16, 4),
                     .packed_size = number_at(zip, *at + 20, 4),
                     .size = number_at(zip, *at + 24, 4),
                     .offset = number_at(zip, *at + 42, 4)};
    read_large_numbers((rg_str){e->name.data + name, extra}, e);
    *at += ENTRY_SIZE + name + extra + number_at(zip, *at + 32, 2);
    return true;
}

static bool inflate_all(rg_arena *arena, rg_str *bytes, size_t size)
{
    Bytef *data = rg_alloc_raw(arena, size, 1);
    z_stream stream = {.next_in = (const Bytef *)bytes->data,
                       .avail_in = (uInt)bytes->length,
                       .next_out = data,
                       .avail_out = (uInt)size};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return false;
    bool done = inflate(&stream, Z_FINISH) == Z_STREAM_END;
    *bytes = (rg_str){(const char *)data, stream.total_out};
    inflateEnd(&stream);
    return done;
}

static bool unpack(rg_arena *arena, rg_str zip, zip_entry e, rg_str *bytes, rg_error *error)
{
    uint64_t header =
        HEADER_SIZE + number_at(zip, e.offset + 26, 2) + number_at(zip, e.offset + 28, 2);
    if (e.method != STORED && e.method != DEFLATED)
        return rg_fail(error, "is compressed in a way that NumPy does not use");
    if (e.packed_size > zip.length || e.size / LARGEST_RATIO > e.packed_size ||
        !has_record(zip, e.offset, "PK\3\4", header + e.packed_size))
        return rg_fail(error, "is damaged");
    *bytes = (rg_str){zip.data + e.offset + header, e.packed_size};
    return ((e.method == STORED || inflate_all(arena, bytes, e.size)) &&
            crc32_z(0, (const Bytef *)bytes->data, bytes->length) == e.checksum) ||
           rg_fail(error, "is damaged");
}

static bool read_archive(rg_arena *arena, rg_arena *scratch, rg_str zip, rg_named_tensors *tensors,
                         rg_error *error)
{
    uint64_t end = zip.length;
    while (end > 0 && zip.length - end <= END_SIZE + UINT16_MAX &&
           !has_record(zip, end, "PK\5\6", END_SIZE))
        end--;
    if (!has_record(zip, end, "PK\5\6", END_SIZE))
        return rg_fail(error, rg_is_lfs_pointer(zip) ? RG_LFS_POINTER_MESSAGE
                                                     : "is neither a folder nor a whole .npz file");
    uint64_t at = number_at(zip, end + 16, 4);
    if (at == UINT32_MAX)
        return rg_fail(error, "is larger than 4 GB: save each input as a .npy file in a folder");
    for (zip_entry e; next_entry(zip, &at, &e);) {
        bool has_ending =
            e.name.length > 4 && memcmp(e.name.data + e.name.length - 4, ".npy", 4) == 0;
        const char *name =
            rg_strdup(arena, (rg_str){e.name.data, e.name.length - (has_ending ? 4 : 0)});
        rg_str bytes = {0};
        const rg_tensor *tensor = unpack(scratch, zip, e, &bytes, error)
                                      ? rg_tensor_parse_npy(arena, bytes, error)
                                      : NULL;
        if (!tensor)
            return rg_fail_within(error, "'%s'", rg_escape(scratch, name));
        rg_vec_push(arena, tensors, (rg_named_tensor){name, tensor});
    }
    return tensors->count == number_at(zip, end + 10, 2) || rg_fail(error, "is damaged");
}

bool rg_tensors_read_npz(rg_arena *arena, const char *path, rg_named_tensors *tensors,
                         rg_error *error)
{
    rg_arena *scratch = rg_arena_child(arena);
    const rg_input_file *file = rg_input_file_map(scratch, path, error);
    *tensors = (rg_named_tensors){0};
    bool done = (file && read_archive(arena, scratch, file->bytes, tensors, error)) ||
                rg_fail_within(error, "%s", rg_escape(scratch, path));
    rg_arena_free(scratch);
    return done;
}
