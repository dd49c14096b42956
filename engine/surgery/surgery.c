#include "engine/surgery/surgeon.h"
#include "ir/clone.h"
#include "ir/names.h"
#include "ops/propagate.h"

static bool require_distinct(const rg_surgeon *s, rg_map *seen, const rg_value *port)
{
    const rg_value *other = rg_map_get(seen, rg_str_of(port->name));
    rg_map_put(seen, rg_str_of(port->name), port);
    return !other || other == port ||
           rg_fail(s->error, "two inputs or outputs would be named '%s'", rg_surgeon_name(s, port));
}

static bool require_distinct_names(const rg_surgeon *s)
{
    rg_map seen = {.arena = s->arena};
    rg_values values = rg_model_values(s->arena, s->model);
    for (size_t i = 0; i < values.count; i++) {
        const rg_value *value = values.items[i];
        if ((value->is_input || value->is_pinned || rg_value_is_output(value)) &&
            !require_distinct(s, &seen, value))
            return false;
    }
    return true;
}

/* All at once, so that two can swap. An inner value that has a new name gives it up later. */
static bool rename_ports(const rg_surgeon *s)
{
    rg_map renamed = {.arena = s->arena};
    for (size_t i = 0; i < s->surgery->renamings.count; i++) {
        rg_renaming renaming = s->surgery->renamings.items[i];
        rg_value *port = rg_surgeon_find(s, renaming.name, RG_INPUT_OR_OUTPUT);
        if (!port || !rg_surgeon_require_free(s, port, "renamed"))
            return false;
        if (!*renaming.new_name || rg_map_get(&renamed, RG_KEY(port)))
            return rg_fail(s->error, "'%s' needs exactly one new name",
                           rg_escape(s->arena, renaming.name));
        rg_map_put(&renamed, RG_KEY(port), port);
        port->name = rg_strdup(s->model->arena, rg_str_of(renaming.new_name));
    }
    return renamed.count == 0 || require_distinct_names(s);
}

/* What follows the new outputs goes first, so that it need not take the pinned sizes. Sizes come
 * before constants, which may have to fill them, and both before the types of new inputs. */
static bool operate(rg_surgeon *s)
{
    rg_model_bind(s->model);
    rg_surgeon_index(s);
    if (!rg_cut_outputs(s) || !rg_pin_sizes(s, RG_BEFORE_CUT) || !rg_make_constants(s) ||
        !rg_cut_inputs(s) || !rg_pin_sizes(s, RG_AFTER_CUT) || !rg_declare_new_outputs(s) ||
        !rename_ports(s) || !rg_keep_last_positions(s))
        return false;
    rg_model_assign_names(s->model);
    rg_model_bind(s->model);
    rg_model_forget(s->model);
    return true;
}

static bool is_empty(const rg_surgery *surgery)
{
    return !surgery->from.count && !surgery->to.count && !surgery->pins.count &&
           !surgery->settings.count && !surgery->freezes_defaults && !surgery->renamings.count &&
           !surgery->last_positions.count;
}

bool rg_model_operate(rg_model *model, const rg_surgery *surgery, rg_error *error)
{
    if (is_empty(surgery))
        return true;
    rg_arena *arena = rg_arena_child(model->arena);
    rg_surgeon real = {.model = model, .surgery = surgery, .arena = arena, .error = error};
    rg_surgeon rehearsal = real;
    rehearsal.model = rg_clone_model(arena, model);
    bool done = operate(&rehearsal) && operate(&real);
    rg_arena_free(arena);
    return done;
}
