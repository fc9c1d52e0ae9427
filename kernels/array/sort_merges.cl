// A stable merge sort of dense rows, for any device and type.
//
// sort_tiles sorts in local memory: several short rows to a group, or one tile of a long row.
// Each later pass doubles the sorted stretches of long rows. find_splits says which elements make
// up each tile of the output, and merge_tiles merges those in local memory.
//
// GROUP, RUN   the work-items of a group, and the elements that each holds in registers.
//              An odd RUN spreads neighbours' runs over the banks of local memory.
// INDEXED      whether each element carries its first position in its row, as a POSITION
#include "array/order.h"

#define TILE (GROUP * RUN)
#define FOR_RUN(k) ALWAYS_UNROLL for (int k = 0; k < RUN; k++)

// A merge may read up to a run past the end, and ignores what it finds.
typedef struct {
    ELEMENT elements[TILE + RUN + 1];
    POSITION positions[INDEXED ? TILE + RUN : 1];
} tile;

typedef struct {
    ELEMENT elements[RUN];
    POSITION positions[RUN];
} run;

// Where a pass writes. The last has `indices` in place of `positions`. Any may be null.
#define OUTPUTS global ELEMENT *to, global POSITION *to_positions, global long *to_indices

// Two sorted stretches lie one after the other. This finds how many of the first `done` elements
// of their merger come from the left one.
#define DEFINE_SPLIT(name, space, T)                                                  \
    INLINE T name(space const ELEMENT *left, T lefts, T rights, T done) {             \
        T low = max((T)0, done - rights), high = min(done, lefts);                    \
        while (low < high) {                                                          \
            const T middle = (low + high) >> 1;                                       \
            if (precedes(left[lefts + done - middle - 1], left[middle])) high = middle; \
            else low = middle + 1;                                                    \
        }                                                                             \
        return low;                                                                   \
    }
DEFINE_SPLIT(local_split, local, int)
DEFINE_SPLIT(global_split, global, long)

// The run that follows the first `done` elements of such a merger.
INLINE void merge_run(run *own, local const tile *shared, int left, int lefts, int rights,
                      int done) {
    const int split = local_split(shared->elements + left, lefts, rights, done);
    const int right = left + lefts, end = right + rights;
    int i = left + split, j = right + done - split;
    ELEMENT a = shared->elements[i], b = shared->elements[j];
    FOR_RUN(k) {
        const bool takes_right = (j < end) & ((i >= right) | precedes(b, a));
        const int taken = takes_right ? j : i;
        own->elements[k] = takes_right ? b : a;
        if (INDEXED) own->positions[k] = shared->positions[taken];
        const ELEMENT next = shared->elements[taken + 1];
        if (takes_right) b = next, j++;
        else a = next, i++;
    }
}

// Exchanges only neighbours, which keeps equal elements in order.
INLINE void sort_run(run *own, int count) {
    FOR_RUN(round) FOR_RUN(k) {
        if (k % 2 != round % 2 || k + 1 == RUN) continue;
        const ELEMENT a = own->elements[k], b = own->elements[k + 1];
        const POSITION p = own->positions[k], q = own->positions[k + 1];
        const bool swaps = (k + 1 < count) & precedes(b, a);
        own->elements[k] = swaps ? b : a, own->elements[k + 1] = swaps ? a : b;
        own->positions[k] = swaps ? q : p, own->positions[k + 1] = swaps ? p : q;
    }
}

