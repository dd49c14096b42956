/* Arenas, the map, the vector, text, errors, random numbers and selection. */
#include "tests/unit/support/testing.h"

#include <math.h>
#include <stdalign.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/random.h"
#include "base/select.h"
#include "base/text.h"
#include "base/vec.h"

static void allocations_are_aligned_zeroed_and_apart(void **state)
{
    enum { BLOCKS = 300 };
    rg_random random = {1};
    for (int round = 0; round < 2; round++) { /* the second one reuses dirty memory */
        unsigned char *blocks[BLOCKS];
        size_t sizes[BLOCKS], wrong = 0;
        for (int i = 0; i < BLOCKS; i++) {
            sizes[i] = (size_t)rg_random_below(&random, i % 50 ? 200 : 300000);
            blocks[i] = rg_alloc(*state, sizes[i], 1);
            assert_int_equal((uintptr_t)blocks[i] % alignof(max_align_t), 0);
            for (size_t at = 0; at < sizes[i]; at++)
                wrong += blocks[i][at] != 0;
            memset(blocks[i], i % 255 + 1, sizes[i]);
        }
        for (int i = 0; i < BLOCKS; i++)
            for (size_t at = 0; at < sizes[i]; at++)
                wrong += blocks[i][at] != i % 255 + 1;
        assert_int_equal(wrong, 0);
        rg_arena_clear(*state);
    }
}

typedef struct note {
    rg_text *log;
    const char *word;
} note;

static void write_note(void *resource)
{
    const note *n = resource;
    rg_text_add(n->log, n->word);
}

static void cleanups_run_once_and_newest_first(void **state)
{
    rg_text log = {.arena = *state};
    note a = {&log, "a"}, b = {&log, "b"}, inner = {&log, "i"};
    rg_arena *parent = rg_arena_child(*state);
    rg_arena_defer(parent, write_note, &a);
    rg_arena_defer(parent, write_note, &b);
    rg_arena_clear(parent);
    assert_string_equal(rg_text_string(&log), "ba");

    rg_arena *early = rg_arena_child(parent);
    rg_arena_defer(rg_arena_child(rg_arena_child(parent)), write_note, &inner);
    rg_arena_defer(early, write_note, &a);
    rg_arena_free(early);
    rg_arena_free(parent);
    assert_string_equal(rg_text_string(&log), "baai");
}

static bool overflow_a_size(void *arena)
{
    rg_alloc(rg_arena_child(arena), SIZE_MAX / 2, 4);
    return true;
}

static bool survive_an_overflow(void *arena)
{
    rg_error error = {0};
    return !rg_arena_guard(arena, overflow_a_size, arena, &error) && error.fault == RG_FAULT_MEMORY;
}

static bool overflow_after_an_inner_guard(void *arena)
{
    return survive_an_overflow(arena) && overflow_a_size(arena);
}

static void a_failed_allocation_returns_to_the_innermost_guard(void **state)
{
    rg_error error = {0};
    assert_true(rg_arena_guard(*state, survive_an_overflow, *state, &error));
    assert_int_equal(error.fault, RG_FAULT_NONE);
    assert_false(rg_arena_guard(*state, overflow_after_an_inner_guard, *state, &error));
    assert_int_equal(error.fault, RG_FAULT_MEMORY);
}

static void a_map_behaves_like_an_array(void **state)
{
    enum { KEYS = 2000 };
    static const char values[7];
    const void *wanted[KEYS] = {0};
    rg_map map = {.arena = *state};
    rg_random random = {2};
    for (int step = 0; step < 10 * KEYS; step++) {
        int64_t key = rg_random_below(&random, KEYS), choice = rg_random_below(&random, 10);
        assert_ptr_equal(rg_map_get(&map, RG_KEY(key)), wanted[key]);
        wanted[key] = choice < 7 ? &values[choice] : NULL;
        rg_map_put(&map, RG_KEY(key), wanted[key]);
    }
    for (int64_t key = 0; key < KEYS; key++)
        assert_ptr_equal(*rg_map_slot(&map, RG_KEY(key)), wanted[key]);
}

static void a_key_is_all_of_its_bytes(void **state)
{
    static const rg_str keys[] = {{"", 0}, {"\0", 1}, {"a", 1}, {"a\0", 2}, {"a\0b", 3}};
    rg_map map = {.arena = *state};
    for (size_t i = 0; i < RG_COUNT(keys); i++)
        rg_map_put(&map, keys[i], &keys[i]);
    for (size_t i = 0; i < RG_COUNT(keys); i++)
        assert_ptr_equal(rg_map_get(&map, keys[i]), &keys[i]);
}

