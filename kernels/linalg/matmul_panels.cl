// Products of matrices of any size on a CPU. A job is a block of c. It copies DEPTH rows of b at a
// time into panels, VECTORS vectors wide, that stay in the second cache, and sweeps a register tile
// of TILE_ROWS rows across them. All three operands are thus walked along their rows.
//
// STEP         the unroll factor of the innermost loop
// A_IN_ROWS    the entries of a's rows are adjacent
#include "linalg/stack.h"

#define PANEL (VECTORS * LANES)
#define FOR_EACH_VECTOR(v) ALWAYS_UNROLL for (int v = 0; v < VECTORS; v++)
#define FOR_EACH_ROW(i) ALWAYS_UNROLL for (int i = 0; i < TILE_ROWS; i++)

// Columns past the edge are zero. The spare row keeps the panels in different cache sets.
#define PANEL_WORDS(depth) (((depth) + 1) * VECTORS)

INLINE void pack_panels(global scalar *panels, global const number *b, long8 layout, int depth,
                        int width) {
    int whole = layout.s2 == 1 ? width / PANEL : 0;
    for (int k = 0; k < depth; k++)
        for (int p = 0; p < whole; p++)
            FOR_EACH_VECTOR(v)
                panels[p * PANEL_WORDS(depth) + k * VECTORS + v] =
                    load_adjacent(b + k * layout.s1 + p * PANEL + v * LANES);
    for (int j = whole * PANEL; j < width || j % PANEL; j++) {
        global scalar *column = panels + j / PANEL * PANEL_WORDS(depth) + j % PANEL / LANES;
        for (int k = 0; k < depth; k++)
            set_lane(column + k * VECTORS, j % LANES,
                     j < width ? b[k * layout.s1 + j * layout.s2] : (number)0);
    }
}

INLINE void multiply_tile(global const number *a, long8 a_layout, global const scalar *panel,
                          global number *c, long8 c_layout, int height, int width, int depth,
                          bool adds) {
    global const number *rows[TILE_ROWS];
    scalar sums[TILE_ROWS][VECTORS];
    FOR_EACH_ROW(i) {
        rows[i] = a + lesser(i, height - 1) * a_layout.s1;
        FOR_EACH_VECTOR(v) sums[i][v] = SCALAR_ZERO;
    }
    long step = A_IN_ROWS ? 1 : a_layout.s2;
    UNROLL_BY(STEP) for (long k = 0; k < depth; k++)
        FOR_EACH_ROW(i) FOR_EACH_VECTOR(v)
            sums[i][v] = plus_times(sums[i][v], spread(rows[i][k * step]), panel[k * VECTORS + v]);

    if (width == PANEL && c_layout.s2 == 1) {
        FOR_EACH_ROW(i) FOR_EACH_VECTOR(v) {
            global number *place = c + i * c_layout.s1 + v * LANES;
            if (i < height)
                store_adjacent(adds ? plus(load_adjacent(place), sums[i][v]) : sums[i][v], place);
        }
        return;
    }
    Numbers entries[TILE_ROWS][VECTORS];
    FOR_EACH_ROW(i) FOR_EACH_VECTOR(v) entries[i][v] = numbers_of(sums[i][v]);
    NEVER_UNROLL for (int i = 0; i < height; i++)
        NEVER_UNROLL for (int j = 0; j < width; j++) {
            global number *place = c + i * c_layout.s1 + j * c_layout.s2;
            number entry = ((number *)entries[i])[j];
#if BOOLEAN
            *place = adds ? *place | entry : entry;
#else
            *place = adds ? *place + entry : entry;
#endif
        }
}

KERNEL matmul(BATCH, INPUT(a), INPUT(b), OUTPUT(c)) {
    long m = batch.s5, n = batch.s6, inner = batch.s7;
    long across = (n + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS, down = (m + BLOCK_ROWS - 1) / BLOCK_ROWS;
    long first = get_global_id(0) * rounds_of(batch);
    long end = min(first + rounds_of(batch), count_of(batch) * down * across);
    global scalar *panels =
        workspace + get_global_id(0) * (BLOCK_COLUMNS / PANEL * PANEL_WORDS(DEPTH));
    for (long job = first; job < end; job++) {
        long index = job / across / down;
        long left = job % across * BLOCK_COLUMNS, top = job / across % down * BLOCK_ROWS;
        int width = min(n - left, (long)BLOCK_COLUMNS), height = min(m - top, (long)BLOCK_ROWS);
        global const number *rows = a + offset_of(SHAPE(a, 0, 0), index) + top * a_layout.s1;
        global const number *columns = b + offset_of(SHAPE(b, 0, 0), index) + left * b_layout.s2;
        global number *block =
            c + offset_of(SHAPE(c, 0, 0), index) + top * c_layout.s1 + left * c_layout.s2;
        for (long k = 0; k < inner; k += DEPTH) {
            int depth = min(inner - k, (long)DEPTH);
            pack_panels(panels, columns + k * b_layout.s1, b_layout, depth, width);
            for (int i = 0; i < height; i += TILE_ROWS)
                for (int j = 0; j < width; j += PANEL)
                    multiply_tile(rows + i * a_layout.s1 + k * a_layout.s2, a_layout,
                                  panels + j / PANEL * PANEL_WORDS(depth),
                                  block + i * c_layout.s1 + j * c_layout.s2, c_layout,
                                  lesser(height - i, TILE_ROWS), lesser(width - j, PANEL), depth,
                                  k > 0);
        }
    }
}
