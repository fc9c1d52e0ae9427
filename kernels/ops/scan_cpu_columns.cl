// Each lane has a column of its own. A task keeps the carries of a tile of columns in the cache.
#include "ops/scan_cpu.h"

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
        const place corner =
            moved(output_place(shape, part.task / shape->tiles), &shape->across, left);
        ROLLED for (int v = 0; v < vectors; v++) {
            carries[v] = start_running(identity());
            if (IS_SPLIT && stores)
                carries[v].total = carry_into(shared, shape, task, v, first_task);
        }
        for (long j = part.begin; j < part.end; j++) {
            place at = moved(corner, &shape->along, j);
            PRAGMA_UNROLL(UNROLL) for (int v = 0; v < whole; v++) {
                carries[v] = scan_vector(data, shape, at, LANES, carries[v], stores);
                at = moved(at, &shape->across, LANES);
            }
            if (whole < vectors)
                carries[whole] =
                    scan_vector(data, shape, at, width % LANES, carries[whole], stores);
        }
        ROLLED for (int v = 0; IS_SPLIT && v < vectors; v++)
            total_of(shared, shape, task, v)[stores ? TASK_STATES : 0] = carries[v].total;
    }
}
