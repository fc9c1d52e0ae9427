// A state sums up some elements, and two states merge into one. Each reducer defines:
//   FIELDS(F)              F(type, name) for each field, as clsize.ops.operations lists them
//   identity()             the state of no elements
//   lift(term, position)   the state of one
//   merge(a, b)            in any order; follow(a, b) may assume that b's elements come later
//   finish(state, count, divisor)
// On a CPU each field is a vector of independent states. On a GPU it is a scalar.
#include "ops/prelude.h"

#if LANES == 1 || SCALAR_STATES
#define STATE_LANES 1
#define WIDE(T) T
#define WIDELY SCALAR
#define CHOOSE(T, condition, a, b) ((condition) ? (a) : (b))
#else
#define STATE_LANES LANES
#define WIDE VECTOR
#define WIDELY LANEWISE
#define CHOOSE(T, condition, a, b) (CONVERT(MASK(T), condition) ? (a) : (b))
#endif

// The type of a comparison of two WIDE(T).
#if STATE_LANES == 1
#define MASK(T) int
#else
#define MASK(T) VECTOR(JOIN(MASK_, T))
#endif
#define MASK_char char
#define MASK_uchar char
#define MASK_short short
#define MASK_ushort short
#define MASK_int int
#define MASK_uint int
#define MASK_float int
#define MASK_long long
#define MASK_ulong long
#define MASK_double long

#define WIDE_FIELD(T, name) WIDE(T) name;
#define SCALAR_FIELD(T, name) T name;
#define DEFINE_STATE                                \
    typedef struct { FIELDS(WIDE_FIELD) } state;    \
    typedef struct { FIELDS(SCALAR_FIELD) } stored_state;

typedef WIDE(TERM) term;
typedef WIDE(POSITION_TYPE) position;

// Kahan's summation. An infinite or NaN correction is dropped, or it would turn inf into NaN.
#define ADD_COMPENSATED(sum, excess, addend)                            \
    {                                                                   \
        const term before = sum, corrected = (addend) - excess;         \
        sum = before + corrected;                                       \
        excess = (sum - before) - corrected;                            \
        excess = fabs(excess) < (term)INFINITY ? excess : (term)0;      \
    }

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

#include "ops/operands.h"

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

INLINE VECTOR(POSITION_TYPE) positions_from(operands data, place at, const axis *direction) {
    const POSITION_TYPE first = data.first_position + at.in[POSITION];
    const POSITION_TYPE step = direction->stride[POSITION];
    return first + BY_LANE(POSITION_TYPE, LANE_NUMBER, POSITION_TYPE) * step;
}

// The states of `count` elements from `at`: one vector of states, or LANES scalar ones.
INLINE void states_at(state *states, operands data, const layout *shape, place at,
                      const int count) {
#if READS_STATES
    states[0] = in_every_lane(data.in0[at.in[0]]);
#else
    const VECTOR(TERM) terms = terms_at(data, shape, at, count);
    const VECTOR(POSITION_TYPE) positions = positions_from(data, at, &shape->LANE_AXIS);
#if STATE_LANES == 1
    UNROLLED for (int l = 0; l < LANES; l++)
        states[l] = lift(LANE(TERM, terms, l), LANE(POSITION_TYPE, positions, l));
#else
    states[0] = lift(terms, positions);
#endif
#endif
}

#if !SCALAR_STATES
INLINE state state_at(operands data, const layout *shape, place at, const int count) {
    state loaded;
    states_at(&loaded, data, shape, at, count);
    return loaded;
}
#endif
