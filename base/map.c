#include "base/map.h"

#include <xxhash.h>

/* Open addressing with linear probing, at most half full. */
typedef struct rg_map_entry {
    rg_str key; /* NULL data marks a free entry */
    uint64_t hash;
    void *value;
} entry;

uint64_t rg_hash(const void *bytes, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}

/* Most keys are pointers, for which one product does as well as the library's call. */
static uint64_t hash_of(rg_str key)
{
    uint64_t word;
    if (key.length != sizeof word)
        return rg_hash(key.data, key.length, 0);
    memcpy(&word, key.data, sizeof word);
    word = (word ^ word >> 32) * 0x9E3779B97F4A7C15u;
    return word ^ word >> 32;
}

/* The hash of a word is a permutation, so there the hashes alone decide. */
static bool has_key(const entry *found, rg_str key, uint64_t hash)
{
    return found->hash == hash && found->key.length == key.length &&
           (key.length == sizeof(uint64_t) || rg_str_equal(found->key, key));
}

static entry *probe(const rg_map *map, rg_str key, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        entry *found = &map->entries[at & (map->capacity - 1)];
        if (!found->key.data || has_key(found, key, hash))
            return found;
    }
}

static void grow(rg_map *map)
{
    rg_map larger = *map;
    larger.capacity = map->capacity ? 2 * map->capacity : 16;
    larger.entries = RG_NEW_ARRAY(map->arena, entry, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        const entry *old = &map->entries[i];
        if (old->key.data)
            *probe(&larger, old->key, old->hash) = *old;
    }
    *map = larger;
}

void *rg_map_get(const rg_map *map, rg_str key)
{
    return map->count ? probe(map, key, hash_of(key))->value : NULL;
}

void **rg_map_slot(rg_map *map, rg_str key)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    uint64_t hash = hash_of(key);
    entry *found = probe(map, key, hash);
    if (!found->key.data) {
        found->key = (rg_str){RG_COPY_ARRAY(map->arena, char, key.data, key.length), key.length};
        found->hash = hash;
        map->count++;
    }
    return &found->value;
}

void rg_map_put(rg_map *map, rg_str key, const void *value)
{
    *rg_map_slot(map, key) = (void *)value;
}
