#include <stdio.h>

#include "onnx_io/tensor_file.h"
#include "support/folder.h"
#include "support/testing.h"

#define BYTES(literal) ((rg_str){literal, sizeof(literal) - 1})

static const char *file_with(rg_arena *arena, rg_str bytes)
{
    const char *path = rg_sprintf(arena, "%s/file", make_folder(arena));
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes.data, 1, bytes.length, file), bytes.length);
    assert_int_equal(fclose(file), 0);
    return path;
}

static rg_str npy(rg_arena *arena, const char *type, const char *fortran, const char *shape,
                  rg_str data)
{
    const char *header = rg_sprintf(arena, "{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n",
                                    type, fortran, shape);
    rg_text text = {.arena = arena};
    rg_text_add_bytes(&text,
                      (char[]){'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, (char)strlen(header), 0}, 10);
    rg_text_add(&text, header);
    rg_text_add_bytes(&text, data.data, data.length);
    return rg_text_str(&text);
}

static const rg_tensor *read_npy(rg_arena *arena, rg_str bytes)
{
    rg_error error;
    const rg_tensor *tensor = rg_tensor_read_npy(arena, file_with(arena, bytes), &error);
    if (!tensor)
        fail_msg("%s", error.message);
    return tensor;
}

static void assert_npy_refused(rg_arena *arena, rg_str bytes, const char *cause)
{
    rg_error error;
    assert_null(rg_tensor_read_npy(arena, file_with(arena, bytes), &error));
    assert_contains(error.message, cause);
}

static void npy_in_any_order(void **state)
{
    const rg_tensor *want = rg_tensor_view(
        *state, rg_tensor_from_ints(*state, RG_I16, RG_INTS(1, 2, 3, 4, 5, 6)), RG_INTS(2, 3));
    rg_str files[] = {
        npy(*state, "'<i2'", "False", "(2, 3)", BYTES("\1\0\2\0\3\0\4\0\5\0\6\0")),
        npy(*state, "'>i2'", "False", "(2L, 3L)", BYTES("\0\1\0\2\0\3\0\4\0\5\0\6")),
        npy(*state, "'<i2'", "True", "(2, 3)", BYTES("\1\0\4\0\2\0\5\0\3\0\6\0")),
    };
    for (size_t i = 0; i < RG_COUNT(files); i++)
        assert_true(rg_tensor_equal(read_npy(*state, files[i]), want));
}

static void npy_scalars_and_strings(void **state)
{
    const rg_tensor *flag = read_npy(*state, npy(*state, "'|b1'", "False", "()", BYTES("\1")));
    assert_true(rg_tensor_equal(flag, rg_tensor_from_real(*state, RG_BOOL, 1)));
    assert_int_equal(read_npy(*state, npy(*state, "'<f4'", "True", "(0, 2)", BYTES("")))->count, 0);

    rg_str points = BYTES("a\0\0\0\0\0\0\0\xac\x20\0\0\0\xf6\1\0");
    const rg_str *strings = read_npy(*state, npy(*state, "'<U2'", "False", "(2,)", points))->data;
    assert_true(rg_str_is(strings[0], "a"));
    assert_true(rg_str_is(strings[1], "\u20ac\U0001f600"));
}

static void unusable_npy(void **state)
{
    rg_str good = npy(*state, "'<f4'", "False", "(1,)", BYTES("\0\0\0\0"));
    for (size_t length = 0; length < good.length; length++)
        assert_npy_refused(*state, (rg_str){good.data, length},
                           length < 12 ? "not a .npy" : "cut short");
    assert_npy_refused(*state, npy(*state, "'|O'", "False", "()", good), "objects");
    assert_npy_refused(*state, npy(*state, "[('a', '<f4')]", "False", "()", good), "records");
    assert_npy_refused(*state, npy(*state, "'<f4'", "False", "(2, x)", good), "damaged header");
    assert_npy_refused(*state, npy(*state, "'<f4'", "False", "(9223372036854775807,)", good),
                       "cut short");
}

static rg_datum written_and_read(rg_arena *arena, rg_kind kind, rg_datum datum)
{
    const char *path = rg_sprintf(arena, "%s/output_0.pb", make_folder(arena));
    rg_error error;
    rg_datum read = {0};
    assert_true(rg_datum_write_pb(arena, path, "y", kind, datum, &error));
    assert_true(rg_datum_read_pb(arena, path, kind, &read, &error));
    assert_int_equal(read.kind, datum.kind);
    return read;
}

static void pb_of_every_kind_and_number_type(void **state)
{
    for (rg_dtype dtype = RG_F32; dtype < RG_DTYPE_COUNT; dtype++) {
        if (!rg_dtype_is_number(dtype))
            continue;
        const rg_tensor *tensor = rg_tensor_from_ints(*state, dtype, RG_INTS(1, 0, 1, 1, 1));
        rg_datum sequence = {RG_DATUM_SEQUENCE, .items = (const rg_tensor *[]){tensor, tensor}, 2};
        for (rg_kind kind = RG_KIND_TENSOR; kind < RG_KIND_OTHER; kind++) {
            bool is_sequence = kind == RG_KIND_SEQUENCE || kind == RG_KIND_OPTIONAL_SEQUENCE;
            rg_datum read =
                written_and_read(*state, kind, is_sequence ? sequence : rg_datum_of(tensor));
            assert_true(rg_tensor_equal(is_sequence ? read.items[1] : read.tensor, tensor));
        }
    }
}

static void pb_of_nothing(void **state)
{
    written_and_read(*state, RG_KIND_OPTIONAL_TENSOR, (rg_datum){.kind = RG_DATUM_NOTHING});
    written_and_read(*state, RG_KIND_OPTIONAL_SEQUENCE, (rg_datum){.kind = RG_DATUM_NOTHING});
    rg_datum empty = {.kind = RG_DATUM_SEQUENCE};
    assert_int_equal(written_and_read(*state, RG_KIND_OPTIONAL_SEQUENCE, empty).count, 0);
}

static void pb_of_another_kind(void **state)
{
    rg_error error;
    rg_datum datum;
    const char *tensor = file_with(*state, BYTES("\x08\1\x10\2\x4a\1\7"));
    assert_true(rg_datum_read_pb(*state, tensor, RG_KIND_TENSOR, &datum, &error));
    assert_false(rg_datum_read_pb(*state, tensor, RG_KIND_SEQUENCE, &datum, &error));
    assert_contains(error.message, "/file: is not a sequence");
    assert_false(
        rg_datum_read_pb(*state, file_with(*state, BYTES("")), RG_KIND_TENSOR, &datum, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(npy_in_any_order), ARENA_TEST(npy_scalars_and_strings),
        ARENA_TEST(unusable_npy),     ARENA_TEST(pb_of_every_kind_and_number_type),
        ARENA_TEST(pb_of_nothing),    ARENA_TEST(pb_of_another_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
