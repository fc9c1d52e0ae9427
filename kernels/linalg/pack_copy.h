// Copies between stacks and a pack's workspace. Part of pack.h.

#if STAGE

INLINE void load_part(Pack pack, Matrix to, global const stored *data, Stack stack, int part) {
    stage_in(pack.stage, data, stack);
    barrier(CLK_LOCAL_MEM_FENCE);
    local number *slot = own_slot(pack.stage, stack.rows, stack.columns);
    EACH(i, 0, stack.rows) EACH(j, 0, stack.columns)
        AT(to, i, j) = as_seen_in(to, kept(slot + i * stack.columns + j));
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void store(Pack pack, Matrix from, global stored *data, Stack stack, int part, lane status) {
    local number *slot = own_slot(pack.stage, stack.rows, stack.columns);
    EACH(i, 0, stack.rows) EACH(j, 0, stack.columns)
        slot[i * stack.columns + j] = result_at(from, i, j, part, status);
    barrier(CLK_LOCAL_MEM_FENCE);
    stage_out(pack.stage, data, stack);
    barrier(CLK_LOCAL_MEM_FENCE);
}

#elif TEAM > 1

INLINE void load_part(Pack pack, Matrix to, global const stored *data, Stack stack, int part) {
    data += clamped_offset_of(stack, pack.first);
    UNROLL_BY(8) for (int e = pack.member; e < stack.rows * stack.columns; e += TEAM) {
        int2 place = place_of(stack, e);
        number value = from_stored(data[offset_within(stack, place.x, place.y)]);
        if (!is_outside(part, place.x, place.y)) AT(to, place.x, place.y) = as_seen_in(to, value);
    }
    team_barrier();
}

INLINE void store(Pack pack, Matrix from, global stored *data, Stack stack, int part, lane status) {
    data += clamped_offset_of(stack, pack.first);
    int size = pack.first < count_of(stack.batch) ? stack.rows * stack.columns : 0;
    for (int e = pack.member; e < size; e += TEAM) {
        int2 place = place_of(stack, e);
        data[offset_within(stack, place.x, place.y)] =
            to_stored(result_at(from, place.x, place.y, part, status));
    }
    team_barrier();
}

#else

#if LANES > 1 && !REDOES
#include "linalg/pack_runs.h"
#endif

INLINE void load_part(Pack pack, Matrix to, global const stored *data, Stack stack, int part) {
#if LANES > 1 && !REDOES
    if (has_runs(stack)) {
        load_runs(pack, to, data, stack, part);
        return;
    }
#endif
    global const stored *matrices[LANES];
    FOR_EACH_LANE(l) matrices[l] = data + clamped_offset_of(stack, INDEX_IN(pack, l));
    EACH(i, 0, stack.rows) {
        EACH(j, 0, part == LOWER ? i + 1 : stack.columns) {
            Numbers value;
            FOR_EACH_LANE(l) value.each[l] = from_stored(matrices[l][offset_within(stack, i, j)]);
            AT(to, i, j) = as_seen_in(to, scalar_of(value));
        }
    }
}

// Lanes past the end hold the last matrix again, so they store the same values over it.
INLINE void store(Pack pack, Matrix from, global stored *data, Stack stack, int part, lane status) {
#if LANES > 1 && !REDOES
    if (has_runs(stack)) {
        store_runs(pack, from, data, stack, part, status);
        return;
    }
#endif
    global stored *matrices[LANES];
    FOR_EACH_LANE(l) matrices[l] = data + clamped_offset_of(stack, INDEX_IN(pack, l));
    EACH(i, 0, stack.rows) {
        EACH(j, 0, stack.columns) {
            Numbers value = numbers_of(result_at(from, i, j, part, status));
            FOR_EACH_LANE(l) matrices[l][offset_within(stack, i, j)] = to_stored(value.each[l]);
        }
    }
}

#endif

INLINE void load(Pack pack, Matrix to, global const stored *data, Stack stack) {
    load_part(pack, to, data, stack, ALL);
}

// The matrix of a singular value decomposition.
INLINE void load_tall(Pack pack, Matrix to, global const stored *data, Stack stack) {
#if IS_HERMITIAN
    load_part(pack, to, data, stack, LOWER);
    mirror_lower(pack, to);
#else
    load(pack, to, data, stack);
#endif
}

// Entry (i, j) of the matrix in lane l.
#define ENTRY(pack, data, stack, l, i, j) \
    (data)[clamped_offset_of(stack, INDEX_IN(pack, l)) + offset_within(stack, i, j)]

// Column j of a stack of single rows, written by the team's first member from a union of lanes.
#define STORE_EACH(pack, lanes, name, columns, j) \
    if (pack.member == 0 && pack.first < count_of(batch)) \
        FOR_EACH_LANE(l) ENTRY(pack, name, SHAPE(name, 1, columns), l, 0, j) = lanes.each[l]
#define STORE_REAL(pack, value, name, columns, j) \
    do { \
        Lanes reals = {value}; \
        STORE_EACH(pack, reals, name, columns, j); \
    } while (0)
#define STORE_SCALAR(pack, value, name, columns, j) \
    do { \
        Numbers numbers = numbers_of(value); \
        STORE_EACH(pack, numbers, name, columns, j); \
    } while (0)

// The real parts of one row.
INLINE void store_reals(Pack pack, Matrix from, global stored_real *data, Stack stack,
                        lane status) {
#if COMPLEX
    SHARED(j, 0, stack.columns) {
        Lanes value = {RE(result_at(from, 0, j, ALL, status))};
        if (pack.first < count_of(stack.batch))
            FOR_EACH_LANE(l) ENTRY(pack, data, stack, l, 0, j) = value.each[l];
    }
    team_barrier();
#else
    store(pack, from, data, stack, ALL, status);
#endif
}

// `any_failed` spares the host from reading every status to learn that all are zero.
#define REPORT(pack, code) \
    do { \
        STORE_REAL(pack, code, status, 1, 0); \
        bool reports = any_failed && pack.member == 0 && pack.first < count_of(batch); \
        if (reports && any_lane((code) != 0)) *any_failed = 1; \
    } while (0)
