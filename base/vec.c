#include "base/vec.h"

#include <string.h>

void *rg_vec_grow(rg_arena *arena, const void *items, size_t *capacity, size_t item_size)
{
    size_t larger = *capacity ? 2 * *capacity : 4;
    void *copy = rg_alloc_raw(arena, larger, item_size);
    if (*capacity)
        memcpy(copy, items, *capacity * item_size);
    *capacity = larger;
    return copy;
}
