#include "cli/paths.h"

#include <string.h>

static rg_path_buffer folder_of(const char *path)
{
    rg_path_buffer result;
    snprintf(result.text, sizeof result.text, "%.*s.", (int)(rg_path_name(path) - path), path);
    return result;
}

bool cli_is_same_file(const char *a, const char *b)
{
    return rg_path_is_same_file(a, b) ||
           (strcmp(rg_path_name(a), rg_path_name(b)) == 0 &&
            rg_path_is_same_file(folder_of(a).text, folder_of(b).text));
}

bool cli_is_rule_file(const char *path, cli_list sources)
{
    const char *ending = strrchr(path, '.');
    bool is_yaml = ending && (strcmp(ending, ".yaml") == 0 || strcmp(ending, ".yml") == 0);
    for (size_t i = 0; i < sources.count; i++)
        if (rg_path_is_same_file(path, sources.items[i]) ||
            (is_yaml && rg_path_is_same_file(folder_of(path).text, sources.items[i])))
            return true;
    return false;
}

bool cli_is_stdout(const char *path)
{
    return strcmp(path, "/dev/null") != 0 && rg_path_is_same_file(path, RG_STDOUT);
}
