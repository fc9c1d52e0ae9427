// Down the LENGTH columns of a dense array too narrow for a vector, such as a list of points.
// Each column gets a vector of its own, and those fold at the end. A task is one split.
#include "ops/reduce_cpu.h"

INLINE void load_columns(state *columns, operands data, const layout *shape, long row) {
    const place at = moved(output_place(shape, 0), &shape->along, row);
    term terms[LENGTH];
    load_packed(terms, data, shape, at);
    UNROLLED for (int c = 0; c < LENGTH; c++)
        columns[c] = lift(terms[c], positions_from(data, at, &shape->along));
}

kernel void reduce(REDUCE_PARAMETERS) {
    TAKE_PARAMETERS;
    CLSIZE_GRID_BLOCK(task, shape->tasks) {
        const split part = split_of(shape, task);
        const long gap = (part.end - part.begin) / (STREAMS * LANES) * LANES;
        running totals[LENGTH];
        UNROLLED for (int c = 0; c < LENGTH; c++) totals[c] = start_running(identity());
        NEVER_UNROLL for (long j = part.begin; j < part.begin + gap; j += LANES) {
            state all[LENGTH], later[LENGTH];
            load_columns(all, data, shape, j);
            NEVER_UNROLL for (int s = 1; s < STREAMS; s++) {
                load_columns(later, data, shape, j + s * gap);
                UNROLLED for (int c = 0; c < LENGTH; c++) all[c] = follow(all[c], later[c]);
            }
            UNROLLED for (int c = 0; c < LENGTH; c++) totals[c] = accumulate(totals[c], all[c]);
        }
        NEVER_UNROLL for (long j = part.begin + STREAMS * gap; j < part.end; j += LANES) {
            const long start = LESSER(j, shape->along.extent - LANES);
            state edge[LENGTH];
            load_columns(edge, data, shape, start);
            UNROLLED for (int c = 0; c < LENGTH; c++)
                totals[c] = accumulate(totals[c], keep_lanes(j - start, part.end - start, edge[c]));
        }
        state lanes[2 * LANES - 1];
        long homes[LENGTH];
        NEVER_UNROLL for (int l = 0; l < LANES; l++) lanes[l] = identity();
        UNROLLED for (int c = 0; c < LENGTH; c++) {
            lanes[c] = totals[c].total;
            homes[c] = c * shape->across.stride[OUTPUT] + part.number * shape->split_stride;
        }
        scatter(data, homes, LENGTH, fold(lanes), count, divisor);
    }
}
