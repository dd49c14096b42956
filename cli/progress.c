#include "cli/progress.h"

#include <stdio.h>

#include "base/system/process.h"
#include "base/system/terminal.h"

enum { BAR_WIDTH = 30 };
static const double FIRST_DRAW_SECONDS = 0.5, REDRAW_SECONDS = 0.1;

cli_bar cli_bar_start(void)
{
    return (cli_bar){rg_now() + FIRST_DRAW_SECONDS, .is_wanted = rg_is_terminal(stderr)};
}

static void update_bar(void *context, const rg_progress *progress)
{
    cli_bar *bar = context;
    if (!bar->is_wanted || !progress->total || rg_now() < bar->next_draw)
        return;
    double fraction = (double)progress->done / (double)progress->total;
    fprintf(stderr, "\r%-12.12s[", progress->phase);
    for (int i = 0; i < BAR_WIDTH; i++)
        putc(i < fraction * BAR_WIDTH ? '#' : ' ', stderr);
    fprintf(stderr, "] %3.0f%%", 100 * fraction);
    fflush(stderr);
    bar->next_draw = rg_now() + REDRAW_SECONDS;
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
