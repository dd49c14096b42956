/* What every unit test includes: cmocka, and an arena that is freed after each test. */
#ifndef RG_TESTS_TESTING_H
#define RG_TESTS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/arena.h"

/* Lists a test whose `*state` is a fresh arena. */
#define ARENA_TEST(test) cmocka_unit_test_setup_teardown(test, make_arena, free_arena)

int make_arena(void **state);
int free_arena(void **state);

void assert_contains(const char *text, const char *part);

#endif
