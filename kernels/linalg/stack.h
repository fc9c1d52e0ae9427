// How a kernel is told about a batch, and about each stack of matrices in it.
//
// GROUP        work-items in a group
// AXES         axes of the batch that could not be merged, 1 to 4
// LAYOUT_name  STRIDED, DENSE or TRANSPOSED, for each stack
// POCL         the compiler is PoCL's
// REDOES       take only the matrices whose status in a launch with DOUBTS was not 0
// IS_NARROW    the stacks hold single precision, though the work is DOUBLE
#pragma once

#if REDOES
#pragma OPENCL FP_CONTRACT OFF  // products round as LAPACK's do, so that the same pivots vanish
#endif

#include "math/matrix/unrolling.h"
#include "math/scalar.h"

// An entry of a stack, and a real one.
#if !IS_NARROW
typedef number stored;
typedef real stored_real;
#elif COMPLEX
typedef float2 stored;
typedef float stored_real;
#else
typedef float stored, stored_real;
#endif
#if IS_NARROW && COMPLEX
#define from_stored convert_double2
#define to_stored convert_float2
#else
#define from_stored
#define to_stored
#endif

#define STRIDED 0
#define DENSE 1       // C order, with no gaps between matrices
#define TRANSPOSED 2  // the same, but each matrix is in Fortran order

// `batch` holds the count of matrices, the extents of the three fastest axes, the jobs that each
// worker does in turn, and three sizes for kernels that are not built for one shape.
// `any_failed` is one word that is set to 1 if a matrix fails, or null if nobody will read it.
#define count_of(batch) (batch).s0
#define rounds_of(batch) (batch).s4
#if LANES > 1  // or Intel's compiler vectorises again, across work-items, in ten times the time
#define VECTOR_HINT __attribute__((vec_type_hint(lane)))
#else
#define VECTOR_HINT
#endif
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) VECTOR_HINT void
#if TEAM > 1
#define UNSHARED  // `restrict` would let a compiler keep a team's words across a barrier
#else
#define UNSHARED restrict
#endif
#define BATCH long8 batch, global scalar *UNSHARED workspace, global int *restrict any_failed

// A layout holds the offset, then the strides of rows, columns and batch axes, fastest first.
#define INPUT_OF(type, name) global const type *restrict name, long8 name##_layout
#define OUTPUT_OF(type, name) global type *restrict name, long8 name##_layout
#define INPUT(name) INPUT_OF(stored, name)
#define OUTPUT(name) OUTPUT_OF(stored, name)
#if REDOES
#define STATUS OUTPUT_OF(int, status), INPUT_OF(int, doubts)
#else
#define STATUS OUTPUT_OF(int, status)
#endif

typedef struct {
    long8 batch, layout;
    int kind, rows, columns;
} Stack;

// The two arguments, data and shape, by which functions take a stack.
#define STACK(name, rows, columns) name, SHAPE(name, rows, columns)
#define SHAPE(name, rows, columns) ((Stack){batch, name##_layout, LAYOUT_##name, rows, columns})

INLINE long row_stride(Stack stack) {
    return stack.kind == DENSE ? stack.columns : stack.kind == TRANSPOSED ? 1 : stack.layout.s1;
}

INLINE long column_stride(Stack stack) {
    return stack.kind == DENSE ? 1 : stack.kind == TRANSPOSED ? stack.rows : stack.layout.s2;
}

INLINE long offset_within(Stack stack, int i, int j) {
    return i * row_stride(stack) + j * column_stride(stack);
}

INLINE long offset_of(Stack stack, long index) {
    long8 layout = stack.layout, batch = stack.batch;
    if (stack.kind != STRIDED) return layout.s0 + index * stack.rows * stack.columns;
    long extents[3] = {batch.s1, batch.s2, batch.s3};
    long strides[4] = {layout.s3, layout.s4, layout.s5, layout.s6};
    long offset = layout.s0;
    ALWAYS_UNROLL for (int axis = 0; axis < AXES - 1; axis++) {
        // Narrow division is several times faster.
        long rest =
            count_of(batch) >> 32 ? index / extents[axis] : (uint)index / (uint)extents[axis];
        offset += (index - rest * extents[axis]) * strides[axis];
        index = rest;
    }
    return offset + index * strides[AXES - 1];
}

// Workers past the end of the batch repeat its last matrix, and store nothing.
INLINE long clamped_offset_of(Stack stack, long index) {
    long last = count_of(stack.batch) - 1;
    return offset_of(stack, index < last ? index : last);
}

// The row and column of a matrix's `element`, counted in the order of its memory.
INLINE int2 place_of(Stack stack, uint element) {
    uint rows = stack.rows, columns = stack.columns;
    if (stack.kind == TRANSPOSED) return (int2)(element % rows, element / rows);
    return (int2)(element / columns, element % columns);
}

// A word that is wanted after local memory has been filled anew. PoCL 7.1 would rather load it
// again, past the barriers, than keep it (pocl pull request 2269).
INLINE number kept(local number *word) { return POCL ? *(volatile local number *)word : *word; }

#if LANES == 1
#define load_vector(pointer) (*(pointer))
#define store_vector(value, pointer) (*(pointer) = (value))
#else
#define load_vector(pointer) JOIN(vload, LANES)(0, pointer)
#define store_vector(value, pointer) JOIN(vstore, LANES)(value, 0, pointer)
#endif

// LANES adjacent numbers.
INLINE scalar load_adjacent(global const number *from) {
    Numbers numbers;
    FOR_EACH_PART(p) numbers.vectors[p] = load_vector((global const real *)from + p * LANES);
    return scalar_of(numbers);
}

INLINE void store_adjacent(scalar value, global number *to) {
    Numbers numbers = numbers_of(value);
    FOR_EACH_PART(p) store_vector(numbers.vectors[p], (global real *)to + p * LANES);
}

// One lane of a scalar in global memory.
INLINE void set_lane(global scalar *to, int l, number value) {
#if COMPLEX
    ((global real *)to)[l] = value.x, ((global real *)to)[LANES + l] = value.y;
#else
    ((global real *)to)[l] = value;
#endif
}
