#include "engine/passes/carry_down.h"

#include <math.h>

#include "engine/language/target.h"
#include "engine/passes/pass.h"
#include "engine/passes/respelling.h"
#include "ir/print.h"
#include "ops/propagate.h"
#include "ops/require.h"

static bool refuse_attr(rg_respelling *r, const rg_attr *attr)
{
    rg_text text = {.arena = r->in.arena};
    rg_print_attr(&text, attr);
    return rg_infer_fail(&r->in, "that opset has no %s", rg_text_string(&text));
}

/* ---- What signatures do not tell ---- */

/* Where only types that the older version lacks, or the other inputs, give it a meaning. */
static bool drop(rg_respelling *r, const char *name)
{
    rg_respell_drop(r, name);
    return true;
}

static bool refuse(rg_respelling *r, const char *why)
{
    return rg_infer_fail(&r->in, "%s", why);
}

/* `newer` is an attribute's name, and then the values that it has gained, each after a space. */
static bool refuse_values(rg_respelling *r, const char *newer)
{
    const char *name = rg_strdup(r->in.arena, (rg_str){newer, strcspn(newer, " ")});
    const rg_attr *attr = rg_node_attr(r->node, name);
    return !attr || attr->kind != RG_ATTR_STRING ||
           !strstr(rg_sprintf(r->in.arena, "%s ", newer),
                   rg_sprintf(r->in.arena, " %.*s ", RG_STR_ARG(attr->s))) ||
           refuse_attr(r, attr);
}

static bool drop_ones(rg_respelling *r, const char *name)
{
    rg_ints list = {0};
    rg_infer_ints(&r->in, name, &list);
    for (int i = 0; i < list.count; i++)
        if (list.items[i] != 1)
            return true;
    return drop(r, name);
}

static bool drop_input(rg_respelling *r, const char *name)
{
    int index = rg_schema_input_index(r->in.schema, name);
    if (rg_infer_has_input(&r->in, index))
        rg_respell_input(r, index, NULL);
    return true;
}

/* An empty list of axes means all of them, as an absent one does, unless it means none. */
static bool settle_reduction(rg_respelling *r, const char *noop)
{
    rg_ints axes = {0};
    bool is_known = rg_infer_ints(&r->in, "axes", &axes);
    if (axes.count > 0)
        return drop(r, noop);
    return !is_known || drop_input(r, "axes");
}

/* A constant that belongs to no graph yet. */
static void set_constant(rg_respelling *r, const char *name, const rg_tensor *tensor)
{
    rg_value *constant = RG_NEW(r->in.arena, rg_value);
    constant->fact = rg_fact_of_tensor(r->in.arena, tensor);
    rg_respell_input(r, rg_schema_input_index(r->to, name), constant);
}

/* Equal parts used to be the default. Others get their sizes. */
static bool size_parts(rg_respelling *r, const char *count)
{
    if (!rg_infer_given(&r->in, count))
        return true;
    int parts = r->node->output_count, rank = rg_infer_shape(&r->in, 0).rank;
    int64_t axis = rg_infer_int(&r->in, "axis", 0);
    rg_dim whole = rg_input_dim(&r->in, 0, (int)rg_max(axis < 0 ? axis + rank : axis, 0));
    if (rg_dim_is(rg_dim_mod(r->in.dims, whole, rg_dim_of(parts)), 0))
        return drop(r, count);
    if (!rg_dim_is_number(whole))
        return refuse(r, "the sizes of its parts are not known, and may differ");

    rg_arena *lasting = r->editor->model->arena;
    int64_t *sizes = RG_NEW_ARRAY(lasting, int64_t, parts), each = whole.number / parts + 1;
    for (int i = 0; i < parts; i++)
        sizes[i] = rg_max(rg_min(each, whole.number - i * each), 0);
    if (rg_schema_attr(r->to, "split"))
        rg_respell_attr(r, (rg_attr){"split", RG_ATTR_INTS, .ints = {sizes, parts}});
    else
        set_constant(r, "split", rg_tensor_from_ints(lasting, RG_I64, (rg_ints){sizes, parts}));
    return drop(r, count);
}

static bool require_one_scale(rg_respelling *r, const char *axis)
{
    return rg_shape_static_count(rg_infer_shape(&r->in, 1)) == 1
               ? drop(r, axis)
               : refuse(r, "that opset has one scale for the whole tensor");
}

