// Products of float64 matrices of any size on NVIDIA's matrix units, which round as its ordinary
// arithmetic does. Each of 2 x 2 warps computes TILE x TILE fragments of 8 x 8 entries. Without
// NVIDIA's compiler a work-item sums its own entries, which is slow but can be tested.
#define BLOCK (16 * TILE)
#include "linalg/slices.h"

// A slice keeps its operand's order. Either pitch puts a fragment on all banks.
#define SLICE_WORDS(along_inner) ((along_inner) ? BLOCK * (DEPTH + 4) : DEPTH * (BLOCK + 4))
#define A_WORDS SLICE_WORDS(A_IN_ROWS)
#define B_WORDS SLICE_WORDS(!B_IN_ROWS)

INLINE int slice_index(Side side, bool is_b, int line, int k) {
    return side.along_inner ? line * (DEPTH + 4) + k : k * (BLOCK + 4) + line;
}

// Of each fragment, a work-item holds two adjacent entries: from 2 quarter() on in row eighth().
INLINE int eighth(void) { return item_in_group() % 32 / 4; }
INLINE int quarter(void) { return item_in_group() % 4; }
INLINE int first_row(int i) { return (item_in_group() / 64 * TILE + i) * 8; }
INLINE int first_column(int j) { return (item_in_group() / 32 % 2 * TILE + j) * 8; }

INLINE double entry_of(Side side, local const Vector *slice, int line, int k) {
    return ((local const double *)slice)[slice_index(side, false, line, k)];
}

// Adds the products of four entries of the inner dimension, from k on.
INLINE void multiply_fragments(Job job, local const Vector *a, local const Vector *b, int k,
                               double sums[TILE][TILE][2]) {
#if NVIDIA
    double from_a[TILE], from_b[TILE];
    EACH(i, TILE) from_a[i] = entry_of(job.rows, a, first_row(i) + eighth(), k + quarter());
    EACH(j, TILE) from_b[j] = entry_of(job.columns, b, first_column(j) + eighth(), k + quarter());
    const int in_pairs = NVIDIA >= 9 ? TILE / 2 * 2 : 0;  // which run twice as fast
    EACH(i, TILE) EACH(j, TILE) {
        double *upper = sums[i][j], *lower = sums[(i + 1) % TILE][j];
        if (i >= in_pairs)
            __asm__ volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 "
                             "{%0, %1}, {%2}, {%3}, {%0, %1};"
                             : "+d"(upper[0]), "+d"(upper[1])
                             : "d"(from_a[i]), "d"(from_b[j]));
#if NVIDIA >= 9
        else if (i % 2 == 0)
            __asm__ volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                             "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                             : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
                             : "d"(from_a[i]), "d"(from_a[(i + 1) % TILE]), "d"(from_b[j]));
#endif
    }
#else
    EACH(step, 4) EACH(i, TILE) EACH(j, TILE) EACH(e, 2)
        sums[i][j][e] += entry_of(job.rows, a, first_row(i) + eighth(), k + step) *
                         entry_of(job.columns, b, first_column(j) + 2 * quarter() + e, k + step);
#endif
}

INLINE void accumulate(Job job, local const Vector *a, local const Vector *b, int filled,
                       double sums[TILE][TILE][2]) {
    if (first_row(0) >= job.rows.extent || first_column(0) >= job.columns.extent) return;
    if (filled == DEPTH && NVIDIA) EACH(step, DEPTH / 4) multiply_fragments(job, a, b, 4 * step, sums);
    else NEVER_UNROLL for (int k = 0; k < filled; k += 4) multiply_fragments(job, a, b, k, sums);
}

KERNEL matmul(BATCH, INPUT(a), INPUT(b), OUTPUT(c)) {
    Job job = job_of(batch, a, a_layout, b, b_layout, c, c_layout);
    double sums[TILE][TILE][2];
    EACH(i, TILE) EACH(j, TILE) EACH(e, 2) sums[i][j][e] = 0;
    FOR_EACH_SLICE(job, accumulate(job, a_slice, b_slice, filled, sums));

    EACH(i, TILE) EACH(j, TILE) {
        int row = first_row(i) + eighth(), column = first_column(j) + 2 * quarter();
        global double *to = entry_of_c(job, c_layout, row, column);
        const double *pair = sums[i][j];
        if (row >= job.rows.extent || column >= job.columns.extent) continue;
        if (C_RUN == RUN) *(global Vector *)to = packed(pair);
        else EACH(e, 2) if (column + e < job.columns.extent) to[C_RUN ? e : e * c_layout.s2] = pair[e];
    }
}
