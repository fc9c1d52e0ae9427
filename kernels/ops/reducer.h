// The reducer that a REDUCER_ macro names, and what follows from its definitions.
#if defined(REDUCER_sum) || defined(REDUCER_mean)
#include "ops/reducers/sum.h"
#elif defined(REDUCER_product)
#include "ops/reducers/product.h"
#elif defined(REDUCER_extreme) || defined(REDUCER_position)
#include "ops/reducers/extreme.h"
#elif defined(REDUCER_variance) || defined(REDUCER_deviation)
#include "ops/reducers/variance.h"
#elif defined(REDUCER_custom)
#include "ops/reducers/custom.h"
#endif

// Stored states come in the order of memory, which need not be that of their positions.
#if !defined(HAS_FOLLOW) || READS_STATES
#define follow merge
#endif

// A running total takes any number of states, one after another, without losing accuracy.
#ifndef HAS_RUNNING
typedef struct {
    state total;
} running;
INLINE running start_running(state first) { return (running){first}; }
INLINE running accumulate(running so_far, state next) {
    return (running){merge(so_far.total, next)};
}
#endif

// Merges up to 16 consecutive states pairwise, overwriting the array. With loops here, compilers
// would unroll the callers' loops too late to keep the array in registers.
#define MERGE_2(k, gap) if (k + gap < count) states[k] = follow(states[k], states[k + gap]);
#define MERGE_4(k) MERGE_2(k, 1) MERGE_2(k + 2, 1) MERGE_2(k, 2)
#define MERGE_8(k) MERGE_4(k) MERGE_4(k + 4) MERGE_2(k, 4)
INLINE state merge_all(state *states, const int count) {
    MERGE_8(0) MERGE_8(8) MERGE_2(0, 8)
    return states[0];
}

#define KEEP_FIELD(T, name) kept.name = CHOOSE(T, condition, kept.name, nothing.name);
INLINE state keep_if(WIDE(int) condition, state kept) {
    const state nothing = identity();
    FIELDS(KEEP_FIELD)
    return kept;
}

#define EXTRACT_FIELD(T, name) stored.name = LANE(T, whole.name, l);
INLINE stored_state lane_of(state whole, int l) {
    stored_state stored;
    FIELDS(EXTRACT_FIELD)
    return stored;
}

#define SPREAD_FIELD(T, name) whole.name = (WIDE(T))(stored.name);
INLINE state in_every_lane(stored_state stored) {
    state whole;
    FIELDS(SPREAD_FIELD)
    return whole;
}
