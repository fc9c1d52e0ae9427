// Scans for CPUs, in two forms. When rows are too few for the cores they are split, and a few
// splits at a time are read twice while they are in the cache: a launch with `totals_only` leaves
// their totals in `shared`, and a second adds up each one's carry and scans.
#define IS_SCAN
#include "ops/states.h"

#define SCAN_PARAMETERS PARAMETERS, global state *shared, int totals_only, long first_task, long end_task

// Each task has this many totals in `shared`, then as many carries for the next split.
#ifdef FORM_rows
#define TASK_STATES 1
#else
#define TASK_STATES (shape->tile / LANES)
#endif

INLINE state state_at(operands data, const layout *shape, place at, int count) {
    state loaded;
    states_at(&loaded, data, shape, at, count);
    return loaded;
}

INLINE global state *total_of(global state *shared, const layout *shape, long task, int v) {
    return shared + 2 * task * TASK_STATES + v;
}

// All that comes before `task`: the totals in this launch, and the carry from the last one.
INLINE state carry_into(global state *shared, const layout *shape, long task, int v, long first_task) {
    running carry = start_running(identity());
    for (task -= shape->tasks_per_split; task >= first_task; task -= shape->tasks_per_split)
        carry = accumulate(carry, *total_of(shared, shape, task, v));
    return task < 0 ? carry.total : merge(total_of(shared, shape, task, v)[TASK_STATES], carry.total);
}

#if defined(FORM_rows)
// Vectors run along the rows and are scanned in log2(LANES) shifts. The carry from vector to
// vector is a plain sum, which joins a compensated one every SPAN elements.
#define SPAN (64 * LANES)

#define SHIFTED_LANE(l, T) (l < gap ? LANE(T, nothing, 0) : LANE(T, from, l < gap ? 0 : l - gap))
#define SHIFT_FIELD(T, name)                                    \
    {                                                           \
        const WIDE(T) from = x.name, nothing = empty.name;      \
        shifted.name = BY_LANE(T, SHIFTED_LANE, T);             \
    }

INLINE state scan_lanes(state x) {
    const state empty = identity();
    UNROLLED for (int gap = 1; gap < LANES; gap *= 2) {
        state shifted;
        FIELDS(SHIFT_FIELD)
        x = merge(shifted, x);
    }
    return x;
}

INLINE state last_lane(state x) { return in_every_lane(lane_of(x, LANES - 1)); }

// Scans `count` elements, and returns `within` with them added.
INLINE state scan_vector(operands data, const layout *shape, place at, const int count,
                         state carry, state within) {
    const state scanned = scan_lanes(state_at(data, shape, at, count));
    store_lanes(data, shape, at, finish(merge(carry, merge(within, scanned)), 1, 1), 0, count);
    return merge(within, last_lane(scanned));
}

INLINE state scan_span(operands data, const layout *shape, place at, long left, state carry) {
    state within = identity();
    PRAGMA_UNROLL(UNROLL) for (; left >= LANES; left -= LANES) {
        within = scan_vector(data, shape, at, LANES, carry, within);
        at = moved(at, &shape->along, LANES);
    }
    if (LANES > 1 && left) scan_vector(data, shape, at, left, carry, within);  // ends the row
    return within;
}

// Only the last split can end in a part of a span, and nothing comes after it.
INLINE state total_of_spans(operands data, const layout *shape, place at, long spans) {
    running total = start_running(identity());
    for (long j = 0; j < spans * SPAN / 4; j += 2 * LANES) {
        state block[8];
        UNROLLED for (int u = 0; u < 8; u++) {
            const long start = j + u / 2 * (spans * SPAN / 4) + u % 2 * LANES;
            block[u] = state_at(data, shape, moved(at, &shape->along, start), LANES);
        }
        total = accumulate(total, merge_all(block, 8));
    }
    return last_lane(scan_lanes(total.total));
}

kernel void scan(SCAN_PARAMETERS) {
    TAKE_PARAMETERS;
    CLSIZE_GRID_BLOCK(own, end_task - first_task) {
        const long task = first_task + own;
        const split part = split_of(shape, task);
        const place row = output_place(shape, part.task);
#if LENGTH
        state so_far = identity();
        UNROLLED for (int j = 0; j < LENGTH; j++)
            so_far = scan_vector(data, shape, moved(row, &shape->along, j), 1, identity(), so_far);
#elif !COMPENSATED
        scan_span(data, shape, row, part.end, identity());
#else
        if (IS_SPLIT && totals_only) {
            const place start = moved(row, &shape->along, part.begin);
            *total_of(shared, shape, task, 0) = total_of_spans(data, shape, start, (part.end - part.begin) / SPAN);
            continue;
        }
        running carry = start_running(IS_SPLIT ? carry_into(shared, shape, task, 0, first_task) : identity());
        for (long j = part.begin; j < part.end; j += SPAN) {
            const place start = moved(row, &shape->along, j);
            carry = accumulate(carry, scan_span(data, shape, start, LESSER(part.end - j, SPAN), carry.total));
        }
        if (IS_SPLIT) total_of(shared, shape, task, 0)[TASK_STATES] = carry.total;
#endif
    }
}

#elif defined(FORM_columns)
// Each lane has a column of its own. A task keeps the carries of a tile of columns in the cache.
INLINE running scan_vector(operands data, const layout *shape, place at, const int count,
                           running carry, bool stores) {
    carry = accumulate(carry, state_at(data, shape, at, count));
    if (stores) store_lanes(data, shape, at, finish(carry.total, 1, 1), 0, count);
    return carry;
}

kernel void scan(SCAN_PARAMETERS) {
    TAKE_PARAMETERS;
    running carries[TILE_VECTORS];
    const bool stores = !(IS_SPLIT && totals_only);
    CLSIZE_GRID_BLOCK(own, end_task - first_task) {
        const long task = first_task + own;
        const split part = split_of(shape, task);
        const long left = part.task % shape->tiles * shape->tile;
        const int width = LESSER(shape->tile, shape->across.extent - left);
        const int whole = width / LANES, vectors = (width + LANES - 1) / LANES;
        const place corner = moved(output_place(shape, part.task / shape->tiles), &shape->across, left);
        ROLLED for (int v = 0; v < vectors; v++)
            carries[v] = start_running(IS_SPLIT && stores ? carry_into(shared, shape, task, v, first_task) : identity());
        for (long j = part.begin; j < part.end; j++) {
            place at = moved(corner, &shape->along, j);
            PRAGMA_UNROLL(UNROLL) for (int v = 0; v < whole; v++) {
                carries[v] = scan_vector(data, shape, at, LANES, carries[v], stores);
                at = moved(at, &shape->across, LANES);
            }
            if (whole < vectors) carries[whole] = scan_vector(data, shape, at, width % LANES, carries[whole], stores);
        }
        ROLLED for (int v = 0; IS_SPLIT && v < vectors; v++)
            total_of(shared, shape, task, v)[stores ? TASK_STATES : 0] = carries[v].total;
    }
}
#endif
