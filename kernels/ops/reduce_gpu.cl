// Reductions for GPUs. A team takes ROWS tasks; a task is one output, or a vector of outputs when
// lanes run across them. Each member loads UNROLL vectors a task at a time, merges them pairwise
// into a running total, and the team merges once at the end. A split reduction writes states,
// which a second launch reduces.
#include "ops/states.h"
#include "ops/teams.h"

#define OUTPUTS (LANES_ACROSS ? LANES : 1)  // of one task
#define DEPTH (LANES_ACROSS ? 1 : LANES)    // steps of `along` in one vector
#define BLOCK (TEAM * UNROLL * DEPTH)

// Members past the end load the first vector again, which costs less than a branch.
INLINE void reduce_block(running *totals, operands data, const layout *shape, const place *rows,
                         index_t begin, index_t end, const bool whole) {
    state loaded[ROWS][UNROLL][LANES];
    UNROLLED for (int r = 0; r < ROWS; r++) {
        UNROLLED for (int u = 0; u < UNROLL; u++) {
            const index_t own = begin + (u * TEAM + team_member()) * DEPTH;
            const index_t j = whole || own < end ? own : begin;
            const int count = RAGGED && !whole ? LESSER(end - j, LANES) : LANES;
            states_at(loaded[r][u], data, shape, moved(rows[r], &shape->along, j), count);
        }
    }
    UNROLLED for (int r = 0; r < ROWS; r++) {
        UNROLLED for (int o = 0; o < OUTPUTS; o++) {
            state block[UNROLL];
            UNROLLED for (int u = 0; u < UNROLL; u++) {
                const index_t left = end - begin - (u * TEAM + team_member()) * DEPTH;
                UNROLLED for (int l = 1; l < DEPTH; l++)
                    loaded[r][u][l] = keep_if(whole || !RAGGED || l < left, loaded[r][u][l]);
                block[u] = keep_if(whole || left > 0, merge_all(loaded[r][u] + o, DEPTH));
            }
            const int n = r * OUTPUTS + o;
            const state merged = merge_all(block, UNROLL);
            totals[n] = ONE_BLOCK ? start_running(merged) : accumulate(totals[n], merged);
        }
    }
}

kernel void reduce(PARAMETERS, long count, DIVISOR divisor) {
    TAKE_PARAMETERS;
    local state scratch[SCRATCH_STATES(ROWS * OUTPUTS)];
    const long group = LESSER(clsize_group_id(), shape->tasks / (ROWS * SLOTS) + 1);
    const index_t first_task = (index_t)group * (ROWS * SLOTS) + team_slot();

    // ROWS is 1 in a split reduction. Teams without a task repeat the first output.
    const split part = split_of(shape, first_task < (index_t)shape->tasks ? first_task : 0);
    place rows[ROWS];
    bool exists[ROWS];
    UNROLLED for (int r = 0; r < ROWS; r++) {
        const index_t output = part.task + r * SLOTS;
        exists[r] = first_task < (index_t)shape->tasks && output < (index_t)shape->outputs;
        rows[r] = output_place(shape, exists[r] ? output : 0);
    }

    running totals[ROWS * OUTPUTS];
    UNROLLED for (int n = 0; n < ROWS * OUTPUTS; n++) totals[n] = start_running(identity());
#if ONE_BLOCK
    reduce_block(totals, data, shape, rows, 0, part.end, !PARTIAL_BLOCK);
#else
    for (index_t pass = part.first_pass; exists[0] && pass < part.end_pass; pass++) {
        place at[ROWS];
        UNROLLED for (int r = 0; r < ROWS; r++) at[r] = pass_place(shape, rows[r], pass);
        index_t j = part.begin;
        NEVER_UNROLL for (; j + BLOCK <= part.end; j += BLOCK)
            reduce_block(totals, data, shape, at, j, part.end, true);
        if (PARTIAL_BLOCK && j < part.end)
            reduce_block(totals, data, shape, at, j, part.end, false);
    }
#endif

    state all[ROWS * OUTPUTS];
    UNROLLED for (int n = 0; n < ROWS * OUTPUTS; n++) all[n] = totals[n].total;
    scan_bands(all, ROWS * OUTPUTS, 1, scratch);
    UNROLLED for (int r = 0; r < ROWS; r++) {
        if (!exists[r] || team_member() != TEAM - 1) continue;
        place home = rows[r];
        home.in[OUTPUT] += part.number * (index_t)shape->split_stride;
        VECTOR(RESULT) results;
        UNROLLED for (int o = 0; o < OUTPUTS; o++) {
            const int n = r * OUTPUTS + o;
            if (NEEDS_SCRATCH) all[n] = total_of_bands(n, BANDS, scratch);
#if WRITES_STATES
            data.out[moved(home, &shape->across, o).in[OUTPUT]] = lane_of(all[n], 0);
#else
            LANE(RESULT, results, o) = finish(all[n], count, divisor);
#endif
        }
#if !WRITES_STATES && LANES_ACROSS
        store_lanes(data, shape, home, results, 0, LANES);
#elif !WRITES_STATES
        store_one(data, home.in[OUTPUT], LANE(RESULT, results, 0));
#endif
    }
}
