/* A twin's wrapper for a compiler that vectorises loops: each real work-item runs a block of the
 * user's. X is the axis along which memory is contiguous, and ids count from the range's offset.
 *
 * In each row of a block, a stretch of CLSIZE_STRETCH interior items is a loop of its own, in which
 * the compiler knows the bounds of the ids and so drops bounds checks and border cases. The first
 * and the last block of a row also run what lies beyond the stretches, on a general copy. */

#define CLSIZE_BLOCK(axis, number, first, end) \
    const clsize_index_t first = CLSIZE_BLOCK_##axis >= CLSIZE_SIZE_##axis \
        ? 0 : number * CLSIZE_BLOCK_##axis; \
    const clsize_index_t end = CLSIZE_SIZE_##axis - first < CLSIZE_BLOCK_##axis \
        ? CLSIZE_SIZE_##axis : first + CLSIZE_BLOCK_##axis

#if CLSIZE_KNOWS_RANGE

typedef int clsize_index_t;

/* The loop counts from the middle of a stretch. From 0, with a width of 512, LLVM would turn
 * `y * 512 + x` into `y << 9 | x`, and then gather what it could have loaded. */
#define CLSIZE_LOW (-(CLSIZE_STRETCH / 2))
#define CLSIZE_HIGH (CLSIZE_LOW + CLSIZE_STRETCH)

/* Where that is always so, work that all items share leaves the loop over rows too. */
#define CLSIZE_HAS_STRETCH(axis, id) \
    (CLSIZE_TO_##axis - CLSIZE_FROM_##axis == CLSIZE_SIZE_##axis \
     || ((id) >= CLSIZE_FROM_##axis && (id) < CLSIZE_TO_##axis))

/* The clamps change nothing, but unlike an assumption they show an id's bounds to every pass of
 * LLVM. It simplifies this function first, and drops them once it has inlined it in the loop. */
static inline CLSIZE_INLINE void
clsize_inside(int clsize_block, int clsize_step, int clsize_y, int clsize_z, CLSIZE_PARAMETERS)
{
    const int clsize_x = CLSIZE_FROM_X - CLSIZE_LOW
        + clsize_within(clsize_block, 0, CLSIZE_STRETCHES) * CLSIZE_STRETCH
        + clsize_within(clsize_step, CLSIZE_LOW, CLSIZE_HIGH);
    clsize_y = clsize_within(clsize_y, CLSIZE_FROM_Y, CLSIZE_TO_Y);
    clsize_z = clsize_within(clsize_z, CLSIZE_FROM_Z, CLSIZE_TO_Z);
    CLSIZE_RUN(clsize_x, clsize_y, clsize_z);
}

static inline CLSIZE_INLINE void
clsize_row(int clsize_block, int clsize_y, int clsize_z, CLSIZE_PARAMETERS)
{
    clsize_block = CLSIZE_STRETCHES > 1 ? clsize_block : 0;
    int clsize_done = 0;
    if (CLSIZE_HAS_STRETCH(Y, clsize_y) && CLSIZE_HAS_STRETCH(Z, clsize_z)) {
        CLSIZE_LOOP_HINT
        for (int clsize_step = CLSIZE_LOW; clsize_step < CLSIZE_HIGH; clsize_step++) {
            CLSIZE_ASSUME(clsize_step >= CLSIZE_LOW);
            CLSIZE_ASSUME(clsize_step < CLSIZE_HIGH);
            clsize_inside(clsize_block, clsize_step, clsize_y, clsize_z, CLSIZE_ARGUMENTS);
        }
        clsize_done = CLSIZE_STRETCH;
    }
#if CLSIZE_HAS_BORDER || CLSIZE_STRETCHES * CLSIZE_STRETCH < CLSIZE_SIZE_X
    const int clsize_from = CLSIZE_FROM_X + clsize_block * CLSIZE_STRETCH;
    const int clsize_end
        = clsize_block == CLSIZE_STRETCHES - 1 ? CLSIZE_SIZE_X : clsize_from + CLSIZE_STRETCH;
    _Pragma("clang loop vectorize(disable) unroll(disable)")
    for (int clsize_n = clsize_block ? clsize_from : 0; clsize_n < clsize_end - clsize_done;
         clsize_n++) {
        const int clsize_x = clsize_n < clsize_from ? clsize_n : clsize_n + clsize_done;
        CLSIZE_RUN(clsize_x, clsize_y, clsize_z);
    }
#endif
}

#else

typedef long clsize_index_t;

static inline CLSIZE_INLINE void
clsize_row(long clsize_block, long clsize_y, long clsize_z, CLSIZE_PARAMETERS)
{
    CLSIZE_BLOCK(X, clsize_block, clsize_x0, clsize_x1);
    for (long clsize_x = clsize_x0; clsize_x < clsize_x1; clsize_x++)
        CLSIZE_RUN(clsize_x, clsize_y, clsize_z);
}

#endif

CLSIZE_ONCE void clsize_rows(clsize_index_t clsize_i, clsize_index_t clsize_j,
                             clsize_index_t clsize_k, CLSIZE_PARAMETERS)
{
    /* Never true. It asks for the zero here, so that no loop below has to. */
    if (CLSIZE_ZERO == ~0u)
        return;
    CLSIZE_BLOCK(Y, clsize_j, clsize_y0, clsize_y1);
    CLSIZE_BLOCK(Z, clsize_k, clsize_z0, clsize_z1);
    _Pragma("nounroll")
    for (clsize_index_t clsize_z = clsize_z0; clsize_z < clsize_z1; clsize_z++) {
        _Pragma("nounroll")
        for (clsize_index_t clsize_y = clsize_y0; clsize_y < clsize_y1; clsize_y++)
            clsize_row(clsize_i, clsize_y, clsize_z, CLSIZE_ARGUMENTS);
    }
}

__kernel void clsize_twin(CLSIZE_PARAMETERS)
{
    clsize_rows(clsize_real_id(0), clsize_real_id(1), clsize_real_id(2), CLSIZE_ARGUMENTS);
}