static bool require_inference_mode(rg_respelling *r, const char *mode)
{
    double is_training = 0;
    if (rg_infer_given(&r->in, mode) && (!rg_infer_real(&r->in, mode, &is_training) || is_training))
        return refuse(r, "it may be in training mode");
    if (rg_infer_has_output(&r->in, 1))
        return refuse(r, "runtimes differ on its mask there");
    return drop_input(r, mode) && drop(r, "seed");
}

static bool state_last_axis(rg_respelling *r, const char *axis)
{
    if (!rg_infer_given(&r->in, axis))
        rg_respell_attr(r, (rg_attr){axis, RG_ATTR_INT, .i = -2}); /* -1 holds the complex parts */
    return true;
}

static bool require_unshifted_roi(rg_respelling *r, const char *name)
{
    const rg_attr *mode = rg_infer_attr(&r->in, name);
    return rg_str_is(mode->s, "output_half_pixel") ? drop(r, name) : refuse_attr(r, mode);
}

static bool rename_sampling_mode(rg_respelling *r, const char *name)
{
    rg_str mode = rg_infer_string(&r->in, name, "");
    if (!rg_str_is(mode, "nearest"))
        rg_respell_attr(
            r, (rg_attr){name, RG_ATTR_STRING,
                         .s = rg_str_of(rg_str_is(mode, "cubic") ? "bicubic" : "bilinear")});
    return rg_infer_shape(&r->in, 0).rank == 4 || refuse(r, "that opset samples only images");
}

static bool fill_with_empty(rg_respelling *r, const char *name)
{
    if (!rg_infer_given(&r->in, name))
        set_constant(r, name, rg_tensor_new(r->editor->model->arena, RG_F32, RG_INTS(0)));
    return true;
}

static bool state_tensor(rg_respelling *r, const char *name)
{
    const rg_tensor *tensor = r->node->outputs[0] ? r->node->outputs[0]->fact.constant : NULL;
    if (tensor && !rg_node_attr(r->node, name)) {
        r->attrs.count = 0;
        rg_respell_attr(r, (rg_attr){name, RG_ATTR_TENSOR, .tensor = tensor});
    }
    return true;
}

static int64_t item_of(rg_respelling *r, const char *name, int index, int64_t otherwise)
{
    rg_ints list;
    return rg_infer_ints(&r->in, name, &list) && index < list.count ? list.items[index] : otherwise;
}

/* In ceil mode, the older version also counts a last window that starts beyond the image. */
static bool require_same_windows(rg_respelling *r, const char *ceil_mode)
{
    rg_ints kernel = {0};
    rg_infer_ints(&r->in, "kernel_shape", &kernel);
    rg_shape result = r->node->outputs[0] ? r->node->outputs[0]->fact.type.shape : (rg_shape){0};
    for (int i = 0; i < kernel.count && rg_infer_int(&r->in, ceil_mode, 0); i++) {
        double span = (double)(kernel.items[i] - 1) * (double)item_of(r, "dilations", i, 1) + 1;
        double stride = (double)item_of(r, "strides", i, 1);
        double end = (double)item_of(r, "pads", kernel.count + i, 0);
        if (stride + end <= span)
            continue;
        rg_dim image = rg_input_dim(&r->in, 0, i + 2);
        double padded = (double)image.number + (double)item_of(r, "pads", i, 0) + end;
        if (!rg_dim_is_number(image) || result.rank <= i + 2 ||
            ceil((padded - span) / stride) + 1 != (double)result.dims[i + 2].number)
            return refuse(r, "ceil_mode may give it one more window there");
    }
    return true;
}

static bool require_whole_mask(rg_respelling *r, const char *mask)
{
    if (!rg_infer_given(&r->in, mask))
        return true;
    rg_dim width = rg_attention_mask_width(&r->in), keys = rg_attention_key_count(&r->in);
    return rg_dim_equal(width, keys) || refuse(r, "its mask may be shorter than the keys");
}

static bool require_truncated_floats(rg_respelling *r, const char *fmod)
{
    return rg_dtype_is_integer(rg_infer_dtype(&r->in, 0)) || rg_infer_int(&r->in, fmod, 0) ||
           refuse(r, "that opset has only fmod=1 for floats");
}

