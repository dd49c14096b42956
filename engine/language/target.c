#include "engine/language/target.h"

#include <stdlib.h>

#include "ir/print.h"

/* ---- Releases ---- */

bool rg_release_parse(const char *text, rg_release *release)
{
    enum { PARTS = 3, MOST_DIGITS = 6, RADIX = 1000000 };
    *release = (rg_release){0, text};
    for (int part = 0; part < PARTS; part++) {
        release->order *= RADIX;
        if (part > 0 && !*text)
            continue;
        if (part > 0 && *text++ != '.')
            return false;
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || digits > MOST_DIGITS)
            return false;
        release->order += strtol(text, NULL, 10);
        text += digits;
    }
    return !*text;
}

const rg_target *rg_target_at(rg_arena *arena, const rg_target *target, rg_release release)
{
    rg_target *copy = RG_COPY_ARRAY(arena, rg_target, target, 1);
    copy->name = rg_sprintf(arena, "%s@%s", target->family, release.text);
    copy->release = release;
    copy->is_pinned = true;
    return copy;
}

rg_release rg_target_next_release(const rg_target *target, rg_release after)
{
    rg_release next = {0};
    for (; target; target = target->base)
        for (size_t i = 0; i < target->support.count; i++) {
            rg_release since = target->support.items[i].since;
            if (since.order > after.order && (!next.order || since.order < next.order))
                next = since;
        }
    return next;
}

/* ---- Opsets ---- */

static int newest_opset_in(const rg_target *target, int64_t release)
{
    for (; target; target = target->base)
        for (size_t i = target->support.count; i-- > 0;) {
            const rg_support *support = &target->support.items[i];
            if (support->since.order <= release && support->newest_opset)
                return support->newest_opset;
        }
    return 0;
}

int rg_target_newest_opset(const rg_target *target)
{
    return newest_opset_in(target, target->is_pinned ? target->release.order : INT64_MAX);
}

/* The target's oldest, if none does. */
static int64_t first_release_that_loads(const rg_target *target, int64_t opset)
{
    rg_release release = target->release;
    do {
        int newest = newest_opset_in(target, release.order);
        if (!newest || opset <= newest)
            return release.order;
        release = rg_target_next_release(target, release);
    } while (release.order);
    return target->release.order;
}

/* ---- Operators ---- */

const rg_listing *rg_target_listing(const rg_target *target, const char *spelling, int64_t opset)
{
    int64_t release = first_release_that_loads(target, opset);
    const rg_listing *listing = NULL;
    for (; target; target = target->base)
        for (size_t i = target->support.count; !listing && i-- > 0;)
            if (target->support.items[i].since.order <= release)
                listing = rg_map_get(&target->support.items[i].operators, rg_str_of(spelling));
    return listing;
}

rg_dtypes rg_target_types(const rg_target *target, const char *spelling)
{
    const rg_listing *listing = rg_target_listing(target, spelling, 0);
    return listing ? listing->dtypes : 0;
}

const rg_renamed_addend *rg_target_renamed_addend(const rg_target *target)
{
    while (target && !target->renamed_addend)
        target = target->base;
    return target ? target->renamed_addend : NULL;
}

bool rg_target_extends(const rg_target *target, const rg_target *other)
{
    while (target && !rg_streq(target->family, other->family))
        target = target->base;
    return target != NULL;
}

void rg_split_spelling(rg_arena *arena, rg_str spelling, const char **domain, const char **op_type)
{
    char *copy = rg_strdup(arena, spelling), *dot = strrchr(copy, '.');
    *op_type = dot ? dot + 1 : copy;
    if (dot)
        *dot = '\0';
    *domain = !dot || rg_streq(copy, "ai.onnx") ? ""
              : rg_streq(copy, "ms")            ? RG_MICROSOFT_DOMAIN
                                                : copy;
}
