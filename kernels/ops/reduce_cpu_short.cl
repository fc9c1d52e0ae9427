// Each output has only LENGTH elements, so a task is one vector of outputs, all in registers.
#include "ops/reduce_cpu.h"

INLINE void load_short_rows(state *block, operands data, const layout *shape, place corner,
                            long column) {
#if PACKED_ROWS
    const long start = LESSER(column, shape->across.extent - LANES) * LENGTH;
    term terms[LENGTH];
    load_packed(terms, data, shape, moved(corner, &shape->across, start));
    UNROLLED for (int j = 0; j < LENGTH; j++) {
        const POSITION_TYPE at = data.first_position + j * shape->along.stride[POSITION];
        block[j] = lift(terms[j], (position)at);
    }
#else
    const place at = vector_place(shape, corner, column);
    UNROLLED for (int j = 0; j < LENGTH; j++)
        block[j] = state_at(data, shape, moved(at, &shape->along, j), LANES);
#endif
}

kernel void reduce(REDUCE_PARAMETERS) {
    TAKE_PARAMETERS;
    const long first = clsize_block_start(shape->tasks, clsize_item_id());
    const long last = clsize_block_start(shape->tasks, clsize_item_id() + 1) - 1;
    // Two vectors fill a cache line, which streamed stores should finish before they move on.
    const long per_stream = (last - first + 2 * STREAMS) / (2 * STREAMS) * 2;
    for (long done = 0; done < per_stream; done += 2) {
        NEVER_UNROLL for (int k = 0; k < 2 * STREAMS; k++) {
            const long task = first + k / 2 * per_stream + done + k % 2;
            if (task > last) continue;
            const long output = shape->outputs == 1 ? 0 : task / shape->tiles;
            const long column = (task - output * shape->tiles) * LANES;
            const place corner = output_place(shape, output);
            state block[LENGTH];
            load_short_rows(block, data, shape, corner, column);
            emit(data, shape, corner, column, merge_all(block, LENGTH), count, divisor);
        }
    }
}
