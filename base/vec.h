/* The one vector: a typed, growing array in an arena. A zeroed one is empty. */
#ifndef RG_BASE_VEC_H
#define RG_BASE_VEC_H

#include "base/arena.h"

#define RG_VEC(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Evaluates `vec` more than once, and `item` before the count grows. */
#define rg_vec_push(arena, vec, ...)                                                      \
    do {                                                                                  \
        if ((vec)->count == (vec)->capacity)                                              \
            (vec)->items =                                                                \
                rg_vec_grow(arena, (vec)->items, &(vec)->capacity, sizeof *(vec)->items); \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                       \
        (vec)->count++;                                                                   \
    } while (0)

#define rg_vec_pop(vec) ((vec)->items[--(vec)->count])
#define rg_vec_last(vec) ((vec)->items[(vec)->count - 1])

#define RG_COUNT(array) (sizeof(array) / sizeof *(array))

void *rg_vec_grow(rg_arena *arena, const void *items, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

#endif
