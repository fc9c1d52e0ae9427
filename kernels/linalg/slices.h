// What the GPU's large products share. A group computes a square block of c, BLOCK wide. Slices of
// a and b, DEPTH deep, pass through local memory while the next are fetched into registers.
//
// A_IN_ROWS, B_IN_ROWS   walk that operand along its rows rather than its columns
// A_RUN, B_RUN, C_RUN    4 where runs of four entries are adjacent, aligned and whole, else 1
#ifndef LINALG_SLICES_H
#define LINALG_SLICES_H

#include "linalg/stack.h"

#define EACH(i, count) ALWAYS_UNROLL for (int i = 0; i < (count); i++)
#define SHARE ((BLOCK * DEPTH / 4 + GROUP - 1) / GROUP * 4)  // of a slice, for one work-item

#if COMPLEX
typedef JOIN(REAL, 8) number4;
#else
typedef JOIN(REAL, 4) number4;
#endif

INLINE void unpack(number4 four, number *to) {
    to[0] = four.lo.lo, to[1] = four.lo.hi, to[2] = four.hi.lo, to[3] = four.hi.hi;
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

INLINE Job job_of(long8 batch, global const number *a, long8 a_layout, global const number *b,
                  long8 b_layout, global number *c, long8 c_layout) {
    long m = batch.s5, n = batch.s6;
    uint across = (n + BLOCK - 1) / BLOCK, down = (m + BLOCK - 1) / BLOCK, job = get_group_id(0);
    long index = job / across / down;
    long left = (long)(job % across) * BLOCK, top = (long)(job / across % down) * BLOCK;
    Side rows = {a + offset_of(SHAPE(a, 0, 0), index) + top * a_layout.s1,
                 a_layout.s1, a_layout.s2, min(m - top, (long)BLOCK), A_RUN, A_IN_ROWS};
    Side columns = {b + offset_of(SHAPE(b, 0, 0), index) + left * b_layout.s2,
                    b_layout.s2, b_layout.s1, min(n - left, (long)BLOCK), B_RUN, !B_IN_ROWS};
    c += offset_of(SHAPE(c, 0, 0), index) + top * c_layout.s1 + left * c_layout.s2;
    return (Job){rows, columns, c};
}

// The line and the depth of the first entry that a work-item moves in its given turn.
INLINE int2 place_in_slice(Side side, int turn) {
    uint entry = (turn * GROUP + item_in_group()) * side.run;
    return side.along_inner ? (int2)(entry / DEPTH, entry % DEPTH)
                            : (int2)(entry % BLOCK, entry / BLOCK);
}

#define FOR_EACH_TURN(turn, side) \
    EACH(turn, SHARE) if (turn * GROUP * side.run < BLOCK * DEPTH)

INLINE void fetch(Side side, long start, int depth, number *held) {
    FOR_EACH_TURN(turn, side) {
        int2 place = place_in_slice(side, turn);
        global const number *from =
            side.data + place.x * side.line_stride + (start + place.y) * side.inner_stride;
        bool inside = place.x < side.extent && place.y < depth;
        if (side.run == 1) held[turn] = inside ? *from : ZERO;
        else unpack(inside ? *(global const number4 *)from : (number4)0, held + 4 * turn);
    }
}

// Entry k of a line goes to `line * pitches.x + k * pitches.y`.
INLINE void deposit(Side side, const number *held, local number4 *slice, int2 pitches) {
    FOR_EACH_TURN(turn, side) {
        int2 place = place_in_slice(side, turn);
        bool is_last = (turn + 1) * GROUP * side.run > BLOCK * DEPTH;
        if (is_last && (place.x >= BLOCK || place.y >= DEPTH)) continue;
        local number *to = (local number *)slice + place.x * pitches.x + place.y * pitches.y;
        const number *run = held + turn * side.run;
        int step = side.along_inner ? pitches.y : pitches.x;
        if (side.run == 4 && step == 1)
            *(local number4 *)to = (number4)(run[0], run[1], run[2], run[3]);
        else EACH(e, 4) if (e < side.run) to[e * step] = run[e];
    }
}

// Runs `statement` with each pair of slices in place, and their true depth in `filled`.
#define FOR_EACH_SLICE(job, a_slice, a_pitches, b_slice, b_pitches, statement) \
    number a_held[SHARE], b_held[SHARE]; \
    int depth = min(batch.s7, (long)DEPTH); \
    fetch(job.rows, 0, depth, a_held); \
    fetch(job.columns, 0, depth, b_held); \
    NEVER_UNROLL for (long next = DEPTH; next < batch.s7 + DEPTH; next += DEPTH) { \
        deposit(job.rows, a_held, a_slice, a_pitches); \
        deposit(job.columns, b_held, b_slice, b_pitches); \
        barrier(CLK_LOCAL_MEM_FENCE); \
        int filled = depth; \
        depth = min(batch.s7 - next, (long)DEPTH); \
        fetch(job.rows, next, depth, a_held); \
        fetch(job.columns, next, depth, b_held); \
        statement; \
        barrier(CLK_LOCAL_MEM_FENCE); \
    }

#endif
