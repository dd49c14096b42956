/* What paths.c and files.c share. */
#ifndef RG_BASE_SYSTEM_POSIX_STATUS_H
#define RG_BASE_SYSTEM_POSIX_STATUS_H

#include <sys/stat.h>

#include "base/system/paths.h"

/* Passes on the `result` of a call that has filled in `from`. */
bool rg_posix_status(int result, const struct stat *from, rg_entry_status *status);

void rg_posix_inherit(int descriptor, const struct stat *like);

#endif
