#include "base/arena.h"

#include <setjmp.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/process.h"

/* Under AddressSanitizer each allocation is a block of its own, so that overruns are caught. */
#if defined(__SANITIZE_ADDRESS__)
#define SHARE_BLOCKS false
#elif defined(__has_feature)
#define SHARE_BLOCKS (!__has_feature(address_sanitizer))
#else
#define SHARE_BLOCKS true
#endif

enum { FIRST_BLOCK = 512, LARGEST_BLOCK = 1 << 18, ALIGNMENT = alignof(max_align_t) };

typedef struct block {
    struct block *next;
    max_align_t data[];
} block;

typedef struct deferred {
    struct deferred *next;
    void (*cleanup)(void *);
    void *resource;
} deferred;

struct rg_arena {
    rg_arena *parent, *children, *previous, *next;
    block *blocks;
    char *cursor;
    size_t room, block_size;
    deferred *cleanups;
    jmp_buf *guard;
};

static _Noreturn void out_of_memory(rg_arena *arena)
{
    while (!arena->guard && arena->parent)
        arena = arena->parent;
    if (!arena->guard)
        __builtin_trap(); /* a bug: every entry point of the library sets a guard */
    longjmp(*arena->guard, 1);
}

rg_arena *rg_arena_new(void)
{
    return calloc(1, sizeof(rg_arena));
}

rg_arena *rg_arena_child(rg_arena *parent)
{
    rg_arena *child = rg_arena_new();
    if (!child)
        out_of_memory(parent);
    child->parent = parent;
    child->next = parent->children;
    if (child->next)
        child->next->previous = child;
    parent->children = child;
    return child;
}

rg_arena_mark rg_arena_here(const rg_arena *arena)
{
    return (rg_arena_mark){.blocks = arena->blocks,
                           .cleanups = arena->cleanups,
                           .cursor = arena->cursor,
                           .room = arena->room,
                           .block_size = arena->block_size};
}

void rg_arena_rewind(rg_arena *arena, rg_arena_mark mark)
{
    for (; arena->cleanups != mark.cleanups; arena->cleanups = arena->cleanups->next)
        arena->cleanups->cleanup(arena->cleanups->resource);
    while (arena->blocks != mark.blocks) {
        block *newest = arena->blocks;
        arena->blocks = newest->next;
        free(newest);
    }
    arena->cursor = mark.cursor;
    arena->room = mark.room;
    arena->block_size = mark.block_size;
}

void rg_arena_clear(rg_arena *arena)
{
    for (rg_arena *child = arena->children, *next; child; child = next) {
        next = child->next;
        rg_arena_clear(child);
        free(child);
    }
    arena->children = NULL;
    rg_arena_rewind(arena, (rg_arena_mark){0});
}

void rg_arena_free(rg_arena *arena)
{
    if (!arena)
        return;
    rg_arena_clear(arena);
    if (arena->next)
        arena->next->previous = arena->previous;
    if (arena->previous)
        arena->previous->next = arena->next;
    else if (arena->parent)
        arena->parent->children = arena->next;
    free(arena);
}

static void *add_block(rg_arena *arena, size_t size)
{
    block *fresh = malloc(sizeof(block) + size);
    if (!fresh)
        return NULL;
    fresh->next = arena->blocks;
    arena->blocks = fresh;
    return fresh->data;
}

static size_t padded(size_t size)
{
    return size ? (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
}

static void *take(rg_arena *arena, size_t size)
{
    arena->room -= size;
    arena->cursor += size;
    return arena->cursor - size;
}

/* Kept apart, so that the usual case has no registers to save. */
static __attribute__((noinline)) void *try_alloc(rg_arena *arena, size_t size)
{
    if (!SHARE_BLOCKS || size > LARGEST_BLOCK / 16)
        return add_block(arena, size);

    size = padded(size);
    if (size > arena->room) {
        size_t wanted = arena->block_size ? 2 * arena->block_size : FIRST_BLOCK;
        wanted = wanted > LARGEST_BLOCK ? LARGEST_BLOCK : wanted < size ? size : wanted;
        char *start = add_block(arena, wanted);
        if (!start)
            return NULL;
        /* An arena that has grown this far will fill this block too, and one call for all its pages
         * costs much less than a fault for each. */
        if (wanted == LARGEST_BLOCK)
            rg_memory_prefault(start, wanted);
        arena->cursor = start;
        arena->room = arena->block_size = wanted;
    }
    return take(arena, size);
}

void *rg_alloc_raw(rg_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        out_of_memory(arena);
    void *memory =
        padded(bytes) <= arena->room ? take(arena, padded(bytes)) : try_alloc(arena, bytes);
    if (!memory)
        out_of_memory(arena);
    return memory;
}

void *rg_alloc(rg_arena *arena, size_t count, size_t size)
{
    void *memory = rg_alloc_raw(arena, count, size);
    return memset(memory, 0, count * size);
}

void *rg_alloc_copy(rg_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = rg_alloc_raw(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void rg_arena_defer(rg_arena *arena, void (*cleanup)(void *), void *resource)
{
    deferred *entry = try_alloc(arena, sizeof(deferred));
    if (!entry) {
        cleanup(resource);
        out_of_memory(arena);
    }
    *entry = (deferred){arena->cleanups, cleanup, resource};
    arena->cleanups = entry;
}

bool rg_arena_guard(rg_arena *arena, bool (*work)(void *), void *context, rg_error *error)
{
    jmp_buf here;
    jmp_buf *outer = arena->guard;
    arena->guard = &here;
    if (setjmp(here)) {
        arena->guard = outer;
        return rg_fail_as(error, RG_FAULT_MEMORY, "out of memory");
    }
    bool done = work(context);
    arena->guard = outer;
    return done;
}
