/* Long work: the clock, a progress bar, and stopping cleanly on a signal. */
#ifndef RG_CLI_PROGRESS_H
#define RG_CLI_PROGRESS_H

#include "api/regraft.h"

/* Seconds since some fixed moment. */
double cli_now(void);

/* It is drawn on stderr, only if that is a terminal and the work takes a noticeable time. */
typedef struct cli_bar {
    double next_draw;
    bool is_wanted, is_drawn;
} cli_bar;

cli_bar cli_bar_start(void);
rg_monitor cli_bar_monitor(cli_bar *bar);
void cli_bar_erase(cli_bar *bar);

/* Between these two, a signal that would end the program only makes cli_is_interrupted true, so
 * that a half-written file can be removed. The second then ends the program by that signal. */
void cli_hold_interrupts(void);
void cli_release_interrupts(void);
bool cli_is_interrupted(void *unused); /* an `is_cancelled` callback */

#endif
