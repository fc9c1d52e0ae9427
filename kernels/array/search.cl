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
        // The answer is one of the `choices` places from `low`.
        for (long choices = length + 1; choices > 1; choices -= choices / 2) {
            const long step = choices / 2;
            ALWAYS_UNROLL for (int k = 0; k < SEARCHES; k++)
                low[k] += step & -(long)goes_after(own[k], sorted[low[k] + step - 1]);
        }
        ALWAYS_UNROLL for (int k = 0; k < SEARCHES; k++)
            places[min(task * SEARCHES + k, count - 1)] = low[k];
    }
}
