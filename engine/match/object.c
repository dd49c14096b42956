#include "engine/match/object.h"

#include "ir/elements.h"
#include "ir/print.h"

enum { LONGEST_LIST = 1 << 12 };

rg_object rg_object_of_int(int64_t number)
{
    return rg_object_of_dim(rg_dim_of(number));
}

rg_object rg_object_of_dim(rg_dim dim)
{
    return (rg_object){rg_dim_is_known(dim) ? RG_INTEGER : RG_UNKNOWN, .integer = dim};
}

rg_object rg_object_of_real(double number)
{
    return (rg_object){isnan(number) ? RG_UNKNOWN : RG_REAL, .real = number};
}

rg_object rg_object_of_text(rg_str text)
{
    return (rg_object){RG_TEXT, .text = text};
}

rg_object rg_object_of_dtype(rg_dtype dtype)
{
    return (rg_object){dtype ? RG_TYPE : RG_UNKNOWN, .dtype = dtype};
}

rg_object rg_object_of_truth(rg_truth truth)
{
    return truth == RG_MAYBE ? RG_UNKNOWN_OBJECT : rg_object_of_int(truth);
}

rg_object rg_object_of_value(rg_value *value)
{
    return (rg_object){value ? RG_TENSOR : RG_NONE, .value = value};
}

rg_object rg_object_of_list(const rg_object *items, int count)
{
    for (int i = 0; i < count; i++)
        if (items[i].kind == RG_UNKNOWN)
            return RG_UNKNOWN_OBJECT;
    return (rg_object){RG_LIST, count, .items = items};
}

rg_object rg_object_of_ints(rg_arena *arena, rg_ints ints)
{
    rg_object *items = RG_NEW_ARRAY(arena, rg_object, ints.count);
    for (int i = 0; i < ints.count; i++)
        items[i] = rg_object_of_int(ints.items[i]);
    return rg_object_of_list(items, ints.count);
}

rg_object rg_object_of_dims(rg_arena *arena, rg_shape list)
{
    rg_object *items = RG_NEW_ARRAY(arena, rg_object, list.rank);
    for (int i = 0; i < list.rank; i++)
        items[i] = rg_object_of_dim(list.dims[i]);
    return rg_shape_has_rank(list) ? rg_object_of_list(items, list.rank) : RG_UNKNOWN_OBJECT;
}

static rg_object element_of(const rg_tensor *tensor, int64_t at)
{
    if (rg_dtype_is_float(tensor->dtype))
        return rg_object_of_real(rg_tensor_real(tensor, at));
    int64_t number = rg_tensor_int(tensor, at);
    return number < 0 && tensor->dtype == RG_U64 ? RG_UNKNOWN_OBJECT : rg_object_of_int(number);
}

rg_object rg_object_of_elements(rg_arena *arena, const rg_value *value)
{
    const rg_tensor *tensor = value->fact.constant;
    int64_t count = rg_shape_static_count(value->fact.type.shape);
    if (!tensor && value->fact.contents)
        return rg_object_of_dims(arena, (rg_shape){(int)count, (rg_dim *)value->fact.contents});
    if (!tensor || tensor->count > LONGEST_LIST || !rg_dtype_is_number(tensor->dtype))
        return RG_UNKNOWN_OBJECT;
    rg_object *items = RG_NEW_ARRAY(arena, rg_object, tensor->count);
    for (int64_t i = 0; i < tensor->count; i++)
        items[i] = element_of(tensor, i);
    return rg_object_of_list(items, (int)tensor->count);
}

bool rg_object_to_int(rg_object object, int64_t *number)
{
    bool is_number = object.kind == RG_INTEGER && rg_dim_is_number(object.integer);
    *number = is_number ? object.integer.number : 0;
    return is_number;
}

bool rg_object_to_real(rg_object object, double *number)
{
    int64_t integer;
    bool is_integer = rg_object_to_int(object, &integer);
    *number = object.kind == RG_REAL ? object.real : (double)integer;
    return is_integer || object.kind == RG_REAL;
}

rg_shape rg_object_to_dims(rg_arena *arena, rg_object object)
{
    if (object.kind != RG_LIST)
        return (rg_shape){0};
    rg_shape list = rg_shape_new(arena, object.count);
    for (int i = 0; i < object.count; i++) {
        if (object.items[i].kind != RG_INTEGER)
            return (rg_shape){0};
        list.dims[i] = object.items[i].integer;
    }
    return list;
}

bool rg_object_to_ints(rg_arena *arena, rg_object object, rg_ints *ints)
{
    return rg_shape_to_ints(arena, rg_object_to_dims(arena, object), ints);
}

rg_truth rg_object_truth(rg_dims *dims, rg_object object)
{
    switch (object.kind) {
    case RG_NONE:
        return RG_FALSE;
    case RG_INTEGER:
    case RG_REAL:
        return rg_truth_not(rg_object_equal(dims, object, rg_object_of_int(0)));
    case RG_TEXT:
        return object.text.length > 0;
    case RG_LIST:
    case RG_PARAMETERS:
        return object.count > 0;
    case RG_TYPE:
    case RG_TENSOR:
        return RG_TRUE;
    default:
        return RG_MAYBE;
    }
}

