/* The progress bar of long work. */
#ifndef RG_CLI_PROGRESS_H
#define RG_CLI_PROGRESS_H

#include "api/regraft.h"

/* It is drawn on stderr, only if that is a terminal and the work takes a noticeable time. */
typedef struct cli_bar {
    double next_draw;
    bool is_wanted, is_drawn;
} cli_bar;

cli_bar cli_bar_start(void);
rg_monitor cli_bar_monitor(cli_bar *bar);
void cli_bar_erase(cli_bar *bar);

#endif
