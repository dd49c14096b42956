#include "engine/rewrite/saving.h"

#include "engine/analysis/work.h"

enum { SHORT_AXIS = 8, LONG_AXIS = 1024, MOST_SYMBOLS = 10 };

/* The unit of time is that of moving one byte. One core of a processor does about eight operations
 * in it, and a runtime takes about a microsecond to start a node. */
enum { OPERATIONS_PER_BYTE = 8, NODE_PRICE = 16 << 10 };

/* One combination of short and long axes. Symbols get their bits as they are met. */
typedef struct size_choice {
    unsigned short_ones;
    int count;
    bool is_incomplete;
    rg_dim symbols[MOST_SYMBOLS];
} size_choice;

/* Axes of one name are mostly equal, and so are the sizes that inference has given up on. */
static bool vary_together(rg_dim a, rg_dim b)
{
    return rg_dim_name(a) && rg_dim_name(b)
               ? rg_dim_equal(rg_dim_as_declared(a), rg_dim_as_declared(b))
               : !rg_dim_name(a) && !rg_dim_name(b);
}

static double chosen_size(void *context, rg_dim symbol)
{
    size_choice *choice = context;
    int at = 0;
    while (at < choice->count && !vary_together(choice->symbols[at], symbol))
        at++;
    if (at == MOST_SYMBOLS || !rg_dim_is_known(symbol))
        choice->is_incomplete = true;
    else if (at == choice->count)
        choice->symbols[choice->count++] = symbol;
    return choice->short_ones >> at & 1 ? SHORT_AXIS : LONG_AXIS;
}

static double working_time(const rg_nodes *nodes, size_choice *choice, rg_arena *scratch)
{
    double time = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        rg_workload work =
            rg_node_work(nodes->items[i], &(rg_symbol_sizes){chosen_size, choice}, scratch);
        time += work.bytes + work.arithmetic / OPERATIONS_PER_BYTE;
        choice->is_incomplete |= !rg_node_work_is_known(nodes->items[i]);
    }
    return time;
}

bool rg_saves_time(const rg_nodes *removed, const rg_nodes *added, rg_arena *scratch)
{
    size_choice choice = {0};
    double price = NODE_PRICE * ((double)added->count - (double)removed->count);
    do {
        double saved = working_time(removed, &choice, scratch);
        saved -= working_time(added, &choice, scratch);
        bool pays = choice.short_ones ? saved >= 0 : saved > price;
        if (!pays || choice.is_incomplete)
            return false;
    } while (++choice.short_ones < 1U << choice.count);
    return true;
}
