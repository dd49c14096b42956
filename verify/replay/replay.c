#include "verify/replay/replay.h"

#include "base/system/process.h"
#include "ir/clone.h"
#include "ir/print.h"
#include "ops/propagate.h"
#include "verify/replay/scene.h"
#include "verify/replay/size_sets.h"

/* The search for valid sizes gives up after this many steps in runs that fail. */
enum { WASTE_PER_NODE = 6, LEAST_WASTE = 1 << 15 };

typedef struct replayer {
    rg_arena *arena;
    rg_replay_result *result;
    const rg_model *model; /* NULL until it has been inferred */
    RG_VEC(rg_scene) scenes;
    size_t waste;
} replayer;

#define EACH_SCENE(scene, r)                                                                    \
    for (rg_scene *scene = (r)->scenes.items;                                                   \
         scene && scene < (r)->scenes.items + (r)->scenes.count && !(r)->result->contradiction; \
         scene++)

/* ---- Contradictions ---- */

static const char *place_of(rg_arena *arena, const rg_node *node)
{
    return rg_sprintf(arena, "node '%s' (%s)", rg_escape(arena, rg_node_label(node)),
                      rg_op_spelling(arena, node->domain, node->op_type));
}

static void contradict(replayer *r, const rg_scene *scene, const char *culprit, const char *found)
{
    const char *sizes = rg_size_set_describe(r->arena, r->model->graph, scene->inputs);
    r->result->contradiction =
        rg_sprintf(r->arena, "%s: %s%s%s", culprit, found, *sizes ? "\ninputs: " : "", sizes);
}

/* `node` may be NULL. */
static void blame_inference(replayer *r, const rg_scene *scene, const rg_node *node,
                            const char *found)
{
    if (found)
        contradict(r, scene,
                   rg_sprintf(r->arena, "inference is wrong%s%s", node ? " at " : "",
                              node ? place_of(r->arena, node) : ""),
                   found);
}

static void blame_author(replayer *r, const rg_scene *scene, rg_author author,
                         const rg_value *value, const char *found)
{
    if (!found)
        return;
    const char *place =
        value->producer
            ? place_of(r->arena, value->producer)
            : rg_sprintf(r->arena, "'%s'", rg_escape(r->arena, value->name ? value->name : "?"));
    contradict(r, scene,
               rg_sprintf(r->arena, "the %s %s is wrong at %s", author.is_rule ? "rule" : "pass",
                          author.name, place),
               found);
}

/* ---- Facts ---- */

typedef struct fact_search {
    rg_scene *scene;
    const rg_node *node;
    const char *found;
} fact_search;

static void find_false_fact(void *context, rg_node *node)
{
    fact_search *search = context;
    if (!search->found && (search->found = rg_scene_test_results(search->scene, node)))
        search->node = node;
}

/* A false equality spreads to earlier values too. So a copy is inferred anew, node by node. */
static fact_search trace_false_fact(const replayer *r, const rg_shape *inputs)
{
    rg_model *copy = rg_clone_model(r->arena, r->model);
    rg_model_bind(copy);
    rg_values values = rg_model_values(r->arena, copy);
    for (size_t i = 0; i < values.count; i++)
        if (!values.items[i]->producer)
            rg_value_infer(values.items[i]);

    rg_scene scene = rg_scene_new(r->arena, copy, inputs, NULL);
    fact_search search = {&scene, .found = rg_scene_test_premises(&scene, copy)};
    for (rg_node *node = copy->graph->first; node && !search.found; node = node->next) {
        rg_node_infer_deeply(node, r->arena);
        for (size_t i = 0; i < node->subgraphs.count; i++)
            rg_graph_walk(node->subgraphs.items[i], find_false_fact, &search);
        find_false_fact(&search, node);
        if (!search.found && (search.found = rg_scene_test_lessons(&scene, copy)))
            search.node = node;
    }
    return (fact_search){.node = search.node, .found = search.found};
}

/* A run that knows only part of the model may have missed that the model rejects its sizes. Then
 * inference knows better, and the scene goes. */
static void drop_doubtful_scenes(replayer *r, const char *(*test)(rg_scene *, const rg_model *))
{
    size_t kept = 0;
    for (size_t i = 0; i < r->scenes.count; i++) {
        rg_scene *scene = &r->scenes.items[i];
        if (!scene->is_refused && (scene->run->is_complete || !test(scene, r->model)))
            r->scenes.items[kept++] = *scene;
    }
    r->result->size_sets = r->scenes.count = kept;
}

static void check_all_facts(replayer *r)
{
    drop_doubtful_scenes(r, rg_scene_test_premises);
    EACH_SCENE (scene, r) {
        fact_search search = {scene, .found = rg_scene_test_premises(scene, r->model)};
        rg_graph_walk(r->model->graph, find_false_fact, &search);
        fact_search first = search.found ? trace_false_fact(r, scene->inputs) : search;
        search = first.found ? first : search;
        blame_inference(r, scene, search.node, search.found);
    }
}

static void check_facts(replayer *r, const rg_node *node)
{
    drop_doubtful_scenes(r, rg_scene_test_lessons);
    EACH_SCENE (scene, r) {
        const char *found = rg_scene_test_results(scene, node);
        blame_inference(r, scene, node, found ? found : rg_scene_test_lessons(scene, r->model));
    }
}

/* ---- The given model ---- */

