#include "base/parallel.h"

#include "base/span.h"
#include "base/system/process.h"

/* Past this, memory and not arithmetic sets the pace. */
enum { MOST_THREADS = 8 };

typedef struct share {
    void (*work)(void *, int64_t, int64_t);
    void *context;
    int64_t start, count;
    rg_thread thread;
    bool has_thread;
} share;

static void do_share(void *argument)
{
    const share *s = argument;
    s->work(s->context, s->start, s->count);
}

void rg_parallel_for(int64_t count, int64_t grain,
                     void (*work)(void *context, int64_t start, int64_t count), void *context)
{
    int64_t parts =
        count < 2 * grain ? 1 : rg_min(count / grain, rg_min(rg_core_count(), MOST_THREADS));
    share shares[MOST_THREADS];
    for (int64_t i = 0; i < parts; i++) {
        int64_t start = count / parts * i, end = i + 1 < parts ? start + count / parts : count;
        shares[i] = (share){work, context, start, end - start, {do_share, &shares[i]}};
        shares[i].has_thread = i > 0 && rg_thread_start(&shares[i].thread);
    }
    for (int64_t i = 0; i < parts; i++) {
        if (shares[i].has_thread)
            rg_thread_join(&shares[i].thread);
        else
            do_share(&shares[i]);
    }
}
