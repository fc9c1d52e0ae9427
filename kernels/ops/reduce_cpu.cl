// Reductions for CPUs, in three forms. Each reads several distant streams at once, because one
// stream leaves a core a quarter short of its bandwidth. A split reduction writes states, which
// a second launch reduces.
#include "ops/states.h"

#define REDUCE_PARAMETERS PARAMETERS, long count, DIVISOR divisor

INLINE state state_at(operands data, const layout *shape, place at) {
    state loaded;
    states_at(&loaded, data, shape, at, LANES);
    return loaded;
}

#if defined(FORM_rows)
// Vectors run along the rows. LANES rows end as LANES vectors, which fold into one vector of
// results in LANES - 1 merges: one merge a row, where reducing each by itself would take several.

#define EVEN_FIELD(T, name) even.name = (WIDE(T))(a.name.even, b.name.even);
#define ODD_FIELD(T, name) odd.name = (WIDE(T))(a.name.odd, b.name.odd);
INLINE state fold(state *rows) {
#if LANES > 1
    ROLLED for (int k = 0; k < LANES - 1; k++) {
        const state a = rows[2 * k], b = rows[2 * k + 1];
        state even, odd;
        FIELDS(EVEN_FIELD)
        FIELDS(ODD_FIELD)
        rows[LANES + k] = merge(even, odd);
    }
#endif
    return rows[2 * LANES - 2];
}

INLINE state block_at(operands data, const layout *shape, place at) {
    state block[UNROLL];
    UNROLLED for (int u = 0; u < UNROLL; u++)
        block[u] = state_at(data, shape, moved(at, &shape->along, u * LANES));
    return merge_all(block, UNROLL);
}

// The vector from `j`, or the row's last vector, without the lanes outside j..end.
INLINE state edge_at(operands data, const layout *shape, place row, long j, long end) {
    const long start = LESSER(j, shape->along.extent - LANES);
    const WIDE(int) lane = BY_LANE(int, LANE_NUMBER, int);
    const state loaded = state_at(data, shape, moved(row, &shape->along, start));
    return keep_if(lane >= (int)(j - start) && lane < (int)LESSER(end - start, LANES), loaded);
}

INLINE void reduce_together(operands data, const layout *shape, const split *parts,
                            const place *rows, running *totals) {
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
        ROLLED for (; j + UNROLL * LANES <= shared; j += UNROLL * LANES) {
            UNROLLED for (int s = 0; s < STREAMS; s++) {
                const place block = moved(at[s], &shape->along, parts[s].begin + j);
                totals[s] = accumulate(totals[s], block_at(data, shape, block));
            }
        }
        ROLLED for (; j < longest; j += LANES) {
            UNROLLED for (int s = 0; s < STREAMS; s++)
                totals[s] = accumulate(totals[s], edge_at(data, shape, at[s], parts[s].begin + j, end[s]));
        }
    }
}

kernel void reduce(REDUCE_PARAMETERS) {
    TAKE_PARAMETERS;
    const long first = clsize_block_start(shape->tasks, clsize_item_id());
    const long last = clsize_block_start(shape->tasks, clsize_item_id() + 1) - 1;
    const long per_stream = (last - first + STREAMS) / STREAMS;
    for (long done = 0; done < per_stream; done += LANES / STREAMS) {
        const int filled = LESSER(LANES, (per_stream - done) * STREAMS);
        state lanes[2 * LANES - 1];
        long homes[LANES];
        ROLLED for (int l = 0; l < filled; l += STREAMS) {
            split parts[STREAMS];
            place rows[STREAMS];
            running totals[STREAMS];
            UNROLLED for (int s = 0; s < STREAMS; s++) {
                // A stream that has run out repeats the last task.
                parts[s] = split_of(shape, LESSER(first + s * per_stream + done + l / STREAMS, last));
                rows[s] = output_place(shape, parts[s].task);
                homes[l + s] = rows[s].in[OUTPUT] + parts[s].number * shape->split_stride;
                totals[s] = start_running(identity());
            }
            reduce_together(data, shape, parts, rows, totals);
            UNROLLED for (int s = 0; s < STREAMS; s++) lanes[l + s] = totals[s].total;
        }
        ROLLED for (int l = filled; l < LANES; l++) lanes[l] = identity();
        const state folded = fold(lanes);
#if WRITES_STATES
        ROLLED for (int l = 0; l < filled; l++) data.out[homes[l]] = lane_of(folded, l);
#else
        const WIDE(RESULT) results = finish(folded, count, divisor);
        ROLLED for (int l = 0; l < filled; l++) store_one(data, homes[l], LANE(RESULT, results, l));
#endif
    }
}

