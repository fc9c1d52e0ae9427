// Combines rows of values into an array at offsets that may repeat, as NumPy's `ufunc.at` does.
//
// With IN_ORDER one work-item takes the rows in turn. Otherwise they come sorted by offset.
// fold_runs then reduces each run of equal offsets into its first row, by a tree that depends only
// on the offsets, and `combine` applies those rows. So the result is the same at every launch.
//
// SCALAR, FOLD, APPLY   the type, and the functions that join two values, and an element and a value
#include "array/functions.h"
#include "include/clsize.h"

#define STARTS_RUN(row) (!(row) || offsets[row] != offsets[(row) - 1])

// Before: a row that starts a run, or is a multiple of `gap`, holds the fold of its run from
// there to the next such multiple. After: the same for FAN_IN * gap. All are powers of two.
kernel void fold_runs(global SCALAR *values, global const long *offsets, long rows, long columns,
                      long gap) {
    CLSIZE_GRID_STRIDE(task, rows * columns) {
        const long row = task / columns, wider = FAN_IN * gap;
        if ((row & (wider - 1)) && !STARTS_RUN(row)) continue;
        const long end = min(rows, (row | (wider - 1)) + 1);
        for (long next = (row | (gap - 1)) + 1; next < end; next += gap) {
            if (offsets[next] != offsets[row]) break;
            values[task] = FOLD(values[task], values[task + (next - row) * columns]);
        }
    }
}

// An element's place in `x` is the sum of its row's offset and its column's.
kernel void combine(global SCALAR *x, long x_start, global const long *offsets, long offsets_start,
                    global const long *column_offsets, global const SCALAR *values,
                    long values_start, long row_step, long column_step, long rows, long columns) {
    x += x_start, offsets += offsets_start, values += values_start;
#define COMBINE(row, column)                                                  \
    {                                                                         \
        global SCALAR *element = x + offsets[row] + column_offsets[column];   \
        *element = APPLY(*element, values[row * row_step + column * column_step]); \
    }
#if IN_ORDER
    if (columns == 1) for (long row = 0; row < rows; row++) COMBINE(row, 0)
    else for (long row = 0; row < rows; row++)
        for (long column = 0; column < columns; column++) COMBINE(row, column)
#else
    CLSIZE_GRID_STRIDE(task, rows * columns) {
        const long row = task / columns, column = task % columns;
        if (STARTS_RUN(row)) COMBINE(row, column)
    }
#endif
}
