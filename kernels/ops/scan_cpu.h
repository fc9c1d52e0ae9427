// What the scans for CPUs share. When rows are too few for the cores they are split, and run a
// few splits a launch. Each split is read twice, the second time from the cache: once for its
// total, which goes to `shared`, and once to be scanned from the totals before it.
#define IS_SCAN
#include "ops/states.h"

// Elements this far apart are in the same scan, and those between them are in others.
#ifndef PERIOD
#define PERIOD 1
#endif

#define SCAN_PARAMETERS \
    PARAMETERS, global state *shared, int totals_only, long first_task, long end_task

// Each task has this many totals in `shared`, then as many carries for the next split.
#define TASK_STATES (LANES_ACROSS ? shape->tile / LANES : 1)

INLINE global state *total_of(global state *shared, const layout *shape, long task, int v) {
    return shared + 2 * task * TASK_STATES + v;
}

// All that comes before `task`: the totals in this launch, and the carry from the last one.
INLINE state carry_into(global state *shared, const layout *shape, long task, int v,
                        long first_task) {
    running carry = start_running(identity());
    for (task -= shape->tasks_per_split; task >= first_task; task -= shape->tasks_per_split)
        carry = accumulate(carry, *total_of(shared, shape, task, v));
    if (task < 0) return carry.total;
    return merge(total_of(shared, shape, task, v)[TASK_STATES], carry.total);
}

#define SHIFTED_LANE(l, T) (l < gap ? LANE(T, nothing, 0) : LANE(T, from, l < gap ? 0 : l - gap))
#define SHIFT_FIELD(T, name)                                    \
    {                                                           \
        const WIDE(T) from = x.name, nothing = empty.name;      \
        shifted.name = BY_LANE(T, SHIFTED_LANE, T);             \
    }

// `before` is how many elements of its row come before each lane.
INLINE state scan_lanes(state x, WIDE(int) before) {
    const state empty = identity();
    UNROLLED for (int gap = PERIOD; gap < LANES; gap *= 2) {
        state shifted;
        FIELDS(SHIFT_FIELD)
        x = merge(keep_if(before >= gap, shifted), x);
    }
    return x;
}

#define CYCLED_LANE(l, T) LANE(T, from, first + (l + shift) % PERIOD)
#define CYCLE_FIELD(T, name)                    \
    {                                           \
        const WIDE(T) from = x.name;            \
        x.name = BY_LANE(T, CYCLED_LANE, T);    \
    }

// The PERIOD lanes from `first`, turned by `shift` and repeated to fill the vector.
INLINE state cycled(state x, const int first, const int shift) {
    FIELDS(CYCLE_FIELD)
    return x;
}

// What a scanned vector carries into each lane of the next.
INLINE state last_lanes(state x) { return cycled(x, LANES - PERIOD, 0); }
