// A CPU's 2-norms are first found by plain sums of squares. This passes on those that can be
// trusted, and sums again, scaled, the few whose squares may have overflowed or vanished.
// The entries under one norm are a matrix of batch.s5 rows and batch.s6 columns.
#include "linalg/stack.h"

#if DOUBLE
#define LEAST_TRUSTED 0x1p-400
#define SHIFT 0x1p600
#else
#define LEAST_TRUSTED 0x1p-40f
#define SHIFT 0x1p90f
#endif

// Kahan's summation, as the sum may be long.
INLINE real sum_of_squares(global const number *x, Stack stack, real scale) {
    real sum = 0, excess = 0;
    for (long i = 0; i < stack.batch.s5; i++)
        for (long j = 0; j < stack.batch.s6; j++) {
            real term = squared(scaled(x[i * row_stride(stack) + j * column_stride(stack)], scale));
            if (term == 0) continue;
            if (term == INFINITY) return term;
            real wanted = term - excess, total = sum + wanted;
            excess = (total - sum) - wanted;
            sum = total;
        }
    return sum;
}

KERNEL rescale_norms(BATCH, INPUT(x), INPUT_OF(real, plain), OUTPUT_OF(real, norms)) {
    long first = get_global_id(0) * rounds_of(batch);
    long end = min(first + rounds_of(batch), count_of(batch));
    Stack stack = SHAPE(x, 0, 0);
    for (long index = first; index < end; index++) {
        real norm = plain[offset_of(SHAPE(plain, 1, 1), index)];
        if (norm < LEAST_TRUSTED || norm == INFINITY) {
            real scale = norm == INFINITY ? 1 / SHIFT : SHIFT;
            norm = sqrt(sum_of_squares(x + offset_of(stack, index), stack, scale)) / scale;
        }
        norms[offset_of(SHAPE(norms, 1, 1), index)] = norm;
    }
}
