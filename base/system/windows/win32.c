#include "base/system/windows/win32.h"

#include <io.h>
#include <string.h>
#include <wchar.h>

/* The error code of a pending removal is the same as that of a refusal, and only this differs. */
__declspec(dllimport) LONG NTAPI RtlGetLastNtStatus(void);
#define DELETE_PENDING 0xC0000056

static const int64_t TICKS_BEFORE_1970 = 116444736000000000, NANOSECONDS_PER_TICK = 100;

bool rg_win32_is_delete_pending(void)
{
    DWORD code = GetLastError();
    return code == ERROR_DELETE_PENDING ||
           (code == ERROR_ACCESS_DENIED && (DWORD)RtlGetLastNtStatus() == DELETE_PENDING);
}

static int errno_of(DWORD code)
{
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
    case ERROR_CANT_ACCESS_FILE:
        return EACCES;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
        return EPIPE;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    case ERROR_INVALID_HANDLE:
        return EBADF;
    default:
        return EIO;
    }
}

bool rg_win32_fail(void)
{
    errno = rg_win32_is_delete_pending() ? ENOENT : errno_of(GetLastError());
    return false;
}

bool rg_win32_widen(const char *path, rg_wide_path *wide)
{
    enum { LONGEST_PREFIX = 8, LONGEST_PLAIN = MAX_PATH - 13 /* a folder must fit an 8.3 name */ };
    const DWORD room = ARRAYSIZE(wide->text) - LONGEST_PREFIX;
    rg_wide_path given;
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given.text, (int)room))
        return rg_win32_fail();
    DWORD length = GetFullPathNameW(given.text, room, wide->text, NULL);
    if (!length || length >= room) {
        errno = length ? ENAMETOOLONG : ENOENT;
        return false;
    }
    bool is_remote = wcsncmp(wide->text, L"\\\\", 2) == 0;
    bool has_prefix = !wcsncmp(wide->text, L"\\\\?\\", 4) || !wcsncmp(wide->text, L"\\\\.\\", 4);
    if (length <= LONGEST_PLAIN || has_prefix)
        return true;
    const wchar_t *prefix = is_remote ? L"\\\\?\\UNC" : L"\\\\?\\";
    wmemmove(wide->text + wcslen(prefix), wide->text + is_remote, length + 1 - is_remote);
    wmemcpy(wide->text, prefix, wcslen(prefix));
    return true;
}

bool rg_win32_narrow(const wchar_t *wide, int length, rg_path_buffer *path)
{
    char *text = path->text;
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, length, text, sizeof *path - 1, NULL, NULL);
    if (!size)
        return rg_win32_fail();
    text[size] = '\0';
    for (char *at = text; (at = strchr(at, '\\'));)
        *at = '/';
    if (strncmp(text, "//?/", 4) != 0 && strncmp(text,
                                                 "/?"
                                                 "?/",
                                                 4) != 0)
        return true;
    if (strncmp(text + 4, "UNC/", 4) == 0)
        memmove(text + 1, text + 7, strlen(text + 7) + 1);
    else if (text[4] && text[5] == ':')
        memmove(text, text + 4, strlen(text + 4) + 1);
    return true;
}

HANDLE rg_win32_open(const wchar_t *path, DWORD access, DWORD flags)
{
    HANDLE file = CreateFileW(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                              NULL, OPEN_EXISTING, flags | FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (file == INVALID_HANDLE_VALUE)
        rg_win32_fail();
    return file;
}

HANDLE rg_win32_standard_handle(int descriptor)
{
    return GetStdHandle(descriptor == 0 ? STD_INPUT_HANDLE : STD_OUTPUT_HANDLE);
}

static int64_t nanoseconds(LARGE_INTEGER ticks)
{
    return (int64_t)((uint64_t)(ticks.QuadPart - TICKS_BEFORE_1970) * NANOSECONDS_PER_TICK);
}

/* A pipe or a device has no number, so its handle stands in. */
bool rg_win32_status(HANDLE file, rg_entry_status *status)
{
    DWORD type = GetFileType(file);
    if (type != FILE_TYPE_DISK) {
        *status = (rg_entry_status){.kind = type == FILE_TYPE_PIPE ? RG_ENTRY_PIPE : RG_ENTRY_OTHER,
                                    .device = UINT64_MAX,
                                    .inode = {(uintptr_t)file}};
        return true;
    }
    BY_HANDLE_FILE_INFORMATION info;
    FILE_BASIC_INFO times;
    if (!GetFileInformationByHandle(file, &info) ||
        !GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times))
        return rg_win32_fail();
    *status = (rg_entry_status){
        .kind = info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? RG_ENTRY_FOLDER : RG_ENTRY_FILE,
        .device = info.dwVolumeSerialNumber,
        .inode = {(uint64_t)info.nFileIndexHigh << 32 | info.nFileIndexLow},
        .size = (uint64_t)info.nFileSizeHigh << 32 | info.nFileSizeLow,
        .links = info.nNumberOfLinks,
        .modified = nanoseconds(times.LastWriteTime),
        .changed = nanoseconds(times.ChangeTime.QuadPart ? times.ChangeTime : times.LastWriteTime)};
    FILE_ID_INFO longer; /* on ReFS, 64 bits do not tell files apart */
    if (GetFileInformationByHandleEx(file, FileIdInfo, &longer, sizeof longer))
        memcpy(status->inode, &longer.FileId, sizeof status->inode);
    return true;
}
