/* Renaming and removing files that may be mapped.
 *
 * NTFS can replace such a file in one step, as POSIX does. Other file systems only let it be
 * renamed, so there it is first moved aside, to a temporary name that goes with its last handle. */
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#include "base/system/paths.h"
#include "base/system/process.h"
#include "base/system/windows/win32.h"

/* A virus scanner or an indexer holds a new file for a moment. */
enum { MOST_ATTEMPTS = 20, PAUSE_MILLISECONDS = 25 };

enum { REPLACE_IF_EXISTS = 0x1, POSIX_SEMANTICS = 0x2, IGNORE_READONLY = 0x40 };

/* FILE_RENAME_INFO, with room for the name. */
typedef struct rename_request {
    DWORD flags;
    HANDLE folder;
    DWORD name_size;
    rg_wide_path name;
} rename_request;

static bool rename_as_posix(const rg_wide_path *from, const rg_wide_path *to)
{
    HANDLE file = rg_win32_open(from->text, DELETE, FILE_FLAG_OPEN_REPARSE_POINT);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    rename_request request = {.flags = REPLACE_IF_EXISTS | POSIX_SEMANTICS | IGNORE_READONLY,
                              .name_size = (DWORD)(wcslen(to->text) * sizeof(wchar_t)),
                              .name = *to};
    bool done = SetFileInformationByHandle(file, FileRenameInfoEx, &request, sizeof request);
    CloseHandle(file);
    return done;
}

static bool move_aside(const char *path, const rg_wide_path *wide, rg_wide_path *aside)
{
    if (GetFileAttributesW(wide->text) & FILE_ATTRIBUTE_DIRECTORY) { /* or there is nothing */
        errno = EACCES;
        return false;
    }
    for (int attempt = 0;; attempt++) {
        rg_path_buffer name;
        snprintf(name.text, sizeof name.text, "%.*sregraft-%d-%d-old.tmp",
                 (int)(rg_path_name(path) - path), path, rg_process_id(), attempt);
        if (!rg_win32_widen(name.text, aside))
            return false;
        if (MoveFileExW(wide->text, aside->text, 0))
            return true;
        if (GetLastError() != ERROR_ALREADY_EXISTS && !rg_win32_is_delete_pending())
            return rg_win32_fail();
    }
}

static bool remove_when_closed(const rg_wide_path *path)
{
    DWORD attributes = GetFileAttributesW(path->text);
    if (attributes & FILE_ATTRIBUTE_READONLY)
        SetFileAttributesW(path->text, attributes & ~FILE_ATTRIBUTE_READONLY);
    HANDLE file =
        rg_win32_open(path->text, DELETE, FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_DELETE_ON_CLOSE);
    return file != INVALID_HANDLE_VALUE && CloseHandle(file);
}

static bool rename_in_two_steps(const rg_wide_path *from, const char *path, const rg_wide_path *to)
{
    rg_wide_path aside;
    if (!move_aside(path, to, &aside))
        return false;
    if (MoveFileExW(from->text, to->text, 0)) {
        remove_when_closed(&aside);
        return true;
    }
    rg_win32_fail();
    MoveFileExW(aside.text, to->text, 0);
    return false;
}

bool rg_fs_rename(const char *from, const char *to)
{
    rg_wide_path source, target;
    if (!rg_win32_widen(from, &source) || !rg_win32_widen(to, &target))
        return false;
    for (int attempt = 1;; attempt++) {
        if (rename_as_posix(&source, &target) ||
            MoveFileExW(source.text, target.text, MOVEFILE_REPLACE_EXISTING))
            return true;
        rg_win32_fail();
        if (errno == EACCES && rename_in_two_steps(&source, to, &target))
            return true;
        if (errno != EACCES || attempt == MOST_ATTEMPTS)
            return false;
        rg_sleep(PAUSE_MILLISECONDS);
    }
}

/* Moving it aside frees its name at once. */
bool rg_fs_remove(const char *path)
{
    rg_wide_path wide, aside;
    return rg_win32_widen(path, &wide) &&
           remove_when_closed(move_aside(path, &wide, &aside) ? &aside : &wide);
}

bool rg_fs_link(const char *from, const char *to)
{
    rg_wide_path source, target;
    return rg_win32_widen(from, &source) && rg_win32_widen(to, &target) &&
           (CreateHardLinkW(target.text, source.text, NULL) || rg_win32_fail());
}

bool rg_fs_make_folder(const char *path)
{
    rg_wide_path wide;
    return rg_win32_widen(path, &wide) && (CreateDirectoryW(wide.text, NULL) || rg_win32_fail());
}

/* The permissions are the access list and the read-only attribute. */
void rg_fs_inherit(const char *path, const char *like)
{
    rg_wide_path fresh, old;
    if (!rg_win32_widen(path, &fresh) || !rg_win32_widen(like, &old))
        return;
    DWORD attributes = GetFileAttributesW(old.text), size = 0;
    if (attributes == INVALID_FILE_ATTRIBUTES)
        return;
    SetFileAttributesW(fresh.text, FILE_ATTRIBUTE_ARCHIVE | (attributes & FILE_ATTRIBUTE_READONLY));
    GetFileSecurityW(old.text, DACL_SECURITY_INFORMATION, NULL, 0, &size);
    void *security = size ? malloc(size) : NULL;
    if (security && GetFileSecurityW(old.text, DACL_SECURITY_INFORMATION, security, size, &size))
        SetFileSecurityW(fresh.text, DACL_SECURITY_INFORMATION, security);
    free(security);
}
