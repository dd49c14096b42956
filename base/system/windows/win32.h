/* Between our conventions and those of Windows: UTF-16 paths, error codes and handles. */
#ifndef RG_BASE_SYSTEM_WINDOWS_WIN32_H
#define RG_BASE_SYSTEM_WINDOWS_WIN32_H

#include <windows.h>

#include "base/system/paths.h"

typedef struct rg_wide_path {
    wchar_t text[sizeof(rg_path_buffer)];
} rg_wide_path;

/* Sets errno from the last error, and returns false. */
bool rg_win32_fail(void);

/* The last error came from a file that has been removed, and keeps its name while it is open. */
bool rg_win32_is_delete_pending(void);

/* An absolute path that may be longer than MAX_PATH. */
bool rg_win32_widen(const char *path, rg_wide_path *wide);

/* With '/' between the parts, and without the prefix of a long path. `length` may be -1. */
bool rg_win32_narrow(const wchar_t *wide, int length, rg_path_buffer *path);

/* Lets others read, write, rename and remove the file meanwhile, as POSIX does. */
HANDLE rg_win32_open(const wchar_t *path, DWORD access, DWORD flags);

HANDLE rg_win32_standard_handle(int descriptor);
bool rg_win32_status(HANDLE file, rg_entry_status *status);

#endif
