/* Spelling and looking. What changes a folder is in replace.c. */
#include "base/system/paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/system/windows/win32.h"

#include <winioctl.h>

bool rg_is_separator(char c)
{
    return c == '/' || c == '\\';
}

size_t rg_path_root_length(const char *path)
{
    if (!rg_is_separator(path[0]))
        return path[0] && path[1] == ':' ? 2 + rg_is_separator(path[2]) : 0;
    if (!rg_is_separator(path[1]))
        return 1;
    size_t length = 2;
    for (int part = 0; part < 2; part++) {
        length += strcspn(path + length, "/\\");
        length += path[length] != '\0';
    }
    return length;
}

int rg_fs_descriptor_named(const char *path)
{
    return strcmp(path, RG_STDIN) == 0 ? 0 : strcmp(path, RG_STDOUT) == 0 ? 1 : -1;
}

/* NUL, CON or a named pipe, which opening would disturb. Its name is all that identifies it. */
static bool is_device(const wchar_t *path, rg_entry_status *status)
{
    if (wcsncmp(path, L"\\\\.\\", 4) != 0 || (path[4] && path[5] == L':'))
        return false;
    *status = (rg_entry_status){.kind = RG_ENTRY_OTHER, .device = UINT64_MAX};
    for (; *path; path++)
        status->inode[1] = status->inode[1] * 65599 + towupper(*path);
    return true;
}

static bool look(const char *path, DWORD flags, rg_entry_status *status)
{
    int descriptor = rg_fs_descriptor_named(path);
    if (descriptor >= 0)
        return rg_win32_status(rg_win32_standard_handle(descriptor), status);
    rg_wide_path wide;
    if (!rg_win32_widen(path, &wide))
        return false;
    if (is_device(wide.text, status))
        return true;
    HANDLE file = rg_win32_open(wide.text, FILE_READ_ATTRIBUTES, flags);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    bool done = rg_win32_status(file, status);
    CloseHandle(file);
    return done;
}

bool rg_fs_stat(const char *path, rg_entry_status *status)
{
    return look(path, 0, status);
}

bool rg_fs_lstat(const char *path, rg_entry_status *status)
{
    return look(path, FILE_FLAG_OPEN_REPARSE_POINT, status);
}

/* Some drivers, as of RAM disks, cannot tell a final name. They have no links either. */
bool rg_fs_resolve(const char *path, rg_path_buffer *resolved)
{
    rg_wide_path wide, final;
    if (!rg_win32_widen(path, &wide))
        return false;
    if (is_device(wide.text, &(rg_entry_status){0}))
        return rg_win32_narrow(wide.text, -1, resolved);
    HANDLE file = rg_win32_open(wide.text, FILE_READ_ATTRIBUTES, 0);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    DWORD length = GetFinalPathNameByHandleW(file, final.text, ARRAYSIZE(final.text), 0);
    CloseHandle(file);
    if (length >= ARRAYSIZE(final.text)) {
        errno = ENAMETOOLONG;
        return false;
    }
    return rg_win32_narrow(length ? final.text : wide.text, -1, resolved);
}

/* REPARSE_DATA_BUFFER for a symbolic link, which only the headers for drivers declare. */
typedef struct link_data {
    ULONG tag;
    USHORT size, reserved, target_offset, target_size, shown_offset, shown_size;
    ULONG flags;
    wchar_t names[MAXIMUM_REPARSE_DATA_BUFFER_SIZE / sizeof(wchar_t)];
} link_data;

bool rg_fs_read_link(const char *path, rg_path_buffer *target)
{
    rg_wide_path wide;
    if (!rg_win32_widen(path, &wide) || is_device(wide.text, &(rg_entry_status){0}))
        return false;
    HANDLE file = rg_win32_open(wide.text, FILE_READ_ATTRIBUTES, FILE_FLAG_OPEN_REPARSE_POINT);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    link_data data;
    bool is_link = DeviceIoControl(file, FSCTL_GET_REPARSE_POINT, NULL, 0, &data, sizeof data,
                                   &(DWORD){0}, NULL) &&
                   data.tag == IO_REPARSE_TAG_SYMLINK;
    CloseHandle(file);
    return is_link && rg_win32_narrow(data.names + data.target_offset / sizeof(wchar_t),
                                      data.target_size / sizeof(wchar_t), target);
}

struct rg_listing {
    HANDLE search; /* invalid for an empty folder */
    WIN32_FIND_DATAW entry;
    bool has_entry;
    rg_path_buffer name;
};

rg_listing *rg_listing_open(const char *folder)
{
    rg_path_buffer pattern;
    rg_wide_path wide;
    snprintf(pattern.text, sizeof pattern.text, "%s/*", folder);
    rg_listing *listing = rg_win32_widen(pattern.text, &wide) ? malloc(sizeof *listing) : NULL;
    if (!listing)
        return NULL;
    listing->search = FindFirstFileW(wide.text, &listing->entry);
    listing->has_entry = listing->search != INVALID_HANDLE_VALUE;
    if (listing->has_entry || GetLastError() == ERROR_FILE_NOT_FOUND)
        return listing;
    rg_win32_fail();
    free(listing);
    return NULL;
}

const char *rg_listing_next(rg_listing *listing, bool *is_folder)
{
    if (!listing->has_entry || !rg_win32_narrow(listing->entry.cFileName, -1, &listing->name))
        return NULL;
    *is_folder = listing->entry.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    listing->has_entry = FindNextFileW(listing->search, &listing->entry);
    return listing->name.text;
}

void rg_listing_close(rg_listing *listing)
{
    if (listing->search != INVALID_HANDLE_VALUE)
        FindClose(listing->search);
    free(listing);
}
