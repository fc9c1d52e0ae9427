// Moves elements to and from computed places. Each kernel walks an index space in C order, a block
// to a work-item, and keeps its place in three operands.
#include "include/clsize.h"

// As clsize.array.launching.Walk packs it. Axes go innermost first, and strides count elements.
typedef struct {
    long count, start[3];
    struct {
        long extent, stride[3];
    } axes[AXES];
} walk;

typedef struct {
    long left, index[AXES], a, b, c;
} cursor;

static inline void move(cursor *at, const walk *space, const int d, long steps) {
    at->index[d] += steps;
    at->a += steps * space->axes[d].stride[0];
    at->b += steps * space->axes[d].stride[1];
    at->c += steps * space->axes[d].stride[2];
}

static inline cursor first_place(const walk *space) {
    long rest = clsize_block_start(space->count, clsize_item_id());
    const long end = clsize_block_start(space->count, clsize_item_id() + 1);
    cursor at = {end - rest, {0}, space->start[0], space->start[1], space->start[2]};
#pragma unroll
    for (int d = 0; d < AXES; d++) {
        const long extent = space->axes[d].extent, beyond = rest < extent ? 0 : rest / extent;
        move(&at, space, d, rest - beyond * extent);
        rest = beyond;
    }
    return at;
}

static inline void advance(cursor *at, const walk *space) {
    at->left--;
#pragma unroll
    for (int d = 0; d < AXES; d++) {
        move(at, space, d, 1);
        if (at->index[d] < space->axes[d].extent) return;
        move(at, space, d, -space->axes[d].extent);
    }
}

#define WALK(at) for (cursor at = first_place(&space); at.left > 0; advance(&at, &space))

static inline void copy(global const uchar *from, long i, global uchar *to, long j, int size) {
    if (size == 4) ((global uint *)to)[j] = ((global const uint *)from)[i];
    else if (size == 8) ((global ulong *)to)[j] = ((global const ulong *)from)[i];
    else if (size == 16) ((global ulong2 *)to)[j] = ((global const ulong2 *)from)[i];
    else if (size == 2) ((global ushort *)to)[j] = ((global const ushort *)from)[i];
    else to[j] = from[i];
}

kernel void count_up(walk space, global long *out) {
    WALK(at) out[at.a] = at.a;
}

// Turns indices into an axis of this extent and stride into offsets.
kernel void locate(walk space, global const long *indices, global long *offsets, global int *failed,
                   long lowest, long extent, long stride) {
    WALK(at) {
        const long index = indices[at.a];
        const bool is_inside = lowest <= index && index < extent;
        if (!is_inside) *failed = 1;
        offsets[at.b] = is_inside ? (index < 0 ? index + extent : index) * stride : 0;
    }
}

kernel void gather(walk space, global const uchar *from, global const long *offsets,
                   global uchar *to, int size) {
    WALK(at) copy(from, at.a + offsets[at.b], to, at.c, size);
}

kernel void scatter(walk space, global uchar *to, global const long *offsets,
                    global const uchar *from, int size) {
    WALK(at) copy(from, at.c, to, at.a + offsets[at.b], size);
}

kernel void count_true(walk space, global const uchar *mask, global long *counts) {
    long count = 0;
    WALK(at) count += mask[at.a] != 0;
    counts[clsize_item_id()] = count;
}

// Lists the second operand's place for each true element. A work-item fills its own part of the
// list, as count_true measured it, and no more even if the mask has changed since.
kernel void list_true(walk space, global const uchar *mask, global const long *bounds,
                      global long *places) {
    long next = bounds[clsize_item_id()];
    const long end = bounds[clsize_item_id() + 1];
    WALK(at) {
        if (next == end) return;
        places[next] = at.b;
        next += mask[at.a] != 0;
    }
    for (; next < end; next++) places[next] = 0;
}
