// Scans for GPUs, by teams as in reduce_gpu.cl. A member scans RUNS runs of RUN neighbours in
// registers, the team joins the runs, and a carry passes from block to block.
//
// When rows are too few to fill the device they are split. With CHAINED, each split is one block
// and learns its carry from earlier groups while they run, so the data is read once. Otherwise a
// first launch, with `totals_only`, leaves each split's total in `shared` for a second.
#include "ops/scan.h"
#include "ops/teams.h"

#define OUTPUTS (LANES_ACROSS ? LANES : ROWS)  // of one team
#define RUNS (LANES_ACROSS ? 1 : UNROLL)
#define RUN (LANES_ACROSS ? UNROLL : LANES)
#define BLOCK (TEAM * RUNS * RUN)

#if CHAINED
#include "ops/chain.h"
#else
typedef state shared_t;
#endif

// Vector u of a member starts this far into a block.
INLINE int vector_start(int u) {
    return LANES_ACROSS ? team_member() * UNROLL + u : (u * TEAM + team_member()) * LANES;
}

INLINE int lanes_within(index_t left) { return RAGGED ? LESSER(left, LANES) : LANES; }

// Lane l of vector u of row r, among a member's states [OUTPUTS][RUNS][RUN].
#if LANES_ACROSS
#define ELEMENT(r, u, l) runs[(l) * RUN + (u)]
#else
#define ELEMENT(r, u, l) runs[((r) * RUNS + (u)) * RUN + (l)]
#endif

kernel void scan(PARAMETERS, global shared_t *shared, int totals_only, long first_task,
                 long end_task) {
    TAKE_PARAMETERS;
    local state scratch[CHAINED && !NEEDS_SCRATCH ? OUTPUTS * GROUP_SIZE
                                                  : SCRATCH_STATES(OUTPUTS * RUNS)];
#if CHAINED
    local uint ticket;
    const long group = take_ticket(shared, &ticket);
#else
    const long group = clsize_group_id();
#endif
    // All teams of a group are in one split, so they meet the same barriers.
    const bool group_exists = group * (ROWS * SLOTS) < end_task;
    const split part = split_of(shape, (group_exists ? (index_t)group * (ROWS * SLOTS) : 0));
    const index_t first_output = part.task + team_slot();
    place rows[ROWS];
    index_t ends[ROWS];
    UNROLLED for (int r = 0; r < ROWS; r++) {
        const bool exists = group_exists && first_output + r * SLOTS < (index_t)shape->outputs;
        rows[r] = output_place(shape, exists ? first_output + r * SLOTS : 0);
        ends[r] = exists ? part.end : 0;
    }

    running earlier[OUTPUTS], carries[OUTPUTS];
    UNROLLED for (int o = 0; o < OUTPUTS; o++) earlier[o] = carries[o] = start_running(identity());
#if IS_SPLIT && !CHAINED
    const index_t split_gap = shape->outputs * OUTPUTS;
    global state *const split_totals = shared + first_output * OUTPUTS;
    const index_t earlier_splits = ends[0] && !totals_only ? part.number : 0;
    for (index_t other = 0; other < earlier_splits; other++) {
        UNROLLED for (int o = 0; o < OUTPUTS; o++)
            earlier[o] = accumulate(earlier[o], split_totals[other * split_gap + o]);
    }
#endif

    index_t begin = part.begin;
    do {
        state runs[OUTPUTS * RUNS * RUN];
        UNROLLED for (int r = 0; r < ROWS; r++) {
            UNROLLED for (int u = 0; u < UNROLL; u++) {
                const index_t j = begin + vector_start(u);
                state loaded[LANES];
                UNROLLED for (int l = 0; l < LANES; l++) loaded[l] = identity();
                // Lanes that repeat a ragged row's last element reach no stored result.
                if (j < ends[r])
                    states_at(loaded, data, shape, moved(rows[r], &shape->along, j),
                              lanes_within(ends[r] - j));
                UNROLLED for (int l = 0; l < LANES; l++) ELEMENT(r, u, l) = loaded[l];
            }
        }

        state run_totals[OUTPUTS * RUNS], block_totals[OUTPUTS];
        UNROLLED for (int n = 0; n < OUTPUTS * RUNS; n++) {
            state *const run = runs + n * RUN;
            UNROLLED for (int k = 1; k < RUN; k++) run[k] = merge(run[k - 1], run[k]);
        }
        scan_team(runs, run_totals, OUTPUTS * RUNS, RUN, scratch);
        UNROLLED for (int o = 0; o < OUTPUTS; o++) {
            block_totals[o] = run_totals[o * RUNS];
            UNROLLED for (int n = o * RUNS + 1; n < (o + 1) * RUNS; n++) {
                prepend(block_totals[o], runs + n * RUN, RUN);
                block_totals[o] = merge(block_totals[o], run_totals[n]);
            }
        }
#if CHAINED
        look_back(runs, RUNS * RUN, block_totals, shared, shape, part.number, first_output,
                  ends[0] > 0, scratch);
#endif

        UNROLLED for (int r = 0; r < ROWS; r++) {
            UNROLLED for (int u = 0; u < UNROLL; u++) {
                VECTOR(RESULT) results;
                UNROLLED for (int l = 0; l < LANES; l++) {
                    const int o = LANES_ACROSS ? l : r;
                    state result = ELEMENT(r, u, l);
                    if (!CHAINED) result = carried(earlier[o], carries[o], result);
                    LANE(RESULT, results, l) = finish(result, 1, 1);
                }
                const index_t j = begin + vector_start(u);
                if (j < ends[r] && !(IS_SPLIT && !CHAINED && totals_only))
                    store_lanes(data, shape, moved(rows[r], &shape->along, j), results, 0,
                                lanes_within(ends[r] - j));
            }
        }
        UNROLLED for (int o = 0; o < OUTPUTS; o++)
            carries[o] = accumulate(carries[o], block_totals[o]);
        begin += BLOCK;
    } while (!ONE_BLOCK && begin < part.end);

#if IS_SPLIT && !CHAINED
    if (totals_only && ends[0] && team_member() == 0) {
        UNROLLED for (int o = 0; o < OUTPUTS; o++)
            split_totals[part.number * split_gap + o] = carries[o].total;
    }
#endif
}