static void a_vector_can_take_its_own_items_while_it_grows(void **state)
{
    RG_VEC(int) numbers = {0};
    rg_vec_push(*state, &numbers, 0);
    while (numbers.count < 1000)
        rg_vec_push(*state, &numbers, rg_vec_last(&numbers) + 1);
    for (int i = 999; i >= 0; i--)
        assert_int_equal(rg_vec_pop(&numbers), i);
}

static void text_grows_and_stays_terminated(void **state)
{
    rg_text text = {.arena = *state};
    assert_string_equal(rg_text_string(&text), "");
    for (int width = 1; width <= 100; width++) {
        rg_text_printf(&text, "%*d", width, 7);
        assert_int_equal(strlen(rg_text_string(&text)), width * (width + 1) / 2);
        assert_int_equal(text.data[text.length - 1], '7');
    }
}

static const char *real_text(rg_arena *arena, double number, bool single)
{
    rg_text text = {.arena = arena};
    rg_text_add_real(&text, number, single);
    return rg_text_string(&text);
}

static void reals_are_short_and_read_back(void **state)
{
    assert_string_equal(real_text(*state, 0.1f, true), "0.1");
    assert_string_equal(real_text(*state, 0.1 + 0.2, false), "0.30000000000000004");
    assert_string_equal(real_text(*state, -INFINITY, false), "-inf");

    rg_random random = {3};
    for (int i = 0; i < 500; i++) {
        double number = ldexp(rg_random_normal(&random), (int)rg_random_below(&random, 260) - 140);
        assert_true(strtod(real_text(*state, number, false), NULL) == number);
        assert_true(strtof(real_text(*state, (float)number, true), NULL) == (float)number);
    }
}

static void control_characters_are_escaped_and_letters_are_not(void **state)
{
    assert_string_equal(rg_escape(*state, "a\n\033[m\177"), "a\\x0a\\x1b[m\\x7f");
    assert_string_equal(rg_escape(*state, "\302\233"), "\\x9b");
    assert_string_equal(rg_escape(*state, "größe £ 層"), "größe £ 層");
}

static void an_error_gains_places_and_never_overflows(void **state)
{
    rg_error error;
    assert_false(rg_fail_as(&error, RG_FAULT_UNSUPPORTED, "no %s", "kernel"));
    assert_false(rg_fail_within(&error, "node %d", 3));
    assert_string_equal(error.message, "node 3: no kernel");
    assert_int_equal(error.fault, RG_FAULT_UNSUPPORTED);

    rg_fail_within(&error, "%s", rg_sprintf(*state, "%5000s", "long"));
    assert_true(strlen(error.message) < sizeof error.message);
}

static void selection_finds_every_rank_among_ties(void **state)
{
    rg_random random = {4};
    for (int64_t count = 1; count < 60; count++) {
        double *numbers = RG_NEW_ARRAY(*state, double, count);
        for (int64_t i = 0; i < count; i++)
            numbers[i] = (double)rg_random_below(&random, 1 + count % 7 * count / 3);
        for (int64_t rank = 0; rank < count; rank++) {
            double found = rg_select(RG_COPY_ARRAY(*state, double, numbers, count), count, rank);
            int64_t below = 0, equal = 0;
            for (int64_t i = 0; i < count; i++) {
                below += numbers[i] < found;
                equal += numbers[i] == found;
            }
            assert_true(below <= rank && rank < below + equal);
        }
    }
}

static void normal_numbers_have_their_moments(void **state)
{
    enum { COUNT = 40001 };
    double *numbers = RG_NEW_ARRAY(*state, double, COUNT), mean = 0, second = 0, fourth = 0;
    rg_random_normals(&(rg_random){5}, 2, COUNT, numbers);
    for (int i = 0; i < COUNT; i++) {
        mean += numbers[i] / COUNT;
        second += pow(numbers[i], 2) / COUNT;
        fourth += pow(numbers[i], 4) / COUNT;
    }
    assert_float_equal(mean, 0, 0.05);
    assert_float_equal(second, 4, 0.15);
    assert_float_equal(fourth / (second * second), 3, 0.15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(allocations_are_aligned_zeroed_and_apart),
        ARENA_TEST(cleanups_run_once_and_newest_first),
        ARENA_TEST(a_failed_allocation_returns_to_the_innermost_guard),
        ARENA_TEST(a_map_behaves_like_an_array),
        ARENA_TEST(a_key_is_all_of_its_bytes),
        ARENA_TEST(a_vector_can_take_its_own_items_while_it_grows),
        ARENA_TEST(text_grows_and_stays_terminated),
        ARENA_TEST(selection_finds_every_rank_among_ties),
        ARENA_TEST(normal_numbers_have_their_moments),
        ARENA_TEST(reals_are_short_and_read_back),
        ARENA_TEST(control_characters_are_escaped_and_letters_are_not),
        ARENA_TEST(an_error_gains_places_and_never_overflows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
