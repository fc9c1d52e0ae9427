// Products of matrices of any size on a GPU. Each of SIDE x SIDE work-items computes TILE x TILE
// entries of the group's block, in runs of four and then a shorter one.
#define BLOCK (SIDE * TILE)
#include "linalg/slices.h"

#define PITCH ((BLOCK + 7) / 4 * 4)
#define IN_RUNS (TILE / 4 * 4)

// The row or column of the block that is entry e of the tile at this position.
INLINE int line_of(int position, int e) {
    if (e < IN_RUNS) return (e / 4 * SIDE + position) * 4 + e % 4;
    return IN_RUNS * SIDE + position * (TILE - IN_RUNS) + e - IN_RUNS;
}

INLINE void read_tile(local const number4 *slice, int k, int position, number *entries) {
    EACH(run, TILE / 4) unpack(slice[k * (PITCH / 4) + run * SIDE + position], entries + 4 * run);
    EACH(e, TILE)
        if (e >= IN_RUNS) entries[e] = ((local const number *)slice)[k * PITCH + line_of(position, e)];
}

INLINE void accumulate(local const number4 *a, local const number4 *b, int filled, int x, int y,
                       number sums[TILE][TILE]) {
    UNROLL for (int k = 0; k < DEPTH; k++) {
        if (k == DEPTH / 2 && filled <= k) break;
        number from_a[TILE], from_b[TILE];
        read_tile(a, k, y, from_a);
        read_tile(b, k, x, from_b);
        EACH(i, TILE) EACH(j, TILE) sums[i][j] = plus_times(sums[i][j], from_a[i], from_b[j]);
    }
}

KERNEL matmul(BATCH, INPUT(a), INPUT(b), OUTPUT(c)) {
    local number4 a_slice[DEPTH * PITCH / 4], b_slice[DEPTH * PITCH / 4];
    Job job = job_of(batch, a, a_layout, b, b_layout, c, c_layout);
    int x = item_in_group() % SIDE, y = item_in_group() / SIDE;
    int2 pitches = (int2)(1, PITCH);
    number sums[TILE][TILE];
    EACH(i, TILE) EACH(j, TILE) sums[i][j] = ZERO;
    FOR_EACH_SLICE(job, a_slice, pitches, b_slice, pitches,
                   accumulate(a_slice, b_slice, filled, x, y, sums));

    EACH(i, TILE) EACH(j, TILE) {
        int row = line_of(y, i), column = line_of(x, j);
        global number *to = job.corner + row * c_layout.s1 + column * c_layout.s2;
        const number *run = sums[i] + j;
        if (row >= job.rows.extent || column >= job.columns.extent) continue;
        if (C_RUN == 1 || j >= IN_RUNS) *to = run[0];
        else if (j % 4 == 0) *(global number4 *)to = (number4)(run[0], run[1], run[2], run[3]);
    }
}
