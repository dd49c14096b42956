#include "folder.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "testing.h"

static int visit_files(const char *folder, bool removing)
{
    int count = 0;
    DIR *listing = opendir(folder);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (rg_streq(entry->d_name, ".") || rg_streq(entry->d_name, ".."))
            continue;
        count++;
        if (removing)
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    if (listing)
        closedir(listing);
    return count;
}

static void remove_folder(void *folder)
{
    visit_files(folder, true);
    rmdir(folder);
}

const char *make_folder(rg_arena *arena)
{
    char *folder = rg_strdup(arena, rg_str_of("/tmp/regraft-test-XXXXXX"));
    assert_non_null(mkdtemp(folder));
    rg_arena_defer(arena, remove_folder, folder);
    return folder;
}

int count_files(const char *folder)
{
    return visit_files(folder, false);
}
