/* Fixes or names the axes of a model's inputs. An axis that has a name changes wherever that name
 * occurs among the inputs and outputs. */
#include "engine/surgery/surgeon.h"
#include "ops/propagate.h"

typedef struct pinning {
    const rg_surgeon *s;
    rg_map sizes; /* from names of axes to the rg_dim that each becomes */
} pinning;

static const char *spell(const rg_surgeon *s, rg_dim size)
{
    rg_text text = {.arena = s->arena};
    rg_dim_print(&text, size);
    return rg_text_string(&text);
}

static bool bind_axis(pinning *p, const char *name, rg_dim size)
{
    const rg_surgeon *s = p->s;
    const rg_dim *earlier = rg_map_get(&p->sizes, rg_str_of(name));
    if (earlier && !rg_dim_equal(*earlier, size))
        return rg_fail(s->error, "axis '%s' is pinned to both %s and %s", rg_escape(s->arena, name),
                       spell(s, *earlier), spell(s, size));
    rg_map_put(&p->sizes, rg_str_of(name), RG_COPY_ARRAY(s->arena, rg_dim, &size, 1));
    return true;
}

static bool pin_axis(pinning *p, const rg_pin *pin)
{
    const rg_surgeon *s = p->s;
    const rg_values *inputs = &s->model->graph->inputs;
    rg_map seen = {.arena = s->arena};
    rg_text known = {.arena = s->arena};
    for (size_t i = 0; i < inputs->count; i++) {
        rg_shape shape = inputs->items[i]->declared.shape;
        for (int axis = 0; axis < shape.rank; axis++) {
            const char *name = rg_dim_name(shape.dims[axis]);
            if (!name || rg_map_get(&seen, rg_str_of(name)))
                continue;
            if (rg_streq(name, pin->name))
                return bind_axis(p, name, rg_dim_of(pin->sizes.items[0]));
            rg_map_put(&seen, rg_str_of(name), name);
            rg_text_printf(&known, "%s%s", known.length ? ", " : "", rg_escape(s->arena, name));
        }
    }
    return rg_fail(s->error, "no input has an axis named '%s'; %s%s",
                   rg_escape(s->arena, pin->name), known.length ? "there are " : "none has a name",
                   rg_text_string(&known));
}

static rg_value *only_input(const rg_surgeon *s)
{
    const rg_values *inputs = &s->model->graph->inputs;
    rg_value *found = NULL;
    rg_text names = {.arena = s->arena};
    size_t count = 0;
    for (size_t i = 0; i < inputs->count; i++)
        if (!inputs->items[i]->initializer) {
            found = inputs->items[i];
            rg_text_printf(&names, "%s%s", count++ ? ", " : ": ", rg_surgeon_name(s, found));
        }
    if (count != 1)
        rg_fail(s->error, "a shape must name its input, since the model has %zu%s", count,
                rg_text_string(&names));
    return count == 1 ? found : NULL;
}

static bool reshape_input(pinning *p, rg_value *input, rg_shape shape)
{
    rg_shape before = input->declared.shape;
    for (int axis = 0; axis < before.rank; axis++) {
        const char *name = rg_dim_name(before.dims[axis]);
        bool changes = rg_dim_is_known(shape.dims[axis]);
        if (changes && name && !bind_axis(p, name, shape.dims[axis]))
            return false;
        if (!changes || name) /* one with a name is substituted with all the others */
            shape.dims[axis] = before.dims[axis];
    }
    input->declared.shape = shape;
    return true;
}

static bool pin_shape(pinning *p, rg_value *input, const rg_pin *pin)
{
    const rg_surgeon *s = p->s;
    rg_shape shape = rg_shape_new(s->model->arena, pin->sizes.count);
    for (int axis = 0; axis < shape.rank; axis++)
        if (pin->sizes.items[axis] >= 0)
            shape.dims[axis] = rg_dim_of(pin->sizes.items[axis]);
    bool fits_default =
        !input->initializer ||
        !rg_shape_differs(s->model->dims, rg_type_of_tensor(s->arena, input->initializer).shape,
                          shape);
    if (input->declared.kind != RG_KIND_TENSOR || !fits_default ||
        rg_shape_differs(s->model->dims, input->declared.shape, shape))
        return rg_fail(s->error, "input '%s' is %s%s, and cannot have the shape %s",
                       rg_surgeon_name(s, input), rg_type_string(s->arena, input->declared),
                       fits_default ? "" : " with a default", rg_shape_string(s->arena, shape));
    return reshape_input(p, input, shape);
}