static bool require_matrix(rg_respelling *r, const char *why)
{
    return rg_infer_shape(&r->in, 0).rank == 2 || refuse(r, why);
}

static const struct older_version {
    const char *op_type; /* a * at its end stands for any ending */
    int opset;           /* the node leaves this one, or a later one, for an earlier one */
    bool (*carry_down)(rg_respelling *r, const char *detail);
    const char *detail;
    bool settles_meaning; /* in place of the record's `means_newest` */
} older_versions[] = {
    {"Constant", 12, state_tensor, "value"},
    {"Dropout", 12, require_inference_mode, "training_mode"},
    {"DequantizeLinear", 13, require_one_scale, "axis"},
    {"QuantizeLinear", 13, require_one_scale, "axis"},
    {"ReduceSum", 13, settle_reduction, "noop_with_empty_axes"},
    {"Resize", 13, fill_with_empty, "roi"},
    {"Resize", 13, fill_with_empty, "scales"},
    {"RoiAlign", 16, require_unshifted_roi, "coordinate_transformation_mode", true},
    {"LpPool", 18, drop_ones, "dilations"},
    {"Reduce*", 18, settle_reduction, "noop_with_empty_axes"},
    {"Scatter*", 18, refuse_values, "reduction max min"},
    {"Split", 18, size_parts, "num_outputs"},
    {"AveragePool", 19, drop_ones, "dilations"},
    {"Cast*", 19, drop, "saturate"},
    {"Pad", 19, refuse_values, "mode wrap"},
    {"QuantizeLinear", 19, drop, "saturate"},
    {"Resize", 19, refuse_values, "coordinate_transformation_mode half_pixel_symmetric"},
    {"DFT", 20, state_last_axis, "axis"},
    {"GridSample", 20, rename_sampling_mode, "mode", true},
    {"QuantizeLinear", 21, drop, "output_dtype"},
    {"AveragePool", 22, require_same_windows, "ceil_mode"},
    {"LpPool", 22, require_same_windows, "ceil_mode"},
    {"MaxPool", 22, require_same_windows, "ceil_mode"},
    {"DequantizeLinear", 23, drop, "output_dtype"},
    {"Attention", 24, require_whole_mask, "attn_mask"},
    {"Cast*", 24, drop, "round_mode"},
    {"Range", 27, drop, "stash_type"},
    {"Mod", 28, require_truncated_floats, "fmod"},
    {"Gemm", 29, require_matrix, "that opset multiplies only matrices"},
    {"HammingWindow", 29, refuse, "its coefficients differ there"},
    {"LinearAttention", 29, refuse, "its heads are grouped differently there"},
    {"Scatter*", 29, refuse_values, "reduction sub div"},
    {0},
};

static bool applies(const struct older_version *entry, const rg_respelling *r)
{
    size_t length = strcspn(entry->op_type, "*");
    return strncmp(entry->op_type, r->to->name, length + !entry->op_type[length]) == 0 &&
           r->to->since < entry->opset && entry->opset <= r->in.schema->since;
}

/* ---- What signatures tell ---- */

static bool is_pending(const rg_respelling *r, const char *name)
{
    for (size_t i = 0; i < r->attrs.count; i++)
        if (rg_streq(r->attrs.items[i].name, name))
            return true;
    return false;
}

/* One that the older version lacks can go if it holds its default. */
static bool carry_attribute(rg_respelling *r, const rg_attr_schema *own)
{
    const char *name = own->fallback.name;
    const rg_attr_schema *older = rg_schema_attr(r->to, name);
    const rg_attr *given = rg_node_attr(r->node, name);
    if (older && !is_pending(r, name))
        rg_respell_default(r, own, older);
    if (older || !given || !is_pending(r, name))
        return true;
    return own->has_default && rg_attr_equal(given, &own->fallback) ? drop(r, name)
                                                                    : refuse_attr(r, given);
}

static bool read_as_attribute(rg_respelling *r, rg_attr *attr)
{
    rg_ints list;
    double number;
    if (attr->kind == RG_ATTR_FLOAT && rg_infer_real(&r->in, attr->name, &number)) {
        attr->f = (float)number;
        return true;
    }
    if (!rg_infer_ints(&r->in, attr->name, &list) || list.count == 0)
        return false;
    rg_arena *lasting = r->editor->model->arena;
    if (attr->kind == RG_ATTR_INT)
        attr->i = list.items[0];
    else
        attr->ints = (rg_ints){RG_COPY_ARRAY(lasting, int64_t, list.items, list.count), list.count};
    return true;
}

