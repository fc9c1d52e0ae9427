// Short rows that lie end to end are scanned as one run of whole vectors, whose lanes know where
// they are in their rows. A task is LANES rows, and `tile` their length.
#include "ops/scan_cpu.h"

kernel void scan(SCAN_PARAMETERS) {
    TAKE_PARAMETERS;
    const int row = shape->tile, advance = LANES % row;
    const long begin = clsize_block_start(end_task, clsize_item_id()) * LANES * row;
    const long end = LESSER(clsize_block_start(end_task, clsize_item_id() + 1) * LANES * row,
                            shape->along.extent);
    const WIDE(int) lane = BY_LANE(int, LANE_NUMBER, int);
    WIDE(int) before = lane % row;
    state carry = identity();
    place at = moved(output_place(shape, 0), &shape->along, begin);
#define SCAN_PACKED(count)                                                              \
    const state scanned = scan_lanes(state_at(data, shape, at, count), before);         \
    const state results = merge(keep_if(before > lane, carry), scanned);                \
    store_lanes(data, shape, at, finish(results, 1, 1), 0, count);
    long j = begin;
    UNROLL_BY(UNROLL) for (; j + LANES <= end; j += LANES) {
        SCAN_PACKED(LANES)
        const WIDE(int) before_last = LANE(int, before, LANES - 1);
        carry = merge(keep_if(before_last >= LANES, carry), last_lanes(scanned));
        before += advance;
        before = before >= row ? before - row : before;
        at = moved(at, &shape->along, LANES);
    }
    if (j < end) {
        SCAN_PACKED(end - j)
    }
}
