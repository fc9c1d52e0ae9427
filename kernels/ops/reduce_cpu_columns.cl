// Each lane has a column of its own. A task keeps the totals of a tile of columns in the cache,
// and adds UNROLL distant rows at a time.
#include "ops/reduce_cpu.h"

kernel void reduce(REDUCE_PARAMETERS) {
    TAKE_PARAMETERS;
    running totals[TILE_VECTORS];
    CLSIZE_GRID_BLOCK(task, shape->tasks) {
        const split part = split_of(shape, task);
        const long left = part.task % shape->tiles * shape->tile;
        const int vectors = (LESSER(shape->tile, shape->across.extent - left) + LANES - 1) / LANES;
        const long gap = (part.end - part.begin) / UNROLL;
        place corner = output_place(shape, part.task / shape->tiles);
        NEVER_UNROLL for (int v = 0; v < vectors; v++) totals[v] = start_running(identity());
        for (long pass = part.first_pass; pass < part.end_pass; pass++) {
            const place top = pass_place(shape, corner, pass);
            NEVER_UNROLL for (long j = part.begin; j < part.begin + gap; j++) {
                NEVER_UNROLL for (int v = 0; v < vectors; v++) {
                    const place column = vector_place(shape, top, left + v * LANES);
                    state block[UNROLL];
                    UNROLLED for (int u = 0; u < UNROLL; u++)
                        block[u] =
                            state_at(data, shape, moved(column, &shape->along, j + u * gap), LANES);
                    totals[v] = accumulate(totals[v], merge_all(block, UNROLL));
                }
            }
            NEVER_UNROLL for (long j = part.begin + gap * UNROLL; j < part.end; j++) {
                NEVER_UNROLL for (int v = 0; v < vectors; v++) {
                    const place column = vector_place(shape, top, left + v * LANES);
                    const state one = state_at(data, shape, moved(column, &shape->along, j), LANES);
                    totals[v] = accumulate(totals[v], one);
                }
            }
        }
        corner.in[OUTPUT] += part.number * shape->split_stride;
        NEVER_UNROLL for (int v = 0; v < vectors; v++)
            emit(data, shape, corner, left + v * LANES, totals[v].total, count, divisor);
    }
}