/* Inputs have only ever been added at the end, and some of them used to be attributes. */
static bool carry_inputs(rg_respelling *r)
{
    while (r->inputs.count && !rg_schema_input(r->to, (int)r->inputs.count - 1)) {
        const rg_port *port = rg_schema_input(r->in.schema, (int)r->inputs.count - 1);
        r->is_changed = true;
        if (!rg_vec_pop(&r->inputs))
            continue;
        const rg_attr_schema *older = port ? rg_schema_attr(r->to, port->name) : NULL;
        if (!older)
            return rg_infer_fail(&r->in, "that opset has no input '%s'", port ? port->name : "");
        rg_attr attr = {older->fallback.name, older->fallback.kind};
        if (!read_as_attribute(r, &attr))
            return rg_infer_fail(&r->in, "'%s' must be a constant there, and not empty", attr.name);
        rg_respell_attr(r, attr);
    }
    return true;
}

/* ---- Trying the older version ---- */

static bool has_place(rg_respelling *r, const rg_port *port, const rg_value *value)
{
    rg_type type = value ? value->fact.type : (rg_type){0};
    return !port || !type.kind || port->kinds & 1u << type.kind ||
           rg_infer_fail(&r->in, "'%s' cannot be %s there", port->name,
                         rg_type_string(r->in.arena, type));
}

static bool gives_same_types(rg_respelling *r, const rg_infer *older)
{
    for (int i = 0; i < older->node->output_count; i++) {
        const rg_value *output = r->node->outputs[i];
        rg_dtype dtype = older->outputs[i].type.dtype;
        if (!has_place(r, rg_schema_output(r->to, i), output))
            return false;
        if (output && dtype && output->fact.type.dtype && dtype != output->fact.type.dtype)
            return rg_infer_fail(&r->in, "it would give %s there", rg_dtype_name(dtype));
    }
    return true;
}

/* Infers a stand-in, which no value knows as its reader. An invalid node, which may lie in a branch
 * that never runs, is held to the signature alone. */
static bool try_older(rg_respelling *r, bool is_meaning_settled)
{
    rg_node trial = *r->node;
    trial.schema = r->to;
    trial.op = trial.is_invalid ? NULL : trial.op;
    trial.attrs.items = r->attrs.items;
    trial.attrs.count = r->attrs.count;
    trial.output_count = rg_respelled_output_count(r);
    trial.input_count = (int)r->inputs.count;
    trial.inputs = RG_NEW_ARRAY(r->in.arena, rg_use, r->inputs.count);
    for (int i = 0; i < trial.input_count; i++) {
        trial.inputs[i].value = r->inputs.items[i];
        if (!has_place(r, rg_schema_input(r->to, i), r->inputs.items[i]))
            return false;
    }
    r->is_changed |= trial.output_count != r->node->output_count;

    rg_infer older = rg_infer_begin(&trial, r->in.arena, r->in.error);
    if (!rg_infer_run(&older) || !gives_same_types(r, &older))
        return false;
    bool (*means_newest)(rg_infer *) = r->node->op ? r->node->op->means_newest : NULL;
    return is_meaning_settled || !means_newest || means_newest(&older) == means_newest(&r->in) ||
           refuse(r, "it means something else there");
}

static bool respell(rg_respelling *r)
{
    bool is_meaning_settled = false;
    for (const struct older_version *entry = older_versions; entry->op_type; entry++) {
        if (applies(entry, r) && !entry->carry_down(r, entry->detail))
            return false;
        is_meaning_settled |= applies(entry, r) && entry->settles_meaning;
    }
    for (int i = 0; i < r->in.schema->attr_count; i++)
        if (!carry_attribute(r, &r->in.schema->attrs[i]))
            return false;
    return carry_inputs(r) && try_older(r, is_meaning_settled) &&
           (!r->is_changed || !r->node->graph->function ||
            refuse(r, "it must change, and its function is not inlined"));
}

/* A runtime's older kernels often take fewer types, and a target lists those that all of them take.
 */
