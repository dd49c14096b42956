#include "ir/attr.h"

#include "base/map.h"

/* The bytes of a value that is stored in one piece. */
static rg_str flat_bytes(const rg_attr *attr)
{
    switch (attr->kind) {
    case RG_ATTR_FLOAT:
        return RG_KEY(attr->f);
    case RG_ATTR_INT:
        return RG_KEY(attr->i);
    case RG_ATTR_STRING:
        return attr->s;
    case RG_ATTR_FLOATS:
        return (rg_str){(const char *)attr->floats.items, attr->floats.count * sizeof(float)};
    case RG_ATTR_INTS:
        return (rg_str){(const char *)attr->ints.items, attr->ints.count * sizeof(int64_t)};
    default:
        return (rg_str){0};
    }
}

static bool strings_equal(rg_strs a, rg_strs b)
{
    for (int i = 0; i < a.count && i < b.count; i++)
        if (!rg_str_equal(a.items[i], b.items[i]))
            return false;
    return a.count == b.count;
}

bool rg_attr_equal(const rg_attr *a, const rg_attr *b)
{
    if (a->kind != b->kind || a->reference || b->reference)
        return false;
    switch (a->kind) {
    case RG_ATTR_OPAQUE:
    case RG_ATTR_GRAPH:
    case RG_ATTR_GRAPHS:
        return false;
    case RG_ATTR_TENSOR:
        return rg_tensor_equal(a->tensor, b->tensor);
    case RG_ATTR_STRINGS:
        return strings_equal(a->strings, b->strings);
    default:
        return rg_str_equal(flat_bytes(a), flat_bytes(b));
    }
}

uint64_t rg_attr_hash(const rg_attr *attr)
{
    if (attr->kind == RG_ATTR_TENSOR && !attr->reference)
        return rg_tensor_hash(attr->tensor);
    rg_str bytes = flat_bytes(attr);
    return rg_hash(bytes.data, bytes.length, attr->kind);
}
