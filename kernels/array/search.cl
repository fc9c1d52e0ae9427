// Binary searches of a sorted vector. All take the same steps, so a task runs SEARCHES of them
// side by side, and a CPU need not wait for one load at a time.
#include "array/order.h"

INLINE bool goes_after(ELEMENT own, ELEMENT other) {
    return GOES_RIGHT ? !is_less(own, other) : is_less(other, own);
}

kernel void search(global const ELEMENT *sorted, long sorted_start, long length,
                   global const ELEMENT *wanted, long wanted_start, long count,
                   global long *places) {
    sorted += sorted_start;
    CLSIZE_GRID_BLOCK(task, (count + SEARCHES - 1) / SEARCHES) {
        ELEMENT own[SEARCHES];
        long low[SEARCHES];
        ALWAYS_UNROLL for (int k = 0; k < SEARCHES; k++) {
            own[k] = wanted[wanted_start + min(task * SEARCHES + k, count - 1)];
            low[k] = 0;
        }
        // Each step finds one bit of the answer, by a shift: compilers make a branch of a choice.
        for (int bit = 63 - clz(length); bit >= 0; bit--)
            ALWAYS_UNROLL for (int k = 0; k < SEARCHES; k++) {
                const ELEMENT other = sorted[min(low[k] + (1l << bit), length) - 1];
                low[k] += (long)goes_after(own[k], other) << bit;
            }
        ALWAYS_UNROLL for (int k = 0; k < SEARCHES; k++)
            places[min(task * SEARCHES + k, count - 1)] = min(low[k], length);
    }
}
