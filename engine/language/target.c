#include "engine/language/target.h"

#include "ir/print.h"

rg_dtypes rg_target_types(const rg_target *target, const char *spelling)
{
    const rg_dtypes *dtypes = NULL;
    for (; target && !dtypes; target = target->base)
        dtypes = rg_map_get(&target->operators, rg_str_of(spelling));
    return dtypes ? *dtypes : 0;
}

bool rg_target_allows(const rg_target *target, const char *spelling, rg_dtype dtype)
{
    return (rg_target_types(target, spelling) & rg_dtypes_of(dtype)) != 0;
}

bool rg_target_is(const rg_target *target, rg_str name)
{
    while (target && !rg_str_is(name, target->name))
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
