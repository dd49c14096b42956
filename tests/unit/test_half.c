/* The vectorized 16-bit conversions against the plain ones of ir/minifloat.h. */
#include "base/vec.h"
#include "ir/half.h"
#include "tests/unit/support/testing.h"

enum { CODES = 1 << 16 };

static const rg_minifloat formats[] = {RG_MINIFLOAT_F16, RG_MINIFLOAT_BF16};

static void every_code_decodes_alike(void **state)
{
    (void)state;
    static uint16_t codes[CODES];
    static double numbers[CODES];
    for (int code = 0; code < CODES; code++)
        codes[code] = (uint16_t)code;
    for (size_t i = 0; i < RG_COUNT(formats); i++) {
        rg_decode_halves(formats[i], codes, CODES, numbers);
        for (uint32_t code = 0; code < CODES; code++) {
            double wanted = rg_minifloat_decode(formats[i], code);
            if (isnan(wanted))
                assert_true(isnan(numbers[code]));
            else
                assert_memory_equal(&numbers[code], &wanted, sizeof wanted);
        }
    }
}

static void check_encoding(rg_minifloat format, double number)
{
    double around[] = {number, nextafter(number, INFINITY), nextafter(number, -INFINITY), -number};
    uint16_t codes[RG_COUNT(around)];
    rg_encode_halves(format, around, RG_COUNT(around), codes);
    for (size_t i = 0; i < RG_COUNT(around); i++)
        assert_int_equal(codes[i], rg_minifloat_encode(format, around[i], false));
}

static void every_number_and_tie_encodes_alike(void **state)
{
    (void)state;
    for (size_t i = 0; i < RG_COUNT(formats); i++) {
        double below = 0, step = 0;
        for (uint32_t code = 0; code <= rg_minifloat_largest(formats[i]); code++) {
            double number = rg_minifloat_decode(formats[i], code);
            check_encoding(formats[i], number);
            check_encoding(formats[i], (below + number) / 2);
            step = number - below;
            below = number;
        }
        const double beyond[] = {below + step / 2, below + step, 1e300, INFINITY, NAN, 1e-320};
        for (size_t j = 0; j < RG_COUNT(beyond); j++)
            check_encoding(formats[i], beyond[j]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_code_decodes_alike),
        cmocka_unit_test(every_number_and_tie_encodes_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
