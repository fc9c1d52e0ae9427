// Householder reflectors I - tau v v', stored and signed as in LAPACK: v starts with an implied 1.
//
// ACROSS       members of a team that take different columns; the rest share rows
// STRIP        columns that a member reflects at once
#ifndef LINALG_HOUSEHOLDER_H
#define LINALG_HOUSEHOLDER_H

#include "linalg/pack.h"

// Rounding errors grow with the length of a sum, so a tall column's is made in runs.
#define RUN 256
#define IS_TALL (HEIGHT > 2 * RUN)

typedef struct {
    lane run, earlier;
} Sum;

// Adds x y as the term of row i, where a member takes every `gap`th row.
INLINE Sum plus_product(Sum sum, lane x, lane y, uint i, uint gap) {
    if (IS_TALL && i / gap % RUN == 0) sum = (Sum){splat(0), sum.earlier + sum.run};
    sum.run += x * y;
    return sum;
}

INLINE lane total(Sum sum) { return IS_TALL ? sum.earlier + sum.run : sum.run; }

// Of rows [from, to) of column 0, each times `scale`, for the whole team.
INLINE lane sum_of_squares(Pack pack, Matrix x, int from, int to, lane scale) {
    Sum sum = {splat(0), splat(0)};
    SHARED(i, from, to) sum = plus_product(sum, AT(x, i, 0) * scale, AT(x, i, 0) * scale, i, TEAM);
    return team_sum(pack, total(sum), 1);
}

// Reflects column 0 of x onto its first entry, leaves v below that, and returns tau.
INLINE lane make_reflector(Pack pack, Matrix x, int rows) {
    lane head = AT(x, 0, 0), tail = 0;
    SHARED(i, 1, rows) tail += magnitude(AT(x, i, 0));
    tail = team_sum(pack, tail, 1);
    // Scaled by a power of two, the squares neither overflow nor vanish.
    wholes exponent = exponent_of(tail + magnitude(head));
    lane scale = power_of_two(-exponent), alpha = head * scale;
    lane squares = sum_of_squares(pack, x, 1, rows, scale);
    lane beta = -with_sign_of(root(alpha * alpha + squares), alpha);
    lane inverse = tail == 0 ? splat(0) : quotient(splat(1), alpha - beta);
    SHARED(i, 1, rows) AT(x, i, 0) = AT(x, i, 0) * scale * inverse;
    if (pack.member == 0) AT(x, 0, 0) = tail == 0 ? head : beta * power_of_two(exponent);
    meet();
    return tail == 0 ? splat(0) : quotient(beta - alpha, beta);
}

// `width` columns of c, ACROSS apart. With no rows, a member only joins in the barriers.
INLINE void reflect_strip(Pack pack, Matrix v, lane tau, Matrix c, int rows, int width) {
#define FOR_STRIP(j) ALWAYS_UNROLL for (int j = 0; j < STRIP; j++) if (j < width)
#define FOR_OWN_ROWS(i) UNROLL for (int i = 1 + pack.member / ACROSS; i < rows; i += TEAM / ACROSS)
    bool has_head = pack.member < ACROSS && rows > 0;
    Sum sums[STRIP];
    FOR_STRIP(j) sums[j] = (Sum){has_head ? AT(c, 0, j * ACROSS) : splat(0), splat(0)};
    FOR_OWN_ROWS(i) FOR_STRIP(j)
        sums[j] = plus_product(sums[j], AT(v, i, 0), AT(c, i, j * ACROSS), i, TEAM / ACROSS);
    lane dots[STRIP];
    FOR_STRIP(j) dots[j] = tau * team_sum(pack, total(sums[j]), ACROSS);
    FOR_STRIP(j) if (has_head) AT(c, 0, j * ACROSS) -= dots[j];
    FOR_OWN_ROWS(i) {
        lane entry = AT(v, i, 0);
        FOR_STRIP(j) AT(c, i, j * ACROSS) -= entry * dots[j];
    }
}

// c = (I - tau v v') c, where v is column 0 of its matrix.
INLINE void reflect(Pack pack, Matrix v, lane tau, Matrix c, int rows, int columns) {
    int own = pack.member % ACROSS, whole = STRIP == 1 ? 0 : columns - columns % (STRIP * ACROSS);
    UNROLL_OUTER for (int j = 0; j < whole; j += STRIP * ACROSS)
        reflect_strip(pack, v, tau, corner(c, 0, j + own), rows, STRIP);
    UNROLL_OUTER for (int j = whole; j < columns; j += ACROSS)
        reflect_strip(pack, v, tau, corner(c, 0, j + own), j + own < columns ? rows : 0, 1);
    meet();
}

// Reduces the first `steps` columns to an upper triangle. The taus go to the spare words.
INLINE void triangularise(Pack pack, Matrix a, int rows, int columns, int steps) {
    EACH_STEP(k, 0, steps) {
        Matrix v = corner(a, k, k);
        lane tau = make_reflector(pack, v, rows - k);
        if (pack.member == 0) pack.spare[k] = tau;
        reflect(pack, v, tau, corner(a, k, k + 1), rows - k, columns - k - 1);
    }
}

// Overwrites `steps` stored reflectors with the first `columns` columns of their product.
INLINE void form_product(Pack pack, Matrix q, int rows, int columns, int steps) {
    EACH_STEP(i, 0, rows) SHARED(j, steps, columns) AT(q, i, j) = splat(i == j);
    meet();
    UNROLL_OUTER for (int k = steps - 1; k >= 0; k--) {
        lane tau = pack.spare[k];
        reflect(pack, corner(q, k, k), tau, corner(q, k, k + 1), rows - k, columns - k - 1);
        SHARED(i, 0, rows) AT(q, i, k) = i < k ? splat(0) : i == k ? 1 - tau : -tau * AT(q, i, k);
        meet();
    }
}

#endif
