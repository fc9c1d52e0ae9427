// Copies between stacks and a pack's workspace. Part of pack.h.

#define ALL 0
#define LOWER 1
#define UPPER 2

INLINE bool is_outside(int part, int i, int j) { return part == LOWER ? j > i : part && i > j; }

// What is stored at (i, j): zero outside `part`, and NaN for a matrix that has failed.
INLINE lane stored_at(Matrix from, int i, int j, int part, lane status) {
    return status != 0 ? splat(NAN) : is_outside(part, i, j) ? splat(0) : AT(from, i, j);
}

#if STAGE

INLINE void load_part(Pack pack, Matrix to, global const real *data, Stack stack, int part) {
    stage_in(pack.scratch, data, stack);
    barrier(CLK_LOCAL_MEM_FENCE);
    local real *slot = own_slot(pack.scratch, stack.rows, stack.columns);
    EACH(i, 0, stack.rows) EACH(j, 0, stack.columns)
        AT(to, i, j) = kept(slot + i * stack.columns + j);
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void store(Pack pack, Matrix from, global real *data, Stack stack, int part, lane status) {
    local real *slot = own_slot(pack.scratch, stack.rows, stack.columns);
    EACH(i, 0, stack.rows) EACH(j, 0, stack.columns)
        slot[i * stack.columns + j] = stored_at(from, i, j, part, status);
    barrier(CLK_LOCAL_MEM_FENCE);
    stage_out(pack.scratch, data, stack);
    barrier(CLK_LOCAL_MEM_FENCE);
}

#elif TEAM > 1

INLINE void load_part(Pack pack, Matrix to, global const real *data, Stack stack, int part) {
    data += clamped_offset_of(stack, pack.first);
    UNROLL_BY(8) for (int e = pack.member; e < stack.rows * stack.columns; e += TEAM) {
        int2 place = place_of(stack, e);
        real value = data[offset_within(stack, place.x, place.y)];
        if (!is_outside(part, place.x, place.y)) AT(to, place.x, place.y) = value;
    }
    meet();
}

INLINE void store(Pack pack, Matrix from, global real *data, Stack stack, int part, lane status) {
    data += clamped_offset_of(stack, pack.first);
    int size = pack.first < count_of(stack.batch) ? stack.rows * stack.columns : 0;
    for (int e = pack.member; e < size; e += TEAM) {
        int2 place = place_of(stack, e);
        data[offset_within(stack, place.x, place.y)] =
            stored_at(from, place.x, place.y, part, status);
    }
    meet();
}

#else

INLINE void load_part(Pack pack, Matrix to, global const real *data, Stack stack, int part) {
    global const real *matrices[LANES];
    FOR_EACH_LANE(l) matrices[l] = data + clamped_offset_of(stack, pack.first + l);
    EACH(i, 0, stack.rows) EACH(j, 0, part == LOWER ? i + 1 : stack.columns) {
        Lanes value;
        FOR_EACH_LANE(l) value.each[l] = matrices[l][offset_within(stack, i, j)];
        AT(to, i, j) = value.all;
    }
}

// Lanes past the end hold the last matrix again, so they store the same values over it.
INLINE void store(Pack pack, Matrix from, global real *data, Stack stack, int part, lane status) {
    global real *matrices[LANES];
    FOR_EACH_LANE(l) matrices[l] = data + clamped_offset_of(stack, pack.first + l);
    EACH(i, 0, stack.rows) EACH(j, 0, stack.columns) {
        Lanes value = {stored_at(from, i, j, part, status)};
        FOR_EACH_LANE(l) matrices[l][offset_within(stack, i, j)] = value.each[l];
    }
}

#endif

INLINE void load(Pack pack, Matrix to, global const real *data, Stack stack) {
    load_part(pack, to, data, stack, ALL);
}

// Column j of a stack of single rows, written by the team's first member.
#define STORE_NUMBER(pack, value, name, columns, j) \
    do { \
        Lanes numbers = {value}; \
        Stack shape = SHAPE(name, 1, columns); \
        if (pack.member == 0 && pack.first < count_of(batch)) \
            FOR_EACH_LANE(l) \
                name[clamped_offset_of(shape, pack.first + l) + offset_within(shape, 0, j)] = \
                    numbers.each[l]; \
    } while (0)

INLINE bool any_lane(wholes truths) {
#if LANES == 1
    return truths;
#else
    return any(truths);
#endif
}

// `any_failed` spares the host from reading every status to learn that all are zero.
#define REPORT(pack, code) \
    do { \
        STORE_NUMBER(pack, code, status, 1, 0); \
        bool reports = any_failed && pack.member == 0 && pack.first < count_of(batch); \
        if (reports && any_lane((code) != 0)) *any_failed = 1; \
    } while (0)
