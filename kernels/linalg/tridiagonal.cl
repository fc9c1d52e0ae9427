// Tridiagonal systems of any order, one to a work-item (and on a CPU, one to each of its lanes),
// by elimination with partial pivoting, as in LAPACK's gtsv. The workspace keeps three words a
// row: the two entries right of the pivot and the right-hand side, each divided by the pivot.
//
// STEP         rows fetched together, so that a cache line is used before it is evicted
// INTERLEAVED  neighbouring work-items use neighbouring words of the workspace
#include "linalg/stack.h"

#define FOR_EACH_STEP(s) ALWAYS_UNROLL for (int s = 0; s < STEP; s++)

typedef struct {
    long starts[LANES], stride;
} Lines;

INLINE Lines lines_of(Stack stack, long first) {
    Lines lines;
    FOR_EACH_LANE(l) lines.starts[l] = clamped_offset_of(stack, first + l);
    lines.stride = stack.layout.s2;
    return lines;
}

// Entry i, or 0 from `length` on.
INLINE scalar entry(global const number *data, Lines lines, long i, long length) {
    Numbers value = numbers_of(SCALAR_ZERO);
    if (i < length) FOR_EACH_LANE(l) value.each[l] = data[lines.starts[l] + i * lines.stride];
    return scalar_of(value);
}

KERNEL solve_tridiagonal(BATCH, INPUT(lower), INPUT(diagonal), INPUT(upper), INPUT(b), OUTPUT(x),
                         STATUS) {
    long n = batch.s5, workers = get_global_size(0), gap = INTERLEAVED ? workers : 1;
    global scalar *kept = workspace + get_global_id(0) * (INTERLEAVED ? 1 : 3 * n);
    for (long first = get_global_id(0) * LANES; first < count_of(batch); first += workers * LANES) {
#define LINES(name) lines_of(SHAPE(name, 0, 0), first)
        Lines ls = LINES(lower), ds = LINES(diagonal), us = LINES(upper), bs = LINES(b);
        scalar head = entry(diagonal, ds, 0, n), next = entry(upper, us, 0, n - 1);
        scalar right = entry(b, bs, 0, n);
        wholes code = 0;
        for (long start = 0; start < n; start += STEP) {
            scalar below[STEP], middle[STEP], above[STEP], rights[STEP];
            FOR_EACH_STEP(s) below[s] = entry(lower, ls, start + s, n - 1);
            FOR_EACH_STEP(s) middle[s] = entry(diagonal, ds, start + s + 1, n);
            FOR_EACH_STEP(s) above[s] = entry(upper, us, start + s + 1, n - 1);
            FOR_EACH_STEP(s) rights[s] = entry(b, bs, start + s + 1, n);
            FOR_EACH_STEP(s) {
                long i = start + s;
                if (i >= n) continue;
                wholes swaps = size_of(below[s]) > size_of(head);
                scalar pivot = pick(swaps, below[s], head), second = pick(swaps, middle[s], next);
                scalar third = pick(swaps, above[s], SCALAR_ZERO);
                scalar known = pick(swaps, rights[s], right);
                code = code == 0 && is_zero(pivot) ? (wholes)((WHOLE)(i + 1)) : code;
                scalar multiplier = divided(pick(swaps, head, below[s]), pivot);
                head = minus_times(pick(swaps, next, middle[s]), multiplier, second);
                next = minus_times(pick(swaps, SCALAR_ZERO, above[s]), multiplier, third);
                right = minus_times(pick(swaps, right, rights[s]), multiplier, known);
                kept[3 * i * gap] = divided(second, pivot);
                kept[(3 * i + 1) * gap] = divided(third, pivot);
                kept[(3 * i + 2) * gap] = divided(known, pivot);
            }
        }

        Lines xs = LINES(x), statuses = LINES(status);
        scalar after = SCALAR_ZERO, beyond = SCALAR_ZERO;
        for (long start = n - 1; start >= 0; start -= STEP) {
            Numbers solved[STEP];
            FOR_EACH_STEP(s) {
                global scalar *row = kept + 3 * (start < s ? 0 : start - s) * gap;
                scalar value = minus_times(row[2 * gap], row[gap], beyond);
                value = minus_times(value, row[0], after);
                beyond = after;
                after = value;
                solved[s] = numbers_of(pick(code != 0, NOT_A_NUMBER, value));
            }
            FOR_EACH_STEP(s)
                if (s <= start)
                    FOR_EACH_LANE(l) x[xs.starts[l] + (start - s) * xs.stride] = solved[s].each[l];
        }
        WHOLE codes[LANES];
        store_vector(code, codes);
        FOR_EACH_LANE(l) {
            status[statuses.starts[l]] = codes[l];
            if (codes[l] && any_failed) *any_failed = 1;
        }
    }
}
