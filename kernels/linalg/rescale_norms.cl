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

INLINE bool is_in_doubt(real norm) { return (norm < LEAST_TRUSTED) | (norm == INFINITY); }

#define ITS(name) name[offset_of(SHAPE(name, 1, 1), index)]

KERNEL rescale_norms(BATCH, INPUT(x), INPUT_OF(real, plain), OUTPUT_OF(real, norms)) {
    long first = get_global_id(0) * rounds_of(batch);
    long end = min(first + rounds_of(batch), count_of(batch));
    int has_doubts = 0;
    for (long index = first; index < end; index++)  // usually all there is to do, in vectors
        has_doubts |= is_in_doubt(ITS(norms) = ITS(plain));
    Stack stack = SHAPE(x, 0, 0);
    for (long index = first; has_doubts && index < end; index++) {
        if (!is_in_doubt(ITS(plain))) continue;
        real scale = ITS(plain) == INFINITY ? 1 / SHIFT : SHIFT;
        ITS(norms) = sqrt(sum_of_squares(x + offset_of(stack, index), stack, scale)) / scale;
    }
}
