/* The running process: its clock, threads, memory, libraries and children. */
#ifndef RG_BASE_SYSTEM_PROCESS_H
#define RG_BASE_SYSTEM_PROCESS_H

#include <stdio.h>

#include "base/system/paths.h"

int rg_process_id(void);

/* Sets an environment variable that is not set. */
void rg_default_variable(const char *name, const char *value);

/* ---- Time, for measuring how long work takes. No result may depend on it. ---- */

/* Seconds since some fixed moment. */
double rg_now(void);
void rg_sleep(int milliseconds);

/* ---- Threads ---- */

typedef struct rg_thread {
    void (*work)(void *context);
    void *context;
    uintptr_t handle;
} rg_thread;

/* `thread` stays where it is until it has been joined. */
bool rg_thread_start(rg_thread *thread);
void rg_thread_join(const rg_thread *thread);

/* How many cores this thread may run on. */
int rg_core_count(void);

/* Returns `work(context)`, with this thread alone in the C locale; false if memory has run out. */
bool rg_in_c_locale(bool (*work)(void *), void *context);

/* ---- Memory ---- */

/* Hints that all of it is about to be written. */
void rg_memory_prefault(char *start, size_t size);

/* Hints that freed memory will soon be wanted again. It is for a program to call, not a library. */
void rg_memory_keep_freed(void);

/* False if a limit that was put on this process leaves it less than `size`. */
bool rg_memory_has_room(size_t size);

/* ---- Libraries, which stay loaded ---- */

/* Of the program or shared library that holds this code. */
bool rg_own_path(rg_path_buffer *path);

/* A bare name is looked for as the system would. After NULL, `cause` says why. */
void *rg_library_open(const char *path, char *cause, size_t cause_size);
void *rg_library_find(void *library, const char *symbol);

/* ---- Children ---- */

/* Runs a program on the PATH to its end, on two files and with its errors dropped. Neither word may
 * need quoting. Whether it succeeded shows in its output. */
void rg_run_filter(const char *program, const char *argument, FILE *input, FILE *output);

#endif
