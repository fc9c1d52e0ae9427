// Vectors run along the rows. The carry from vector to vector is a plain sum, which joins a
// compensated one every SPAN elements.
#include "ops/scan_cpu.h"

#define SPAN (64 * LANES)
#define ONE_ROW (WIDE(int))LANES

// Scans `count` elements, and returns `within` with them added.
INLINE state scan_vector(operands data, const layout *shape, place at, const int count,
                         state carry, state within) {
    const state scanned = scan_lanes(state_at(data, shape, at, count), ONE_ROW);
    store_lanes(data, shape, at, finish(merge(carry, merge(within, scanned)), 1, 1), 0, count);
    return merge(within, last_lane(scanned));
}

// A split scan also adds as many elements from `ahead` to `total`, so that memory is read and
// written at the same time.
INLINE state scan_span(operands data, const layout *shape, place at, long left, state carry,
                       place ahead, running *total) {
    state within = identity(), seen = identity();
    PRAGMA_UNROLL(UNROLL) for (; left >= LANES; left -= LANES) {
        if (IS_SPLIT) seen = merge(seen, state_at(data, shape, ahead, LANES));
        within = scan_vector(data, shape, at, LANES, carry, within);
        at = moved(at, &shape->along, LANES);
        ahead = moved(ahead, &shape->along, LANES);
    }
    if (LANES > 1 && left) scan_vector(data, shape, at, left, carry, within);  // ends the row
    if (IS_SPLIT) *total = accumulate(*total, seen);
    return within;
}

// Only the first splits need a launch with `totals_only`. Each later launch finds the totals for
// the next. A row's last split, the only one that can be short, needs none.
kernel void scan(SCAN_PARAMETERS) {
    TAKE_PARAMETERS;
    const long last_splits = shape->tasks - shape->tasks_per_split;
    CLSIZE_GRID_BLOCK(own, end_task - first_task) {
        const long task = first_task + own;
        const split part = split_of(shape, task);
        const place row = output_place(shape, part.task);
        running total = start_running(identity());
#if !COMPENSATED
        scan_span(data, shape, row, part.end, identity(), row, &total);
#else
        const long totalled = totals_only ? task : end_task + own;
        const bool has_total = IS_SPLIT && totalled < last_splits;
        if (IS_SPLIT && totals_only) {
            ROLLED for (long j = part.begin; has_total && j < part.end; j += 4 * LANES) {
                state block[4];
                UNROLLED for (int u = 0; u < 4; u++)
                    block[u] =
                        state_at(data, shape, moved(row, &shape->along, j + u * LANES), LANES);
                total = accumulate(total, merge_all(block, 4));
            }
        } else {
            const long lead = has_total ? split_of(shape, totalled).begin - part.begin : 0;
            running carry = start_running(identity());
            if (IS_SPLIT) carry.total = carry_into(shared, shape, task, 0, first_task);
            for (long j = part.begin; j < part.end; j += SPAN) {
                const state span =
                    scan_span(data, shape, moved(row, &shape->along, j), LESSER(part.end - j, SPAN),
                              carry.total, moved(row, &shape->along, j + lead), &total);
                carry = accumulate(carry, span);
            }
            if (IS_SPLIT) total_of(shared, shape, task, 0)[TASK_STATES] = carry.total;
        }
        if (has_total)
            *total_of(shared, shape, totalled, 0) = last_lane(scan_lanes(total.total, ONE_ROW));
#endif
    }
}