static bool takes_sizes(void *context, const rg_shape *inputs)
{
    replayer *r = context;
    if (r->waste > LEAST_WASTE + WASTE_PER_NODE * r->model->node_count)
        return false;
    rg_arena *arena = rg_arena_child(r->arena);
    rg_scene scene = rg_scene_new(arena, r->model, inputs, r->scenes.items);
    if (!scene.run->failure &&
        (scene.run->is_complete || !rg_scene_test_premises(&scene, r->model))) {
        rg_vec_push(r->arena, &r->scenes, scene);
        return true;
    }
    r->waste += scene.run->steps;
    rg_arena_free(arena);
    return false;
}

static bool is_known_somewhere(const replayer *r, const rg_value *value)
{
    for (size_t i = 0; i < r->scenes.count; i++)
        if (rg_outline_is_known(rg_shape_run_find(r->scenes.items[i].run, value)))
            return true;
    return false;
}

static void count_shapes(void *context, rg_node *node)
{
    replayer *r = context;
    for (int i = 0; i < node->output_count; i++) {
        r->result->shapes.all += node->outputs[i] != NULL;
        r->result->shapes.unchecked += node->outputs[i] && !is_known_somewhere(r, node->outputs[i]);
    }
}

static void begin(replayer *r, const rg_model *model)
{
    r->model = model;
    rg_offer_size_sets(r->arena, model, takes_sizes, r);
    rg_graph_walk(model->graph, count_shapes, r);
}

/* ---- Changes ---- */

static void check_replacement(replayer *r, rg_author author, const rg_value *from,
                              const rg_value *to)
{
    bool is_checked = false;
    drop_doubtful_scenes(r, rg_scene_test_lessons);
    EACH_SCENE (scene, r) {
        const rg_outline *before = from->producer ? rg_shape_run_find(scene->run, from)
                                                  : rg_shape_run_reach(scene->run, from);
        if (!rg_outline_is_known(before))
            continue;
        const rg_outline *after = rg_shape_run_reach(scene->run, to);
        is_checked |= rg_outline_is_known(after);
        const char *found = rg_scene_test_same(scene, before, after, author.is_rule);
        /* A rule has passed its own check, and may rest on what the run has not seen. */
        if (author.is_rule && (scene->run->trusts_indices || !scene->run->is_complete))
            scene->is_refused = found != NULL;
        else
            blame_author(r, scene, author, from, found);
    }
    r->result->replacements.all += !author.is_rule;
    r->result->replacements.unchecked += !author.is_rule && !is_checked;
}

static void check_edit(replayer *r, rg_author author, const rg_node *node)
{
    const rg_value *result = rg_node_output(node, 0);
    drop_doubtful_scenes(r, rg_scene_test_lessons);
    EACH_SCENE (scene, r) {
        const rg_outline *before = result ? rg_shape_run_find(scene->run, result) : NULL;
        if (!before || !rg_outline_is_known(before))
            continue;
        rg_shape_run_repeat(scene->run, node);
        const rg_outline *after = rg_shape_run_find(scene->run, result);
        blame_author(r, scene, author, result, rg_scene_test_same(scene, before, after, false));
    }
}

/* ---- The result ---- */

typedef struct result_check {
    replayer *replayer;
    rg_scene *scene;
    const rg_shape_run *run;
} result_check;

static void compare_result(const result_check *c, const rg_outline *before, const rg_value *value)
{
    replayer *r = c->replayer;
    const char *found =
        r->result->contradiction
            ? NULL
            : rg_scene_test_same(c->scene, before, rg_shape_run_find(c->run, value), false);
    if (found)
        contradict(r, c->scene,
                   rg_sprintf(r->arena, "the result is wrong at %s",
                              value->producer ? place_of(r->arena, value->producer) : "an output"),
                   found);
}

static void compare_results(void *context, rg_node *node)
{
    const result_check *c = context;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            compare_result(c, rg_shape_run_find(c->scene->run, node->outputs[i]), node->outputs[i]);
}

static void check_result(replayer *r, const rg_graph *graph)
{
    const rg_shape_run *first = NULL;
    check_all_facts(r);
    EACH_SCENE (scene, r) {
        result_check c = {r, scene, rg_shape_run_new(r->arena, r->model, scene->inputs, first)};
        first = first ? first : c.run;
        rg_graph_walk(graph, compare_results, &c);
        for (size_t i = 0; i < graph->outputs.count; i++)
            compare_result(&c, scene->outputs[i], graph->outputs.items[i]->use.value);
    }
}

/* ---- The auditor ---- */

#define TIMED(r, work)                            \
    do {                                          \
        double start = rg_now();                  \
        work;                                     \
        (r)->result->seconds += rg_now() - start; \
    } while (0)

static void inferred_model(void *context, const rg_model *model)
{
    replayer *r = context;
    if (!r->model)
        TIMED(r, begin(r, model));
    TIMED(r, check_all_facts(r));
}

static void inferred_node(void *context, const rg_node *node)
{
    replayer *r = context;
    TIMED(r, check_facts(r, node));
}

static void replacing(void *context, rg_author author, const rg_value *from, const rg_value *to)
{
    replayer *r = context;
    TIMED(r, check_replacement(r, author, from, to));
}

static void edited(void *context, rg_author author, const rg_node *node)
{
    replayer *r = context;
    TIMED(r, check_edit(r, author, node));
}

static void finished(void *context, const rg_model *model)
{
    replayer *r = context;
    TIMED(r, check_result(r, model->graph));
}

const rg_auditor *rg_replay_auditor(rg_arena *arena, rg_replay_result *result)
{
    replayer r = {arena, result};
    rg_auditor auditor = {.inferred_model = inferred_model,
                          .inferred_node = inferred_node,
                          .replacing = replacing,
                          .edited = edited,
                          .finished = finished,
                          .context = RG_COPY_ARRAY(arena, replayer, &r, 1)};
    return RG_COPY_ARRAY(arena, rg_auditor, &auditor, 1);
}
