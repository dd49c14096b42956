#include "backend_cuda/memory.h"

#include "base/map.h"

/* One owner's share of an allocation, its note about a tensor, or both. It lives in the owner. */
typedef struct hold {
    rg_memory *memory; /* NULL once it has been dropped */
    rg_arena *owner;
    void *data;
    size_t *share_count;
    struct hold **note;        /* where `notes` points at it, or NULL */
    struct hold *next, **link; /* the second is what points at it in the list */
} hold;

/* Map entries are allocated once for each address and then reused, so that dropping a hold, which
 * happens while an arena is freed, never allocates. */
struct rg_memory {
    rg_device *device;
    rg_map share_counts; /* by device address */
    rg_map notes;        /* by the address of the tensor */
    rg_map weights;      /* device addresses, by the address and size of the host's elements */
    hold *holds;
};

static void *entry_for(rg_map *map, const void *address, size_t size)
{
    void **slot = rg_map_slot(map, RG_KEY(address));
    if (!*slot)
        *slot = rg_alloc(map->arena, 1, size);
    return *slot;
}

/* ---- Holds ---- */

static void drop(void *resource)
{
    hold *held = resource;
    if (!held->memory)
        return;
    if (held->data && (!held->share_count || --*held->share_count == 0))
        held->memory->device->release(held->memory->device, held->data);
    if (held->note)
        *held->note = NULL;
    *held->link = held->next;
    if (held->next)
        held->next->link = held->link;
    held->memory = NULL;
}

static void drop_all(void *resource)
{
    rg_memory *memory = resource;
    while (memory->holds)
        drop(memory->holds);
}

static hold *new_hold(rg_memory *memory, rg_arena *owner)
{
    hold *held = RG_NEW(owner, hold);
    *held = (hold){memory, owner, .next = memory->holds, .link = &memory->holds};
    if (held->next)
        held->next->link = &held->next;
    memory->holds = held;
    rg_arena_defer(owner, drop, held);
    return held;
}

static void *share(hold *held, void *data)
{
    held->share_count = entry_for(&held->memory->share_counts, data, sizeof(size_t));
    ++*held->share_count;
    return held->data = data;
}

rg_memory *rg_memory_new(rg_arena *arena, rg_device *device)
{
    rg_memory *memory = RG_NEW(arena, rg_memory);
    *memory = (rg_memory){device, {arena}, {arena}, {rg_arena_child(arena)}};
    rg_arena_defer(arena, drop_all, memory);
    return memory;
}

/* ---- Allocations ---- */

static void forget_weights(rg_memory *memory)
{
    rg_arena_clear(memory->weights.arena);
    memory->weights = (rg_map){memory->weights.arena};
}

void *rg_memory_allocate(rg_memory *memory, rg_arena *owner, size_t size, rg_error *error)
{
    rg_device *device = memory->device;
    hold *held = new_hold(memory, owner);
    rg_error failure;
    held->data = device->allocate(device, size ? size : 1, &failure);
    if (!held->data && failure.fault == RG_FAULT_MEMORY && memory->weights.count) {
        forget_weights(memory);
        held->data = device->allocate(device, size ? size : 1, &failure);
    }
    if (!held->data)
        *error = failure;
    return held->data ? share(held, held->data) : NULL;
}

typedef struct weight_key {
    const void *data;
    size_t size;
} weight_key;

void *rg_memory_upload(rg_memory *memory, rg_arena *owner, const rg_tensor *tensor, rg_error *error)
{
    weight_key key = {tensor->data, rg_tensor_bytes(tensor)};
    void *kept = rg_map_get(&memory->weights, RG_KEY(key));
    if (kept)
        return share(new_hold(memory, owner), kept);

    void *data = rg_memory_allocate(memory, owner, key.size, error);
    if (data && key.size &&
        !memory->device->upload(memory->device, data, key.data, key.size, error))
        return NULL;
    return data;
}

bool rg_memory_keep(rg_memory *memory, const rg_tensor *weight, rg_error *error)
{
    weight_key key = {weight->data, rg_tensor_bytes(weight)};
    if (rg_map_get(&memory->weights, RG_KEY(key)))
        return true;

    /* The upload may clear the weights' arena to make room. */
    rg_arena *meanwhile = rg_arena_child(memory->notes.arena);
    void *data = rg_memory_upload(memory, meanwhile, weight, error);
    if (data)
        rg_map_put(&memory->weights, RG_KEY(key),
                   share(new_hold(memory, memory->weights.arena), data));
    rg_arena_free(meanwhile);
    return data != NULL;
}

/* ---- Tensors ---- */

static hold *new_note(rg_memory *memory, rg_arena *owner, const rg_tensor *tensor)
{
    hold *held = new_hold(memory, owner);
    held->note = entry_for(&memory->notes, tensor, sizeof(hold *));
    return *held->note = held;
}

static const hold *note_about(const rg_memory *memory, const rg_tensor *tensor)
{
    hold **note = rg_map_get(&memory->notes, RG_KEY(tensor));
    return note ? *note : NULL;
}

void rg_memory_attach(rg_memory *memory, rg_arena *owner, const rg_tensor *tensor, void *data)
{
    share(new_note(memory, owner, tensor), data);
}

void *rg_memory_find(const rg_memory *memory, const rg_tensor *tensor)
{
    const hold *note = note_about(memory, tensor);
    return note ? note->data : NULL;
}

bool rg_memory_fetch(rg_memory *memory, const rg_tensor *tensor, rg_error *error)
{
    const hold *note = tensor->data ? NULL : note_about(memory, tensor);
    if (!note || !note->data)
        return true;
    size_t size = rg_tensor_bytes(tensor);
    void *elements = rg_alloc_raw(note->owner, size, 1);
    if (size && !memory->device->download(memory->device, elements, note->data, size, error))
        return false;
    ((rg_tensor *)tensor)->data = elements;
    return true;
}

void rg_memory_mark_shape(rg_memory *memory, rg_arena *owner, const rg_tensor *tensor)
{
    new_note(memory, owner, tensor);
}

bool rg_memory_is_shape(const rg_memory *memory, const rg_tensor *tensor)
{
    const hold *note = note_about(memory, tensor);
    return note && !note->data;
}
