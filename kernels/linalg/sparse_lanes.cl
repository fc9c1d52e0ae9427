// One CSR matrix times many vectors, on a CPU. A work-item copies LANES vectors into its workspace,
// one to a lane, after which each stored entry costs one vector load and one multiply-add.
//
// INDEX        the type of the row starts and column indices
#include "linalg/stack.h"

#define RUN 16  // entries of one vector that are moved together: a cache line or two

KERNEL sparse_matvec(BATCH, INPUT_OF(INDEX, starts), INPUT_OF(INDEX, indices), INPUT(values),
                     INPUT(x), OUTPUT(y)) {
    starts += starts_layout.s0, indices += indices_layout.s0, values += values_layout.s0;
    long rows = batch.s5, columns = batch.s6;
    global scalar *vectors = workspace + get_global_id(0) * columns;
    long first = get_global_id(0) * rounds_of(batch) * LANES;
    for (long end = min(first + rounds_of(batch) * LANES, count_of(batch)); first < end;
         first += LANES) {
        long sources[LANES], targets[LANES];
        for (int l = 0; l < LANES; l++) {
            sources[l] = clamped_offset_of(SHAPE(x, 0, 0), first + l);
            targets[l] = clamped_offset_of(SHAPE(y, 0, 0), first + l);
        }
        for (long left = 0; left < columns; left += RUN) {
            int width = min(columns - left, (long)RUN);
            NEVER_UNROLL for (int l = 0; l < LANES; l++) {
                global const number *from = x + sources[l] + left * x_layout.s2;
                UNROLL_BY(4) for (int j = 0; j < width; j++)
                    set_lane(vectors + left + j, l, from[j * x_layout.s2]);
            }
        }
        for (long top = 0; top < rows; top += RUN) {
            int height = min(rows - top, (long)RUN);
            Numbers sums[RUN];
            for (int i = 0; i < height; i++) {
                scalar sum = SCALAR_ZERO;
                NEVER_UNROLL
                for (INDEX entry = starts[top + i]; entry < starts[top + i + 1]; entry++)
                    sum = plus_times(sum, spread(values[entry]), vectors[indices[entry]]);
                sums[i] = numbers_of(sum);
            }
            NEVER_UNROLL for (int l = 0; l < LANES; l++) {
                global number *to = y + targets[l] + top;
                UNROLL_BY(4) for (int i = 0; i < height; i++) to[i] = sums[i].each[l];
            }
        }
    }
}
