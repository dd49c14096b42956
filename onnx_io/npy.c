/* NumPy's .npy format: a magic string, a Python dictionary as text, and the elements. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "onnx_io/input_file.h"
#include "onnx_io/tensor_file.h"

typedef struct npy {
    char order, category; /* '<' and 'f' of "<f4" */
    int64_t item_size;
    bool is_column_major;
    int64_t dims[RG_MAX_RANK];
    int rank;
    rg_str data;
} npy;

enum { CODE_POINT_SIZE = 4 };

/* What follows a key of the dictionary; "" when it is absent. */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool read_dims(const char *at, npy *array)
{
    if (*at++ != '(')
        return false;
    for (char *end; *(at += strspn(at, ", L")) != ')'; at = end) {
        int64_t dim = strtoll(at, &end, 10);
        if (end == at || array->rank == RG_MAX_RANK)
            return false;
        array->dims[array->rank++] = dim;
    }
    return true;
}

static bool read_header(rg_arena *arena, rg_str bytes, npy *array, rg_error *error)
{
    enum { VERSION_AT = 6, LENGTH_AT = 8, SHORTEST = 12 };
    if (bytes.length < SHORTEST || memcmp(bytes.data, "\x93NUMPY", VERSION_AT) != 0)
        return rg_fail(error,
                       rg_is_lfs_pointer(bytes) ? RG_LFS_POINTER_MESSAGE : "is not a .npy file");
    uint32_t length = 0;
    size_t length_size = bytes.data[VERSION_AT] == 1 ? 2 : 4, start = LENGTH_AT + length_size;
    memcpy(&length, bytes.data + LENGTH_AT, length_size);
    if (length > bytes.length - start)
        return rg_fail(error, "is cut short");
    array->data = (rg_str){bytes.data + start + length, bytes.length - start - length};

    const char *header = rg_strdup(arena, (rg_str){bytes.data + start, length});
    const char *type = value_of(header, "descr");
    if (*type == '[') /* whose fields may be named like the keys */
        return rg_fail(error, "holds records, which ONNX lacks");
    if (strlen(type) < 3 || !read_dims(value_of(header, "shape"), array))
        return rg_fail(error, "has a damaged header, or a rank above %d", RG_MAX_RANK);
    array->order = type[0];
    array->category = type[1];
    array->item_size = rg_min(rg_max(strtoll(type + 2, NULL, 10), 0), INT32_MAX);
    array->item_size *= array->category == 'U' ? CODE_POINT_SIZE : 1;
    array->is_column_major = *value_of(header, "fortran_order") == 'T';
    return true;
}

static rg_dtype dtype_of(const npy *array)
{
    if (!strchr("<>|=", array->order) || !array->item_size)
        return RG_DTYPE_UNKNOWN;
    if (array->category == 'S' || array->category == 'U')
        return RG_STRING;
    if (array->category == 'b')
        return array->item_size == 1 ? RG_BOOL : RG_DTYPE_UNKNOWN;
    char name[32];
    snprintf(name, sizeof name, "%c%lld", array->category, 8 * (long long)array->item_size);
    return rg_dtype_named(rg_str_of(name));
}

/* Copies one item, making it little-endian. */
static void copy_item(const npy *array, const char *from, char *to)
{
    int64_t unit = array->category == 'U'   ? CODE_POINT_SIZE
                   : array->category == 'c' ? array->item_size / 2
                                            : array->item_size;
    bool is_swapped = array->order == '>' && array->category != 'S';
    for (int64_t i = 0; i < array->item_size; i++)
        to[i] = from[is_swapped ? i ^ (unit - 1) : i];
}

/* Copies all items in row-major order. */
static void copy_items(const npy *array, int64_t count, char *to)
{
    if (!array->is_column_major && array->order != '>') {
        memcpy(to, array->data.data, (size_t)(count * array->item_size));
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t at = array->is_column_major ? 0 : i, rest = i;
        for (int axis = array->rank; array->is_column_major && axis--; rest /= array->dims[axis])
            at = at * array->dims[axis] + rest % array->dims[axis];
        copy_item(array, array->data.data + at * array->item_size, to + i * array->item_size);
    }
}

static void add_utf8(rg_text *text, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint8_t bytes[4] = {(uint8_t)(leads[tail] | code >> 6 * tail)};
    for (int i = 1; i <= tail; i++)
        bytes[i] = (uint8_t)(0x80 | (code >> 6 * (tail - i) & 0x3f));
    rg_text_add_bytes(text, bytes, (size_t)tail + 1);
}

/* Items are padded with NUL, and hold bytes or code points. */
static rg_str read_string(rg_arena *arena, const npy *array, const char *item)
{
    rg_str string = {item, (size_t)array->item_size};
    if (array->category == 'U') {
        rg_text text = {.arena = arena};
        for (size_t at = 0; at < string.length; at += CODE_POINT_SIZE) {
            uint32_t code;
            memcpy(&code, item + at, sizeof code);
            add_utf8(&text, code);
        }
        string = rg_text_str(&text);
    }
    while (string.length && !string.data[string.length - 1])
        string.length--;
    return string;
}

static bool read_array(rg_arena *arena, rg_str bytes, rg_tensor **tensor, rg_error *error)
{
    npy array = {0};
    if (!read_header(arena, bytes, &array, error))
        return false;
    rg_dtype dtype = dtype_of(&array);
    if (!dtype)
        return rg_fail(error, "holds objects or another type that ONNX lacks");
    rg_ints dims = {array.dims, array.rank};
    int64_t count, size;
    if (!rg_element_count(dims, &count) || !rg_checked_mul(count, array.item_size, &size) ||
        (uint64_t)size > array.data.length)
        return rg_fail(error, "is cut short: it has fewer elements than its shape says");

    *tensor = rg_tensor_new(arena, dtype, dims);
    char *items = dtype == RG_STRING ? rg_alloc_raw(arena, (size_t)size, 1) : (*tensor)->data;
    copy_items(&array, count, items);
    for (int64_t i = 0; dtype == RG_STRING && i < count; i++)
        ((rg_str *)(*tensor)->data)[i] = read_string(arena, &array, items + i * array.item_size);
    return true;
}

const rg_tensor *rg_tensor_parse_npy(rg_arena *arena, rg_str bytes, rg_error *error)
{
    rg_tensor *tensor = NULL;
    return read_array(arena, bytes, &tensor, error) ? tensor : NULL;
}

const rg_tensor *rg_tensor_read_npy(rg_arena *arena, const char *path, rg_error *error)
{
    rg_arena *scratch = rg_arena_child(arena);
    const rg_input_file *file = rg_input_file_map(scratch, path, error);
    rg_tensor *tensor = NULL;
    if (!file || !read_array(arena, file->bytes, &tensor, error))
        rg_fail_within(error, "%s", rg_escape(arena, path));
    rg_arena_free(scratch);
    return tensor;
}
