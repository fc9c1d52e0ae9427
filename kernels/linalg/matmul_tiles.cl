// Products of matrices of any size on a GPU. A group of SIDE x SIDE work-items computes a square
// block of c, each of them TILE x TILE entries, in runs of four. Slices of a and b, DEPTH deep,
// pass through local memory while the next are fetched into registers.
//
// A_IN_ROWS, B_IN_ROWS   walk that operand along its rows rather than its columns
// A_RUN, B_RUN, C_RUN    4 where runs of four entries are adjacent, aligned and whole, else 1
#include "linalg/stack.h"

#define BLOCK (SIDE * TILE)
#define PITCH (BLOCK + 4)
#define SHARE (BLOCK * DEPTH / GROUP)  // entries of a slice that one work-item moves
#define EACH(i, count) ALWAYS_UNROLL for (int i = 0; i < (count); i++)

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

// The line and the depth of the first entry that a work-item moves in its given turn.
INLINE int2 place_in_slice(Side side, int turn) {
    uint entry = (turn * GROUP + item_in_group()) * side.run;
    return side.along_inner ? (int2)(entry / DEPTH, entry % DEPTH)
                            : (int2)(entry % BLOCK, entry / BLOCK);
}

INLINE void fetch(Side side, long start, int depth, number *held) {
    EACH(turn, SHARE) {
        if (turn * side.run >= SHARE) continue;
        int2 place = place_in_slice(side, turn);
        global const number *from =
            side.data + place.x * side.line_stride + (start + place.y) * side.inner_stride;
        bool inside = place.x < side.extent && place.y < depth;
        if (side.run == 1) held[turn] = inside ? *from : ZERO;
        else unpack(inside ? *(global const number4 *)from : (number4)0, held + 4 * turn);
    }
}

INLINE void deposit(Side side, const number *held, local number4 *slice) {
    EACH(turn, SHARE) {
        if (turn * side.run >= SHARE) continue;
        int2 place = place_in_slice(side, turn);
        local number *to = (local number *)slice + place.y * PITCH + place.x;
        const number *run = held + turn * side.run;
        if (side.run == 4 && !side.along_inner)
            *(local number4 *)to = (number4)(run[0], run[1], run[2], run[3]);
        else EACH(e, 4) if (e < side.run) to[e * PITCH] = run[e];
    }
}

INLINE void read_tile(local const number4 *slice, int k, int position, number *entries) {
    EACH(run, TILE / 4) unpack(slice[k * (PITCH / 4) + run * SIDE + position], entries + 4 * run);
}

KERNEL matmul(BATCH, INPUT(a), INPUT(b), OUTPUT(c)) {
    local number4 a_slice[DEPTH * PITCH / 4], b_slice[DEPTH * PITCH / 4];
    long m = batch.s5, n = batch.s6, inner = batch.s7;
    uint across = (n + BLOCK - 1) / BLOCK, down = (m + BLOCK - 1) / BLOCK, job = get_group_id(0);
    long index = job / across / down;
    long left = (long)(job % across) * BLOCK, top = (long)(job / across % down) * BLOCK;
    int height = min(m - top, (long)BLOCK), width = min(n - left, (long)BLOCK);
    Side rows = {a + offset_of(SHAPE(a, 0, 0), index) + top * a_layout.s1,
                 a_layout.s1, a_layout.s2, height, A_RUN, A_IN_ROWS};
    Side columns = {b + offset_of(SHAPE(b, 0, 0), index) + left * b_layout.s2,
                    b_layout.s2, b_layout.s1, width, B_RUN, !B_IN_ROWS};
    int x = item_in_group() % SIDE, y = item_in_group() / SIDE;

    number sums[TILE][TILE], a_held[SHARE], b_held[SHARE];
    EACH(i, TILE) EACH(j, TILE) sums[i][j] = 0;
    fetch(rows, 0, min(inner, (long)DEPTH), a_held);
    fetch(columns, 0, min(inner, (long)DEPTH), b_held);
    NEVER_UNROLL for (long next = DEPTH; next < inner + DEPTH; next += DEPTH) {
        deposit(rows, a_held, a_slice);
        deposit(columns, b_held, b_slice);
        barrier(CLK_LOCAL_MEM_FENCE);
        int depth = min(inner - next, (long)DEPTH);
        fetch(rows, next, depth, a_held);
        fetch(columns, next, depth, b_held);
        UNROLL for (int k = 0; k < DEPTH; k++) {
            number from_a[TILE], from_b[TILE];
            read_tile(a_slice, k, y, from_a);
            read_tile(b_slice, k, x, from_b);
            EACH(i, TILE) EACH(j, TILE) sums[i][j] = plus_times(sums[i][j], from_a[i], from_b[j]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    global number *block =
        c + offset_of(SHAPE(c, 0, 0), index) + top * c_layout.s1 + left * c_layout.s2;
    EACH(i, TILE) EACH(run, TILE / 4) {
        int row = (i / 4 * SIDE + y) * 4 + i % 4, column = (run * SIDE + x) * 4;
        global number *to = block + row * c_layout.s1 + column * c_layout.s2;
        const number *four = sums[i] + 4 * run;
        if (row >= height || column >= width) continue;
        if (C_RUN == 4) *(global number4 *)to = (number4)(four[0], four[1], four[2], four[3]);
        else EACH(e, 4) if (column + e < width) to[e * c_layout.s2] = four[e];
    }
}
