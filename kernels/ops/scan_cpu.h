// What the scans for CPUs share. When rows are too few for the cores they are split, and run a
// few splits a launch. Each split is read twice, the second time from the cache: once for its
// total, which goes to `shared`, and once to be scanned from the totals before it.
#include "ops/scan.h"

// Elements this far apart are in the same scan, and those between them are in others.
#ifndef PERIOD
#define PERIOD 1
#endif

typedef struct {
    state total;
    running through;  // all up to this split's end, for the next launch
} split_record;

#define SCAN_PARAMETERS \
    PARAMETERS, global split_record *shared, int totals_only, long first_task, long end_task
// The launch may have been planned for a larger batch.
#define OWN_TASKS (LESSER(end_task, shape->tasks) - first_task)

INLINE global split_record *record_of(global split_record *shared, const layout *shape, long task,
                                      int v) {
    return shared + task * (LANES_ACROSS ? shape->tile / LANES : 1) + v;
}

// All that comes before `task`: the carry from the last launch, and the totals in this one.
INLINE running splits_before(global split_record *shared, const layout *shape, long task, int v,
                             long first_task) {
    const long gap = shape->tasks_per_split, first = first_task + (task - first_task) % gap;
    running carry = start_running(identity());
    if (first >= gap) carry = record_of(shared, shape, first - gap, v)->through;
    for (long other = first; other < task; other += gap)
        carry = accumulate(carry, record_of(shared, shape, other, v)->total);
    return carry;
}

// Sklansky's scan: in each part of twice `half_length`, the later half takes the earlier's total.
#define IS_LATER(l) ((l) / PERIOD & half_length)
#define DISTANCE(l, T) (((l) / PERIOD % half_length + 1) * PERIOD)
#define EARLIER_LANE(l, T) \
    (IS_LATER(l) ? LANE(T, from, IS_LATER(l) ? l - DISTANCE(l, T) : 0) : LANE(T, nothing, 0))
#define EARLIER_FIELD(T, name)                                  \
    {                                                           \
        const WIDE(T) from = x.name, nothing = empty.name;      \
        earlier.name = BY_LANE(T, EARLIER_LANE, T);             \
    }

// `before` is how many elements of its row come before each lane.
INLINE state scan_lanes(state x, WIDE(int) before) {
    const state empty = identity();
    UNROLLED for (int half_length = 1; half_length * PERIOD < LANES; half_length *= 2) {
        state earlier;
        FIELDS(EARLIER_FIELD)
        x = merge(keep_if(before >= BY_LANE(int, DISTANCE, int), earlier), x);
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
