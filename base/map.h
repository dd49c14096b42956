/* The one hash map, from bytes to pointers. Keys are copied. It cannot be iterated, so no result
 * can depend on hash order. */
#ifndef RG_BASE_MAP_H
#define RG_BASE_MAP_H

#include "base/arena.h"
#include "base/span.h"

/* `(rg_map){.arena = arena}` is an empty map. */
typedef struct rg_map {
    rg_arena *arena;
    struct rg_map_entry *entries;
    size_t count, capacity;
} rg_map;

/* The bytes of a variable as a key, such as a pointer's. */
#define RG_KEY(variable) ((rg_str){(const char *)&(variable), sizeof(variable)})

/* NULL for an absent key; storing NULL removes one. */
void *rg_map_get(const rg_map *map, rg_str key);
void rg_map_put(rg_map *map, rg_str key, const void *value);

/* Where the key's value is stored, NULL at first. Valid until the next insertion. */
void **rg_map_slot(rg_map *map, rg_str key);

uint64_t rg_hash(const void *bytes, size_t size, uint64_t seed);

#endif
