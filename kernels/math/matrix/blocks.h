// The two steps from which the blocked factorisations and triangular solves are made.
//
// PANEL        rows eliminated together; all of them when UNROLLED
// TILE_ROWS, TILE_COLUMNS   the register tile of an update
#pragma once

#include "math/matrix/workspace.h"

// c -= l u, where l has PANEL columns. `widest` bounds `columns` at compile time. With `upper`,
// most of c's lower triangle is skipped. Terms are taken off one at a time, in the order that
// solve_panel uses, so that a repeated row cancels exactly.
INLINE void subtract_product(Pack pack, Matrix c, Matrix l, Matrix u, int rows, int columns,
                             int widest, bool upper) {
#if PANEL < N
    const int across = widest < 8 ? 1 : lesser(TEAM, 8), wide = lesser(TILE_COLUMNS, widest);
    for (int top = pack.member / across * TILE_ROWS; top < rows; top += TEAM / across * TILE_ROWS) {
        NEVER_UNROLL
        for (int left = (upper ? top : 0) + pack.member % across; left < columns;
             left += across * wide) {
            scalar tile[TILE_ROWS][TILE_COLUMNS];
#define FOR_TILE(i, j) \
    ALWAYS_UNROLL for (int i = 0; i < TILE_ROWS; i++) \
    ALWAYS_UNROLL for (int j = 0; j < TILE_COLUMNS; j++) if (j < wide)
#define INSIDE(i, j) (top + i < rows && left + j * across < columns)
            FOR_TILE(i, j)
                tile[i][j] = INSIDE(i, j) ? AT(c, top + i, left + j * across) : SCALAR_ZERO;
            ALWAYS_UNROLL for (int k = 0; k < PANEL; k++)
                FOR_TILE(i, j)
                    tile[i][j] = minus_times(tile[i][j], entry_at(l, lesser(top + i, rows - 1), k),
                                             AT(u, k, lesser(left + j * across, columns - 1)));
            FOR_TILE(i, j) if (INSIDE(i, j)) AT(c, top + i, left + j * across) = tile[i][j];
        }
    }
    team_barrier();
#endif
}

#define ANY_DIAGONAL 0
#define UNIT_DIAGONAL 1
#define REAL_DIAGONAL 2

// x = inverse(l) x, for a lower triangle of at most PANEL rows.
INLINE void solve_panel(Pack pack, Matrix l, Matrix x, int rows, int columns, int diagonal) {
    SHARED(j, 0, columns) {
        scalar solved[PANEL];
        ALWAYS_UNROLL for (int i = 0; i < PANEL; i++) {
            if (i >= rows) continue;
            scalar value = AT(x, i, j);
            ALWAYS_UNROLL for (int k = 0; k < PANEL; k++)
                if (k < i) value = minus_times(value, entry_at(l, i, k), solved[k]);
            if (diagonal == REAL_DIAGONAL) value = divided_by_real(value, RE(AT(l, i, i)));
            if (diagonal == ANY_DIAGONAL) value = divided(value, entry_at(l, i, i));
            AT(x, i, j) = solved[i] = value;
        }
    }
    team_barrier();
}

#define FOR_EACH_PANEL(start, end) \
    NEVER_UNROLL for (int start = 0, end = lesser(PANEL, N); start < N; \
                      start += PANEL, end = lesser(end + PANEL, N))

// x = inverse(l) x, for the lower triangle of an N x N matrix.
INLINE void solve_lower(Pack pack, Matrix l, Matrix x, int columns, int diagonal) {
    FOR_EACH_PANEL(start, end) {
        solve_panel(pack, corner(l, start, start), corner(x, start, 0), end - start, columns,
                    diagonal);
        subtract_product(pack, corner(x, end, 0), corner(l, end, start), corner(x, start, 0),
                         N - end, columns, columns, false);
    }
}

INLINE void solve_upper(Pack pack, Matrix u, Matrix x, int columns, int diagonal) {
    solve_lower(pack, half_turned(u, N), upside_down(x, N), columns, diagonal);
}

// One more than the index of the first zero on the diagonal, or 0.
INLINE lane first_zero_pivot(Matrix m) {
    lane status = 0;
    UNROLL for (int k = N - 1; k >= 0; k--) status = is_zero(AT(m, k, k)) ? splat(k + 1) : status;
    return status;
}

// Solves with a triangle of the pack's matrix for the K columns beside it, and returns the status.
INLINE lane substitute_in_place(Pack pack, bool is_lower, bool is_unit) {
    const int diagonal = is_unit ? UNIT_DIAGONAL : ANY_DIAGONAL;
    if (is_lower) solve_lower(pack, pack.matrix, corner(pack.matrix, 0, N), K, diagonal);
    else solve_upper(pack, pack.matrix, corner(pack.matrix, 0, N), K, diagonal);
    return is_unit ? splat(0) : first_zero_pivot(pack.matrix);
}
