/* What the command needs of the terminal. The library never calls these. */
#ifndef RG_BASE_SYSTEM_TERMINAL_H
#define RG_BASE_SYSTEM_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

/* The first thing that main does. It makes the standard streams carry UTF-8 and bytes unchanged,
 * and gives the arguments in UTF-8; NULL if memory has run out. */
char **rg_command_start(char **argv);

/* A terminal that understands escape sequences. */
bool rg_is_terminal(FILE *stream);

/* From now on, what is printed to stdout goes to stderr. */
void rg_divert_stdout(void);

/* Between these two, Ctrl-C or a signal that would end the program only makes rg_is_interrupted
 * true, so that a half-written file can be removed. The second then ends the program that way. */
void rg_hold_interrupts(void);
void rg_release_interrupts(void);
bool rg_is_interrupted(void *unused); /* an `is_cancelled` callback */

#endif