static bool same_tensor(const rg_value *a, const rg_value *b)
{
    return a == b || (a && b && a->fact.constant && b->fact.constant &&
                      a->fact.constant->count <= LONGEST_LIST &&
                      rg_tensor_equal(a->fact.constant, b->fact.constant));
}

static bool has_parameter(rg_object all, const rg_parameter *wanted)
{
    for (const rg_parameter *p = all.parameters; p < all.parameters + all.count; p++)
        if (rg_streq(p->name, wanted->name))
            return p->attr && wanted->attr ? rg_attr_equal(p->attr, wanted->attr)
                                           : same_tensor(p->input, wanted->input);
    return false;
}

static rg_truth same_items(rg_dims *dims, rg_object a, rg_object b)
{
    rg_truth same = a.count == b.count;
    for (int i = 0; i < a.count && same != RG_FALSE; i++)
        same = rg_truth_and(same, a.kind == RG_PARAMETERS
                                      ? has_parameter(b, &a.parameters[i])
                                      : rg_object_equal(dims, a.items[i], b.items[i]));
    return same;
}

static bool is_numeric(rg_object object)
{
    return object.kind == RG_INTEGER || object.kind == RG_REAL;
}

static rg_truth equal_numbers(rg_dims *dims, rg_object a, rg_object b)
{
    double x, y;
    if (a.kind != RG_INTEGER || b.kind != RG_INTEGER)
        return rg_object_to_real(a, &x) && rg_object_to_real(b, &y) ? x == y : RG_MAYBE;
    if (rg_dim_equal(a.integer, b.integer))
        return RG_TRUE;
    return rg_dim_differs(dims, a.integer, b.integer) ? RG_FALSE : RG_MAYBE;
}

rg_truth rg_object_equal(rg_dims *dims, rg_object a, rg_object b)
{
    if (a.kind == RG_DEFERRED || b.kind == RG_DEFERRED) {
        bool same_call = a.kind == b.kind && a.function == b.function;
        return same_call && same_items(dims, a, b) == RG_TRUE ? RG_TRUE : RG_MAYBE;
    }
    if (a.kind == RG_UNKNOWN || b.kind == RG_UNKNOWN)
        return RG_MAYBE;
    if (is_numeric(a) && is_numeric(b))
        return equal_numbers(dims, a, b);
    if (a.kind != b.kind)
        return RG_FALSE;
    switch (a.kind) {
    case RG_TEXT:
        return rg_str_equal(a.text, b.text);
    case RG_TYPE:
        return a.dtype == b.dtype;
    case RG_TENSOR:
        return same_tensor(a.value, b.value);
    default:
        return a.kind == RG_NONE ? RG_TRUE : same_items(dims, a, b);
    }
}

rg_truth rg_object_less(rg_dims *dims, rg_object a, rg_object b)
{
    double x, y;
    if (a.kind != RG_INTEGER || b.kind != RG_INTEGER)
        return rg_object_to_real(a, &x) && rg_object_to_real(b, &y) ? x < y : RG_MAYBE;
    if (rg_dim_less(dims, a.integer, b.integer))
        return RG_TRUE;
    return rg_dim_at_most(dims, b.integer, a.integer) ? RG_FALSE : RG_MAYBE;
}

static void print_items(rg_text *text, rg_object list)
{
    enum { MOST_SHOWN = 16 };
    rg_text_add(text, "[");
    for (int i = 0; i < list.count && i < MOST_SHOWN; i++) {
        rg_text_add(text, i ? "," : "");
        if (list.kind == RG_PARAMETERS)
            rg_text_add_escaped(text, rg_str_of(list.parameters[i].name));
        else
            rg_object_print(text, list.items[i]);
    }
    rg_text_add(text, list.count > MOST_SHOWN ? ",...]" : "]");
}

static void print_tensor(rg_text *text, const rg_fact *fact)
{
    rg_text_add(text, fact->constant ? "const(" : "");
    rg_type_print(text, fact->type);
    if (fact->constant) {
        rg_text_add(text, ", ");
        rg_print_tensor(text, fact->constant);
        rg_text_add(text, ")");
    }
}

void rg_object_print(rg_text *text, rg_object object)
{
    switch (object.kind) {
    case RG_INTEGER:
        rg_dim_print(text, object.integer);
        break;
    case RG_REAL:
        rg_text_add_real(text, object.real, rg_round_to(RG_F32, object.real) == object.real);
        break;
    case RG_TEXT:
        rg_text_add(text, "\"");
        rg_text_add_escaped(text, object.text);
        rg_text_add(text, "\"");
        break;
    case RG_TYPE:
        rg_text_add(text, rg_dtype_name(object.dtype));
        break;
    case RG_TENSOR:
        print_tensor(text, &object.value->fact);
        break;
    case RG_LIST:
    case RG_PARAMETERS:
        print_items(text, object);
        break;
    default:
        rg_text_add(text, object.kind == RG_NONE ? "none" : "unknown");
    }
}
