/* A twin's wrapper for a GPU, which runs neighbouring work-items in the lanes of a warp. The
 * launch is padded and guarded. X is the axis along which memory is contiguous, and ids count from
 * the range's offset.
 *
 * Each real work-item runs CLSIZE_ITEMS of the user's: in consecutive rows, which can then share
 * their loads, or CLSIZE_SPACING apart along X. When all lie in the interior, they run unrolled in
 * a branch where the compiler knows the bounds of the ids. */

#define CLSIZE_DX CLSIZE_SPACING
#define CLSIZE_DY (CLSIZE_SPACING == 0)
#define CLSIZE_END(axis) (CLSIZE_TO_##axis - (CLSIZE_ITEMS - 1) * CLSIZE_D##axis)
#define CLSIZE_ASSUME_INSIDE(axis, id) \
    CLSIZE_ASSUME((id) >= CLSIZE_FROM_##axis); \
    CLSIZE_ASSUME((id) < CLSIZE_TO_##axis)

/* The clamps and the assumptions change nothing. Each lets LLVM drop tests that the other keeps. */
static inline CLSIZE_INLINE void
clsize_inside(int clsize_x, int clsize_y, int clsize_z, CLSIZE_PARAMETERS)
{
    clsize_x = clsize_within(clsize_x, CLSIZE_FROM_X, CLSIZE_END(X));
    clsize_y = clsize_within(clsize_y, CLSIZE_FROM_Y, CLSIZE_END(Y));
    clsize_z = clsize_within(clsize_z, CLSIZE_FROM_Z, CLSIZE_TO_Z);
    _Pragma("unroll") for (int clsize_n = 0; clsize_n < CLSIZE_ITEMS; clsize_n++) {
        const int clsize_i = clsize_x + clsize_n * CLSIZE_DX;
        const int clsize_j = clsize_y + clsize_n * CLSIZE_DY;
        CLSIZE_ASSUME_INSIDE(X, clsize_i);
        CLSIZE_ASSUME_INSIDE(Y, clsize_j);
        CLSIZE_ASSUME_INSIDE(Z, clsize_z);
        CLSIZE_RUN(clsize_i, clsize_j, clsize_z);
    }
}

__kernel void clsize_twin(CLSIZE_PARAMETERS)
{
    const size_t clsize_lane = clsize_real_id(0);
#if CLSIZE_SPACING
    const int clsize_x = clsize_lane / CLSIZE_SPACING * (CLSIZE_SPACING * CLSIZE_ITEMS)
        + clsize_lane % CLSIZE_SPACING;
    const int clsize_y = clsize_real_id(1);
#else
    const int clsize_x = clsize_lane, clsize_y = clsize_real_id(1) * CLSIZE_ITEMS;
#endif
    const int clsize_z = clsize_real_id(2);

    if (clsize_x >= CLSIZE_FROM_X && clsize_x < CLSIZE_END(X) && clsize_y >= CLSIZE_FROM_Y
        && clsize_y < CLSIZE_END(Y) && CLSIZE_IS_INSIDE(Z, clsize_z)) {
        clsize_inside(clsize_x, clsize_y, clsize_z, CLSIZE_ARGUMENTS);
        return;
    }
#if CLSIZE_HAS_BORDER || CLSIZE_ITEMS > 1
    _Pragma("unroll 1") for (int clsize_n = 0; clsize_n < CLSIZE_ITEMS; clsize_n++) {
        const int clsize_i = clsize_x + clsize_n * CLSIZE_DX;
        const int clsize_j = clsize_y + clsize_n * CLSIZE_DY;
        if (clsize_i < CLSIZE_SIZE_X && clsize_j < CLSIZE_SIZE_Y && clsize_z < CLSIZE_SIZE_Z)
            CLSIZE_RUN(clsize_i, clsize_j, clsize_z);
    }
#endif
}
