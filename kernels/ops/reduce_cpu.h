// What the reductions for CPUs share. Each reads several distant streams at once, because one
// stream leaves a core short of its bandwidth. A split reduction writes states, which a second
// launch reduces.
#include "ops/states.h"

#define REDUCE_PARAMETERS PARAMETERS, long count, DIVISOR divisor

// Rows of one block are worth straight code, in which a variance's counts are constants.
#if ONE_BLOCK
#define OVER_LANES UNROLLED
#else
#define OVER_LANES NEVER_UNROLL
#endif

// Reduces each of LANES vectors, giving one vector of results, in LANES - 1 merges. `rows` needs
// room for as many more.
#define EVEN_FIELD(T, name) even.name = (WIDE(T))(a.name.even, b.name.even);
#define ODD_FIELD(T, name) odd.name = (WIDE(T))(a.name.odd, b.name.odd);
INLINE state fold(state *rows) {
#if LANES > 1
    OVER_LANES for (int k = 0; k < LANES - 1; k++) {
        const state a = rows[2 * k], b = rows[2 * k + 1];
        state even, odd;
        FIELDS(EVEN_FIELD)
        FIELDS(ODD_FIELD)
        rows[LANES + k] = merge(even, odd);
    }
#endif
    return rows[2 * LANES - 2];
}

INLINE state keep_lanes(long first, long end, state all) {
    const WIDE(int) lane = BY_LANE(int, LANE_NUMBER, int);
    return keep_if(lane >= (int)first && lane < (int)LESSER(end, LANES), all);
}

// Writes the first `filled` lanes, each to its own place.
INLINE void scatter(operands data, const long *homes, const int filled, state all, long count,
                    DIVISOR divisor) {
#if WRITES_STATES
    NEVER_UNROLL for (int l = 0; l < filled; l++) data.out[homes[l]] = lane_of(all, l);
#else
    const WIDE(RESULT) results = finish(all, count, divisor);
    OVER_LANES for (int l = 0; l < filled; l++) store_one(data, homes[l], LANE(RESULT, results, l));
#endif
}

// Where each lane has an output of its own, the last vector of `across` steps back to fit.
INLINE place vector_place(const layout *shape, place corner, long column) {
    return moved(corner, &shape->across, LESSER(column, shape->across.extent - LANES));
}

INLINE void emit(operands data, const layout *shape, place corner, long column, state all,
                 long count, DIVISOR divisor) {
    const place at = vector_place(shape, corner, column);
    const int first = column - LESSER(column, shape->across.extent - LANES);
#if WRITES_STATES
    NEVER_UNROLL for (int l = first; l < LANES; l++)
        data.out[moved(at, &shape->across, l).in[OUTPUT]] = lane_of(all, l);
#else
    store_lanes(data, shape, at, finish(all, count, divisor), first, LANES);
#endif
}

#ifdef LENGTH
// LANES rows of LENGTH lie end to end from `at`, and `across` steps by one element. Gives each
// column as a vector. Shuffling whole vectors is faster than gathering.
INLINE void load_packed(term *columns, operands data, const layout *shape, place at) {
    term flat[LENGTH];
    UNROLLED for (int j = 0; j < LENGTH; j++)
        flat[j] = terms_at(data, shape, moved(at, &shape->across, j * LANES), LANES);
#define ELEMENT(l, j) LANE(TERM, flat[((l) * LENGTH + j) / LANES], ((l) * LENGTH + j) % LANES)
    UNROLLED for (int j = 0; j < LENGTH; j++) columns[j] = BY_LANE(TERM, ELEMENT, j);
}
#endif
