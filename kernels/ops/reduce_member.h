// One reducer of reduce_general.cl: a function that does one task, and writes lanes first..end.
#ifdef REDUCER_position
#define follow JOIN(follow_, MEMBER)
#endif
#include "ops/reducer.h"

#define PLAIN_VECTORS 8  // that are merged before the running total takes them
#define FOLD_FIELD(T, name) \
    even.name = (WIDE(T))(all.name.even, all.name.even), \
    odd.name = (WIDE(T))(all.name.odd, all.name.odd);

static __attribute__((noinline)) void JOIN(reduce_, MEMBER)(
    reader *in, global uchar *out, int first, int end, long count, DIVISOR divisor) {
    running so_far = start_running(identity());
    SCALAR_LOOP while (next_block(in)) {
        const int filled = in->count;
        SCALAR_LOOP for (int v = 0; v * LANES < filled;) {
            state some = identity();
            SCALAR_LOOP do {
                const position at = in->position + v * in->step + in->lane_positions;
                const state one = lift(buffered_number(&in->terms, v), at);
                const WIDE(int) is_filled = BY_LANE(int, LANE_NUMBER, int) < filled - v * LANES;
                some = merge(some, keep_if(is_filled, one));
            } while (++v % PLAIN_VECTORS && v * LANES < filled);
            so_far = accumulate(so_far, some);
        }
    }
    state all = so_far.total;
    SCALAR_LOOP for (int width = in->asked->is_across ? 1 : LANES; width > 1; width /= 2) {
        state even, odd;
        FIELDS(FOLD_FIELD)
        all = merge(even, odd);
    }
    const WIDE(RESULT) results = finish(all, count, divisor);
    global RESULT *const to = (global RESULT *)out + in->corner.in[OUTPUT];
    const long step = in->asked->shape.across.stride[OUTPUT];
    SCALAR_LOOP for (int l = first; l < end; l++) to[l * step] = LANE(RESULT, results, l);
}

#undef MEMBER
#undef FIELDS
#undef BEATS
#undef HAS_RUNNING
#undef HAS_FOLLOW
#undef follow
#undef REDUCER_sum
#undef REDUCER_product
#undef REDUCER_mean
#undef REDUCER_variance
#undef REDUCER_deviation
#undef REDUCER_extreme
#undef REDUCER_position