// The whole group calls it. Element k of `own` goes to first + k * step, if that is before `end`.
INLINE void share(local tile *shared, const run *own, int first, const int step, int end) {
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_RUN(k) if (first + k * step < end) {
        shared->elements[first + k * step] = own->elements[k];
        if (INDEXED) shared->positions[first + k * step] = own->positions[k];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void store(local const tile *shared, long at, int count, OUTPUTS) {
    FOR_RUN(k) {
        const int i = k * GROUP + item_in_group();
        if (i >= count) continue;
        if (!INDEXED || to) to[at + i] = shared->elements[i];
        if (INDEXED && to_positions) to_positions[at + i] = shared->positions[i];
        if (INDEXED && to_indices) to_indices[at + i] = shared->positions[i];
    }
}

// A team of work-items sorts each piece: a short row, or a tile of a long one.
kernel void sort_tiles(global const ELEMENT *from, long start, OUTPUTS, long rows, long length) {
    local tile shared;
    const int item = item_in_group(), team = ((int)min(length, (long)TILE) + RUN - 1) / RUN;
    const long tiles = (length + TILE - 1) / TILE, teams = GROUP / team;
    const long row = clsize_group_id() / tiles * teams, column = clsize_group_id() % tiles * TILE;
    const long at = row * length + column;
    const int piece = min(length - column, (long)TILE), count = clamp(rows - row, 0l, teams) * piece;

    run own = {0};
    FOR_RUN(k) if (k * GROUP + item < count) own.elements[k] = from[start + at + k * GROUP + item];
    share(&shared, &own, item, GROUP, count);

    const int member = item % team, base = item / team * piece;
    const int first = base + member * RUN, end = min(base + piece, count);
    FOR_RUN(k) {
        if (first + k < end) own.elements[k] = shared.elements[first + k];
        own.positions[k] = column + member * RUN + k;
    }
    sort_run(&own, end - first);
    share(&shared, &own, first, 1, end);
    for (int runs = 1; runs < team; runs *= 2) {
        const int left = base + (member & -(2 * runs)) * RUN;
        const int lefts = min(runs * RUN, end - left), rights = min(runs * RUN, end - left - lefts);
        if (first < end) merge_run(&own, &shared, left, lefts, rights, first - left);
        share(&shared, &own, first, 1, end);
    }
    store(&shared, at, count, to, to_positions, to_indices);
}

// The two sorted stretches that a tile of the output comes from, and its place in their merger.
typedef struct {
    long left, lefts, rights, done;
} merger;

// The stretches have `width` tiles, which is a power of two.
INLINE merger merger_of(long number, long length, long width) {
    const long tiles = (length + TILE - 1) / TILE, row = number / tiles, own = number - row * tiles;
    const long column = (own & -(2 * width)) * TILE, lefts = min(width * TILE, length - column);
    const long rights = min(width * TILE, length - column - lefts);
    return (merger){row * length + column, lefts, rights, own * TILE - column};
}

kernel void find_splits(global const ELEMENT *from, global long *splits, long tiles, long length,
                        long width) {
    CLSIZE_GRID_STRIDE(number, tiles) {
        const merger m = merger_of(number, length, width);
        splits[number] = global_split(from + m.left, m.lefts, m.rights, m.done);
    }
}

kernel void merge_tiles(global const ELEMENT *from, global const POSITION *from_positions, OUTPUTS,
                        global const long *splits, long tiles, long length, long width) {
    local tile shared;
    const long number = min(clsize_group_id(), tiles - 1);
    const merger m = merger_of(number, length, width);
    const long rest = m.lefts + m.rights - m.done, split = splits[number];
    const int item = item_in_group(), count = clsize_group_id() < tiles ? min(rest, (long)TILE) : 0;
    const int lefts = (rest > TILE ? splits[number + 1] : m.lefts) - split;
    const long left = m.left + split, right = m.left + m.lefts + m.done - split;

    run own = {0};
    FOR_RUN(k) {
        const int i = k * GROUP + item;
        if (i >= count) continue;
        const long source = (i < lefts ? left : right - lefts) + i;
        own.elements[k] = from[source];
        if (INDEXED) own.positions[k] = from_positions[source];
    }
    share(&shared, &own, item, GROUP, count);
    if (item * RUN < count) merge_run(&own, &shared, 0, lefts, count - lefts, item * RUN);
    share(&shared, &own, item * RUN, 1, count);
    store(&shared, m.left + m.done, count, to, to_positions, to_indices);
}
