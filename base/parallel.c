#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>

#include "base/span.h"

/* Past this, memory and not arithmetic sets the pace. */
enum { MOST_THREADS = 8 };

typedef struct share {
    void (*work)(void *, int64_t, int64_t);
    void *context;
    int64_t start, count;
    pthread_t thread;
    bool has_thread;
} share;

static void *do_share(void *argument)
{
    const share *s = argument;
    s->work(s->context, s->start, s->count);
    return NULL;
}

int rg_core_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void rg_parallel_for(int64_t count, int64_t grain,
                     void (*work)(void *context, int64_t start, int64_t count), void *context)
{
    int64_t parts =
        count < 2 * grain ? 1 : rg_min(count / grain, rg_min(rg_core_count(), MOST_THREADS));
    share shares[MOST_THREADS];
    for (int64_t i = 0; i < parts; i++) {
        int64_t start = count / parts * i, end = i + 1 < parts ? start + count / parts : count;
        shares[i] = (share){work, context, start, end - start};
        shares[i].has_thread =
            i > 0 && pthread_create(&shares[i].thread, NULL, do_share, &shares[i]) == 0;
    }
    for (int64_t i = 0; i < parts; i++) {
        if (shares[i].has_thread)
            pthread_join(shares[i].thread, NULL);
        else
            do_share(&shares[i]);
    }
}
