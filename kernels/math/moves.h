// Moves numbers between memory and the lanes of a `scalar`. Only the first `count` lanes have a
// place in memory. A load gives the others copies of the last, so that they fail only if it does.
#pragma once

#include "math/types.h"

#if LANES == 1

#define load_spaced(from, stride, count) (*(from))
#define load_adjacent(from, count) (*(from))
#define store_spaced(to, stride, count, value) (*(to) = (value))
#define store_adjacent(to, count, value) (*(to) = (value))
#define load_at(from, offsets) ((from)[offsets])

// A work-item's run of adjacent numbers moves in 16 bytes at a time if every work-item's can.
#define PER_CHUNK ((int)(16 / sizeof(number)))
#define IS_IN_CHUNKS(place, stride, length) \
    (sizeof(real) >= 4 && length % PER_CHUNK == 0 && ((size_t)(place) | stride * sizeof(number)) % 16 == 0)
typedef union {
    uint4 all;
    number each[PER_CHUNK];
} Chunk;

INLINE void load_run(scalar *to, global const number *from, long stride, int length, int count) {
    if (IS_IN_CHUNKS(from, stride, length)) {
        ALWAYS_UNROLL for (int k = 0; k < length; k += PER_CHUNK) {
            const Chunk chunk = {*(global const uint4 *)(from + k)};
            ALWAYS_UNROLL for (int e = 0; e < PER_CHUNK; e++) to[k + e] = chunk.each[e];
        }
    } else {
        ALWAYS_UNROLL for (int k = 0; k < length; k++) to[k] = from[k];
    }
}

INLINE void store_run(const scalar *from, global number *to, long stride, int length, int count) {
    if (IS_IN_CHUNKS(to, stride, length)) {
        ALWAYS_UNROLL for (int k = 0; k < length; k += PER_CHUNK) {
            Chunk chunk;
            ALWAYS_UNROLL for (int e = 0; e < PER_CHUNK; e++) chunk.each[e] = from[k + e];
            *(global uint4 *)(to + k) = chunk.all;
        }
    } else {
        ALWAYS_UNROLL for (int k = 0; k < length; k++) to[k] = from[k];
    }
}

#else

// What is not inlined is compiled once, however many arrays a kernel moves.
typedef struct __attribute__((packed)) {
    Numbers numbers;
} Unaligned;

OUT_OF_LINE scalar load_some(global const number *from, long stride, int count) {
    Numbers numbers;
    FOR_EACH_LANE(l) numbers.each[l] = from[lesser(l, count - 1) * stride];
    return scalar_of(numbers);
}

OUT_OF_LINE void store_some(global number *to, long stride, int count, scalar value) {
    const Numbers numbers = numbers_of(value);
    NEVER_UNROLL for (int l = 0; l < count; l++) to[l * stride] = numbers.each[l];
}

INLINE scalar load_adjacent(global const number *from, int count) {
    return count < LANES ? load_some(from, 1, count)
                         : scalar_of(((global const Unaligned *)from)->numbers);
}

INLINE void store_adjacent(global number *to, int count, scalar value) {
    if (count < LANES) store_some(to, 1, count, value);
    else ((global Unaligned *)to)->numbers = numbers_of(value);
}

OUT_OF_LINE scalar load_spaced(global const number *from, long stride, int count) {
    if (count < LANES) return load_some(from, stride, count);
    Numbers numbers;
    FOR_EACH_LANE(l) numbers.each[l] = from[l * stride];
    return scalar_of(numbers);
}

OUT_OF_LINE void store_spaced(global number *to, long stride, int count, scalar value) {
    if (count < LANES) return store_some(to, stride, count, value);
    const Numbers numbers = numbers_of(value);
    FOR_EACH_LANE(l) to[l * stride] = numbers.each[l];
}

OUT_OF_LINE scalar load_scattered(global const number *from, VECTOR(long) offsets) {
    const union {
        VECTOR(long) all;
        long each[LANES];
    } at = {offsets};
    Numbers numbers;
    FOR_EACH_LANE(l) numbers.each[l] = from[at.each[l]];
    return scalar_of(numbers);
}

INLINE scalar load_at(global const number *from, VECTOR(long) offsets) {
    VECTOR(long) steps;
    FOR_EACH_LANE(l) ((long *)&steps)[l] = l;
    const bool are_apart = JOIN(OR_, LANES)(offsets != offsets.s0 + steps);
    return are_apart ? load_scattered(from, offsets) : load_adjacent(from + offsets.s0, LANES);
}

INLINE void prefetch_at(global const number *place) {
#if HAS_BUILTIN(__builtin_prefetch) && defined(__x86_64__)
    __builtin_prefetch((const void *)(size_t)place, 0, 2);
#endif
}

// The lanes' rows are walked a column at a time, so each step asks for one vector's worth of the
// rows that come next.
INLINE void prefetch_rows(global const number *first, long stride, long step) {
    prefetch_at(first + LANES * (stride + step));
}

// The lanes walk down columns, with too many rows for the hardware to keep track of.
INLINE void prefetch_next(global const number *first) { prefetch_at(first + 2 * LANES); }

// Each lane has a run of `length` adjacent numbers. Four reals of every run are moved at a time, and
// transposed in registers. The last four may overlap those before.
typedef JOIN(PART, 4) real4;
typedef struct __attribute__((packed)) {
    real4 all;
} Four;
typedef union {
    lane vectors[4];
    real4 fours[LANES];
} Block;

OUT_OF_LINE void load_run(scalar *to, global const number *from, long stride, int length, int count) {
    if (count < LANES || LANES < 4 || length * PARTS < 4) {
        NEVER_UNROLL for (int k = 0; k < length; k++) to[k] = load_spaced(from + k, stride, count);
        return;
    }
    NEVER_UNROLL for (int next = 0; next < length * PARTS; next += 4) {
        const int k = lesser(next, length * PARTS - 4);
        Block block;
        FOR_EACH_LANE(l)
            block.fours[l] = ((global const Four *)((global const real *)(from + l * stride) + k))->all;
        const lane *const v = block.vectors;
        const lane even_low = evens(v[0], v[1]), even_high = evens(v[2], v[3]);
        const lane odd_low = odds(v[0], v[1]), odd_high = odds(v[2], v[3]);
        lane *const reals = (lane *)to + k;
        reals[0] = evens(even_low, even_high), reals[2] = odds(even_low, even_high);
        reals[1] = evens(odd_low, odd_high), reals[3] = odds(odd_low, odd_high);
    }
}

OUT_OF_LINE void store_run(const scalar *from, global number *to, long stride, int length, int count) {
    if (count < LANES || LANES < 4 || length * PARTS < 4) {
        NEVER_UNROLL for (int k = 0; k < length; k++) store_spaced(to + k, stride, count, from[k]);
        return;
    }
    NEVER_UNROLL for (int next = 0; next < length * PARTS; next += 4) {
        const int k = lesser(next, length * PARTS - 4);
        const lane *const reals = (const lane *)from + k;
        lane even[2], odd[2];
        interleave(even, reals[0], reals[2]), interleave(odd, reals[1], reals[3]);
        Block block;
        interleave(block.vectors, even[0], odd[0]), interleave(block.vectors + 2, even[1], odd[1]);
        FOR_EACH_LANE(l) ((global Four *)((global real *)(to + l * stride) + k))->all = block.fours[l];
    }
}

#endif
