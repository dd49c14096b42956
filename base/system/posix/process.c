#include "base/system/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#ifdef __APPLE__
#include <crt_externs.h>
#include <xlocale.h>
#define environ (*_NSGetEnviron())
#endif

#ifdef __GLIBC__
#include <link.h>
#endif

/* Linux's number, which headers from before 5.14 lack. An older kernel refuses the hint. */
#if defined(__linux__) && !defined(MADV_POPULATE_WRITE)
#define MADV_POPULATE_WRITE 23
#endif

int rg_process_id(void)
{
    return getpid();
}

void rg_default_variable(const char *name, const char *value)
{
    setenv(name, value, false);
}

double rg_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void rg_sleep(int milliseconds)
{
    poll(NULL, 0, milliseconds);
}

/* ---- Threads ---- */

static void *run_thread(void *argument)
{
    const rg_thread *thread = argument;
    thread->work(thread->context);
    return NULL;
}

bool rg_thread_start(rg_thread *thread)
{
    pthread_t handle;
    if (pthread_create(&handle, NULL, run_thread, thread) != 0)
        return false;
    thread->handle = (uintptr_t)handle;
    return true;
}

void rg_thread_join(const rg_thread *thread)
{
    pthread_join((pthread_t)thread->handle, NULL);
}

int rg_core_count(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
#else
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (int)count : 1;
#endif
}

bool rg_in_c_locale(bool (*work)(void *), void *context)
{
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale)
        return false;
    locale_t callers = uselocale(c_locale);
    bool done = work(context);
    uselocale(callers);
    freelocale(c_locale);
    return done;
}

/* ---- Memory ---- */

void rg_memory_prefault(char *start, size_t size)
{
#ifdef MADV_POPULATE_WRITE
    size_t lead = -(uintptr_t)start % (size_t)getpagesize();
    madvise(start + lead, size - lead, MADV_POPULATE_WRITE);
#else
    (void)start, (void)size;
#endif
}

void rg_memory_keep_freed(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    mallopt(M_TOP_PAD, 4 << 20); /* growing the heap has to wait for the writing thread */
#endif
}

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool rg_memory_has_room(size_t size)
{
    if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA))
        return true;
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return room != MAP_FAILED && munmap(room, size) == 0;
}

/* ---- Libraries ---- */

/* For the program itself, glibc's dladdr gives only argv[0]. */
bool rg_own_path(rg_path_buffer *path)
{
    static const char here;
    Dl_info info;
#ifdef __GLIBC__
    struct link_map *object = NULL;
    return dladdr1(&here, &info, (void **)&object, RTLD_DL_LINKMAP) &&
           rg_fs_resolve(*object->l_name ? object->l_name : "/proc/self/exe", path);
#else
    return dladdr(&here, &info) && rg_fs_resolve(info.dli_fname, path);
#endif
}

void *rg_library_open(const char *path, char *cause, size_t cause_size)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        snprintf(cause, cause_size, "%s", dlerror());
    return library;
}

void *rg_library_find(void *library, const char *symbol)
{
    return dlsym(library, symbol);
}

/* ---- Children ---- */

void rg_run_filter(const char *program, const char *argument, FILE *input, FILE *output)
{
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return;
    char *words[] = {(char *)program, (char *)argument, NULL};
    pid_t child;
    if (!posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO) &&
        !posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO) &&
        !posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) &&
        !posix_spawnp(&child, program, &actions, NULL, words, environ))
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    posix_spawn_file_actions_destroy(&actions);
}
