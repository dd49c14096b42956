#include "verify/inputs/numbers.h"

#include "verify/inputs/roles.h"

enum { MOST_SIZES = 32 };

void rg_numbers_add(rg_arena *arena, rg_numbers *numbers, int64_t number)
{
    size_t at = 0;
    while (at < numbers->count && numbers->items[at] < number)
        at++;
    if (at < numbers->count && numbers->items[at] == number)
        return;
    rg_vec_push(arena, numbers, number);
    memmove(&numbers->items[at + 1], &numbers->items[at],
            (numbers->count - 1 - at) * sizeof number);
    numbers->items[at] = number;
}

rg_shape rg_value_contents(const rg_value *value)
{
    rg_fact fact = value->fact;
    return (rg_shape){fact.contents ? (int)rg_shape_static_count(fact.type.shape) : 0,
                      (rg_dim *)fact.contents};
}

static rg_dim one(void *unused, rg_dim symbol)
{
    (void)unused, (void)symbol;
    return rg_dim_of(1);
}

/* Of 64*batch, the size is 64. */
static void add_sizes(rg_arena *arena, const rg_model *model, rg_numbers *sizes, rg_shape list)
{
    for (int i = 0; i < list.rank && sizes->count < MOST_SIZES; i++) {
        rg_dim dim = rg_dim_substitute(model->dims, list.dims[i], one, NULL);
        int64_t number = rg_dim_is_number(dim) ? dim.number : 0;
        if (number > -INT32_MAX && number < INT32_MAX && (number > 1 || number < -1))
            rg_numbers_add(arena, sizes, number < 0 ? -number : number);
    }
}

rg_numbers rg_model_sizes(rg_arena *arena, const rg_model *model)
{
    rg_values values = rg_model_values(arena, model);
    rg_numbers sizes = {0};
    for (size_t i = 0; i < values.count; i++)
        add_sizes(arena, model, &sizes, values.items[i]->fact.type.shape);
    RG_EACH_NODE (node, model->graph) {
        for (size_t i = 0; i < node->attrs.count; i++) {
            const rg_attr *attr = &node->attrs.items[i];
            if (attr->kind == RG_ATTR_INT && rg_attr_may_hold_sizes(attr->name))
                add_sizes(arena, model, &sizes, (rg_shape){1, (rg_dim[]){rg_dim_of(attr->i)}});
        }
    }
    for (size_t i = 0; i < values.count; i++)
        add_sizes(arena, model, &sizes, rg_value_contents(values.items[i]));
    return sizes;
}
