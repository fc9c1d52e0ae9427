// Moves elements to and from computed places. Each kernel walks an index space in C order, a block
// to a work-item, and keeps its place in three operands.
#include "include/clsize.h"

#define INLINE static inline __attribute__((always_inline))

// As clsize.array.walks.add_walk packs it. Axes go innermost first, and strides count elements.
typedef struct {
    long count;
    struct {
        long extent, stride[3];
    } axes[AXES];
} walk;

typedef struct {
    long left, index[AXES], a, b, c;
} cursor;

INLINE void move(cursor *at, const walk *space, const int d, long steps) {
    at->index[d] += steps;
    at->a += steps * space->axes[d].stride[0];
    at->b += steps * space->axes[d].stride[1];
    at->c += steps * space->axes[d].stride[2];
}

// The first parameters of each kernel: the space, and where the operands start.
#define SPACE const walk space, long a0, long b0, long c0

INLINE cursor first_place(const walk *space, long a0, long b0, long c0) {
    // A GPU has a work-item for each element, and is slow to divide 64-bit numbers.
    const long item = clsize_item_id(), count = space->count;
    const bool is_single = count <= clsize_item_count(), is_narrow = count <= UINT_MAX;
    long rest = is_single ? item : clsize_block_start(count, item);
    const long left = is_single ? item < count : clsize_block_start(count, item + 1) - rest;
    cursor at = {left, {0}, a0, b0, c0};
#pragma unroll
    for (int d = 0; d < AXES; d++) {
        if (!rest) continue;
        const long extent = space->axes[d].extent;
        const long beyond =
            rest < extent ? 0 : is_narrow ? (uint)rest / (uint)extent : rest / extent;
        move(&at, space, d, rest - beyond * extent);
        rest = beyond;
    }
    return at;
}

// To the start of the next run of the innermost axis.
INLINE void advance(cursor *at, const walk *space) {
    at->left -= space->axes[0].extent - at->index[0];
    if (at->left <= 0) return;
    move(at, space, 0, -at->index[0]);
    bool carries = true;
#pragma unroll
    for (int d = 1; d < AXES; d++) {
        if (!carries) continue;
        carries = at->index[d] + 1 == space->axes[d].extent;
        move(at, space, d, carries ? -at->index[d] : 1);
    }
}

// Its body has each element's places a, b and c.
#define WALK                                                                                     \
    for (cursor at = first_place(&space, a0, b0, c0); at.left > 0; advance(&at, &space))         \
        _Pragma("clang loop vectorize(disable) unroll(disable)")                                 \
        for (long a = at.a, b = at.b, c = at.c,                                                  \
                  left = at.left < space.axes[0].extent - at.index[0]                            \
                             ? at.left : space.axes[0].extent - at.index[0];                     \
             left > 0; left--, a += space.axes[0].stride[0], b += space.axes[0].stride[1],       \
                  c += space.axes[0].stride[2])

#define SKIPPED LONG_MIN  // in place of an offset
#define COPY(T, i, j) \
    WALK { if (offsets[b] != SKIPPED) ((global T *)to)[j] = ((global const T *)from)[i]; }
#define COPY_BY_SIZE(i, j)                   \
    if (size == 4) COPY(uint, i, j)          \
    else if (size == 8) COPY(ulong, i, j)    \
    else if (size == 16) COPY(ulong2, i, j)  \
    else if (size == 2) COPY(ushort, i, j)   \
    else COPY(uchar, i, j)

kernel void count_up(SPACE, global long *out) {
    WALK out[a] = a;
}

// Turns indices into an axis of this extent and stride into offsets.
kernel void locate(SPACE, global const long *indices, global long *offsets,
                   global int *failed, long lowest, long extent, long stride) {
    bool has_failed = false;
    WALK {
        const long index = indices[a];
        const bool is_inside = (lowest <= index) & (index < extent);
        has_failed |= !is_inside;
        offsets[b] = is_inside ? (index < 0 ? index + extent : index) * stride : 0;
    }
    if (has_failed) atomic_or(failed, 1);
}

kernel void gather(SPACE, global const uchar *from, global const long *offsets,
                   global uchar *to, int size) {
    COPY_BY_SIZE(a + offsets[b], c);
}

kernel void scatter(SPACE, global uchar *to, global const long *offsets,
                    global const uchar *from, int size) {
    COPY_BY_SIZE(c, a + offsets[b]);
}

// The next two kernels drop all but the last of equal offsets. `table` is a hash table with two
// slots for each offset. A slot holds -1, or the latest place in `offsets` seen of one value.
INLINE global int *slot_for(global const long *offsets, int place, global int *table, long count) {
    const ulong hash = (ulong)offsets[place] * 0x9E3779B97F4A7C15ul >> 32;
    for (uint slot = hash * (ulong)(2 * count) >> 32;; slot = slot + 1 < 2 * count ? slot + 1 : 0) {
        const int held = atomic_cmpxchg(table + slot, -1, place);
        if (held < 0 || offsets[held] == offsets[place]) return table + slot;
    }
}

kernel void find_last(SPACE, global const long *offsets, global long *kept,
                      global int *table) {
    WALK atomic_max(slot_for(offsets + a0, b, table, space.count), (int)b);
}

kernel void keep_last(SPACE, global const long *offsets, global long *kept,
                      global int *table) {
    WALK {
        const int last = *slot_for(offsets + a0, b, table, space.count);
        kept[b] = last == b ? offsets[a] : SKIPPED;
    }
}

kernel void count_true(SPACE, global const uchar *mask, global long *counts) {
    long count = 0;
    WALK count += mask[a] != 0;
    counts[clsize_item_id()] = count;
}

// Lists the second operand's place for each true element. A work-item fills its own part of the
// list, as count_true measured it, and no more even if the mask has changed since.
kernel void list_true(SPACE, global const uchar *mask, global const long *bounds,
                      global long *places) {
    long next = bounds[clsize_item_id()];
    const long end = bounds[clsize_item_id() + 1];
    WALK {
        if (next == end) return;
        places[next] = b;
        next += mask[a] != 0;
    }
    for (; next < end; next++) places[next] = 0;
}
