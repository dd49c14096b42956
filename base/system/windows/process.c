#include "base/system/process.h"

#include <io.h>
#include <locale.h>
#include <process.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/system/windows/win32.h"

int rg_process_id(void)
{
    return (int)(GetCurrentProcessId() & INT32_MAX);
}

void rg_default_variable(const char *name, const char *value)
{
    if (!getenv(name))
        _putenv_s(name, value);
}

double rg_now(void)
{
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return (double)ticks.QuadPart / (double)per_second.QuadPart;
}

void rg_sleep(int milliseconds)
{
    Sleep((DWORD)milliseconds);
}

/* ---- Threads ---- */

static unsigned __stdcall run_thread(void *argument)
{
    const rg_thread *thread = argument;
    thread->work(thread->context);
    return 0;
}

bool rg_thread_start(rg_thread *thread)
{
    thread->handle = _beginthreadex(NULL, 0, run_thread, thread, 0, NULL);
    return thread->handle != 0;
}

void rg_thread_join(const rg_thread *thread)
{
    WaitForSingleObject((HANDLE)thread->handle, INFINITE);
    CloseHandle((HANDLE)thread->handle);
}

int rg_core_count(void)
{
    DWORD_PTR allowed = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    return (int)(allowed ? (DWORD)__builtin_popcountll(allowed)
                         : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

bool rg_in_c_locale(bool (*work)(void *), void *context)
{
    int callers_mode = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    wchar_t *callers = _wcsdup(_wsetlocale(LC_ALL, NULL));
    bool done = callers && _wsetlocale(LC_ALL, L"C") && work(context);
    if (callers)
        _wsetlocale(LC_ALL, callers);
    free(callers);
    _configthreadlocale(callers_mode);
    return done;
}

/* ---- Memory ---- */

void rg_memory_prefault(char *start, size_t size)
{
    (void)start, (void)size;
}

void rg_memory_keep_freed(void)
{
}

bool rg_memory_has_room(size_t size)
{
    (void)size;
    return true;
}

/* ---- Libraries ---- */

bool rg_own_path(rg_path_buffer *path)
{
    static const wchar_t here;
    DWORD flags =
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    HMODULE module;
    rg_wide_path wide;
    return GetModuleHandleExW(flags, &here, &module) &&
           GetModuleFileNameW(module, wide.text, ARRAYSIZE(wide.text)) &&
           rg_win32_narrow(wide.text, -1, path);
}

/* Neither the current folder nor the PATH is searched. */
void *rg_library_open(const char *path, char *cause, size_t cause_size)
{
    rg_wide_path wide;
    HMODULE library = NULL;
    if (rg_path_name(path) == path)
        library = LoadLibraryExA(path, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    else if (rg_win32_widen(path, &wide))
        library = LoadLibraryExW(
            wide.text, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
    if (!library)
        snprintf(cause, cause_size, "%s: Windows error %lu", path, GetLastError());
    return library;
}

void *rg_library_find(void *library, const char *symbol)
{
    return (void *)GetProcAddress(library, symbol);
}

/* ---- Children ---- */

/* On the PATH alone, whereas CreateProcess would try the current folder first. */
static bool find_program(const char *program, rg_wide_path *path)
{
    const wchar_t *folders = _wgetenv(L"PATH");
    wchar_t name[MAX_PATH];
    if (!folders || !MultiByteToWideChar(CP_UTF8, 0, program, -1, name, ARRAYSIZE(name)))
        return false;
    DWORD length = SearchPathW(folders, name, L".exe", ARRAYSIZE(path->text), path->text, NULL);
    return length && length < ARRAYSIZE(path->text);
}

static HANDLE inheritable(FILE *file)
{
    HANDLE handle = (HANDLE)_get_osfhandle(_fileno(file));
    SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    return handle;
}

void rg_run_filter(const char *program, const char *argument, FILE *input, FILE *output)
{
    rg_wide_path path;
    char words[MAX_PATH];
    wchar_t line[MAX_PATH];
    snprintf(words, sizeof words, "%s %s", program, argument);
    if (!find_program(program, &path) ||
        !MultiByteToWideChar(CP_UTF8, 0, words, -1, line, MAX_PATH))
        return;
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = inheritable(input),
                          .hStdOutput = inheritable(output)};
    PROCESS_INFORMATION child;
    if (!CreateProcessW(path.text, line, NULL, NULL, true, CREATE_NO_WINDOW, NULL, NULL, &start,
                        &child))
        return;
    WaitForSingleObject(child.hProcess, INFINITE);
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
}
