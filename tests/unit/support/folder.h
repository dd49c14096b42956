/* Temporary files for tests. */
#ifndef RG_TESTS_FOLDER_H
#define RG_TESTS_FOLDER_H

#include "base/arena.h"

/* A new folder, which is deleted with its files when the arena is freed. */
const char *make_folder(rg_arena *arena);

int count_files(const char *folder);

#endif
