#include "base/system/files.h"

#include "base/system/windows/win32.h"

/* A count of bytes has 32 bits. */
enum { LARGEST_TRANSFER = 1 << 30 };

static rg_handle open_existing(const char *path, DWORD access)
{
    rg_wide_path wide;
    return rg_win32_widen(path, &wide) ? (rg_handle)rg_win32_open(wide.text, access, 0)
                                       : RG_NO_HANDLE;
}

/* Nobody else can open it meanwhile. */
static rg_handle open_alone(const char *path, DWORD access, DWORD creation)
{
    rg_wide_path wide;
    if (!rg_win32_widen(path, &wide))
        return RG_NO_HANDLE;
    HANDLE file =
        CreateFileW(wide.text, access, 0, NULL, creation, FILE_FLAG_OPEN_REPARSE_POINT, NULL);
    if (file == INVALID_HANDLE_VALUE)
        rg_win32_fail();
    return (rg_handle)file;
}

static rg_handle duplicate(HANDLE file)
{
    HANDLE self = GetCurrentProcess(), copy;
    if (DuplicateHandle(self, file, self, &copy, 0, false, DUPLICATE_SAME_ACCESS))
        return (rg_handle)copy;
    rg_win32_fail();
    return RG_NO_HANDLE;
}

rg_handle rg_fs_open(const char *path)
{
    return open_existing(path, GENERIC_READ);
}

rg_handle rg_fs_open_stream(const char *path)
{
    rg_entry_status status;
    if (rg_fs_stat(path, &status) && status.kind == RG_ENTRY_FOLDER) {
        errno = EISDIR;
        return RG_NO_HANDLE;
    }
    return open_existing(path, GENERIC_WRITE);
}

rg_handle rg_fs_create(const char *path, const char *like)
{
    rg_handle file = open_alone(path, GENERIC_WRITE, CREATE_NEW);
    if (file != RG_NO_HANDLE)
        rg_fs_inherit(path, like);
    else if (rg_win32_is_delete_pending() || GetLastError() == ERROR_SHARING_VIOLATION)
        errno = EEXIST;
    return file;
}

rg_handle rg_fs_duplicate(int descriptor)
{
    return duplicate(rg_win32_standard_handle(descriptor));
}

bool rg_fs_close(rg_handle file)
{
    return CloseHandle((HANDLE)file) || rg_win32_fail();
}

bool rg_fs_fstat(rg_handle file, rg_entry_status *status)
{
    return rg_win32_status((HANDLE)file, status);
}

static int64_t read_from(rg_handle file, void *bytes, size_t size, OVERLAPPED *place)
{
    DWORD length;
    if (ReadFile((HANDLE)file, bytes, (DWORD)min(size, LARGEST_TRANSFER), &length, place))
        return length;
    if (GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE)
        return 0;
    rg_win32_fail();
    return -1;
}

int64_t rg_fs_read(rg_handle file, void *bytes, size_t size)
{
    return read_from(file, bytes, size, NULL);
}

int64_t rg_fs_read_at(rg_handle file, void *bytes, size_t size, uint64_t offset)
{
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    return read_from(file, bytes, size, &place);
}

int64_t rg_fs_write(rg_handle file, const void *bytes, size_t size)
{
    DWORD length;
    if (WriteFile((HANDLE)file, bytes, (DWORD)min(size, LARGEST_TRANSFER), &length, NULL))
        return length;
    rg_win32_fail();
    return -1;
}

bool rg_fs_seek(rg_handle file, uint64_t offset)
{
    LARGE_INTEGER place = {.QuadPart = (LONGLONG)offset};
    return SetFilePointerEx((HANDLE)file, place, NULL, FILE_BEGIN) || rg_win32_fail();
}

void rg_fs_reserve(rg_handle file, uint64_t size)
{
    FILE_ALLOCATION_INFO info = {.AllocationSize.QuadPart = (LONGLONG)size};
    SetFileInformationByHandle((HANDLE)file, FileAllocationInfo, &info, sizeof info);
}

rg_handle rg_fs_create_unnamed(const char *folder, uint64_t size)
{
    (void)folder, (void)size;
    errno = ENOTSUP;
    return RG_NO_HANDLE;
}

bool rg_fs_adopt(rg_handle file, const char *path, const char *like, uint64_t size)
{
    (void)file, (void)path, (void)like, (void)size;
    errno = ENOTSUP;
    return false;
}

bool rg_fs_sync(rg_handle file)
{
    return FlushFileBuffers((HANDLE)file) || rg_win32_fail();
}

/* In a mode, N is not inherited, T stays in the cache, and D goes when it is closed. */
FILE *rg_fs_fopen(const char *path)
{
    rg_wide_path wide;
    return rg_win32_widen(path, &wide) ? _wfopen(wide.text, L"rbN") : NULL;
}

FILE *rg_fs_scratch_file(void)
{
    wchar_t folder[MAX_PATH + 1], path[MAX_PATH];
    if (GetTempPathW(ARRAYSIZE(folder), folder) && GetTempFileNameW(folder, L"rg", 0, path))
        return _wfopen(path, L"w+bNTD");
    rg_win32_fail();
    return NULL;
}

/* ---- Mapping ---- */

bool rg_fs_map(rg_handle file, size_t size, rg_mapping *mapping)
{
    HANDLE section = CreateFileMappingW((HANDLE)file, NULL, PAGE_READONLY, 0, 0, NULL);
    if (!section)
        return rg_win32_fail();
    const char *data = MapViewOfFile(section, FILE_MAP_READ, 0, 0, size);
    bool done = data || rg_win32_fail();
    CloseHandle(section);
    if (done)
        *mapping = (rg_mapping){data, size, duplicate((HANDLE)file)};
    return done;
}

void rg_fs_unmap(const rg_mapping *mapping)
{
    UnmapViewOfFile(mapping->data);
    CloseHandle((HANDLE)mapping->file);
}

void rg_fs_prefetch(const char *page, size_t size)
{
    PrefetchVirtualMemory(GetCurrentProcess(), 1, &(WIN32_MEMORY_RANGE_ENTRY){(void *)page, size},
                          0);
}

/* Unlocking pages that are not locked takes them out of the working set. */
void rg_fs_release(const char *page, size_t size)
{
    VirtualUnlock((void *)page, size);
}

/* ---- Locking: having the file open alone is the lock ---- */

rg_lock_outcome rg_fs_try_lock(const char *path, rg_handle *lock)
{
    rg_handle file = open_alone(path, GENERIC_READ | DELETE, OPEN_ALWAYS);
    if (file == RG_NO_HANDLE)
        return GetLastError() == ERROR_SHARING_VIOLATION || rg_win32_is_delete_pending()
                   ? RG_LOCK_BUSY
                   : RG_LOCK_FAILED;
    *lock = file;
    return RG_LOCK_TAKEN;
}

void rg_fs_unlock(const char *path, rg_handle lock)
{
    (void)path;
    LARGE_INTEGER size;
    FILE_DISPOSITION_INFO removal = {true};
    if (GetFileSizeEx((HANDLE)lock, &size) && size.QuadPart == 0)
        SetFileInformationByHandle((HANDLE)lock, FileDispositionInfo, &removal, sizeof removal);
    CloseHandle((HANDLE)lock);
}
