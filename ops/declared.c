#include "ops/declared.h"

const rg_declared *rg_declared_find(const rg_declared *list, const char *domain, const char *name)
{
    while (list && !(rg_streq(list->schema.name, name) && rg_streq(list->schema.domain, domain)))
        list = list->earlier;
    return list;
}

void rg_model_declare(rg_model *model, const rg_declared *list)
{
    if (model->declared == list)
        return;
    model->declared = list;
    rg_model_bind(model);
}
