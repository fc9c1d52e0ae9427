// Vectors run along the rows. The carry from vector to vector is a plain sum, which joins a
// compensated one every SPAN elements.
//
// A dense array of PERIOD columns, too few for a vector, is scanned down them as one such row.
// The columns return to the same lanes after a step of PERIOD vectors. Carries and totals are
// kept in the lanes of a step's first vector.
#include "ops/scan_cpu.h"

#define STEP (PERIOD * LANES)
#define SPAN (64 / PERIOD * STEP)
#define ONE_ROW (WIDE(int))LANES

INLINE state for_vector(state carry, const int k) {
    return k * LANES % PERIOD ? cycled(carry, 0, k * LANES) : carry;
}

INLINE running running_for_vector(running carry, const int k) {
    carry.total = for_vector(carry.total, k);
#ifdef HAS_RUNNING
    carry.excess = for_vector((state){carry.excess}, k).sum;
#endif
    return carry;
}

INLINE state total_of_vector(state scanned, const int k) {
    return cycled(scanned, LANES - PERIOD, PERIOD - (k + 1) * LANES % PERIOD);
}

// It adds in the order of scan_span.
INLINE state with_step(state total, operands data, const layout *shape, place at) {
    UNROLLED for (int k = 0; k < PERIOD; k++) {
        const state vector = state_at(data, shape, moved(at, &shape->along, k * LANES), LANES);
        total = merge(total, total_of_vector(scan_lanes(vector, ONE_ROW), k));
    }
    return total;
}

INLINE state total_of_span(operands data, const layout *shape, place at) {
    state total = identity();
    NEVER_UNROLL for (int j = 0; j < SPAN; j += STEP)
        total = with_step(total, data, shape, moved(at, &shape->along, j));
    return total;
}

// Less than a step, which ends the row.
INLINE void scan_rest(operands data, const layout *shape, place at, int left, state carry) {
    NEVER_UNROLL for (; left > 0; left -= LANES) {
        const int count = LESSER(left, LANES);
        const state results = merge(carry, scan_lanes(state_at(data, shape, at, count), ONE_ROW));
        store_lanes(data, shape, at, finish(results, 1, 1), 0, count);
        if (PERIOD == 1) return;
        carry = last_lanes(results);
        at = moved(at, &shape->along, LANES);
    }
}

// Returns the span's total. A split scan also adds as many elements from `ahead` to `total`, so
// that memory is read and written at the same time.
INLINE state scan_span(operands data, const layout *shape, place at, long left, running earlier,
                       running carry, place ahead, running *total) {
    state within = identity(), seen = identity();
    UNROLL_BY(UNROLL) for (; left >= STEP; left -= STEP) {
        if (IS_SPLIT) seen = with_step(seen, data, shape, ahead);
        UNROLLED for (int k = 0; k < PERIOD; k++) {
            const state scanned = scan_lanes(state_at(data, shape, at, LANES), ONE_ROW);
            const state so_far = merge(for_vector(within, k), scanned);
            const state results =
                carried(running_for_vector(earlier, k), running_for_vector(carry, k), so_far);
            store_lanes(data, shape, at, finish(results, 1, 1), 0, LANES);
            within = merge(within, total_of_vector(scanned, k));
            at = moved(at, &shape->along, LANES);
        }
        ahead = moved(ahead, &shape->along, STEP);
    }
    if (LANES > 1) scan_rest(data, shape, at, left, carried(earlier, carry, within));
    if (IS_SPLIT) *total = accumulate(*total, seen);
    return within;
}

// Only the first splits need a launch with `totals_only`. Each later launch finds the totals for
// the next. A row's last split, the only one that can be short, needs none.
kernel void scan(SCAN_PARAMETERS) {
    TAKE_PARAMETERS;
    const long last_splits = shape->tasks - shape->tasks_per_split;
    CLSIZE_GRID_BLOCK(own, OWN_TASKS) {
        const long task = first_task + own;
        const split part = split_of(shape, task);
        const place row = output_place(shape, part.task);
        running total = start_running(identity()), earlier = total, carry = total;
#if !COMPENSATED
        scan_span(data, shape, row, part.end, earlier, carry, row, &total);
#else
        const long totalled = totals_only ? task : end_task + own;
        const bool has_total = IS_SPLIT && totalled < last_splits;
        if (IS_SPLIT && totals_only) {
            NEVER_UNROLL for (long j = part.begin; has_total && j < part.end; j += SPAN)
                total = accumulate(total, total_of_span(data, shape, moved(row, &shape->along, j)));
        } else {
            const long lead = has_total ? split_of(shape, totalled).begin - part.begin : 0;
            if (IS_SPLIT) earlier = splits_before(shared, shape, task, 0, first_task);
            for (long j = part.begin; j < part.end; j += SPAN) {
                const state span =
                    scan_span(data, shape, moved(row, &shape->along, j), LESSER(part.end - j, SPAN),
                              earlier, carry, moved(row, &shape->along, j + lead), &total);
                carry = accumulate(carry, span);
            }
            if (IS_SPLIT) record_of(shared, shape, task, 0)->through = accumulate(earlier, carry.total);
        }
        if (has_total) record_of(shared, shape, totalled, 0)->total = total.total;
#endif
    }
}
