// One reduction for CPUs that serves every built-in reducer, any input types and any layout, so
// that a script compiles little. It is for small arrays, and is never split.
//
// A task is one output, whose lanes run along its elements and fold at the end; or LANES outputs
// side by side. The terms come a block at a time through a buffer, by code that all reducers share.
#include "ops/prelude.h"
#include "math/functions.h"
#include "ops/buffers.h"
#include "ops/state_types.h"

// As clsize.ops.general packs it. `chunk` is the steps of `along` in a block.
typedef struct {
    layout shape;
    long reducer, inputs, is_across, types[OUTPUT];
} request;

typedef struct {
    const request *asked;
    global uchar *arrays[OUTPUT];
    long offsets[OUTPUT][BLOCK];
    place corner;      // of the task
    long pass, begin;  // of the next block
    // The block. Its first element is at `position`, and each vector `step` further on.
    buffer terms, factors;
    int count, position, step;
    VECTOR(int) lane_positions;
} reader;

static __attribute__((noinline)) void read_input(reader *in, int k, buffer *to, place at) {
    const layout *const shape = &in->asked->shape;
    const int type = in->asked->types[k], is_across = in->asked->is_across;
    global uchar *const from = in->arrays[k] + at.in[k] * SIZE_OF(type);
    const axis *const lanes = is_across ? &shape->across : &shape->along;
    const bool has_vectors = lanes->stride[k] == 1 && lanes->extent >= LANES;
    const int whole = has_vectors && type == VALUE_CODE ? in->count / LANES : 0;
    const long step = (is_across ? shape->along.stride[k] : LANES) * (long)sizeof(VALUE);
    SCALAR_LOOP for (int v = 0; v < whole; v++) to->vectors[v] = load_number(from + v * step, 0);
    const block rest = {from, in->offsets[k], type, has_vectors && !is_across ? DENSE : SCATTERED};
    if (whole * LANES < in->count) read_block(to, &rest, whole * LANES, in->count);
}

static __attribute__((noinline)) bool next_block(reader *in) {
    const layout *const shape = &in->asked->shape;
    if (in->begin >= shape->along.extent) in->begin = 0, in->pass++;
    if (in->pass >= shape->passes || !shape->along.extent) return false;
    const place row = in->pass ? pass_place(shape, in->corner, in->pass) : in->corner;
    const place at = moved(row, &shape->along, in->begin);
    const int steps = LESSER(shape->chunk, shape->along.extent - in->begin);
    in->count = in->asked->is_across ? steps * LANES : steps;
    in->position = at.in[POSITION];
    in->begin += steps;
    read_input(in, 0, &in->terms, at);
    if (in->asked->inputs == 1) return true;
    read_input(in, 1, &in->factors, at);
    SCALAR_LOOP for (int v = 0; v * LANES < in->count; v++)
        in->terms.vectors[v] =
            multiply_of(buffered_number(&in->terms, v), buffered_number(&in->factors, v));
    return true;
}

// Each reducer is included under names of its own, which end in its MEMBER.
#define state JOIN(state_, MEMBER)
#define stored_state JOIN(stored_state_, MEMBER)
#define running JOIN(running_, MEMBER)
#define identity JOIN(identity_, MEMBER)
#define lift JOIN(lift_, MEMBER)
#define merge JOIN(merge_, MEMBER)
#define merge_all JOIN(merge_all_, MEMBER)
#define finish JOIN(finish_, MEMBER)
#define start_running JOIN(start_running_, MEMBER)
#define accumulate JOIN(accumulate_, MEMBER)
#define keep_if JOIN(keep_if_, MEMBER)
#define lane_of JOIN(lane_of_, MEMBER)
#define in_every_lane JOIN(in_every_lane_, MEMBER)
#define second_if JOIN(second_if_, MEMBER)
#define gains JOIN(gains_, MEMBER)

#define RESULT VALUE
#define MEMBER sum
#define REDUCER_sum
#include "ops/reduce_member.h"
#define MEMBER product
#define REDUCER_product
#include "ops/reduce_member.h"
#if IS(VALUE_KIND, real)
#define MEMBER mean
#define REDUCER_mean
#include "ops/reduce_member.h"
#define MEMBER variance
#define REDUCER_variance
#include "ops/reduce_member.h"
#define MEMBER deviation
#define REDUCER_deviation
#include "ops/reduce_member.h"
#endif

#define GREATEST JOIN(IS_GREATEST_, MEMBER)
#define IS_GREATEST_least 0
#define IS_GREATEST_greatest 1
#define IS_GREATEST_least_position 0
#define IS_GREATEST_greatest_position 1
#define WORST (GREATEST ? LOWEST_VALUE : HIGHEST_VALUE)
#define MEMBER least
#define REDUCER_extreme
#include "ops/reduce_member.h"
#define MEMBER greatest
#define REDUCER_extreme
#include "ops/reduce_member.h"

#undef RESULT
#define RESULT long
#define MEMBER least_position
#define REDUCER_position
#include "ops/reduce_member.h"
#define MEMBER greatest_position
#define REDUCER_position
#include "ops/reduce_member.h"

static __attribute__((noinline)) void run_tasks(reader *in, global uchar *out, place origin,
                                                long count, DIVISOR divisor, long first_task,
                                                long end_task) {
    const request *const asked = in->asked;
    const layout *const shape = &asked->shape;
    const int lanes = asked->is_across ? LESSER(shape->across.extent, LANES) : 1;
    const int listed = LESSER(shape->chunk, shape->along.extent) * (asked->is_across ? LANES : 1);
    SCALAR_LOOP for (int k = 0; k < asked->inputs; k++)
        SCALAR_LOOP for (int i = 0; i < listed; i++)
            in->offsets[k][i] = !asked->is_across ? i * shape->along.stride[k]
                                : i / LANES * shape->along.stride[k]
                                      + LESSER(i % LANES, lanes - 1) * shape->across.stride[k];
    const int position_step = shape->along.stride[POSITION];
    in->step = position_step * (asked->is_across ? 1 : LANES);
    in->lane_positions = BY_LANE(int, LANE_NUMBER, int) * (asked->is_across ? 0 : position_step);
    long output = first_task / shape->tiles, tile = first_task % shape->tiles;
    place corner = moved_over(origin, shape->kept, KEPT_AXES, output);
    SCALAR_LOOP for (long task = first_task; task < end_task; task++) {
        // The last tile steps back to fit, and leaves the outputs of the one before.
        const long column = LESSER(tile * lanes, shape->across.extent - lanes);
        in->corner = moved(corner, &shape->across, column);
        in->pass = in->begin = 0;
#define REDUCER_CASE(code, name) \
    case code: reduce_##name(in, out, tile * lanes - column, lanes, count, divisor); break;
        switch (asked->reducer) { REDUCERS(REDUCER_CASE) }
        if (++tile == shape->tiles)
            tile = 0, corner = moved_over(origin, shape->kept, KEPT_AXES, ++output);
    }
}

// The constants are those of map_general.cl, and are not used.
#define INPUT(k) global uchar *in##k, long start##k, VALUE constant##k

GENERAL_KERNEL reduce(INPUT(0), INPUT(1), global uchar *out, long out_start, long first_position,
                      request asked, long count, DIVISOR divisor) {
    reader in;
    in.asked = &asked, in.arrays[0] = in0, in.arrays[1] = in1;
    const place origin = {{start0, start1, out_start, first_position}};
    const long tasks = asked.shape.tasks;
    run_tasks(&in, out, origin, count, divisor, clsize_block_start(tasks, clsize_item_id()),
              clsize_block_start(tasks, clsize_item_id() + 1));
}