#else
// Each lane has an output of its own. The last vector of `across` steps back to fit.

INLINE place vector_place(const layout *shape, place corner, long column) {
    return moved(corner, &shape->across, LESSER(column, shape->across.extent - LANES));
}

INLINE void emit(operands data, const layout *shape, place corner, long column, state all,
                 long count, DIVISOR divisor) {
    const place at = vector_place(shape, corner, column);
    const int first = column - LESSER(column, shape->across.extent - LANES);
#if WRITES_STATES
    ROLLED for (int l = first; l < LANES; l++)
        data.out[moved(at, &shape->across, l).in[OUTPUT]] = lane_of(all, l);
#else
    store_lanes(data, shape, at, finish(all, count, divisor), first, LANES);
#endif
}

#if defined(FORM_columns)
// A task keeps the totals of a tile of columns in the cache, and adds UNROLL rows at a time.
kernel void reduce(REDUCE_PARAMETERS) {
    TAKE_PARAMETERS;
    running totals[TILE_VECTORS];
    CLSIZE_GRID_BLOCK(task, shape->tasks) {
        const split part = split_of(shape, task);
        const long left = part.task % shape->tiles * shape->tile;
        const int vectors = (LESSER(shape->tile, shape->across.extent - left) + LANES - 1) / LANES;
        const long gap = (part.end - part.begin) / UNROLL;
        place corner = output_place(shape, part.task / shape->tiles);
        ROLLED for (int v = 0; v < vectors; v++) totals[v] = start_running(identity());
        for (long pass = part.first_pass; pass < part.end_pass; pass++) {
            const place top = pass_place(shape, corner, pass);
            ROLLED for (long j = part.begin; j < part.begin + gap; j++) {
                ROLLED for (int v = 0; v < vectors; v++) {
                    const place column = vector_place(shape, top, left + v * LANES);
                    state block[UNROLL];
                    UNROLLED for (int u = 0; u < UNROLL; u++)
                        block[u] = state_at(data, shape, moved(column, &shape->along, j + u * gap));
                    totals[v] = accumulate(totals[v], merge_all(block, UNROLL));
                }
            }
            ROLLED for (long j = part.begin + gap * UNROLL; j < part.end; j++) {
                ROLLED for (int v = 0; v < vectors; v++) {
                    const place column = vector_place(shape, top, left + v * LANES);
                    totals[v] = accumulate(totals[v], state_at(data, shape, moved(column, &shape->along, j)));
                }
            }
        }
        corner.in[OUTPUT] += part.number * shape->split_stride;
        ROLLED for (int v = 0; v < vectors; v++)
            emit(data, shape, corner, left + v * LANES, totals[v].total, count, divisor);
    }
}

#elif defined(FORM_short)
// Each output has only LENGTH elements, so a task is one vector of outputs, all in registers.
kernel void reduce(REDUCE_PARAMETERS) {
    TAKE_PARAMETERS;
    const long first = clsize_block_start(shape->tasks, clsize_item_id());
    const long last = clsize_block_start(shape->tasks, clsize_item_id() + 1) - 1;
    // Two vectors fill a cache line, which streamed stores should finish before they move on.
    const long per_stream = (last - first + 2 * STREAMS) / (2 * STREAMS) * 2;
    for (long done = 0; done < per_stream; done += 2) {
        ROLLED for (int k = 0; k < 2 * STREAMS; k++) {
            const long task = first + k / 2 * per_stream + done + k % 2;
            if (task > last) continue;
            const long output = shape->outputs == 1 ? 0 : task / shape->tiles;
            const long column = (task - output * shape->tiles) * LANES;
            const place corner = output_place(shape, output);
            const place at = vector_place(shape, corner, column);
            state block[LENGTH];
            UNROLLED for (int j = 0; j < LENGTH; j++)
                block[j] = state_at(data, shape, moved(at, &shape->along, j));
            emit(data, shape, corner, column, merge_all(block, LENGTH), count, divisor);
        }
    }
}
#endif
#endif
