// Products of float64 matrices of any size on NVIDIA's matrix units, which round as its ordinary
// arithmetic does. Each of 2 x 2 warps computes TILE x TILE fragments of 8 x 8 entries. Without
// NVIDIA's compiler a work-item sums its own entries, which is slow but can be tested.
#define BLOCK (SIDE * TILE)  // SIDE is 16
#include "linalg/slices.h"

// A slice keeps its operand's order. Either pitch puts a fragment on all banks.
#define SLICE_WORDS(along_inner) ((along_inner) ? BLOCK * (DEPTH + 4) : DEPTH * (BLOCK + 4))
#define A_WORDS SLICE_WORDS(A_IN_ROWS)
#define B_WORDS SLICE_WORDS(!B_IN_ROWS)

INLINE int slice_index(Side side, bool is_b, int line, int k) {
    return side.along_inner ? line * (DEPTH + 4) + k : k * (BLOCK + 4) + line;
}

INLINE int eighth(void) { return item_in_group() % 32 / 4; }
INLINE int quarter(void) { return item_in_group() % 4; }
INLINE int first_row(int i) { return (item_in_group() / 64 * TILE + i) * 8; }
INLINE int first_column(int j) { return (item_in_group() / 32 % 2 * TILE + j) * 8; }

// Two fragments, one above the other, take as long as one. So that an odd last row of them can be
// paired too, it is computed transposed.
#define PAIRED (TILE / 2 * 2)

// The row and column of the two entries, e = 0 and 1, that a work-item holds of a fragment.
INLINE int2 own_entry(int i, int j, int e) {
    int2 within = (int2)(eighth(), 2 * quarter() + e);
    return (int2)(first_row(i), first_column(j)) + (i < PAIRED ? within : within.yx);
}

INLINE double entry_of(Side side, local const Vector *slice, int line, int k) {
    return ((local const double *)slice)[slice_index(side, false, line, k)];
}

#if NVIDIA

INLINE void multiply_one(double *sums, double left, double right) {
    __asm__ volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 "
                     "{%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(sums[0]), "+d"(sums[1])
                     : "d"(left), "d"(right));
}

INLINE void multiply_two(double *upper, double *lower, const double *left, double right) {
#if NVIDIA >= 9
    __asm__ volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
                     : "d"(left[0]), "d"(left[1]), "d"(right));
#else
    multiply_one(upper, left[0], right);
    multiply_one(lower, left[1], right);
#endif
}

#endif

// Adds the products of four entries of the inner dimension, from k on.
INLINE void add_step(Job job, local const Vector *a, local const Vector *b, int k,
                     double sums[TILE][TILE][2]) {
#if NVIDIA
    double from_a[TILE], from_b[TILE];
    EACH(i, TILE) from_a[i] = entry_of(job.rows, a, first_row(i) + eighth(), k + quarter());
    EACH(j, TILE) from_b[j] = entry_of(job.columns, b, first_column(j) + eighth(), k + quarter());
    EACH(i, TILE / 2) EACH(j, TILE)
        multiply_two(sums[2 * i][j], sums[2 * i + 1][j], from_a + 2 * i, from_b[j]);
#if PAIRED < TILE
    EACH(j, TILE / 2)
        multiply_two(sums[PAIRED][2 * j], sums[PAIRED][2 * j + 1], from_b + 2 * j, from_a[PAIRED]);
    multiply_one(sums[PAIRED][PAIRED], from_b[PAIRED], from_a[PAIRED]);
#endif
#else
    NEVER_UNROLL for (int end = k + 4; k < end; k++) EACH(i, TILE) EACH(j, TILE) EACH(e, 2)
        sums[i][j][e] += entry_of(job.rows, a, own_entry(i, j, e).x, k) *
                         entry_of(job.columns, b, own_entry(i, j, e).y, k);
#endif
}

INLINE void accumulate(Job job, local const Vector *a, local const Vector *b, int filled,
                       double sums[TILE][TILE][2]) {
    if (first_row(0) >= job.rows.extent || first_column(0) >= job.columns.extent) return;
    if (UNROLLED && filled == DEPTH) EACH(step, DEPTH / 4) add_step(job, a, b, 4 * step, sums);
    else NEVER_UNROLL for (int k = 0; k < filled; k += 4) add_step(job, a, b, k, sums);
}

KERNEL matmul(BATCH, INPUT(a), INPUT(b), OUTPUT(c)) {
    Job job = job_of(batch, a, a_layout, b, b_layout, c, c_layout);
    double sums[TILE][TILE][2];
    EACH(i, TILE) EACH(j, TILE) EACH(e, 2) sums[i][j][e] = 0;
    FOR_EACH_SLICE(job, accumulate(job, a_slice, b_slice, filled, sums));

    EACH(i, TILE) EACH(j, TILE) EACH(e, 2) {
        int2 place = own_entry(i, j, e);
        global double *to = entry_of_c(job, c_layout, place.x, place.y);
        if (place.x >= job.rows.extent || place.y >= job.columns.extent) continue;
        if (C_RUN < RUN || i == PAIRED) *to = sums[i][j][e];
        else if (e == 0) *(global Vector *)to = packed(sums[i][j]);
    }
}
