/* A twin's wrapper for a compiler that vectorises loops: each real work-item runs a block of the
 * user's. X is the axis along which memory is contiguous, and ids count from the range's offset.
 *
 * The interior of each row is a loop of its own, in which the compiler knows the bounds of the ids
 * and so drops bounds checks and border cases. The rest of the row runs a general copy. */

#define CLSIZE_BLOCK(axis, real, first, end) \
    const clsize_index_t first = (clsize_index_t)clsize_real_id(real) * CLSIZE_BLOCK_##axis; \
    const clsize_index_t end = CLSIZE_SIZE_##axis - first < CLSIZE_BLOCK_##axis \
        ? CLSIZE_SIZE_##axis : first + CLSIZE_BLOCK_##axis; \
    CLSIZE_ASSUME(first >= 0); \
    CLSIZE_ASSUME(first < CLSIZE_SIZE_##axis)

__kernel void clsize_twin(CLSIZE_PARAMETERS)
{
    CLSIZE_BLOCK(X, 0, clsize_x0, clsize_x1);
    CLSIZE_BLOCK(Y, 1, clsize_y0, clsize_y1);
    CLSIZE_BLOCK(Z, 2, clsize_z0, clsize_z1);
    _Pragma("nounroll") for (clsize_index_t clsize_z = clsize_z0; clsize_z < clsize_z1; clsize_z++)
    _Pragma("nounroll") for (clsize_index_t clsize_y = clsize_y0; clsize_y < clsize_y1; clsize_y++) {
        clsize_index_t clsize_from = clsize_x0, clsize_to = clsize_x0;
        if (CLSIZE_IS_INSIDE(Y, clsize_y) && CLSIZE_IS_INSIDE(Z, clsize_z)) {
            clsize_from = clsize_x0 > CLSIZE_FROM_X ? clsize_x0 : CLSIZE_FROM_X;
            clsize_to = clsize_x1 < CLSIZE_TO_X ? clsize_x1 : CLSIZE_TO_X;
            CLSIZE_LOOP_HINT
            for (clsize_index_t clsize_x = clsize_from; clsize_x < clsize_to; clsize_x++) {
                CLSIZE_ASSUME_INSIDE(clsize_x, clsize_y, clsize_z);
                CLSIZE_RUN(clsize_x, clsize_y, clsize_z);
            }
        }
#if CLSIZE_HAS_BORDER
        const int clsize_done = clsize_to > clsize_from ? clsize_to - clsize_from : 0;
        _Pragma("clang loop vectorize(disable) unroll(disable)")
        for (int clsize_n = clsize_x0; clsize_n < clsize_x1 - clsize_done; clsize_n++)
            CLSIZE_RUN(clsize_n < clsize_from ? clsize_n : clsize_n + clsize_done, clsize_y, clsize_z);
#endif
    }
}
