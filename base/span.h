/* Borrowed runs of bytes and integers, and the integer arithmetic that C leaves out. */
#ifndef RG_BASE_SPAN_H
#define RG_BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Bytes that need not end in NUL and may contain it. */
typedef struct rg_str {
    const char *data;
    size_t length;
} rg_str;

/* For printf: "%.*s", RG_STR_ARG(s). */
#define RG_STR_ARG(s) (int)(s).length, (s).data ? (s).data : ""

typedef struct rg_ints {
    const int64_t *items;
    int count;
} rg_ints;

/* A literal list, alive until the end of the enclosing block. */
#define RG_INTS(...) \
    ((rg_ints){(const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)})

static inline rg_str rg_str_of(const char *text)
{
    return (rg_str){text, strlen(text)};
}

static inline bool rg_str_equal(rg_str a, rg_str b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool rg_str_is(rg_str a, const char *text)
{
    return rg_str_equal(a, rg_str_of(text));
}

/* Most names that are compared differ in the first character, which saves the call. */
/* Names are short, and mostly differ early or are one object. A call would cost more. */
static inline bool rg_streq(const char *a, const char *b)
{
    if (a == b)
        return true;
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

static inline bool rg_ints_equal(rg_ints a, rg_ints b)
{
    return a.count == b.count &&
           (a.count == 0 || memcmp(a.items, b.items, (size_t)a.count * sizeof(int64_t)) == 0);
}

static inline int64_t rg_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t rg_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* `b` is not 0, and the quotient fits. */
static inline int64_t rg_floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* These two return false on overflow. */
static inline bool rg_checked_add(int64_t a, int64_t b, int64_t *sum)
{
    return !__builtin_add_overflow(a, b, sum);
}

static inline bool rg_checked_mul(int64_t a, int64_t b, int64_t *product)
{
    return !__builtin_mul_overflow(a, b, product);
}

#endif
