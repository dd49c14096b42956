#include "cli/progress.h"

#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };
static const double FIRST_DRAW_SECONDS = 0.5, REDRAW_SECONDS = 0.1;

double cli_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

cli_bar cli_bar_start(void)
{
    return (cli_bar){cli_now() + FIRST_DRAW_SECONDS, .is_wanted = isatty(STDERR_FILENO)};
}

static void update_bar(void *context, const rg_progress *progress)
{
    cli_bar *bar = context;
    if (!bar->is_wanted || !progress->total || cli_now() < bar->next_draw)
        return;
    double fraction = (double)progress->done / (double)progress->total;
    fprintf(stderr, "\r%-12.12s[", progress->phase);
    for (int i = 0; i < BAR_WIDTH; i++)
        putc(i < fraction * BAR_WIDTH ? '#' : ' ', stderr);
    fprintf(stderr, "] %3.0f%%", 100 * fraction);
    fflush(stderr);
    bar->next_draw = cli_now() + REDRAW_SECONDS;
    bar->is_drawn = true;
}

rg_monitor cli_bar_monitor(cli_bar *bar)
{
    return (rg_monitor){.on_progress = update_bar, .context = bar};
}

void cli_bar_erase(cli_bar *bar)
{
    if (bar->is_drawn)
        fprintf(stderr, "\r%*s\r", 2 * BAR_WIDTH, "");
    fflush(stderr);
    bar->is_drawn = false;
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

void cli_hold_interrupts(void)
{
    handle_interrupts(note_signal);
}

void cli_release_interrupts(void)
{
    handle_interrupts(SIG_DFL);
    if (caught_signal)
        raise(caught_signal);
}

bool cli_is_interrupted(void *unused)
{
    (void)unused;
    return caught_signal != 0;
}