static bool label_axis(pinning *p, rg_value *input, const rg_pin *pin)
{
    const rg_surgeon *s = p->s;
    rg_shape before = input->declared.shape;
    if (pin->axis >= (size_t)before.rank || rg_dim_is_number(before.dims[pin->axis]))
        return rg_fail(s->error, "input '%s' is %s, and has no free axis %zu to name '%s'",
                       rg_surgeon_name(s, input), rg_type_string(s->arena, input->declared),
                       pin->axis, rg_escape(s->arena, pin->label));
    rg_shape shape = rg_shape_new(s->model->arena, before.rank);
    shape.dims[pin->axis] =
        rg_dim_symbol(s->model->dims, rg_strdup(s->model->arena, rg_str_of(pin->label)));
    return reshape_input(p, input, shape);
}

static bool apply(pinning *p, const rg_pin *pin)
{
    if (pin->kind == RG_PIN_AXIS)
        return pin_axis(p, pin);
    rg_value *input = *pin->name ? rg_surgeon_find(p->s, pin->name, RG_AN_INPUT) : only_input(p->s);
    return input && (pin->kind == RG_PIN_SHAPE ? pin_shape : label_axis)(p, input, pin);
}

static rg_pin_turn turn_of(const rg_surgeon *s, const rg_pin *pin)
{
    if (pin->kind == RG_PIN_AXIS)
        return RG_BEFORE_CUT;
    const rg_value *value = rg_map_get(&s->values, rg_str_of(pin->name));
    return !*pin->name || rg_surgeon_cuts_from(s, value) ? RG_AFTER_CUT : RG_BEFORE_CUT;
}

static void substitute(const pinning *p, rg_shape *shape)
{
    *shape = rg_shape_copy(p->s->model->arena, *shape);
    for (int axis = 0; axis < shape->rank; axis++) {
        const char *name = rg_dim_name(shape->dims[axis]);
        const rg_dim *size = name ? rg_map_get(&p->sizes, rg_str_of(name)) : NULL;
        if (size)
            shape->dims[axis] = *size;
    }
}

bool rg_pin_sizes(const rg_surgeon *s, rg_pin_turn turn)
{
    pinning p = {s, {.arena = s->arena}};
    rg_graph *graph = s->model->graph;
    bool has_pins = false;
    for (size_t i = 0; i < s->surgery->pins.count; i++) {
        const rg_pin *pin = &s->surgery->pins.items[i];
        if (turn_of(s, pin) != turn)
            continue;
        if (!apply(&p, pin))
            return false;
        has_pins = true;
    }
    for (size_t i = 0; i < graph->inputs.count; i++)
        substitute(&p, &graph->inputs.items[i]->declared.shape);
    for (size_t i = 0; i < graph->outputs.count; i++)
        substitute(&p, &graph->outputs.items[i]->declared.shape);
    return !has_pins || rg_surgeon_settle(s, "the pinned sizes");
}

/* Exporters give an output's axes names of their own, so inference has the last word. */
static void settle_output(const rg_surgeon *s, rg_output *output)
{
    rg_shape *declared = &output->declared.shape, inferred = output->use.value->fact.type.shape;
    *declared = rg_shape_copy(s->model->arena, *declared);
    for (int axis = 0; declared->rank == inferred.rank && axis < inferred.rank; axis++)
        if (rg_dim_is_number(inferred.dims[axis]))
            declared->dims[axis] = inferred.dims[axis];
}

bool rg_surgeon_settle(const rg_surgeon *s, const char *what)
{
    const rg_graph *graph = s->model->graph;
    rg_model_forget(s->model);
    rg_model_infer(s->model);
    for (size_t i = 0; i < graph->outputs.count; i++)
        settle_output(s, graph->outputs.items[i]);
    RG_EACH_NODE (node, graph)
        if (node->is_invalid && rg_node_infer(node, s->arena, s->error) == RG_INFERRED_INVALID)
            return rg_fail_within(s->error, "the model cannot take %s: node '%s'", what,
                                  rg_escape(s->arena, rg_node_label(node)));
    return true;
}
