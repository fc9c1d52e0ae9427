// An elementwise map for GPUs: a grid-stride loop over vectors. A work-item loads UNROLL vectors
// before it stores any, so that enough loads are in flight. `kept` counts whole vectors. Only
// a single row may have elements left over, which follow them.
#include "ops/prelude.h"
#ifdef FUNCTION
#include "math/functions.h"
#endif
#include "ops/operands.h"

kernel void map(PARAMETERS) {
    TAKE_PARAMETERS;
    const index_t row = shape->along.extent, left = (UNSIGNED_INDEX_TYPE)row % LANES;
    const index_t vectors = KEPT_AXES == 1 && LANES > 1 ? row / LANES : shape->outputs;
    for (long block = clsize_group_id(); block < shape->tasks; block += clsize_group_count()) {
        const index_t first = (index_t)block * (UNROLL * GROUP_SIZE) + (int)get_local_id(0);
        if (first + (UNROLL - 1) * GROUP_SIZE < vectors) {
            place at[UNROLL];
            VECTOR(TERM) terms[UNROLL];
            UNROLLED for (int u = 0; u < UNROLL; u++) {
                at[u] = output_place(shape, first + u * GROUP_SIZE);
                terms[u] = terms_at(data, shape, at[u], LANES);
            }
            UNROLLED for (int u = 0; u < UNROLL; u++)
                store_lanes(data, shape, at[u], terms[u], 0, LANES);
        } else {
            NEVER_UNROLL for (index_t v = first; v < vectors + (left > 0); v += GROUP_SIZE) {
                const place at = output_place(shape, v);
                const int count = v < vectors ? LANES : left;
                store_lanes(data, shape, at, terms_at(data, shape, at, count), 0, count);
                if (v - first == (UNROLL - 1) * GROUP_SIZE) break;
            }
        }
    }
}
