#include "ops/schema.h"

static int compare(const rg_schema *schema, const char *domain, const char *name)
{
    int order = (unsigned char)*schema->name - (unsigned char)*name;
    order = order ? order : strcmp(schema->name, name);
    return order ? order : strcmp(schema->domain, domain);
}

const rg_schema *rg_schema_versions(const char *domain, const char *name, int *count)
{
    size_t low = 0, high = rg_schema_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(&rg_schemas[middle], domain, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (high < rg_schema_count && compare(&rg_schemas[high], domain, name) == 0)
        high++;
    *count = (int)(high - low);
    return *count ? &rg_schemas[low] : NULL;
}

const rg_schema *rg_schema_find(const char *domain, const char *name, int64_t opset)
{
    int count;
    const rg_schema *versions = rg_schema_versions(domain, name, &count);
    while (count > 0 && versions[count - 1].since > opset)
        count--;
    return count > 0 && opset <= rg_schema_newest_opset(domain) ? &versions[count - 1] : NULL;
}

int rg_schema_import_version(const rg_schema *schema)
{
    return (int)rg_max(rg_schema_newest_opset(schema->domain), schema->since);
}

static const rg_port *port_at(const rg_port *ports, int count, int index)
{
    if (index < count)
        return &ports[index];
    return count > 0 && ports[count - 1].arity == RG_VARIADIC ? &ports[count - 1] : NULL;
}

const rg_port *rg_schema_input(const rg_schema *schema, int index)
{
    return port_at(schema->inputs, schema->input_count, index);
}

const rg_port *rg_schema_output(const rg_schema *schema, int index)
{
    return port_at(schema->outputs, schema->output_count, index);
}

int rg_schema_input_index(const rg_schema *schema, const char *name)
{
    for (int i = 0; i < schema->input_count; i++)
        if (rg_streq(schema->inputs[i].name, name))
            return i;
    return -1;
}

const rg_attr_schema *rg_schema_attr(const rg_schema *schema, const char *name)
{
    for (int i = 0; i < schema->attr_count; i++)
        if (rg_streq(schema->attrs[i].fallback.name, name))
            return &schema->attrs[i];
    return NULL;
}
