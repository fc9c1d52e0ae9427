// Moves a group's small matrices between global and local memory in whole cache lines.
//
// STAGE        the words of local memory that this takes
// TEAM         work-items that share a matrix; it divides GROUP
#pragma once

#include "linalg/stack.h"

#define MATRICES (GROUP / TEAM)

// Matrices of a round size would put a warp's work-items on the same banks, so they are padded.
// The others are spread well enough, and are cheaper to copy as they are. The plan does likewise.
#define IS_PADDED(size) ((size) % 32 == 0 || 32 % (size) == 0)
#define ROW_PITCH(rows, columns) ((columns) | (TEAM > 1 && IS_PADDED((rows) * (columns))))
#define MATRIX_PITCH(rows, columns) \
    (IS_PADDED((rows) * (columns)) \
         ? (((rows) * ROW_PITCH(rows, columns) + TEAM - 1) / TEAM | 1) * TEAM \
         : (rows) * (columns))
// Aligned, so that whole rows of an unpadded matrix can be read in vectors.
#define DECLARE_STAGE(name) local number name[STAGE] __attribute__((aligned(16)))

INLINE int own_member(void) { return item_in_group() % TEAM; }
INLINE long first_matrix(void) { return (long)get_group_id(0) * MATRICES; }
INLINE long own_matrix(void) { return first_matrix() + item_in_group() / TEAM; }

INLINE local number *own_slot(local number *stage, int rows, int columns) {
    return stage + item_in_group() / TEAM * MATRIX_PITCH(rows, columns);
}

INLINE int staged_at(Stack stack, uint element) {
    uint size = stack.rows * stack.columns;
    int2 place = place_of(stack, element % size);
    return element / size * MATRIX_PITCH(stack.rows, stack.columns) +
           place.x * ROW_PITCH(stack.rows, stack.columns) + place.y;
}

// The place of the group's element `start + item`. The special cases spare two divisions.
INLINE int staged_in_run(Stack stack, int start, uint item) {
    int size = stack.rows * stack.columns, line = stack.kind == DENSE ? stack.columns : stack.rows;
    if (stack.kind == DENSE && !IS_PADDED(size)) return start + item;
    if (GROUP % size == 0 || (size % GROUP == 0 && GROUP % line == 0))
        return staged_at(stack, start) + staged_at(stack, item);
    return staged_at(stack, start + item);
}

// The elements of the group's run that lie in the batch, from `item` on.
INLINE int left_in_run(Stack stack, uint item) {
    // NVIDIA's compiler turns an integer minimum into a branch around the loads.
    int matrices = fmin((float)(count_of(stack.batch) - first_matrix()), (float)MATRICES);
    return matrices * stack.rows * stack.columns - (int)item;
}

// Matrices past the end of the batch are zero, or the last again.
// The caller puts a barrier between this and any other use of the stage.
INLINE void stage_in(local number *stage, global const number *data, Stack stack) {
    int size = stack.rows * stack.columns, total = MATRICES * size;
    if (stack.kind != STRIDED) {
        data += offset_of(stack, first_matrix());
        UNROLL for (int start = 0; start < total; start += GROUP) {
            // A branch here would split the loads into batches that each wait for memory.
            uint item = item_in_group();
            if (start + GROUP > total) item = min(item, (uint)(total - start - 1));
            number value = start < left_in_run(stack, item) ? (data + item)[start] : (number)0;
            stage[staged_in_run(stack, start, item)] = value;
        }
        return;
    }
    data += clamped_offset_of(stack, own_matrix());
    local number *slot = own_slot(stage, stack.rows, stack.columns);
    UNROLL for (int start = 0; start < size; start += TEAM) {
        int e = lesser(start + own_member(), size - 1);
        int2 place = place_of(stack, e);
        slot[staged_at(stack, e)] = data[offset_within(stack, place.x, place.y)];
    }
}

INLINE void stage_out(local number *stage, global number *data, Stack stack) {
    int size = stack.rows * stack.columns;
    if (stack.kind != STRIDED) {
        uint item = item_in_group();
        data += offset_of(stack, first_matrix()) + item;
        UNROLL for (int start = 0; start < MATRICES * size; start += GROUP)
            if (start < left_in_run(stack, item))
                data[start] = stage[staged_in_run(stack, start, item)];
    } else if (own_matrix() < count_of(stack.batch)) {
        data += offset_of(stack, own_matrix());
        local number *slot = own_slot(stage, stack.rows, stack.columns);
        UNROLL_BY(4) for (int e = own_member(); e < size; e += TEAM) {
            int2 place = place_of(stack, e);
            data[offset_within(stack, place.x, place.y)] = slot[staged_at(stack, e)];
        }
    }
}
