// Diagonalises a real band matrix of order N by sweeps of rotations, which also turn the columns
// of its eigenvectors or singular vectors.
//
// IS_BIDIAGONAL   the band is the diagonal and the entries below it; else symmetric tridiagonal
#pragma once

#include "math/matrix/householder.h"

// Two sweeps a value are usual. After PATIENT_SWEEPS, small values give up relative accuracy for
// absolute; after MOST_SWEEPS, the matrix has failed.
#define PATIENT_SWEEPS 6
#define MOST_SWEEPS 30
// The largest entry is brought near this, where squares of all that matter are normal.
#define WORKING_SIZE ((real)0x1p30f)

typedef struct {
    Matrix matrix;
    int rows;                       // 0 if they are not wanted
    SPACE scalar *cosines, *sines;  // of the last sweep, N words each
} Vectors;

// Only the real parts of the band's words and of the rotations' are used.
typedef struct {
    SPACE scalar *diagonal, *beside;  // N words each
    Vectors right, left;              // eigenvectors are on the right
} Band;

#include "math/matrix/sweeps.h"

// Applies the last sweep to `height` rows from `top` on, TEAM apart.
INLINE void rotate_strip(Vectors vectors, int top, int2 span, int height) {
#define FOR_ROWS(r) ALWAYS_UNROLL for (int r = 0; r < STRIP; r++) if (r < height)
    Matrix z = corner(vectors.matrix, top, 0);
    scalar carried[STRIP];
    FOR_ROWS(r) carried[r] = AT(z, r * TEAM, span.y);
    UNROLL for (int i = span.y - 1; i >= span.x; i--) {
        lane c = RE(vectors.cosines[i]), s = RE(vectors.sines[i]);
        FOR_ROWS(r) {
            scalar value = AT(z, r * TEAM, i);
            AT(z, r * TEAM, i + 1) = plus_scaled(scaled(carried[r], c), value, s);
            carried[r] = plus_scaled(scaled(carried[r], -s), value, c);
        }
    }
    FOR_ROWS(r) AT(z, r * TEAM, span.x) = carried[r];
}

INLINE void rotate(Pack pack, Vectors vectors, int2 span) {
    if (UNROLLED) span = (int2)(0, N - 1);
    int whole = vectors.rows - vectors.rows % (STRIP * TEAM);
    UNROLL_OUTER for (int r = 0; r < whole; r += STRIP * TEAM)
        rotate_strip(vectors, r + pack.member, span, STRIP);
    UNROLL_OUTER for (int r = whole + pack.member; r < vectors.rows; r += TEAM)
        rotate_strip(vectors, r, span, 1);
}

// Hands the first member's span to its team. Says whether any team of the group has work left.
INLINE bool share_span(Pack pack, int2 *span) {
    bool busy = common_span(pack, splat(span->x), splat(pack.member == 0 ? span->y : 0)).y;
#if TEAM > 1
    int team = item_in_group() / TEAM;
    *span = (int2)((int)pack.scratch[team], (int)pack.scratch[GROUP + team]);
#endif
    return busy;
}

// Scales the band to the working size and returns the exponent that undoes it. A matrix that is
// not finite is marked in `status` and cleared, so that it costs no sweeps.
INLINE wholes normalise(Band band, lane *status) {
    E(N - 1) = 0;
    lane largest = 0;
    *status = 0;
    EACH_STEP(i, 0, N) {
        largest = larger(larger(largest, magnitude(D(i))), magnitude(E(i)));
        *status = is_finite(D(i)) && is_finite(E(i)) ? *status : splat(1);
    }
    wholes exponent = exponent_of(largest);
    lane scale = power_of_two(-exponent);
    EACH_STEP(i, 0, N) {
        D(i) = *status == 0 ? D(i) * scale * WORKING_SIZE : splat(0);
        E(i) = *status == 0 ? E(i) * scale * WORKING_SIZE : splat(0);
    }
    return exponent;
}

// A singular value's sign moves to its right vector.
INLINE void drop_signs(Pack pack, Band band) {
    Matrix v = band.right.matrix;
    SHARED(j, 0, N) {
        lane sign = with_sign(splat(1), D(j));
        EACH(i, 0, band.right.rows) AT(v, i, j) = scaled(AT(v, i, j), sign);
        D(j) = magnitude(D(j));
    }
    team_barrier();
}

INLINE void sort_ascending(Pack pack, Band band) {
    Matrix values = {band.diagonal, 1, 0};
    EACH_STEP(k, 0, N - 1) {
        lane least = find_row(pack, values, k, N, false);
        swap_rows(pack, values, k, least, k + 1, N, 1);
        swap_rows(pack, transposed(band.right.matrix), k, least, k + 1, N, band.right.rows);
        swap_rows(pack, transposed(band.left.matrix), k, least, k + 1, N, band.left.rows);
        team_barrier();
    }
}

// Leaves the values on the diagonal, ascending, and the vectors in their order. Returns 1 for a
// matrix that failed.
INLINE lane diagonalise(Pack pack, Band band) {
    lane status = 0, pending = 0;
    wholes exponent = 0;
    if (pack.member == 0) exponent = normalise(band, &status);
    int2 span = 0;
    REPEAT(count, MOST_SWEEPS * N, again) {
        real negligible = WORKING_SIZE * EPSILON * (count < PATIENT_SWEEPS * N ? EPSILON : 1);
        if (pack.member == 0) {
            Block block = first_block(band, span.x, negligible);
            pending = block.last;
            span = span_of_lanes(block.first, block.last);
            if (span.y) sweep(band, block, span);
        }
        again = share_span(pack, &span);
        if (span.y) rotate(pack, band.right, span), rotate(pack, band.left, span);
        if (band.right.rows) team_barrier();
    }
    if (pack.member == 0) {
        status = pending != 0 ? splat(1) : status;
        EACH(i, 0, N) D(i) = D(i) * (1 / WORKING_SIZE) * power_of_two(exponent);
    }
    status = team_sum(pack, status);
    if (IS_BIDIAGONAL) drop_signs(pack, band);
    sort_ascending(pack, band);
    return status;
}
