#include "verify/replay/scene.h"

#include <math.h>

#include "ir/print.h"

rg_scene rg_scene_new(rg_arena *arena, const rg_model *model, const rg_shape *inputs,
                      const rg_scene *like)
{
    const rg_graph *graph = model->graph;
    rg_scene scene = {.run = rg_shape_run_new(arena, model, inputs, like ? like->run : NULL),
                      .inputs = inputs,
                      .outputs = RG_NEW_ARRAY(arena, const rg_outline *, graph->outputs.count),
                      .seen.sizes.arena = arena};
    for (size_t i = 0; i < graph->outputs.count; i++)
        scene.outputs[i] = rg_shape_run_find(scene.run, graph->outputs.items[i]->use.value);
    return scene;
}

static const char *describe(rg_arena *arena, const rg_fact *fact)
{
    rg_text text = {.arena = arena};
    rg_type_print(&text, fact->type);
    if (fact->constant || fact->contents)
        rg_text_add(&text, " = ");
    if (fact->constant)
        rg_print_tensor(&text, fact->constant);
    else if (fact->contents)
        rg_shape_print(&text, (rg_shape){(int)rg_shape_static_count(fact->type.shape),
                                         (rg_dim *)fact->contents});
    return rg_text_string(&text);
}

/* NULL unless they have been computed, and no rounding has made them out of date. */
static const rg_tensor *elements(const rg_scene *scene, const rg_outline *outline)
{
    return scene->was_rounded && outline->rests_on_floats ? NULL : outline->fact.constant;
}

/* ---- Facts ---- */

static bool sizes_agree(rg_scene *scene, const rg_dim *claimed, const rg_dim *actual, int64_t count)
{
    for (int64_t i = 0; claimed && actual && i < count; i++)
        if (rg_dim_is_number(actual[i]) &&
            !rg_size_holds(&scene->seen, scene->run->dims, claimed[i], actual[i].number))
            return false;
    return true;
}

static bool fact_holds(rg_scene *scene, const rg_fact *fact, const rg_outline *outline)
{
    rg_type claimed = fact->type, actual = outline->fact.type;
    if (claimed.dtype && claimed.dtype != actual.dtype)
        return false;
    if (actual.kind != RG_KIND_TENSOR || !rg_shape_has_rank(claimed.shape))
        return actual.kind != RG_KIND_TENSOR || actual.shape.rank >= fact->least_rank;
    if (claimed.shape.rank != actual.shape.rank ||
        !sizes_agree(scene, claimed.shape.dims, actual.shape.dims, actual.shape.rank))
        return false;
    const rg_tensor *tensor = elements(scene, outline);
    return !tensor || sizes_agree(scene, fact->contents, outline->fact.contents, tensor->count);
}

const char *rg_scene_test_fact(rg_scene *scene, const rg_value *value)
{
    const rg_outline *outline = rg_shape_run_find(scene->run, value);
    if (!rg_outline_is_known(outline) || fact_holds(scene, &value->fact, outline))
        return NULL;
    rg_arena *arena = scene->run->arena;
    return rg_sprintf(arena, "'%s' is %s, but was inferred to be %s",
                      rg_escape(arena, value->name ? value->name : "?"),
                      describe(arena, &outline->fact), describe(arena, &value->fact));
}

const char *rg_scene_test_results(rg_scene *scene, const rg_node *node)
{
    const char *found = NULL;
    for (int i = 0; !found && i < node->output_count; i++)
        found = node->outputs[i] ? rg_scene_test_fact(scene, node->outputs[i]) : NULL;
    return found;
}

static bool lesson_holds(rg_scene *scene, rg_lesson lesson)
{
    rg_dim subject = rg_seen_size(&scene->seen, scene->run->dims, lesson.subject);
    rg_dim value = rg_seen_size(&scene->seen, scene->run->dims, lesson.value);
    return !rg_dim_is_number(subject) || !rg_dim_is_number(value) ||
           subject.number == value.number ||
           (lesson.kind == RG_LESSON_REACHES && subject.number > value.number);
}

const char *rg_scene_test_lessons(rg_scene *scene, const rg_model *model)
{
    while (scene->lessons_checked < rg_dims_learned_count(model->dims)) {
        rg_lesson lesson = rg_dims_lesson(model->dims, scene->lessons_checked++);
        if (lesson_holds(scene, lesson))
            continue;
        rg_text text = {.arena = scene->run->arena};
        rg_text_add(&text, "the model runs, but was inferred to need ");
        rg_dim_print(&text, lesson.subject);
        rg_text_add(&text, lesson.kind == RG_LESSON_EQUALS ? " = " : " >= ");
        rg_dim_print(&text, lesson.value);
        return rg_text_string(&text);
    }
    return NULL;
}

const char *rg_scene_test_premises(rg_scene *scene, const rg_model *model)
{
    const char *found = NULL;
    for (size_t i = 0; !found && i < model->graph->inputs.count; i++)
        found = rg_scene_test_fact(scene, model->graph->inputs.items[i]);
    scene->lessons_checked = 0;
    return found ? found : rg_scene_test_lessons(scene, model);
}

/* ---- Values ---- */

/* Swapped operands can give another NaN, or the other zero. A large tensor is judged by a sample.
 */
static bool elements_agree(const rg_tensor *a, const rg_tensor *b)
{
    if (a == b || a->count > RG_MAX_CONTENTS)
        return a == b || rg_tensor_hash(a) == rg_tensor_hash(b);
    if (!rg_dtype_is_float(a->dtype))
        return !rg_dtype_size(a->dtype) || rg_tensor_equal(a, b);
    for (int64_t i = 0; i < a->count; i++) {
        double x = rg_tensor_real(a, i), y = rg_tensor_real(b, i);
        if (x != y && !(isnan(x) && isnan(y)))
            return false;
    }
    return true;
}

static bool types_agree(rg_dims *dims, rg_type a, rg_type b)
{
    return a.kind == b.kind && a.dtype == b.dtype &&
           (a.kind != RG_KIND_TENSOR || !rg_shape_differs(dims, a.shape, b.shape));
}

const char *rg_scene_test_same(rg_scene *scene, const rg_outline *before, const rg_outline *after,
                               bool may_round)
{
    rg_arena *arena = scene->run->arena;
    if (!rg_outline_is_known(before))
        return NULL;
    if (after->failure)
        return rg_sprintf(arena, "it fails: %s", after->failure);

    const rg_tensor *old = elements(scene, before), *now = elements(scene, after);
    bool has_type = !rg_outline_is_known(after) ||
                    types_agree(scene->run->dims, before->fact.type, after->fact.type);
    if (has_type && (!old || (now && elements_agree(old, now))))
        return NULL;
    if (has_type && may_round && (before->rests_on_floats || rg_dtype_is_float(old->dtype))) {
        scene->was_rounded = true;
        return NULL;
    }
    return has_type && !now ? NULL
                            : rg_sprintf(arena, "%s became %s", describe(arena, &before->fact),
                                         describe(arena, &after->fact));
}
