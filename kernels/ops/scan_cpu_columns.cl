// Each lane has a column of its own. A task keeps the carries of a tile of columns in the cache.
// It scans ROWS rows at a time, so that fewer wait for the carry.
#include "ops/scan_cpu.h"

// Scans `rows` rows of `count` columns. Only their total joins the compensated carry.
INLINE running scan_block(operands data, const layout *shape, place at, const int rows,
                          const int count, running earlier, running carry, const bool stores) {
    state block = identity();
    UNROLLED for (int r = 0; r < ROWS; r++) {
        if (r >= rows) continue;
        const place here = moved(at, &shape->along, r);
        const state row = state_at(data, shape, here, count);
        block = r ? merge(block, row) : row;
        if (stores)
            store_lanes(data, shape, here, finish(carried(earlier, carry, block), 1, 1), 0, count);
    }
    return accumulate(carry, block);
}

#define EARLIER(v) earlier[IS_SPLIT ? v : 0]

INLINE void scan_vectors(operands data, const layout *shape, place at, const int rows, int vectors,
                         const running *earlier, running *carries, const bool stores) {
    UNROLL_BY(UNROLL) for (int v = 0; v < vectors; v++) {
        carries[v] = scan_block(data, shape, at, rows, LANES, EARLIER(v), carries[v], stores);
        at = moved(at, &shape->across, LANES);
    }
}

// Scans as many of the `left` rows from `at` as go together, and returns their number.
INLINE int scan_rows(operands data, const layout *shape, place at, long left, int width,
                     const running *earlier, running *carries, bool stores) {
    const int whole = width / LANES, rows = left < ROWS ? 1 : ROWS;
    if (rows == 1) scan_vectors(data, shape, at, 1, whole, earlier, carries, stores);
    else if (stores) scan_vectors(data, shape, at, ROWS, whole, earlier, carries, true);
    else scan_vectors(data, shape, at, ROWS, whole, earlier, carries, false);
    at = moved(at, &shape->across, whole * LANES);
    NEVER_UNROLL for (int r = 0; width % LANES && r < rows; r++)
        carries[whole] = scan_block(data, shape, moved(at, &shape->along, r), 1, width % LANES,
                                    EARLIER(whole), carries[whole], stores);
    return rows;
}

kernel void scan(SCAN_PARAMETERS) {
    TAKE_PARAMETERS;
    running earlier[IS_SPLIT ? TILE_VECTORS : 1], carries[TILE_VECTORS];
    const bool stores = !(IS_SPLIT && totals_only);
    CLSIZE_GRID_BLOCK(own, OWN_TASKS) {
        const long task = first_task + own;
        const split part = split_of(shape, task);
        const long left = part.task % shape->tiles * shape->tile;
        const int width = LESSER(shape->tile, shape->across.extent - left);
        const int vectors = (width + LANES - 1) / LANES;
        const place corner =
            moved(output_place(shape, part.task / shape->tiles), &shape->across, left);
        NEVER_UNROLL for (int v = 0; v < vectors; v++) {
            EARLIER(v) = carries[v] = start_running(identity());
            if (IS_SPLIT && stores) EARLIER(v) = splits_before(shared, shape, task, v, first_task);
        }
        for (long j = part.begin; j < part.end;)
            j += scan_rows(data, shape, moved(corner, &shape->along, j), part.end - j, width,
                           earlier, carries, stores);
        NEVER_UNROLL for (int v = 0; IS_SPLIT && v < vectors; v++) {
            global split_record *const record = record_of(shared, shape, task, v);
            if (stores) record->through = accumulate(EARLIER(v), carries[v].total);
            else record->total = carries[v].total;
        }
    }
}
