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
INLINE lane entry(global const real *data, Lines lines, long i, long length) {
    Lanes value = {splat(0)};
    if (i < length) FOR_EACH_LANE(l) value.each[l] = data[lines.starts[l] + i * lines.stride];
    return value.all;
}

KERNEL solve_tridiagonal(BATCH, INPUT(lower), INPUT(diagonal), INPUT(upper), INPUT(b), OUTPUT(x),
                         OUTPUT_OF(int, status)) {
    long n = batch.s5, workers = get_global_size(0), gap = INTERLEAVED ? workers : 1;
    global lane *kept = workspace + get_global_id(0) * (INTERLEAVED ? 1 : 3 * n);
    for (long first = get_global_id(0) * LANES; first < count_of(batch); first += workers * LANES) {
#define LINES(name) lines_of(SHAPE(name, 0, 0), first)
        Lines ls = LINES(lower), ds = LINES(diagonal), us = LINES(upper), bs = LINES(b);
        lane head = entry(diagonal, ds, 0, n), next = entry(upper, us, 0, n - 1);
        lane right = entry(b, bs, 0, n);
        wholes code = 0;
        for (long start = 0; start < n; start += STEP) {
            lane below[STEP], middle[STEP], above[STEP], rights[STEP];
            FOR_EACH_STEP(s) below[s] = entry(lower, ls, start + s, n - 1);
            FOR_EACH_STEP(s) middle[s] = entry(diagonal, ds, start + s + 1, n);
            FOR_EACH_STEP(s) above[s] = entry(upper, us, start + s + 1, n - 1);
            FOR_EACH_STEP(s) rights[s] = entry(b, bs, start + s + 1, n);
            FOR_EACH_STEP(s) {
                long i = start + s;
                if (i >= n) continue;
                wholes swaps = magnitude(below[s]) > magnitude(head);
                lane pivot = swaps ? below[s] : head, second = swaps ? middle[s] : next;
                lane third = swaps ? above[s] : splat(0), known = swaps ? rights[s] : right;
                code = code == 0 && pivot == 0 ? (wholes)((WHOLE)(i + 1)) : code;
                lane multiplier = quotient(swaps ? head : below[s], pivot);
                head = (swaps ? next : middle[s]) - multiplier * second;
                next = (swaps ? splat(0) : above[s]) - multiplier * third;
                right = (swaps ? right : rights[s]) - multiplier * known;
                kept[3 * i * gap] = quotient(second, pivot);
                kept[(3 * i + 1) * gap] = quotient(third, pivot);
                kept[(3 * i + 2) * gap] = quotient(known, pivot);
            }
        }

        Lines xs = LINES(x), statuses = LINES(status);
        lane after = 0, beyond = 0;
        for (long start = n - 1; start >= 0; start -= STEP) {
            Lanes solved[STEP];
            FOR_EACH_STEP(s) {
                global lane *row = kept + 3 * (start < s ? 0 : start - s) * gap;
                lane value = row[2 * gap] - row[gap] * beyond - row[0] * after;
                beyond = after;
                after = value;
                solved[s].all = code != 0 ? splat(NAN) : value;
            }
            FOR_EACH_STEP(s)
                if (s <= start)
                    FOR_EACH_LANE(l) x[xs.starts[l] + (start - s) * xs.stride] = solved[s].each[l];
        }
        WHOLE codes[LANES];
        store_lanes(code, codes);
        FOR_EACH_LANE(l) {
            status[statuses.starts[l]] = codes[l];
            if (codes[l] && any_failed) *any_failed = 1;
        }
    }
}
