#include "ops/interpreter/fact_check.h"

typedef struct lookup {
    rg_seen_sizes *seen;
    rg_dim unbound; /* the last symbol that had no size */
} lookup;

static rg_dim size_of_symbol(void *context, rg_dim symbol)
{
    lookup *found = context;
    for (const rg_seen_sizes *seen = found->seen; seen; seen = seen->outer) {
        const int64_t *size = rg_map_get(&seen->sizes, RG_KEY(symbol.polynomial));
        if (size)
            return rg_dim_of(*size);
    }
    found->unbound = symbol;
    return RG_UNKNOWN_DIM;
}

static void remember(rg_seen_sizes *seen, rg_dim dim, int64_t size)
{
    rg_map_put(&seen->sizes, RG_KEY(dim.polynomial),
               RG_COPY_ARRAY(seen->sizes.arena, int64_t, &size, 1));
}

/* Few expressions are met many times, so each is worked out once. */
static rg_dim evaluate(lookup *found, rg_dims *table, rg_dim dim)
{
    const int64_t *known = rg_map_get(&found->seen->sizes, RG_KEY(dim.polynomial));
    rg_dim size = known ? rg_dim_of(*known) : rg_dim_substitute(table, dim, size_of_symbol, found);
    if (!known && rg_dim_is_number(size))
        remember(found->seen, dim, size.number);
    return size;
}

rg_dim rg_seen_size(rg_seen_sizes *seen, rg_dims *table, rg_dim dim)
{
    return dim.kind == RG_DIM_SYMBOLIC ? evaluate(&(lookup){seen}, table, dim) : dim;
}

bool rg_size_holds(rg_seen_sizes *seen, rg_dims *table, rg_dim dim, int64_t actual)
{
    if (seen && dim.kind == RG_DIM_SYMBOLIC) {
        lookup found = {seen};
        rg_dim size = evaluate(&found, table, dim);
        if (rg_dim_equal(found.unbound, dim)) {
            remember(seen, dim, actual);
            return actual >= 0;
        }
        dim = size;
    }
    return !rg_dim_is_number(dim) || dim.number == actual;
}

static bool tensor_agrees(rg_seen_sizes *seen, rg_dims *table, rg_type type,
                          const rg_tensor *tensor)
{
    if (type.dtype && type.dtype != tensor->dtype)
        return false;
    if (!rg_shape_has_rank(type.shape))
        return true;
    bool agrees = type.shape.rank == tensor->rank;
    for (int axis = 0; agrees && axis < tensor->rank; axis++)
        agrees = rg_size_holds(seen, table, type.shape.dims[axis], tensor->dims[axis]);
    return agrees;
}

static bool kind_agrees(rg_kind kind, rg_datum datum)
{
    bool is_nothing = datum.kind == RG_DATUM_NOTHING;
    switch (kind) {
    case RG_KIND_TENSOR:
        return datum.kind == RG_DATUM_TENSOR;
    case RG_KIND_SEQUENCE:
        return datum.kind == RG_DATUM_SEQUENCE;
    case RG_KIND_OPTIONAL_TENSOR:
        return is_nothing || datum.kind == RG_DATUM_TENSOR;
    case RG_KIND_OPTIONAL_SEQUENCE:
        return is_nothing || datum.kind == RG_DATUM_SEQUENCE;
    default:
        return true;
    }
}

static bool type_agrees(rg_seen_sizes *seen, rg_dims *table, rg_type type, rg_datum datum)
{
    if (!kind_agrees(type.kind, datum))
        return false;
    if (datum.kind == RG_DATUM_TENSOR)
        return tensor_agrees(seen, table, type, datum.tensor);
    for (size_t i = 0; i < datum.count; i++)
        if (!tensor_agrees(seen, table, type, datum.items[i]))
            return false;
    return true;
}

bool rg_fact_holds(rg_seen_sizes *seen, rg_arena *scratch, const rg_fact *fact, rg_datum datum)
{
    rg_dims *table = rg_dims_new(scratch);
    if (!type_agrees(seen, table, fact->type, datum))
        return false;
    if (datum.kind != RG_DATUM_TENSOR)
        return true;
    if (fact->constant)
        return rg_tensor_equal(fact->constant, datum.tensor);
    for (int64_t i = 0; fact->contents && i < datum.tensor->count; i++)
        if (!rg_size_holds(seen, table, fact->contents[i], rg_tensor_int(datum.tensor, i)))
            return false;
    return true;
}

bool rg_datum_fits(rg_datum datum, rg_type type)
{
    return type_agrees(NULL, NULL, type, datum);
}

const char *rg_datum_describe(rg_arena *arena, rg_datum datum)
{
    enum { MOST_ITEMS = 4 };
    if (datum.kind == RG_DATUM_TENSOR)
        return rg_type_string(arena, rg_type_of_tensor(arena, datum.tensor));
    if (datum.kind != RG_DATUM_SEQUENCE)
        return "nothing";

    rg_text text = {.arena = arena};
    rg_text_printf(&text, "a sequence of %zu", datum.count);
    for (size_t i = 0; i < datum.count && i < MOST_ITEMS; i++)
        rg_text_printf(&text, "%s %s", i ? "," : ":",
                       rg_datum_describe(arena, rg_datum_of(datum.items[i])));
    rg_text_add(&text, datum.count > MOST_ITEMS ? ", ..." : "");
    return rg_text_string(&text);
}
