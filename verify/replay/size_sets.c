#include "verify/replay/size_sets.h"

#include "verify/inputs/sizes.h"

typedef struct size_search {
    rg_arena *arena;
    const rg_values *inputs;
    rg_size_taker *takes;
    void *context;
    rg_map offered;
} size_search;

static bool offer(size_search *s, const rg_shape *shapes)
{
    rg_text key = {.arena = s->arena};
    for (size_t i = 0; i < s->inputs->count; i++)
        rg_shape_print(&key, shapes[i]);
    void **was_taken = rg_map_slot(&s->offered, rg_text_str(&key));
    if (!*was_taken)
        *was_taken = RG_COPY_ARRAY(s->arena, bool, &(bool){s->takes(s->context, shapes)}, 1);
    return *(bool *)*was_taken;
}

/* The shapes if they are taken, or NULL. */
static const rg_shape *offer_sizes(size_search *s, const rg_sizes *sizes)
{
    rg_shape *shapes = RG_NEW_ARRAY(s->arena, rg_shape, s->inputs->count);
    for (size_t i = 0; i < s->inputs->count; i++)
        shapes[i] = rg_shape_from_ints(s->arena, rg_sizes_of_input(sizes, s->inputs->items[i]));
    return offer(s, shapes) ? shapes : NULL;
}

/* The first set that is taken, with the rung left at it; or NULL. */
static const rg_shape *climb(size_search *s, const rg_ladder *ladder, rg_rung *rung)
{
    const rg_shape *taken = NULL;
    do {
        rg_sizes sizes = rg_sizes_choose(s->arena, ladder, *rung);
        taken = !rung->attempt || rg_sizes_are_plausible(&sizes) ? offer_sizes(s, &sizes) : NULL;
    } while (!taken && rg_rung_next(ladder, rung, ladder->attempt_count));
    return taken;
}

static void offer_sizing(size_search *s, const rg_ladder *ladder, rg_sizing sizing, int attempt)
{
    rg_sizes sizes = rg_sizes_choose(s->arena, ladder, (rg_rung){sizing, attempt});
    offer_sizes(s, &sizes);
}

typedef enum size_change { LONG, LONGER, EMPTY_BATCH, INPUTS_APART, LAST_INPUT_ONES } size_change;

static int64_t changed_size(const size_search *s, size_change change, size_t input, int axis,
                            int64_t size)
{
    switch (change) {
    case LONG:
        return axis ? size * 19 : size;
    case LONGER:
        return size * 211;
    case EMPTY_BATCH:
        return axis ? size : 0;
    case INPUTS_APART:
        return size + (int64_t)input;
    default:
        return input + 1 == s->inputs->count ? 1 : size;
    }
}

static bool offer_changed(size_search *s, const rg_shape *valid, size_change change)
{
    rg_shape *shapes = RG_NEW_ARRAY(s->arena, rg_shape, s->inputs->count);
    for (size_t i = 0; i < s->inputs->count; i++) {
        rg_shape declared = s->inputs->items[i]->declared.shape;
        shapes[i] = rg_shape_copy(s->arena, valid[i]);
        for (int axis = 0; declared.rank == shapes[i].rank && axis < declared.rank; axis++)
            if (!rg_dim_is_number(declared.dims[axis]))
                shapes[i].dims[axis] =
                    rg_dim_of(changed_size(s, change, i, axis, valid[i].dims[axis].number));
    }
    return offer(s, shapes);
}

void rg_offer_size_sets(rg_arena *arena, const rg_model *model, rg_size_taker *takes, void *context)
{
    size_search s = {.arena = arena,
                     .inputs = &model->graph->inputs,
                     .takes = takes,
                     .context = context,
                     .offered = {arena}};
    const rg_ladder *ladder = rg_ladder_new(arena, model, (rg_named_sizes){0}, NULL);
    rg_rung rung = {RG_SIZES_RISING};
    offer_sizing(&s, ladder, RG_SIZES_DECLARED, 0);
    const rg_shape *valid = climb(&s, ladder, &rung);
    if (!valid)
        return;
    if (!offer_changed(&s, valid, LONGER))
        offer_changed(&s, valid, LONG);
    offer_changed(&s, valid, EMPTY_BATCH);
    if (!offer_changed(&s, valid, INPUTS_APART))
        offer_changed(&s, valid, LAST_INPUT_ONES);
    offer_sizing(&s, ladder, RG_SIZES_ONE, rung.attempt);
}

const char *rg_size_set_describe(rg_arena *arena, const rg_graph *graph, const rg_shape *inputs)
{
    enum { MOST_NAMED = 6 };
    rg_text text = {.arena = arena};
    for (size_t i = 0, named = 0; i < graph->inputs.count && named <= MOST_NAMED; i++) {
        const rg_value *input = graph->inputs.items[i];
        if (rg_shape_is_static(input->declared.shape))
            continue;
        rg_text_add(&text, named ? ", " : "");
        if (named++ < MOST_NAMED)
            rg_text_printf(&text, "%s %s", rg_escape(arena, input->name),
                           rg_shape_string(arena, inputs[i]));
        else
            rg_text_add(&text, "...");
    }
    return rg_text_string(&text);
}
