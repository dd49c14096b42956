#include "base/system/terminal.h"

#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/system/windows/win32.h"

#include <shellapi.h>

/* The console outlives the program, and gets this back. */
static UINT callers_code_page;

static void restore_console(void)
{
    SetConsoleOutputCP(callers_code_page);
}

static char *to_utf8(const wchar_t *word)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, word, -1, NULL, 0, NULL, NULL);
    char *text = malloc((size_t)size);
    return text && WideCharToMultiByte(CP_UTF8, 0, word, -1, text, size, NULL, NULL) ? text : NULL;
}

/* Those that main is given have lost every character that the local code page lacks. */
static char **read_arguments(void)
{
    int count;
    wchar_t **words = CommandLineToArgvW(GetCommandLineW(), &count);
    char **arguments = words ? calloc((size_t)count + 1, sizeof *arguments) : NULL;
    for (int i = 0; arguments && i < count; i++)
        if (!(arguments[i] = to_utf8(words[i])))
            return NULL;
    LocalFree(words);
    return arguments;
}

char **rg_command_start(char **argv)
{
    (void)argv;
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    callers_code_page = GetConsoleOutputCP();
    if (callers_code_page && SetConsoleOutputCP(CP_UTF8))
        atexit(restore_console);
    return read_arguments();
}

bool rg_is_terminal(FILE *stream)
{
    HANDLE console = (HANDLE)_get_osfhandle(_fileno(stream));
    DWORD mode;
    return GetConsoleMode(console, &mode) &&
           SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void rg_divert_stdout(void)
{
    _dup2(_fileno(stderr), _fileno(stdout));
}

static atomic_bool is_interrupted;

/* This runs on a thread of its own. When the window closes, its return would end the program. */
static BOOL WINAPI note_interrupt(DWORD event)
{
    is_interrupted = true;
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return true;
}

void rg_hold_interrupts(void)
{
    SetConsoleCtrlHandler(note_interrupt, true);
}

void rg_release_interrupts(void)
{
    if (is_interrupted)
        exit((int)STATUS_CONTROL_C_EXIT);
    SetConsoleCtrlHandler(note_interrupt, false);
}

bool rg_is_interrupted(void *unused)
{
    (void)unused;
    return is_interrupted;
}
