/* One set of sizes in a replay: the run at those sizes, and the tests of claims against it.
 * Each test returns what contradicts the claim, in the scene's arena, or NULL. */
#ifndef RG_VERIFY_REPLAY_SCENE_H
#define RG_VERIFY_REPLAY_SCENE_H

#include "ops/interpreter/fact_check.h"
#include "verify/replay/shape_run.h"

typedef struct rg_scene {
    rg_shape_run *run;
    const rg_shape *inputs;
    const rg_outline **outputs; /* of the model as it was given */
    rg_seen_sizes seen;
    size_t lessons_checked;
    bool is_refused;  /* the model seems not to take these sizes after all */
    bool was_rounded; /* a rule has changed a computed float, as it may within its tolerance */
} rg_scene;

/* See rg_shape_run_new. */
rg_scene rg_scene_new(rg_arena *arena, const rg_model *model, const rg_shape *inputs,
                      const rg_scene *like);

/* What inference holds of every valid input: the facts of the inputs, and all that it has learned
 * about sizes. The second tests only what has been learned since either was called. */
const char *rg_scene_test_premises(rg_scene *scene, const rg_model *model);
const char *rg_scene_test_lessons(rg_scene *scene, const rg_model *model);

/* The fact of one value, or those of a node's results. */
const char *rg_scene_test_fact(rg_scene *scene, const rg_value *value);
const char *rg_scene_test_results(rg_scene *scene, const rg_node *node);

/* That a value is as it was. With `may_round`, floats need not be. */
const char *rg_scene_test_same(rg_scene *scene, const rg_outline *before, const rg_outline *after,
                               bool may_round);

#endif
