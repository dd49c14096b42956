#include "engine/passes/pin.h"

#include "engine/language/source.h"
#include "ir/clone.h"
#include "ops/propagate.h"

typedef struct pinning {
    rg_model *model;
    rg_arena *arena;
    rg_map sizes; /* from names of axes to their int64_t sizes */
    rg_error *error;
} pinning;

static bool bind_axis(pinning *p, const char *name, const int64_t *size)
{
    const int64_t *earlier = rg_map_get(&p->sizes, rg_str_of(name));
    if (earlier && *earlier != *size)
        return rg_fail(p->error, "axis '%s' is pinned to both %lld and %lld",
                       rg_escape(p->arena, name), (long long)*earlier, (long long)*size);
    rg_map_put(&p->sizes, rg_str_of(name), size);
    return true;
}

static bool pin_axis(pinning *p, const rg_pin *pin)
{
    const rg_values *inputs = &p->model->graph->inputs;
    rg_map seen = {.arena = p->arena};
    rg_text known = {.arena = p->arena};
    for (size_t i = 0; i < inputs->count; i++) {
        rg_shape shape = inputs->items[i]->declared.shape;
        for (int axis = 0; axis < shape.rank; axis++) {
            const char *name = rg_dim_name(shape.dims[axis]);
            if (!name || rg_map_get(&seen, rg_str_of(name)))
                continue;
            if (rg_streq(name, pin->name))
                return bind_axis(p, name, pin->sizes.items);
            rg_map_put(&seen, rg_str_of(name), name);
            rg_text_printf(&known, "%s%s", known.length ? ", " : "", rg_escape(p->arena, name));
        }
    }
    return rg_fail(p->error, "no input has an axis named '%s'; %s%s",
                   rg_escape(p->arena, pin->name), known.length ? "there are " : "none has a name",
                   rg_text_string(&known));
}

static rg_value *find_input(const pinning *p, const char *name)
{
    const rg_values *inputs = &p->model->graph->inputs;
    rg_suggestion suggestion = {.word = name};
    for (size_t i = 0; i < inputs->count; i++) {
        if (rg_streq(inputs->items[i]->name, name))
            return inputs->items[i];
        rg_suggestion_consider(&suggestion, inputs->items[i]->name);
    }
    rg_fail(p->error, "no input is named '%s'%s", rg_escape(p->arena, name),
            rg_escape(p->arena, rg_suggestion_text(p->arena, &suggestion)));
    return NULL;
}

static bool pin_input(pinning *p, const rg_pin *pin)
{
    rg_value *input = find_input(p, pin->name);
    if (!input)
        return false;
    rg_shape before = input->declared.shape,
             after = rg_shape_from_ints(p->model->arena, pin->sizes);
    bool fits_default =
        !input->initializer || rg_ints_equal(rg_tensor_dims(input->initializer), pin->sizes);
    if (input->declared.kind != RG_KIND_TENSOR || rg_shape_differs(p->model->dims, before, after) ||
        !fits_default)
        return rg_fail(p->error, "input '%s' is %s%s, and cannot have the shape %s",
                       rg_escape(p->arena, pin->name), rg_type_string(p->arena, input->declared),
                       fits_default ? "" : " with a default", rg_shape_string(p->arena, after));
    for (int axis = 0; axis < before.rank; axis++)
        if (rg_dim_name(before.dims[axis]) &&
            !bind_axis(p, rg_dim_name(before.dims[axis]), &pin->sizes.items[axis]))
            return false;
    input->declared.shape = after;
    return true;
}

static void substitute(const pinning *p, rg_shape *shape)
{
    *shape = rg_shape_copy(p->model->arena, *shape);
    for (int axis = 0; axis < shape->rank; axis++) {
        const char *name = rg_dim_name(shape->dims[axis]);
        const int64_t *size = name ? rg_map_get(&p->sizes, rg_str_of(name)) : NULL;
        if (size)
            shape->dims[axis] = rg_dim_of(*size);
    }
}

/* Exporters give an output's axes names of their own, so inference has the last word. */
static void settle_output(const pinning *p, rg_output *output)
{
    rg_shape *declared = &output->declared.shape, inferred = output->use.value->fact.type.shape;
    substitute(p, declared);
    for (int axis = 0; declared->rank == inferred.rank && axis < inferred.rank; axis++)
        if (rg_dim_is_number(inferred.dims[axis]))
            declared->dims[axis] = inferred.dims[axis];
}

static bool check_nodes(const pinning *p)
{
    RG_EACH_NODE (node, p->model->graph)
        if (node->is_invalid && rg_node_infer(node, p->arena, p->error) == RG_INFERRED_INVALID)
            return rg_fail_within(p->error, "the model cannot take the pinned sizes: node '%s'",
                                  rg_escape(p->arena, rg_node_label(node)));
    return true;
}

static bool apply(pinning *p, const rg_pins *pins)
{
    rg_graph *graph = p->model->graph;
    for (size_t i = 0; i < pins->count; i++)
        if (!(pins->items[i].is_input ? pin_input : pin_axis)(p, &pins->items[i]))
            return false;
    for (size_t i = 0; i < graph->inputs.count; i++)
        substitute(p, &graph->inputs.items[i]->declared.shape);

    rg_model_bind(p->model);
    rg_model_forget(p->model);
    rg_model_infer(p->model);
    for (size_t i = 0; i < graph->outputs.count; i++)
        settle_output(p, graph->outputs.items[i]);
    return check_nodes(p);
}

bool rg_model_pin(rg_model *model, const rg_pins *pins, rg_error *error)
{
    if (pins->count == 0)
        return true;
    rg_arena *arena = rg_arena_child(model->arena);
    rg_model *rehearsal = rg_clone_model(arena, model);
    bool done = apply(&(pinning){rehearsal, arena, {arena}, error}, pins) &&
                apply(&(pinning){model, arena, {arena}, error}, pins);
    rg_arena_free(arena);
    return done;
}
