// Vectors run along the rows. LANES rows end as LANES vectors, which fold into one vector of
// results: one merge a row, where reducing each vector by itself would take several.
#include "ops/reduce_cpu.h"

INLINE state block_at(operands data, const layout *shape, place at) {
    state block[UNROLL];
    UNROLLED for (int u = 0; u < UNROLL; u++)
        block[u] = state_at(data, shape, moved(at, &shape->along, u * LANES), LANES);
    return merge_all(block, UNROLL);
}

// The vector from `j`, or the row's last vector, without the lanes outside j..end.
INLINE state edge_at(operands data, const layout *shape, place row, long j, long end) {
    const long start = LESSER(j, shape->along.extent - LANES);
    const state loaded = state_at(data, shape, moved(row, &shape->along, start), LANES);
    return keep_lanes(j - start, end - start, loaded);
}

INLINE void reduce_together(operands data, const layout *shape, const split *parts,
                            const place *rows, running *totals) {
#if ONE_BLOCK
    UNROLLED for (int s = 0; s < STREAMS; s++) {
        state all = block_at(data, shape, rows[s]);
        if (RAGGED) all = follow(all, edge_at(data, shape, rows[s], UNROLL * LANES, parts[s].end));
        totals[s] = start_running(all);
    }
    return;
#endif
    const long passes = !HAS_PASSES ? 1 : IS_SPLIT ? shape->pass_chunk : shape->passes;
    for (long pass = 0; pass < passes; pass++) {
        place at[STREAMS];
        long end[STREAMS], shared = LONG_MAX, longest = 0, j = 0;
        UNROLLED for (int s = 0; s < STREAMS; s++) {
            const bool exists = parts[s].first_pass + pass < parts[s].end_pass;
            at[s] = pass_place(shape, rows[s], exists ? parts[s].first_pass + pass : 0);
            end[s] = exists ? parts[s].end : parts[s].begin;
            shared = LESSER(shared, end[s] - parts[s].begin);
            longest = end[s] - parts[s].begin > longest ? end[s] - parts[s].begin : longest;
        }
        NEVER_UNROLL for (; j + UNROLL * LANES <= shared; j += UNROLL * LANES) {
            UNROLLED for (int s = 0; s < STREAMS; s++) {
                const place block = moved(at[s], &shape->along, parts[s].begin + j);
                totals[s] = accumulate(totals[s], block_at(data, shape, block));
            }
        }
        NEVER_UNROLL for (; j < longest; j += LANES) {
            UNROLLED for (int s = 0; s < STREAMS; s++)
                totals[s] =
                    accumulate(totals[s], edge_at(data, shape, at[s], parts[s].begin + j, end[s]));
        }
    }
}

kernel void reduce(REDUCE_PARAMETERS) {
    TAKE_PARAMETERS;
    const long first = clsize_block_start(shape->tasks, clsize_item_id());
    const long last = clsize_block_start(shape->tasks, clsize_item_id() + 1) - 1;
    const long per_stream = (last - first + STREAMS) / STREAMS;
    for (long done = 0; done < per_stream; done += LANES / STREAMS) {
        const int filled = ONE_BLOCK ? LANES : LESSER(LANES, (per_stream - done) * STREAMS);
        state lanes[2 * LANES - 1];
        long homes[LANES];
        OVER_LANES for (int l = 0; l < filled; l += STREAMS) {
            split parts[STREAMS];
            place rows[STREAMS];
            running totals[STREAMS];
            UNROLLED for (int s = 0; s < STREAMS; s++) {
                // A stream that has run out repeats the last task.
                parts[s] =
                    split_of(shape, LESSER(first + s * per_stream + done + l / STREAMS, last));
                rows[s] = output_place(shape, parts[s].task);
                homes[l + s] = rows[s].in[OUTPUT] + parts[s].number * shape->split_stride;
                totals[s] = start_running(identity());
            }
            reduce_together(data, shape, parts, rows, totals);
            UNROLLED for (int s = 0; s < STREAMS; s++) lanes[l + s] = totals[s].total;
        }
        NEVER_UNROLL for (int l = filled; l < LANES; l++) lanes[l] = identity();
        scatter(data, homes, filled, fold(lanes), count, divisor);
    }
}
