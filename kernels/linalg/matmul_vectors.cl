// Products of small matrices, M x K by K x N, on a CPU. A work-item takes a run of the batch,
// and keeps each b in vector registers. A row is covered by vectors of LANES entries, of which
// the last may overlap the one before, so odd sizes need no masks.
//
// B_IN_ROWS, C_IN_ROWS   the entries of a row are adjacent
#include "linalg/stack.h"

#define VECTORS ((N + LANES - 1) / LANES)
#define FOR_EACH_VECTOR(v) ALWAYS_UNROLL for (int v = 0; v < VECTORS; v++)

INLINE int first_column(int vector) { return lesser(vector * LANES, N - LANES); }

KERNEL matmul(BATCH, INPUT(a), INPUT(b), OUTPUT(c)) {
    Stack as = SHAPE(a, M, K), bs = SHAPE(b, K, N), cs = SHAPE(c, M, N);
    long first = get_global_id(0) * rounds_of(batch);
    long end = min(first + rounds_of(batch), count_of(batch));
    NEVER_UNROLL for (long index = first; index < end; index++) {
        global const number *left = a + offset_of(as, index), *right = b + offset_of(bs, index);
        global number *product = c + offset_of(cs, index);
        scalar rows[K][VECTORS];
        ALWAYS_UNROLL for (int k = 0; k < K; k++) FOR_EACH_VECTOR(v) {
            Numbers row;
            if (!B_IN_ROWS)
                FOR_EACH_LANE(l) row.each[l] = right[offset_within(bs, k, first_column(v) + l)];
            rows[k][v] = B_IN_ROWS ? load_adjacent(right + k * row_stride(bs) + first_column(v))
                                   : scalar_of(row);
        }
        for (int i = 0; i < M; i++) {
            scalar sums[VECTORS];
            FOR_EACH_VECTOR(v) sums[v] = SCALAR_ZERO;
            ALWAYS_UNROLL for (int k = 0; k < K; k++) FOR_EACH_VECTOR(v)
                sums[v] = plus_times(sums[v], spread(left[offset_within(as, i, k)]), rows[k][v]);
            FOR_EACH_VECTOR(v) {
                Numbers row = numbers_of(sums[v]);
                global number *to = product + i * row_stride(cs);
                if (C_IN_ROWS) store_adjacent(sums[v], to + first_column(v));
                else FOR_EACH_LANE(l) to[offset_within(cs, 0, first_column(v) + l)] = row.each[l];
            }
        }
    }
}