static bool is_run_by_target(const rg_target *target, const rg_node *node, int64_t opset,
                             rg_error *error)
{
    const rg_value *input = rg_node_input(node, 0), *output = rg_node_output(node, 0);
    rg_dtype dtype = input ? input->fact.type.dtype : RG_DTYPE_UNKNOWN;
    const rg_listing *listing = target ? rg_target_listing(target, node->op_type, opset) : NULL;
    bool keeps_type = dtype && output && output->fact.type.dtype == dtype && dtype != RG_BOOL;
    return !listing || !keeps_type || !rg_node_has(node, RG_ELEMENTWISE) ||
           listing->dtypes & rg_dtypes_of(dtype) ||
           rg_fail(error, "target %s may not run it on %s there", target->name,
                   rg_dtype_name(dtype));
}

/* Leaves `r` zeroed for a node that the opset does not touch. */
static bool plan(rg_respelling *r, rg_editor *editor, rg_node *node, int64_t opset, rg_error *error)
{
    *r = (rg_respelling){0};
    const rg_schema *to = rg_schema_find(node->domain, node->op_type, opset);
    if (*node->domain || !node->schema || node->schema->since <= opset)
        return true;
    if (!to || to->is_deprecated)
        return rg_fail(error, "that opset lacks the operator, and no rule spells this one out");
    *r = rg_respelling_begin(editor, node, to, opset, error);
    return respell(r) && is_run_by_target(editor->target, node, opset, error);
}

bool rg_can_carry_down(rg_editor *editor, rg_node *node, int64_t opset, rg_error *why_not)
{
    return plan(&(rg_respelling){0}, editor, node, opset, why_not);
}

/* ---- The rewrite ---- */

static bool carry_again(rg_editor *editor, rg_node *node, const void *no_plan)
{
    (void)no_plan;
    return rg_carry_down(editor, node, &(rg_error){0}) == RG_CARRIED_ANEW;
}

static bool is_accepted(const rg_respelling *r, rg_node *node)
{
    rg_node *old = r->node;
    rg_rewrite rewrite = {.rule = rg_lower_opset_pass.name,
                          .root = old,
                          .matched = {&old, 1},
                          .added = {&node, 1},
                          .redo = carry_again};
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]) {
            rg_vec_push(r->in.arena, &rewrite.from, old->outputs[i]);
            rg_vec_push(r->in.arena, &rewrite.to, node->outputs[i]);
        }
    const rg_judge *judge = &r->editor->judge;
    return !judge->accepts || judge->accepts(judge->context, &rewrite);
}

/* One record evaluates both versions. So a check of a node that is spelled as before can show
 * something only where the record tells them apart. */
static bool needs_rewrite(const rg_respelling *r)
{
    return r->is_changed || (r->node && r->node->op && r->node->op->means_newest &&
                             !r->node->is_invalid && !r->node->graph->function);
}

rg_carried rg_carry_down(rg_editor *editor, rg_node *node, rg_error *error)
{
    rg_respelling r;
    if (!plan(&r, editor, node, rg_graph_opset(node->graph, ""), error))
        return RG_NOT_CARRIED;
    if (!needs_rewrite(&r))
        return RG_CARRIED_AS_IT_IS;

    for (size_t i = 0; i < r.inputs.count; i++)
        if (r.inputs.items[i] && !r.inputs.items[i]->graph)
            r.inputs.items[i] = rg_editor_constant(editor, r.inputs.items[i]->fact.constant, NULL);
    rg_node *older = rg_respelled_node(&r);
    rg_node_bind(older);
    rg_node_infer(older, editor->scratch, &(rg_error){0});
    if (!is_accepted(&r, older)) {
        rg_node_remove(older);
        rg_fail_as(error, RG_FAULT_REFUTED, "a check shows that it gives other results there");
        return RG_NOT_CARRIED;
    }
    rg_value **results = RG_NEW_ARRAY(editor->scratch, rg_value *, node->output_count);
    memcpy(results, older->outputs, (size_t)older->output_count * sizeof(rg_value *));
    rg_editor_insert(editor, older, node);
    rg_editor_replace_node(editor, node, results);
    return RG_CARRIED_ANEW;
}

const rg_pass rg_lower_opset_pass = {
    .name = "lower-opset",
    .doc = "Writes each node as an older opset has it. It runs whenever one is asked for.",
    .is_judged = true,
};
