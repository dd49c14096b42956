/* Makes inputs constant: with a value that is given, or with their own defaults. */
#include <math.h>

#include "engine/surgery/literal.h"
#include "engine/surgery/surgeon.h"
#include "ir/elements.h"

/* A float may be rounded, but must stay finite. Any other number must stay what it is. */
static bool survives(const rg_tensor *given, const rg_tensor *stored, int64_t at)
{
    double before = rg_tensor_real(given, at), after = rg_tensor_real(stored, at);
    if (rg_dtype_is_float(stored->dtype))
        return !isfinite(before) || fabs(before) <= rg_dtype_largest(stored->dtype) ||
               (isfinite(after) && rg_dtype_is_arithmetic_float(stored->dtype));
    return before == after && (rg_dtype_is_float(given->dtype)
                                   ? fabs(before) < 0x1p53
                                   : rg_tensor_int(given, at) == rg_tensor_int(stored, at));
}

static const rg_tensor *in_type(const rg_surgeon *s, const rg_tensor *given, rg_dtype dtype)
{
    if (given->dtype == dtype)
        return rg_tensor_copy(s->model->arena, given);
    if (!rg_dtype_is_number(given->dtype) || !rg_dtype_is_number(dtype)) {
        rg_fail(s->error, "the value is %s", rg_dtype_name(given->dtype));
        return NULL;
    }
    const rg_tensor *stored = rg_tensor_convert(s->model->arena, given, dtype);
    for (int64_t i = 0; i < given->count; i++)
        if (!survives(given, stored, i)) {
            rg_fail(s->error, "it cannot hold %.17g", rg_tensor_real(given, i));
            return NULL;
        }
    return stored;
}

/* A scalar fills a shape that is fixed. */
static const rg_tensor *in_shape(const rg_surgeon *s, const rg_tensor *given, rg_shape shape)
{
    rg_shape own = rg_shape_from_ints(s->arena, rg_tensor_dims(given));
    if (!rg_shape_differs(s->model->dims, own, shape))
        return given;
    rg_ints sizes;
    if (given->rank > 0 || !rg_shape_to_ints(s->arena, shape, &sizes)) {
        if (given->rank > 0)
            rg_fail(s->error, "the value has the shape %s", rg_shape_string(s->arena, own));
        else
            rg_fail(s->error, "one number can only fill a shape that is pinned");
        return NULL;
    }
    rg_tensor *filled = rg_tensor_new(s->model->arena, given->dtype, sizes);
    size_t size = rg_dtype_size(given->dtype);
    for (int64_t i = 0; i < filled->count; i++)
        memcpy((char *)filled->data + (size_t)i * size, given->data, size);
    return filled;
}

static const rg_tensor *value_for(const rg_surgeon *s, const rg_setting *setting, rg_type type)
{
    if (type.kind != RG_KIND_TENSOR) {
        rg_fail(s->error, "only a tensor can be a constant");
        return NULL;
    }
    const rg_tensor *tensor = setting->tensor;
    if (!tensor)
        tensor = rg_tensor_of_literal(s->arena, setting->literal, type.dtype, s->error);
    tensor = tensor ? in_type(s, tensor, type.dtype) : NULL;
    return tensor ? in_shape(s, tensor, type.shape) : NULL;
}

static bool set_input(const rg_surgeon *s, const rg_setting *setting, rg_map *done)
{
    if (rg_map_get(done, rg_str_of(setting->name)))
        return rg_fail(s->error, "input '%s' is set twice", rg_escape(s->arena, setting->name));
    rg_map_put(done, rg_str_of(setting->name), setting);
    rg_value *input = rg_surgeon_find(s, setting->name, RG_AN_INPUT);
    if (!input || !rg_surgeon_require_free(s, input, "set"))
        return false;
    if (rg_surgeon_cuts_from(s, input))
        return rg_fail(s->error, "'%s' cannot be both a constant and an input of the cut",
                       rg_surgeon_name(s, input));
    const rg_tensor *tensor = value_for(s, setting, input->declared);
    if (!tensor)
        return rg_fail_within(s->error, "input '%s' is %s", rg_surgeon_name(s, input),
                              rg_type_string(s->arena, input->declared));
    rg_value_make_constant(input, tensor);
    return true;
}

bool rg_make_constants(const rg_surgeon *s)
{
    rg_graph *graph = s->model->graph;
    rg_map done = {.arena = s->arena};
    for (size_t i = 0; i < s->surgery->settings.count; i++)
        if (!set_input(s, &s->surgery->settings.items[i], &done))
            return false;
    for (size_t i = 0; s->surgery->freezes_defaults && i < graph->initializers.count; i++) {
        rg_value *weight = graph->initializers.items[i];
        if (rg_value_has_default(weight))
            rg_value_make_constant(weight, weight->initializer);
    }
    rg_graph_compact(graph);
    return done.count == 0 || rg_surgeon_settle(s, "the constants");
}
