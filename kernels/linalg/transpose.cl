// Copies matrices to their transposes. A job is MATRICES tiles of TILE_ROWS x TILE_COLUMNS entries,
// at one place in successive matrices. A group turns them in local memory, so that it both reads
// and writes along rows; a lone work-item leaves that to the cache.
//
// ITEM         an unsigned type of the entries' size
#include "linalg/stack.h"

typedef struct {
    ulong first, second;
} Pair;  // a complex128, which is less strictly aligned than a ulong2

#define AREA (TILE_ROWS * TILE_COLUMNS)
#define PITCH (TILE_COLUMNS | 1)

KERNEL transpose(BATCH, INPUT_OF(ITEM, a), OUTPUT_OF(ITEM, b)) {
    long m = batch.s5, n = batch.s6;
    long down = (m + TILE_ROWS - 1) / TILE_ROWS, across = (n + TILE_COLUMNS - 1) / TILE_COLUMNS;
    long jobs = (count_of(batch) + MATRICES - 1) / MATRICES * down * across;
    long first_job = get_group_id(0) * rounds_of(batch);
    long end = min(first_job + rounds_of(batch), jobs);
#if GROUP > 1
    local ITEM tiles[MATRICES * TILE_ROWS * PITCH];
#endif
    for (long job = first_job; job < end; job++) {
        long first = job / across / down * MATRICES;
        long top = job / across % down * TILE_ROWS, left = job % across * TILE_COLUMNS;
        int height = min(m - top, (long)TILE_ROWS), width = min(n - left, (long)TILE_COLUMNS);
        int matrices = min(count_of(batch) - first, (long)MATRICES);
#define SOURCE(t, i, j) \
    a[offset_of(SHAPE(a, 0, 0), first + t) + (top + i) * a_layout.s1 + (left + j) * a_layout.s2]
#define TARGET(t, i, j) \
    b[offset_of(SHAPE(b, 0, 0), first + t) + (left + j) * b_layout.s1 + (top + i) * b_layout.s2]
#if GROUP == 1
        for (int t = 0; t < matrices; t++)
            for (int j = 0; j < TILE_COLUMNS && j < width; j++) {
                if (height == TILE_ROWS)
                    for (int i = 0; i < TILE_ROWS; i++) TARGET(t, i, j) = SOURCE(t, i, j);
                else
                    for (int i = 0; i < height; i++) TARGET(t, i, j) = SOURCE(t, i, j);
            }
#else
#define FOR_OWN_ENTRIES(e) \
    UNROLL_BY(8) for (uint e = item_in_group(); e < MATRICES * AREA; e += GROUP)
        FOR_OWN_ENTRIES(e) {
            int t = e / AREA, i = e % AREA / TILE_COLUMNS, j = e % TILE_COLUMNS;
            tiles[(t * TILE_ROWS + i) * PITCH + j] =
                SOURCE(lesser(t, matrices - 1), lesser(i, height - 1), lesser(j, width - 1));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_OWN_ENTRIES(e) {
            int t = e / AREA, j = e % AREA / TILE_ROWS, i = e % TILE_ROWS;
            if (t < matrices && i < height && j < width)
                TARGET(t, i, j) = tiles[(t * TILE_ROWS + i) * PITCH + j];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
}
