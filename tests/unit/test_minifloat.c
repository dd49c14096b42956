/* Every code of every narrow float format. */
#include "tests/unit/support/testing.h"

#include "base/vec.h"
#include "ir/dtype.h"

/* The limits that ONNX's documents give. */
static const struct {
    rg_dtype dtype;
    double least, largest;
} formats[] = {
    {RG_F16, 0x1p-24, 65504},        {RG_BF16, 0x1p-133, 0x1.fep127}, {RG_F8E4M3FN, 0x1p-9, 448},
    {RG_F8E4M3FNUZ, 0x1p-10, 240},   {RG_F8E5M2, 0x1p-16, 57344},     {RG_F4E2M1, 0.5, 6},
    {RG_F8E5M2FNUZ, 0x1p-17, 57344}, {RG_F6E2M3, 0.125, 7.5},         {RG_F6E3M2, 0.0625, 28},
};

static void formats_have_their_documented_range(void **state)
{
    (void)state;
    for (size_t i = 0; i < RG_COUNT(formats); i++) {
        rg_minifloat format = *rg_dtype_minifloat(formats[i].dtype);
        assert_true(rg_minifloat_decode(format, 1) == formats[i].least);
        assert_true(rg_minifloat_decode(format, rg_minifloat_largest(format)) ==
                    formats[i].largest);
    }
    rg_minifloat powers = *rg_dtype_minifloat(RG_F8E8M0);
    assert_true(rg_minifloat_decode(powers, 0) == 0x1p-127);
    assert_true(rg_minifloat_decode(powers, 254) == 0x1p127);
    assert_true(isnan(rg_minifloat_decode(powers, 255)));
}

static void every_code_survives_decoding_and_encoding(void **state)
{
    (void)state;
    for (rg_dtype dtype = 0; dtype < RG_DTYPE_COUNT; dtype++) {
        const rg_minifloat *format = rg_dtype_minifloat(dtype);
        for (uint32_t code = 0; format && code < 1u << rg_dtype_bits(dtype); code++) {
            double number = rg_minifloat_decode(*format, code);
            uint32_t again = rg_minifloat_encode(*format, number, false);
            assert_true(isnan(number) ? isnan(rg_minifloat_decode(*format, again)) : again == code);
        }
    }
}

static void rounding_is_to_nearest_and_ties_go_to_even(void **state)
{
    (void)state;
    for (size_t i = 0; i < RG_COUNT(formats); i++) {
        rg_minifloat format = *rg_dtype_minifloat(formats[i].dtype);
        for (uint32_t low = 0; low < rg_minifloat_largest(format); low++) {
            double tie =
                (rg_minifloat_decode(format, low) + rg_minifloat_decode(format, low + 1)) / 2;
            assert_int_equal(rg_minifloat_encode(format, nextafter(tie, 0), false), low);
            assert_int_equal(rg_minifloat_encode(format, tie, false), low + low % 2);
            assert_int_equal(rg_minifloat_encode(format, nextafter(tie, INFINITY), false), low + 1);
        }
    }
}

static double stored(rg_dtype dtype, double number, bool saturate)
{
    rg_minifloat format = *rg_dtype_minifloat(dtype);
    return rg_minifloat_decode(format, rg_minifloat_encode(format, number, saturate));
}

static void overflow_follows_the_format(void **state)
{
    (void)state;
    for (size_t i = 0; i < RG_COUNT(formats); i++)
        assert_true(stored(formats[i].dtype, -1e300, true) == -formats[i].largest);
    assert_true(stored(RG_F16, 65519.9, false) == 65504);
    assert_true(stored(RG_F16, 65520, false) == INFINITY);
    assert_true(isnan(stored(RG_F8E4M3FN, 465, false)));
    assert_true(isnan(stored(RG_F8E5M2FNUZ, INFINITY, false)));
    assert_true(stored(RG_F4E2M1, INFINITY, false) == 6);
    assert_false(signbit(stored(RG_F8E4M3FNUZ, -1e-30, false)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_have_their_documented_range),
        cmocka_unit_test(every_code_survives_decoding_and_encoding),
        cmocka_unit_test(rounding_is_to_nearest_and_ties_go_to_even),
        cmocka_unit_test(overflow_follows_the_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
