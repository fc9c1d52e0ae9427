/* A twin's wrapper for a compiler that vectorises loops: each real work-item runs a block of the
 * user's. X is the axis along which memory is contiguous, and ids count from the range's offset.
 *
 * The interior of each row is a loop of its own, in which the compiler knows the bounds of the ids
 * and so drops bounds checks and border cases. The rest of the row runs a general copy. */

#define CLSIZE_BLOCK(axis, real, first, end) \
    const clsize_index_t first = CLSIZE_BLOCK_##axis >= CLSIZE_SIZE_##axis \
        ? 0 : (clsize_index_t)clsize_real_id(real) * CLSIZE_BLOCK_##axis; \
    const clsize_index_t end = CLSIZE_SIZE_##axis - first < CLSIZE_BLOCK_##axis \
        ? CLSIZE_SIZE_##axis : first + CLSIZE_BLOCK_##axis; \
    CLSIZE_ASSUME(first >= 0); \
    CLSIZE_ASSUME(first < CLSIZE_SIZE_##axis)

/* The interior's loop counts from the middle of the row. From 0, with a width of 512, LLVM would
 * turn `y * 512 + x` into `y << 9 | x`, and then gather what it could have loaded. */
#define CLSIZE_MIDDLE (CLSIZE_KNOWS_RANGE ? CLSIZE_SIZE_X / 2 : 0)

/* Where LLVM can prove the loop's assumptions, it drops them before they remove the clamps. */
#define CLSIZE_UNSEEN (CLSIZE_KNOWS_RANGE && CLSIZE_BLOCK_X < CLSIZE_SIZE_X ? (int)CLSIZE_ZERO : 0)

/* The clamps change nothing, but unlike an assumption they show an id's bounds to every pass of
 * LLVM. It simplifies this function first, and drops them once it has inlined it in the loop. */
static inline CLSIZE_INLINE void clsize_inside(
    clsize_index_t clsize_x, clsize_index_t clsize_y, clsize_index_t clsize_z, CLSIZE_PARAMETERS)
{
    clsize_x = clsize_within(clsize_x, CLSIZE_FROM_X - CLSIZE_MIDDLE, CLSIZE_TO_X - CLSIZE_MIDDLE);
    clsize_y = clsize_within(clsize_y, CLSIZE_FROM_Y, CLSIZE_TO_Y);
    clsize_z = clsize_within(clsize_z, CLSIZE_FROM_Z, CLSIZE_TO_Z);
    CLSIZE_RUN(clsize_x + CLSIZE_MIDDLE, clsize_y, clsize_z);
}

__kernel void clsize_twin(CLSIZE_PARAMETERS)
{
    CLSIZE_BLOCK(X, 0, clsize_x0, clsize_x1);
    CLSIZE_BLOCK(Y, 1, clsize_y0, clsize_y1);
    CLSIZE_BLOCK(Z, 2, clsize_z0, clsize_z1);
    _Pragma("nounroll")
    for (clsize_index_t clsize_z = clsize_z0; clsize_z < clsize_z1; clsize_z++)
    _Pragma("nounroll")
    for (clsize_index_t clsize_y = clsize_y0; clsize_y < clsize_y1; clsize_y++) {
        clsize_index_t clsize_from = clsize_x0, clsize_to = clsize_x0;
        if (CLSIZE_IS_INSIDE(Y, clsize_y) && CLSIZE_IS_INSIDE(Z, clsize_z)) {
            clsize_from = clsize_x0 > CLSIZE_FROM_X ? clsize_x0 : CLSIZE_FROM_X;
            clsize_to = clsize_x1 < CLSIZE_TO_X ? clsize_x1 : CLSIZE_TO_X;
            CLSIZE_LOOP_HINT
            for (clsize_index_t clsize_x = (clsize_from - CLSIZE_MIDDLE) ^ CLSIZE_UNSEEN;
                 clsize_x < clsize_to - CLSIZE_MIDDLE; clsize_x++) {
                CLSIZE_ASSUME(clsize_x >= CLSIZE_FROM_X - CLSIZE_MIDDLE);
                CLSIZE_ASSUME(clsize_x < CLSIZE_TO_X - CLSIZE_MIDDLE);
                clsize_inside(clsize_x, clsize_y, clsize_z, CLSIZE_ARGUMENTS);
            }
        }
#if CLSIZE_HAS_BORDER
        const int clsize_done = clsize_to > clsize_from ? clsize_to - clsize_from : 0;
        _Pragma("clang loop vectorize(disable) unroll(disable)")
        for (int clsize_n = clsize_x0; clsize_n < clsize_x1 - clsize_done; clsize_n++) {
            const int clsize_x = clsize_n < clsize_from ? clsize_n : clsize_n + clsize_done;
            CLSIZE_RUN(clsize_x, clsize_y, clsize_z);
        }
#endif
    }
}
