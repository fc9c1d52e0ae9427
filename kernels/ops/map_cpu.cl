// An elementwise map for CPUs. A task is a tile of rows by a chunk of each; every work-item takes
// a block of tasks and runs vectors along the rows.
#include "ops/prelude.h"
#ifdef FUNCTION
#include "math/functions.h"
#endif
#include "ops/operands.h"

INLINE void map_run(operands data, const layout *shape, place at, long left) {
    // A first short vector brings streamed stores to an aligned address.
    const size_t misaligned = (size_t)(data.out + at.in[OUTPUT]) / sizeof(OUT) % LANES;
    int count = STREAMING && misaligned ? LANES - misaligned : 0;
    while (true) {
        if (LANES > 1 && count) {
            count = LESSER(count, left);
            store_lanes(data, shape, at, terms_at(data, shape, at, count), 0, count);
            at = moved(at, &shape->along, count);
            left -= count;
        }
        UNROLL_BY(UNROLL) for (; left >= LANES; left -= LANES) {
            store_lanes(data, shape, at, terms_at(data, shape, at, LANES), 0, LANES);
            at = moved(at, &shape->along, LANES);
        }
        if (!left) return;
        count = left;
    }
}

kernel void map(PARAMETERS) {
    TAKE_PARAMETERS;
    CLSIZE_GRID_BLOCK(task, shape->tasks) {
        const long band = task / shape->chunks, begin = task % shape->chunks * shape->chunk;
        const long first_row = band % shape->tiles * shape->tile;
        const long end_row = LESSER(first_row + shape->tile, shape->across.extent);
        const place corner = moved(output_place(shape, band / shape->tiles), &shape->along, begin);
        for (long row = first_row; row < end_row; row++)
            map_run(data, shape, moved(corner, &shape->across, row),
                    LESSER(shape->chunk, shape->along.extent - begin));
    }
}
