// The states of a kernel's elements; see state_types.h.
#include "ops/prelude.h"
#include "ops/state_types.h"
#include "ops/reducer.h"
#include "ops/operands.h"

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
