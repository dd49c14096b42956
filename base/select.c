#include "base/select.h"

#include <stdbool.h>

/* Moves the numbers below the pivot to the front, with its equals if asked, and counts them.
 * It has no branch on the numbers, since a processor could not predict one. */
static int64_t partition(double *numbers, int64_t count, double pivot, bool with_equals)
{
    int64_t front = 0;
    for (int64_t i = 0; i < count; i++) {
        double number = numbers[i];
        numbers[i] = numbers[front];
        numbers[front] = number;
        front += with_equals ? !(number > pivot) : number < pivot;
    }
    return front;
}

double rg_select(double *numbers, int64_t count, int64_t rank)
{
    for (;;) {
        double pivot = numbers[count / 2];
        int64_t below = partition(numbers, count, pivot, false);
        if (rank < below) {
            count = below;
            continue;
        }
        int64_t passed = below + partition(numbers + below, count - below, pivot, true);
        if (rank < passed)
            return pivot;
        numbers += passed;
        count -= passed;
        rank -= passed;
    }
}
