// What the GPU's large products share. A group computes a square block of c, BLOCK wide. Slices of
// a and b, DEPTH deep, pass through local memory while the next are fetched into registers.
//
// RUN                    entries that are moved as one vector: 16 bytes, or 4 narrow integers
// A_IN_ROWS, B_IN_ROWS   walk that operand along its rows rather than its columns
// A_RUN, B_RUN, C_RUN    RUN where such runs are adjacent, aligned and whole; else 1 where entries
//                        are adjacent; else 0
#pragma once

#include "linalg/stack.h"

#define EACH(i, count) ALWAYS_UNROLL for (int i = 0; i < (count); i++)

#if RUN * PARTS == 4
typedef JOIN(PART, 4) Vector;
#else
typedef JOIN(PART, 2) Vector;
#endif
typedef union {
    Vector all;
    number each[RUN];
} Run;

INLINE void unpack(Vector vector, number *to) {
    Run run = {vector};
    EACH(e, RUN) to[e] = run.each[e];
}

INLINE Vector packed(const number *from) {
    Run run;
    EACH(e, RUN) run.each[e] = from[e];
    return run.all;
}

// One operand, seen as `extent` lines that each run along the inner dimension.
typedef struct {
    global const number *data;
    long line_stride, inner_stride;
    int extent, run;
    bool along_inner;
} Side;

// The group's part of the product.
typedef struct {
    Side rows, columns;
    global number *corner;
} Job;

INLINE Side side_of(global const number *data, long line_stride, long inner_stride, long lines,
                    int run, bool along_inner) {
    if (run && along_inner) inner_stride = 1;
    if (run && !along_inner) line_stride = 1;
    int extent = min(lines, (long)BLOCK);
    return (Side){data, line_stride, inner_stride, extent, greater(run, 1), along_inner};
}

INLINE Job job_of(long8 batch, global const number *a, long8 a_layout, global const number *b,
                  long8 b_layout, global number *c, long8 c_layout) {
    long m = batch.s5, n = batch.s6;
    uint across = (n + BLOCK - 1) / BLOCK, down = (m + BLOCK - 1) / BLOCK, job = get_group_id(0);
    long index = job / across / down;
    long left = (long)(job % across) * BLOCK, top = (long)(job / across % down) * BLOCK;
    a += offset_of(SHAPE(a, 0, 0), index) + top * a_layout.s1;
    b += offset_of(SHAPE(b, 0, 0), index) + left * b_layout.s2;
    c += offset_of(SHAPE(c, 0, 0), index) + top * c_layout.s1 + left * c_layout.s2;
    return (Job){side_of(a, a_layout.s1, a_layout.s2, m - top, A_RUN, A_IN_ROWS),
                 side_of(b, b_layout.s2, b_layout.s1, n - left, B_RUN, !B_IN_ROWS), c};
}

INLINE global number *entry_of_c(Job job, long8 layout, int row, int column) {
    return job.corner + row * layout.s1 + column * (C_RUN ? 1 : layout.s2);
}

// The group covers a slice with a patch that moves in fixed steps, so a work-item's addresses
// differ by constants. The patch is up to 16 runs long, along the operand's memory.
INLINE int runs_along(Side side) { return (side.along_inner ? DEPTH : BLOCK) / side.run; }
INLINE int patch_along(Side side) {
    return lesser(runs_along(side) > 8 ? 16 : runs_along(side) > 4 ? 8 : 4, GROUP);
}
INLINE int2 by_line_and_depth(Side side, int along, int across) {
    return side.along_inner ? (int2)(across, along * side.run) : (int2)(along * side.run, across);
}
INLINE int2 own_place(Side side) {
    uint item = item_in_group(), along = patch_along(side);
    return by_line_and_depth(side, item % along, item / along);
}
INLINE int2 patch_place(Side side, int turn) {
    int along = patch_along(side), steps = (runs_along(side) + along - 1) / along;
    return by_line_and_depth(side, turn % steps * along, turn / steps * (GROUP / along));
}
INLINE bool is_in_slice(int2 place) { return place.x < BLOCK && place.y < DEPTH; }

#define SHARE (2 * BLOCK * DEPTH / GROUP + BLOCK)  // a bound on the entries of one work-item
#define FOR_EACH_TURN(turn, side) EACH(turn, SHARE) if (is_in_slice(patch_place(side, turn)))

// Where entry k of a line lies in its slice. The kernel defines it.
INLINE int slice_index(Side side, bool is_b, int line, int k);

INLINE void fetch(Side side, long start, int depth, number *held) {
    int2 own = own_place(side);
    global const number *first =
        side.data + own.x * side.line_stride + (start + own.y) * side.inner_stride;
    FOR_EACH_TURN(turn, side) {
        int2 patch = patch_place(side, turn);
        global const number *from =
            first + patch.x * side.line_stride + patch.y * side.inner_stride;
        bool inside = patch.x < side.extent - own.x && patch.y < depth - own.y;
        if (side.run == 1) held[turn] = inside ? *from : SCALAR_ZERO;
        else unpack(inside ? *(global const Vector *)from : (Vector)0, held + RUN * turn);
    }
}

INLINE void deposit(Side side, bool is_b, const number *held, local Vector *slice) {
    FOR_EACH_TURN(turn, side) {
        int2 place = own_place(side) + patch_place(side, turn);
        if (!is_in_slice(place)) continue;
        local number *to = (local number *)slice + slice_index(side, is_b, place.x, place.y);
        const number *run = held + turn * side.run;
        int step = slice_index(side, is_b, !side.along_inner, side.along_inner);
        if (side.run > 1 && step == 1) *(local Vector *)to = packed(run);
        else EACH(e, RUN) if (e < side.run) to[e * step] = run[e];
    }
}

// Runs `statement` with each `a_slice` and `b_slice` in place, and their true depth in `filled`.
// They have A_WORDS and B_WORDS.
#define FOR_EACH_SLICE(job, statement) \
    local Vector a_slice[A_WORDS / RUN], b_slice[B_WORDS / RUN]; \
    number a_held[SHARE], b_held[SHARE]; \
    int depth = min(batch.s7, (long)DEPTH); \
    fetch(job.rows, 0, depth, a_held); \
    fetch(job.columns, 0, depth, b_held); \
    NEVER_UNROLL for (long next = DEPTH; next < batch.s7 + DEPTH; next += DEPTH) { \
        deposit(job.rows, false, a_held, a_slice); \
        deposit(job.columns, true, b_held, b_slice); \
        barrier(CLK_LOCAL_MEM_FENCE); \
        int filled = depth; \
        depth = min(batch.s7 - next, (long)DEPTH); \
        fetch(job.rows, next, depth, a_held); \
        fetch(job.columns, next, depth, b_held); \
        statement; \
        barrier(CLK_LOCAL_MEM_FENCE); \
    }
