#include "base/system/terminal.h"

#include <signal.h>
#include <unistd.h>

char **rg_command_start(char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like a full disk */
    setvbuf(stderr, NULL, _IOLBF, 0);
    return argv;
}

bool rg_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

void rg_divert_stdout(void)
{
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

/* A signal handler has no other place to leave its news. */
static volatile sig_atomic_t caught_signal;

static void note_signal(int number)
{
    caught_signal = number;
}

static void handle_interrupts(void (*handler)(int))
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (signal(numbers[i], handler) == SIG_IGN) /* as under nohup */
            signal(numbers[i], SIG_IGN);
}

void rg_hold_interrupts(void)
{
    handle_interrupts(note_signal);
}

void rg_release_interrupts(void)
{
    handle_interrupts(SIG_DFL);
    if (caught_signal)
        raise(caught_signal);
}

bool rg_is_interrupted(void *unused)
{
    (void)unused;
    return caught_signal != 0;
}
