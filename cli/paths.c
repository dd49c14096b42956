#include "cli/paths.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

typedef struct folder {
    char path[PATH_MAX];
} folder;

static const char *name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static folder folder_of(const char *path)
{
    folder result;
    snprintf(result.path, sizeof result.path, "%.*s.", (int)(name_of(path) - path), path);
    return result;
}

static bool is_same_inode(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool cli_is_same_file(const char *a, const char *b)
{
    return is_same_inode(a, b) || (strcmp(name_of(a), name_of(b)) == 0 &&
                                   is_same_inode(folder_of(a).path, folder_of(b).path));
}

bool cli_is_rule_file(const char *path, cli_list sources)
{
    const char *ending = strrchr(path, '.');
    bool is_yaml = ending && (strcmp(ending, ".yaml") == 0 || strcmp(ending, ".yml") == 0);
    for (size_t i = 0; i < sources.count; i++)
        if (is_same_inode(path, sources.items[i]) ||
            (is_yaml && is_same_inode(folder_of(path).path, sources.items[i])))
            return true;
    return false;
}

bool cli_is_stdout(const char *path)
{
    return strcmp(path, "/dev/null") != 0 && is_same_inode(path, CLI_STDOUT);
}
