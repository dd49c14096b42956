/* Arenas own all memory and every other resource.
 *
 * They form a tree: freeing one frees its children and runs its deferred cleanups. Allocation never
 * returns NULL. When memory runs out, or a size overflows, control returns to the innermost
 * rg_arena_guard on that arena or an ancestor, and nothing leaks because the tree still owns it.
 * A tree belongs to one thread at a time. */
#ifndef RG_BASE_ARENA_H
#define RG_BASE_ARENA_H

#include <stddef.h>

#include "base/error.h"

typedef struct rg_arena rg_arena;

/* A new root, or NULL when memory has run out. */
rg_arena *rg_arena_new(void);
rg_arena *rg_arena_child(rg_arena *parent);
void rg_arena_free(rg_arena *arena);

/* Frees everything that the arena owns and keeps the arena. */
void rg_arena_clear(rg_arena *arena);

/* A point in an arena's allocations. */
typedef struct rg_arena_mark {
    const void *blocks, *cleanups;
    char *cursor;
    size_t room, block_size;
} rg_arena_mark;

/* Rewinding frees what has been allocated or deferred since the mark. Child arenas stay. */
rg_arena_mark rg_arena_here(const rg_arena *arena);
void rg_arena_rewind(rg_arena *arena, rg_arena_mark mark);

/* Calls `cleanup(resource)` when the arena is freed or cleared, newest first. */
void rg_arena_defer(rg_arena *arena, void (*cleanup)(void *), void *resource);

/* Returns `work(context)`, or false with RG_FAULT_MEMORY if an allocation in this tree fails. */
bool rg_arena_guard(rg_arena *arena, bool (*work)(void *), void *context, rg_error *error);

/* Aligned for any type. rg_alloc zeroes the memory; rg_alloc_raw does not. */
void *rg_alloc(rg_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *rg_alloc_raw(rg_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *rg_alloc_copy(rg_arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

#define RG_NEW(arena, type) ((type *)rg_alloc(arena, 1, sizeof(type)))
#define RG_NEW_ARRAY(arena, type, count) ((type *)rg_alloc(arena, (size_t)(count), sizeof(type)))
#define RG_COPY_ARRAY(arena, type, items, count) \
    ((type *)rg_alloc_copy(arena, items, (size_t)(count), sizeof(type)))

#endif
