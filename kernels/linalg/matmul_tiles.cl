// Products of matrices of any size on a GPU. Each of SIDE x SIDE work-items computes TILE x TILE
// entries of the group's block, in runs and then a shorter one.
#define BLOCK (SIDE * TILE)
#include "linalg/slices.h"

#define PITCH (((BLOCK + RUN - 1) / RUN | 1) * RUN)
#define A_WORDS (DEPTH * PITCH)
#define B_WORDS A_WORDS
#define IN_RUNS (TILE / RUN * RUN)
// Where c is stored entry by entry, neighbouring work-items take neighbouring columns.
#define DEALS_COLUMNS (C_RUN < RUN && (B_RUN < RUN || !B_IN_ROWS))

// Where entry e of the tile at this position lies in a row of a slice.
INLINE int place_of_entry(int position, int e) {
    if (e < IN_RUNS) return (e / RUN * SIDE + position) * RUN + e % RUN;
    return IN_RUNS * SIDE + position * (TILE - IN_RUNS) + e - IN_RUNS;
}

INLINE int slice_index(Side side, bool is_b, int line, int k) {
    uint place = line;
    return k * PITCH + (is_b && DEALS_COLUMNS ? place_of_entry(place % SIDE, place / SIDE) : line);
}

INLINE void read_tile(local const Vector *row, int position, number *entries) {
    EACH(run, TILE / RUN) unpack(row[run * SIDE + position], entries + RUN * run);
    EACH(e, TILE)
        if (e >= IN_RUNS) entries[e] = ((local const number *)row)[place_of_entry(position, e)];
}

INLINE void add_step(local const Vector *a, local const Vector *b, int k, int x, int y,
                     number sums[TILE][TILE]) {
    number from_a[TILE], from_b[TILE];
    read_tile(a + k * (PITCH / RUN), y, from_a);
    read_tile(b + k * (PITCH / RUN), x, from_b);
    EACH(i, TILE) EACH(j, TILE) sums[i][j] = plus_times(sums[i][j], from_a[i], from_b[j]);
}

INLINE void accumulate(local const Vector *a, local const Vector *b, int filled, int x, int y,
                       number sums[TILE][TILE]) {
    if (UNROLLED && filled > DEPTH * 3 / 4) EACH(k, DEPTH) add_step(a, b, k, x, y, sums);
    else NEVER_UNROLL for (int k = 0; k < filled; k++) add_step(a, b, k, x, y, sums);
}

KERNEL matmul(BATCH, INPUT(a), INPUT(b), OUTPUT(c)) {
    Job job = job_of(batch, a, a_layout, b, b_layout, c, c_layout);
    int x = item_in_group() % SIDE, y = item_in_group() / SIDE;
    number sums[TILE][TILE];
    EACH(i, TILE) EACH(j, TILE) sums[i][j] = SCALAR_ZERO;
    FOR_EACH_SLICE(job, accumulate(a_slice, b_slice, filled, x, y, sums));

    EACH(i, TILE) EACH(j, TILE) {
        int row = place_of_entry(y, i);
        int column = DEALS_COLUMNS ? j * SIDE + x : place_of_entry(x, j);
        global number *to = entry_of_c(job, c_layout, row, column);
        if (row >= job.rows.extent || column >= job.columns.extent) continue;
        if (C_RUN < RUN || j >= IN_RUNS) *to = sums[i][j];
        else if (j % RUN == 0) *(global Vector *)to = packed(sums[i] + j);
    }
}
