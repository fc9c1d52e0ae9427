// One map for CPUs that serves a whole group of functions, any input types and any layout, so that
// a script compiles little. FUNCTIONS(F) calls F(code, expression, kind of result) for each.
//
// A task is one block: all the `reduced` axes by a chunk of `along`. Vectors are read and written
// in place where an operand is dense in the block and has the type VALUE. Otherwise they pass
// through a buffer, by a table of offsets that is the same for every block. If no array needs its
// buffer, up to `stretch` whole blocks run as one.
#include "ops/prelude.h"
#include "math/functions.h"
#include "ops/buffers.h"

// As clsize.ops.general packs it.
typedef struct {
    layout shape;
    long function, run, stretch, types[OUTPUT + 1], spacings[OUTPUT + 1];
} request;

static __attribute__((noinline)) void list_offsets(long *offsets, const layout *shape, int k) {
    int count = 1;
    offsets[0] = 0;
    SCALAR_LOOP for (int d = 0; d <= REDUCED_AXES; d++) {
        const axis *direction = d < REDUCED_AXES ? shape->reduced + d : &shape->along;
        const int total = count * (d < REDUCED_AXES ? direction->extent : shape->chunk);
        SCALAR_LOOP for (int i = count; i < total; i++)
            offsets[i] = offsets[i - count] + direction->stride[k];
        count = total;
    }
}

// Each operand's first `in_place` vectors are in its memory, and the others in its buffer.
static __attribute__((noinline)) void run_block(int function, int vectors,
                                                const block *blocks, const int *in_place,
                                                buffer *buffers) {
    global uchar *const m0 = blocks[0].memory, *const m1 = blocks[1].memory;
    global uchar *const m2 = blocks[2].memory, *const out = blocks[OUTPUT].memory;
    const int n0 = in_place[0], n1 = in_place[1], n2 = in_place[2], n_out = in_place[OUTPUT];
#define LAST_VECTOR (BLOCK / LANES - 1)  // a constant's buffer serves again and again
#define OPERAND(k) \
    (v < n##k ? load_number(m##k, v) : buffered_number(buffers + k, v & LAST_VECTOR))
#define FUNCTION_CASE(code, expression, result_kind)                   \
    case code:                                                         \
        SCALAR_LOOP for (long v = 0; v < vectors; v++) {               \
            const scalar result = expression;                          \
            if (v < n_out) store_##result_kind(out, v, result);        \
            else buffer_##result_kind(buffers + OUTPUT, v, result);    \
        }                                                              \
        break;
    switch (function) { FUNCTIONS(FUNCTION_CASE) }
}

// An input is an array, or else a constant.
#define INPUT(k) global uchar *in##k, long start##k, VALUE constant##k

static __attribute__((noinline)) void run_tasks(const request *asked, global uchar *const *arrays,
                                                place origin, const VALUE *constants,
                                                long first_task, long end_task) {
    const layout *const shape = &asked->shape;
    buffer buffers[OUTPUT + 1];
    long offsets[OUTPUT + 1][BLOCK];
    block blocks[OUTPUT + 1];
    int in_place[OUTPUT + 1] = {0};
    const int largest = shape->chunk * shape->passes;
    SCALAR_LOOP for (int k = 0; k <= OUTPUT; k++) {
        blocks[k] = (block){0, offsets[k], asked->types[k], asked->spacings[k], asked->run};
        fill_buffer(buffers + k, largest, k < OUTPUT ? constants[k] : constants[0]);
        if (asked->spacings[k] > REPEATED) list_offsets(offsets[k], shape, k);
    }
    long output = first_task / shape->chunks, chunk = first_task % shape->chunks;
    long corner[OUTPUT + 1];
    int last_count = 0;
    SCALAR_LOOP for (long task = first_task; task < end_task;) {
        if (task == first_task || chunk == 0) {
            const place at = moved_over(origin, shape->kept, KEPT_AXES, output);
            UNROLLED for (int k = 0; k <= OUTPUT; k++) corner[k] = at.in[k];
        }
        const long begin = chunk * shape->chunk;
        const long ahead = LESSER(end_task - task, shape->chunks - 1 - chunk);
        const long taken = ahead ? LESSER(ahead, asked->stretch) : 1;
        const int count = LESSER(taken * shape->chunk, shape->along.extent - begin) * shape->passes;
        SCALAR_LOOP for (int k = 0; k <= OUTPUT; k++) {
            if (!arrays[k]) continue;
            const int type = asked->types[k], spacing = asked->spacings[k];
            const long first = corner[k] + begin * shape->along.stride[k];
            global uchar *const here = arrays[k] + first * SIZE_OF(type);
            // An operand that is broadcast over the blocks stays in its buffer.
            const bool is_buffered = here == blocks[k].memory && count == last_count;
            blocks[k].memory = here;
            const bool has_vectors = spacing == DENSE && (type == VALUE_CODE || k == OUTPUT);
            in_place[k] = has_vectors ? count / LANES : 0;
            if (k < OUTPUT && !is_buffered && in_place[k] * LANES < count)
                read_block(buffers + k, blocks + k, in_place[k] * LANES, count);
        }
        run_block(asked->function, (count + LANES - 1) / LANES, blocks, in_place, buffers);
        if (in_place[OUTPUT] * LANES < count)
            move_out((uchar *)(buffers + OUTPUT), blocks + OUTPUT, in_place[OUTPUT] * LANES, count);
        last_count = count;
        task += taken, chunk += taken;
        if (chunk == shape->chunks) chunk = 0, output++;
    }
}

GENERAL_KERNEL map(INPUT(0), INPUT(1), INPUT(2), global uchar *out, long out_start,
                   long first_position, request asked) {
    global uchar *const arrays[] = {in0, in1, in2, out};
    const place origin = {{start0, start1, start2, out_start}};
    const long tasks = asked.shape.tasks;
    const VALUE constants[] = {constant0, constant1, constant2};
    run_tasks(&asked, arrays, origin, constants, clsize_block_start(tasks, clsize_item_id()),
              clsize_block_start(tasks, clsize_item_id() + 1));
}
