#include "verify/compare/culprit.h"

#include "ir/print.h"
#include "ops/interpreter/fact_check.h"

/* The noise is sampled only once here, so a value must differ clearly. */
enum { SAMPLE_SIZE = 2048, CLEAR_EXCESS = 2 };

typedef struct record {
    const char *type;
    rg_datum sample;
    rg_noise noise;
} record;

typedef struct culprit_search {
    const rg_pairing *pairing;
    rg_arena *arena, *scratch;
    rg_map records; /* by name */
    const char *found;
} culprit_search;

/* The same places in any two tensors of one size. */
static rg_datum sample_of(rg_arena *arena, rg_datum datum)
{
    const rg_tensor *whole = datum.tensor;
    if (!whole || whole->count <= SAMPLE_SIZE || whole->dtype == RG_STRING)
        return rg_datum_copy(arena, datum);

    rg_tensor *sample = rg_tensor_new(arena, whole->dtype, RG_INTS(SAMPLE_SIZE));
    size_t size = rg_dtype_size(whole->dtype);
    rg_random random = {0};
    for (size_t i = 0; i < SAMPLE_SIZE; i++)
        memcpy((char *)sample->data + i * size,
               (const char *)whole->data + (size_t)rg_random_below(&random, whole->count) * size,
               size);
    return rg_datum_of(sample);
}

static bool is_shareable(const rg_value *value)
{
    return value->name && !value->graph->owner;
}

static record *record_of(const culprit_search *s, const rg_value *value)
{
    return is_shareable(value) ? rg_map_get(&s->records, rg_str_of(value->name)) : NULL;
}

static bool keep_old(void *context, const rg_value *value, rg_datum datum, rg_error *error)
{
    (void)error;
    culprit_search *s = context;
    if (is_shareable(value)) {
        record kept = {rg_datum_describe(s->scratch, datum), sample_of(s->scratch, datum)};
        rg_map_put(&s->records, rg_str_of(value->name),
                   RG_COPY_ARRAY(s->scratch, record, &kept, 1));
    }
    return true;
}

static bool keep_exact(void *context, const rg_value *value, rg_datum datum, rg_error *error)
{
    (void)error;
    culprit_search *s = context;
    record *old = record_of(s, value);
    if (old)
        rg_noise_add(s->scratch, &old->noise, old->sample, sample_of(s->scratch, datum));
    return true;
}

/* How the value differs, or NULL. */
static const char *difference_of(const culprit_search *s, const record *old, rg_datum datum,
                                 rg_arena *arena)
{
    const char *type = rg_datum_describe(arena, datum);
    if (!rg_streq(type, old->type))
        return rg_sprintf(arena, "%s became %s", old->type, type);

    rg_datum sample = sample_of(arena, datum);
    rg_difference difference =
        rg_compare(arena, old->sample, sample, &old->noise, s->pairing->tolerance);
    if (difference.excess < CLEAR_EXCESS)
        return NULL;
    bool is_whole = !datum.tensor || datum.tensor->count == sample.tensor->count;
    return is_whole ? difference.where : strstr(difference.where, ", ") + 2; /* without the place */
}

static bool check_new(void *context, const rg_value *value, rg_datum datum, rg_error *error)
{
    culprit_search *s = context;
    const record *old = record_of(s, value);
    if (!old)
        return true;

    rg_arena *arena = rg_arena_child(s->scratch);
    const char *how = difference_of(s, old, datum, arena);
    const rg_node *node = value->producer;
    if (how)
        s->found = rg_sprintf(s->arena, "'%s', from node '%s' (%s): %s",
                              rg_escape(arena, value->name), rg_escape(arena, rg_node_label(node)),
                              rg_op_spelling(arena, node->domain, node->op_type), how);
    rg_arena_free(arena);
    return !how || rg_fail_as(error, RG_FAULT_CANCELLED, "found");
}

static bool relay_progress(void *context, size_t done, size_t total)
{
    const rg_interpret_options *running = &((culprit_search *)context)->pairing->running;
    return !running->progress || running->progress(running->context, done, total);
}

static bool observe_run(culprit_search *s, const rg_model *model, const rg_datum *feed,
                        bool (*observe)(void *, const rg_value *, rg_datum, rg_error *))
{
    rg_interpret_options options =
        rg_pairing_options(s->pairing, s->pairing->running, model, observe == keep_exact);
    options.observe = observe;
    options.progress = relay_progress;
    options.context = s;

    rg_error ignored;
    rg_datum *outputs = RG_NEW_ARRAY(s->scratch, rg_datum, model->graph->outputs.count);
    return rg_interpret(model, feed, outputs, &options, s->scratch, &ignored);
}

const char *rg_find_culprit(const rg_pairing *pairing, const rg_datum *feed, rg_arena *arena)
{
    rg_arena *scratch = rg_arena_child(arena);
    culprit_search s = {pairing, arena, scratch, .records = {.arena = scratch}};
    if (observe_run(&s, pairing->before, feed, keep_old) &&
        observe_run(&s, pairing->before, feed, keep_exact))
        observe_run(&s, pairing->after, rg_pairing_feed(pairing, feed, scratch), check_new);
    rg_arena_free(scratch);
    return s.found;
}
