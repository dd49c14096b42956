#include "engine/explain.h"

#include "engine/language/pattern_root.h"

struct rg_observer {
    rg_arena *arena;
    const rg_rule *rule;
    const char *at;
    rg_watcher watcher;
    rg_map by_site;
    rg_sightings
        all; /* of sites and firings, in the order of first sight; as yet without `nodes` */
};

bool rg_node_answers_to(const rg_node *node, const char *name)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->name && rg_streq(node->outputs[i]->name, name))
            return true;
    return node->name && rg_streq(node->name, name);
}

static bool is_wanted(const rg_observer *o, const rg_attempt *attempt)
{
    for (size_t i = 0; o->at && i < attempt->matched.count; i++)
        if (rg_node_answers_to(attempt->matched.items[i], o->at))
            return true;
    return !o->at || rg_node_answers_to(attempt->root, o->at);
}

static rg_sighting *add_sighting(rg_observer *o, rg_sighting sighting)
{
    rg_vec_push(o->arena, &o->all, RG_COPY_ARRAY(o->arena, rg_sighting, &sighting, 1));
    return rg_vec_last(&o->all);
}

/* A site goes by its node's name, which a replacement inherits. A new site is that of a taken node,
 * which anything else outranks. */
static rg_sighting *sighting_at(rg_observer *o, const rg_attempt *attempt, const rg_node *node,
                                const rg_clause *tried)
{
    const char *key = rg_sprintf(attempt->arena, "%p %s", o->at ? (const void *)tried : NULL,
                                 rg_node_label(node));
    void **slot = rg_map_slot(&o->by_site, rg_str_of(key));
    if (!*slot)
        *slot = add_sighting(o, (rg_sighting){RG_FATE_TAKEN});
    return *slot;
}

static const char *label_of(const rg_observer *o, const rg_node *node)
{
    return rg_escape(o->arena, rg_node_label(node));
}

/* With `A | B`, the user wants to know what each of them lacks. */
static bool is_fallback(const rg_sighting *seen, const rg_reason *reason)
{
    return seen->fate == RG_FATE_MISSED && seen->reason.kind == RG_MISS_TARGET &&
           reason->kind == RG_MISS_TARGET && seen->reason.matched == reason->matched;
}

/* Of equally near misses the last is kept, since more was known by then. */
static void note_miss(void *context, const rg_miss *miss)
{
    rg_observer *o = context;
    const rg_attempt *attempt = miss->attempt;
    if (attempt->clause->rule != o->rule || !is_wanted(o, attempt))
        return;
    rg_sighting *seen = sighting_at(o, attempt, attempt->root, attempt->clause);
    rg_reason reason = rg_reason_of(miss);
    if (is_fallback(seen, &reason)) {
        if (!strstr(seen->reason.words, miss->detail))
            seen->reason.words =
                rg_sprintf(o->arena, "%s, and %s", seen->reason.words, miss->detail);
        return;
    }
    if (seen->fate == RG_FATE_FIRED ||
        (seen->fate == RG_FATE_MISSED && rg_reason_is_further(&seen->reason, &reason)))
        return;
    reason.node = label_of(o, attempt->root);
    reason.words = rg_strdup(o->arena, rg_str_of(rg_miss_describe(attempt->arena, miss)));
    *seen = (rg_sighting){RG_FATE_MISSED, reason, miss->expr->span};
}

static void note_taken(rg_observer *o, const rg_attempt *taker, const rg_node *node)
{
    for (size_t i = 0; i < o->rule->cases.count; i++) {
        const rg_clause *clause = o->rule->cases.items[i];
        if (!rg_pattern_may_start_at(clause, node->domain, node->op_type))
            continue;
        rg_sighting *seen = sighting_at(o, taker, node, clause);
        rg_reason reason = {.node = label_of(o, node), .words = "replaced the node first"};
        if (seen->fate == RG_FATE_TAKEN)
            *seen = (rg_sighting){RG_FATE_TAKEN, reason, taker->clause->rule->span};
        return;
    }
}

static const rg_expr *root_of(const rg_clause *clause)
{
    const rg_expr *root = rg_expr_last(clause->pattern);
    return root->kind == RG_EXPR_NAME && clause->bindings[root->slot] ? clause->bindings[root->slot]
                                                                      : root;
}

static void note_firing(void *context, const rg_attempt *attempt)
{
    rg_observer *o = context;
    const rg_rule *rule = attempt->clause->rule;
    for (size_t i = 0; rule != o->rule && i < attempt->matched.count; i++) {
        const rg_node *node = attempt->matched.items[i];
        if (o->at ? rg_node_answers_to(node, o->at) : node == attempt->root)
            note_taken(o, attempt, node);
    }
    if (rule != o->rule || !is_wanted(o, attempt))
        return;
    rg_reason reason = {.matched = (int)attempt->matched.count, .node = label_of(o, attempt->root)};
    add_sighting(o, (rg_sighting){RG_FATE_FIRED, reason, root_of(attempt->clause)->span});

    /* Misses at the nodes of a match are of no more interest. */
    for (size_t i = 0; i < attempt->matched.count; i++)
        for (size_t j = 0; j < rule->cases.count; j++)
            *sighting_at(o, attempt, attempt->matched.items[i], rule->cases.items[j]) =
                (rg_sighting){RG_FATE_FIRED};
}

rg_observer *rg_observer_new(rg_arena *arena, const rg_rule *rule, const char *at)
{
    rg_observer *o = RG_NEW(arena, rg_observer);
    *o = (rg_observer){arena, rule, at, {note_miss, note_firing, o}, {arena}};
    return o;
}

const rg_watcher *rg_observer_watcher(rg_observer *observer)
{
    return &observer->watcher;
}

/* ---- Groups ---- */

static bool comes_before(const rg_sighting *a, const rg_sighting *b)
{
    if (a->fate != b->fate)
        return a->fate < b->fate;
    return a->reason.matched != b->reason.matched ? a->reason.matched > b->reason.matched
                                                  : a->reason.stage > b->reason.stage;
}

/* Keeps the order of first sight among equals. */
static void insert(rg_arena *arena, rg_sightings *groups, rg_sighting *group)
{
    rg_vec_push(arena, groups, group);
    size_t at = groups->count - 1;
    for (; at > 0 && comes_before(group, groups->items[at - 1]); at--)
        groups->items[at] = groups->items[at - 1];
    groups->items[at] = group;
}

/* The part of its words that a group shares. A miss of cost may go on to quote a node's name. */
static rg_str gist_of(const rg_reason *reason)
{
    const char *words = reason->words ? reason->words : "";
    return (rg_str){words, strcspn(words, reason->kind == RG_MISS_COST ? "'" : "")};
}

rg_sightings rg_observer_sightings(const rg_observer *o)
{
    rg_sightings groups = {0};
    rg_map by_words = {o->arena};
    for (size_t i = 0; i < o->all.count; i++) {
        rg_sighting *seen = o->all.items[i];
        if (!seen->span.source)
            continue;
        const char *key =
            rg_sprintf(o->arena, "%p %d %d %.*s", (const void *)seen->span.source, seen->span.start,
                       seen->reason.matched, RG_STR_ARG(gist_of(&seen->reason)));
        void **slot = rg_map_slot(&by_words, rg_str_of(key));
        if (!*slot)
            insert(o->arena, &groups, *slot = seen);
        rg_sighting *group = *slot;
        rg_vec_push(o->arena, &group->nodes, seen->reason.node);
    }
    return groups;
}
