/* Reads a `- target:` entry. */
#include "engine/language/loader.h"
#include "engine/language/resolve.h"
#include "ir/print.h"

static bool read_dtypes(rg_loader *l, const rg_yaml *node, rg_dtypes *dtypes)
{
    rg_sources names = {0};
    if (!rg_read_texts(l, node, &names))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i]->text;
        rg_dtype dtype = rg_dtype_named(rg_str_of(name));
        if (!dtype && !rg_streq(name, "any"))
            return rg_span_fail(l->arena, l->error, rg_span_of(names.items[i]),
                                "'%s' is not an element type such as f32, or 'any'%s", name,
                                rg_habit_hint(l->arena, rg_str_of(name)));
        *dtypes |= dtype ? rg_dtypes_of(dtype) : ~(rg_dtypes)0;
    }
    return true;
}

static bool read_opset(rg_loader *l, const rg_yaml *mapping, int *opset)
{
    const rg_yaml *node = rg_yaml_get(mapping, "up-to-opset");
    size_t count = 0;
    if (node && !rg_read_count(l, node, &count))
        return false;
    *opset = (int)count;
    return !node || count > 0 || RG_FAIL_AT(l, node, "opsets count from 1");
}

/* The types alone, or a mapping that says more. */
static bool read_listing(rg_loader *l, const rg_yaml *node, rg_target *target, rg_listing *listing)
{
    static const char *const keys[] = {"types", "up-to-opset", "if", NULL};
    if (node->kind != RG_YAML_MAPPING)
        return read_dtypes(l, node, &listing->dtypes);
    const rg_yaml *types = rg_yaml_get(node, "types");
    if (!rg_require_keys(l, node, keys) || !read_opset(l, node, &listing->last_opset))
        return false;
    if (!types)
        return RG_FAIL_AT(l, node, "expected 'types:', such as [f16, f32] or any");
    if (rg_yaml_get(node, "if")) {
        listing->condition = RG_NEW(l->arena, rg_clause);
        rg_vec_push(l->arena, &target->conditional, listing);
    }
    return read_dtypes(l, types, &listing->dtypes) &&
           (!listing->condition || rg_read_block(l, node, "if", &listing->condition->result));
}

static bool read_support(rg_loader *l, const rg_yaml *mapping, rg_release since, rg_target *target)
{
    const rg_yaml *operators = rg_yaml_get(mapping, "operators");
    rg_support support = {since, .operators.arena = l->arena};
    if (!rg_yaml_is_empty(operators) && operators->kind != RG_YAML_MAPPING)
        return RG_FAIL_AT(l, operators, "expected lines such as 'Gemm: [f16, f32]'");
    for (size_t i = 0; operators && i < operators->items.count; i += 2) {
        const rg_source *key = operators->items.items[i]->source;
        rg_listing *listing = RG_NEW(l->arena, rg_listing);
        rg_split_spelling(l->arena, rg_str_of(key->text), &listing->domain, &listing->op_type);
        if (!rg_require_operator(l->set, l->arena, rg_span_of(key), key->text, l->error) ||
            !read_listing(l, operators->items.items[i + 1], target, listing))
            return false;
        const char *spelling = rg_op_spelling(l->arena, listing->domain, listing->op_type);
        rg_map_put(&support.operators, rg_str_of(spelling), listing);
    }
    if (!read_opset(l, mapping, &support.newest_opset))
        return false;
    rg_vec_push(l->arena, &target->support, support);
    return true;
}

static bool read_release(rg_loader *l, const rg_yaml *node, rg_release *release)
{
    return rg_release_parse(node->source->text, release) ||
           RG_FAIL_AT(l, node, "expected a release such as 1.21 or 1.21.1");
}

static bool read_releases(rg_loader *l, const rg_yaml *releases, rg_target *target)
{
    static const char *const keys[] = {"up-to-opset", "operators", NULL};
    if (!rg_yaml_is_empty(releases) && releases->kind != RG_YAML_MAPPING)
        return RG_FAIL_AT(l, releases, "expected releases as keys, such as '1.21:'");
    rg_release last = target->release, release;
    for (size_t i = 0; releases && i < releases->items.count; i += 2, last = release) {
        const rg_yaml *key = releases->items.items[i], *changes = releases->items.items[i + 1];
        if (!read_release(l, key, &release))
            return false;
        if (release.order <= last.order)
            return RG_FAIL_AT(l, key, "expected a release after %s", last.text ? last.text : "0");
        if (!rg_require_keys(l, changes, keys) || !read_support(l, changes, release, target))
            return false;
    }
    return true;
}

static bool read_renamed_addend(rg_loader *l, const rg_yaml *node, rg_target *target)
{
    static const char *const keys[] = {"rank", "beside", NULL};
    if (!node)
        return true;
    if (!rg_require_keys(l, node, keys))
        return false;
    for (const char *const *key = keys; *key; key++)
        if (!rg_yaml_get(node, *key))
            return RG_FAIL_AT(l, node, "'%s' is missing", *key);
    size_t rank;
    rg_sources names = {0};
    if (!rg_read_count(l, rg_yaml_get(node, "rank"), &rank) ||
        !rg_read_texts(l, rg_yaml_get(node, "beside"), &names))
        return false;
    rg_renamed_addend *renamed = RG_NEW(l->arena, rg_renamed_addend);
    *renamed = (rg_renamed_addend){(int)rank};
    target->renamed_addend = renamed;
    for (size_t i = 0; i < names.count; i++) {
        const rg_source *name = names.items[i];
        if (!rg_require_operator(l->set, l->arena, rg_span_of(name), name->text, l->error))
            return false;
        rg_vec_push(l->arena, &renamed->operators, name);
    }
    return true;
}

bool rg_read_target(rg_loader *l, const rg_yaml *entry)
{
    static const char *const keys[] = {"target",         "doc",         "extends",
                                       "since",          "up-to-opset", "operators",
                                       "renamed-addend", "releases",    NULL};
    const rg_yaml *extends = rg_yaml_get(entry, "extends"), *since = rg_yaml_get(entry, "since");
    rg_target *target = RG_NEW(l->arena, rg_target);
    target->extends = extends ? extends->source : NULL;
    if (!rg_require_keys(l, entry, keys) ||
        !rg_read_name(l, rg_yaml_get(entry, "target"), &target->name, &target->span) ||
        !rg_read_doc(l, entry, &target->doc) ||
        (since && !read_release(l, since, &target->release)) ||
        !read_support(l, entry, (rg_release){0}, target) ||
        !read_renamed_addend(l, rg_yaml_get(entry, "renamed-addend"), target) ||
        !read_releases(l, rg_yaml_get(entry, "releases"), target))
        return false;
    target->family = target->name;

    const rg_target *earlier = rg_ruleset_target(l->set, target->name);
    rg_vec_push(l->arena, &l->set->targets, target);
    return !earlier || rg_may_replace(l, earlier->span, target->span, target->name);
}
