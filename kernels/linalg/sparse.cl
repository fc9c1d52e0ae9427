// One CSR matrix times a batch of vectors. A job is one row times VECTORS vectors, so that each
// index and value is read once for all of them. A team of TEAM work-items shares one job, or a
// lone work-item does a run of them.
//
// INDEX        the type of the row starts and column indices
// X_IN_ROWS    the entries of a vector are adjacent
#include "linalg/stack.h"

#define FOR_EACH_VECTOR(v) ALWAYS_UNROLL for (int v = 0; v < VECTORS; v++)

// Leaves the team's total for vector v with member v % TEAM.
INLINE void add_shares(local number *shares, number *sums) {
    uint item = item_in_group(), member = item % TEAM;
    FOR_EACH_VECTOR(v) shares[v * GROUP + item] = sums[v];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_VECTOR(v) {
        sums[v] = 0;
        if (member == v % TEAM)
            for (int m = 0; m < TEAM; m++) sums[v] += shares[v * GROUP + item - member + m];
    }
}

KERNEL sparse_matvec(BATCH, INPUT_OF(INDEX, starts), INPUT_OF(INDEX, indices), INPUT(values),
                     INPUT(x), OUTPUT(y)) {
#if TEAM > 1
    local number shares[VECTORS * GROUP];
#endif
    starts += starts_layout.s0, indices += indices_layout.s0, values += values_layout.s0;
    long rows = batch.s5, step = X_IN_ROWS ? 1 : x_layout.s2;
    long rounds = TEAM > 1 ? 1 : rounds_of(batch), job = get_global_id(0) / TEAM * rounds;
    long first = job / rows * VECTORS, row = job % rows;
    int member = item_in_group() % TEAM;
    global const number *vectors[VECTORS];
    global number *results[VECTORS];
    for (long turn = 0; turn < rounds; turn++) {
        if (turn == 0 || row == 0) FOR_EACH_VECTOR(v) {
            vectors[v] = x + clamped_offset_of(SHAPE(x, 0, 0), first + v);
            results[v] = y + clamped_offset_of(SHAPE(y, 0, 0), first + v);
        }
        number sums[VECTORS];
        FOR_EACH_VECTOR(v) sums[v] = 0;
        long end = first < count_of(batch) ? starts[row + 1] : 0;
        for (long entry = (long)starts[row] + member; entry < end; entry += TEAM) {
            long column = indices[entry] * step;
            number value = values[entry];
            FOR_EACH_VECTOR(v) sums[v] = plus_times(sums[v], value, vectors[v][column]);
        }
#if TEAM > 1
        add_shares(shares, sums);
#endif
        FOR_EACH_VECTOR(v)
            if (member == v % TEAM && first + v < count_of(batch))
                results[v][row * y_layout.s2] = sums[v];
        if (++row == rows) row = 0, first += VECTORS;
    }
}
