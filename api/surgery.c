#include "api/surgery.h"

#include <string.h>

#include "api/arrays.h"
#include "api/rules.h"
#include "onnx_io/tensor_file.h"

static bool add_pin(rg_call *call, rg_surgery *surgery, rg_pin pin)
{
    for (int i = 0; i < pin.sizes.count; i++)
        if (pin.sizes.items[i] < (pin.kind == RG_PIN_SHAPE ? -1 : 0))
            return rg_fail(call->error, "a size of '%s' is negative", pin.name);
    rg_vec_push(call->scratch, &surgery->pins, pin);
    return true;
}

static bool read_pins(rg_call *call, const rg_optimize_options *options, rg_surgery *surgery)
{
    for (const rg_axis_size *dim = options->dims; dim && dim->name; dim++)
        if (!add_pin(call, surgery, (rg_pin){RG_PIN_AXIS, dim->name, {&dim->size, 1}}))
            return false;
    for (const rg_input_shape *shape = options->shapes; shape && shape->name; shape++) {
        if (shape->rank > RG_MAX_RANK)
            return rg_fail(call->error, "'%s' cannot have more than %d axes", shape->name,
                           RG_MAX_RANK);
        rg_ints sizes = {shape->sizes, (int)shape->rank};
        if (!add_pin(call, surgery, (rg_pin){RG_PIN_SHAPE, shape->name, sizes}))
            return false;
    }
    for (const rg_axis_label *axis = options->labels; axis && axis->name; axis++) {
        if (!axis->label || !*axis->label)
            return rg_fail(call->error, "a label of '%s' is empty", axis->name);
        rg_vec_push(call->scratch, &surgery->pins,
                    (rg_pin){RG_PIN_LABEL, axis->name, .axis = axis->axis, .label = axis->label});
    }
    return true;
}

static bool is_npy_file(const char *text)
{
    const char *ending = strrchr(text, '.');
    return ending && strcasecmp(ending, ".npy") == 0;
}

static bool read_settings(rg_call *call, const rg_optimize_options *options, rg_surgery *surgery)
{
    for (const rg_assignment *set = options->set; set && set->name; set++) {
        rg_setting setting = {set->name, .literal = set->value ? set->value : ""};
        if (is_npy_file(setting.literal)) {
            setting.tensor = rg_tensor_read_npy(call->scratch, setting.literal, call->error);
            if (!setting.tensor)
                return false;
        }
        rg_vec_push(call->scratch, &surgery->settings, setting);
    }
    for (const rg_array *array = options->set_arrays; array && array->name; array++) {
        const rg_tensor *tensor = rg_tensor_of_array(call->scratch, array, call->error);
        if (!tensor)
            return rg_fail_within(call->error, "input '%s'", rg_escape(call->scratch, array->name));
        rg_vec_push(call->scratch, &surgery->settings, (rg_setting){array->name, tensor});
    }
    return true;
}

bool rg_surgery_of_options(rg_call *call, const rg_optimize_options *options, rg_surgery *surgery)
{
    *surgery = (rg_surgery){.from = rg_names_of(options->inputs),
                            .to = rg_names_of(options->outputs),
                            .freezes_defaults = options->freeze_defaults,
                            .last_positions = rg_names_of(options->last_position)};
    for (const rg_assignment *pair = options->rename; pair && pair->name; pair++)
        rg_vec_push(call->scratch, &surgery->renamings,
                    (rg_renaming){pair->name, pair->value ? pair->value : ""});
    return read_pins(call, options, surgery) && read_settings(call, options, surgery);
}
