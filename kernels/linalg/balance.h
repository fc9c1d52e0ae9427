// Balancing, as in LAPACK's gebal: an exact similarity that exposes the eigenvalues of a triangular
// part, and gives each other row the size of its column. It is also applied to the columns of z.
#pragma once

#include "linalg/pack.h"

#define MOST_PASSES 32
#define WIDEST_SCALING (BIAS / 2)  // an exponent, within which the eigenvectors stay in range

// Moves to the bottom, one by one, rows that have only their diagonal entry among the columns that
// remain. Returns how many rows remain.
INLINE lane isolate_rows(Pack pack, Matrix a, Matrix z, int z_rows) {
    lane remaining = splat(N);
    bool again = true;
    UNROLL_OUTER for (int last = N - 1; (last > 0) & (UNROLLED | again); last--) {
        lane row = -1;
        SHARED(i, 0, last + 1) {
            lane others = 0;
            EACH(j, 0, last + 1) others += i == j ? splat(0) : size_of(AT(a, i, j));
            row = others == 0 ? splat(i) : row;
        }
        row = team_max(pack, row);
        wholes found = row >= 0 && remaining == (real)(last + 1);
        again = common_max(pack, found ? splat(1) : splat(0));
        row = found ? row : splat(last);
        remaining = found ? splat(last) : remaining;
        swap_rows(pack, a, last, row, 0, last, N);
        team_barrier();
        swap_rows(pack, transposed(a), last, row, 0, last, N);
        swap_rows(pack, transposed(z), last, row, 0, last, z_rows);
        team_barrier();
    }
    return remaining;
}

// The diagonal counts towards both sizes, which spares a nearly triangular matrix from a scaling
// that would spoil its eigenvectors (James, Langou and Lowery). Returns 0 if nothing changed.
INLINE lane scale_rows(Pack pack, Matrix a, Matrix z, int z_rows, lane remaining) {
    lane changed = 0;
    EACH_STEP(i, 0, N) {
        lane row = 0, column = 0, so_far = RE(pack.spare[i]);
        SHARED(j, 0, N) {
            row += remaining > (real)j ? size_of(AT(a, i, j)) : splat(0);
            column += remaining > (real)j ? size_of(AT(a, j, i)) : splat(0);
        }
        row = team_sum(pack, row), column = team_sum(pack, column);
        wholes exponent = exponent_of(so_far) + (exponent_of(row) - exponent_of(column)) / 2;
        exponent = clamp(exponent, (wholes)(-WIDEST_SCALING), (wholes)(WIDEST_SCALING));
        exponent -= exponent_of(so_far);
        lane up = power_of_two(exponent), down = power_of_two(-exponent);
        wholes helps = remaining > (real)i && row > 0 && column > 0 && is_finite(row + column) &&
                       column * up + row * down < 0.95f * (column + row);
        up = helps ? up : splat(1), down = helps ? down : splat(1);
        changed = helps ? splat(1) : changed;
        if (any_lane(helps)) {
            SHARED(j, 0, N) {
                if (j == i) continue;
                AT(a, i, j) = scaled(AT(a, i, j), down);
                AT(a, j, i) = scaled(AT(a, j, i), up);
            }
            SHARED(j, 0, z_rows) AT(z, j, i) = scaled(AT(z, j, i), up);
            if (pack.member == 0) RE(pack.spare[i]) = so_far * up;
        }
        team_barrier();
    }
    return changed;
}

// Rows are scaled only in the lanes with `scales`. Returns the ratio of the largest scale to the
// least. Takes the first N spare words, for each column's scale so far.
INLINE lane balance(Pack pack, Matrix a, Matrix z, int z_rows, wholes scales) {
    SHARED(i, 0, N) RE(pack.spare[i]) = 1;
    team_barrier();
    lane remaining = isolate_rows(pack, a, z, z_rows), least = INFINITY, most = 0;
    remaining = scales ? remaining : splat(0);
    REPEAT(pass, MOST_PASSES, again)
        again = common_max(pack, scale_rows(pack, a, z, z_rows, remaining));
    EACH(i, 0, N) least = smaller(least, RE(pack.spare[i])), most = larger(most, RE(pack.spare[i]));
    return most / least;
}
