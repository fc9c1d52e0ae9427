// Householder reflectors I - tau v v', stored and signed as in LAPACK: v starts with an implied 1.
// v' is the conjugate transpose.
//
// ACROSS       members of a team that take different columns; the rest share rows
// STRIP        columns that a member reflects at once
#pragma once

#include "math/matrix/workspace.h"

// Rounding errors grow with the length of a sum, so a tall column's is made in runs.
#define RUN 256
#define IS_TALL (M > 2 * RUN)

typedef struct {
    scalar run, earlier;
} Sum;

// Adds conjugate(x) y as the term of row i, where a member takes every `gap`th row.
INLINE Sum plus_product(Sum sum, scalar x, scalar y, uint i, uint gap) {
    if (IS_TALL && i / gap % RUN == 0) sum = (Sum){SCALAR_ZERO, plus(sum.earlier, sum.run)};
    sum.run = plus_times(sum.run, conjugate(x), y);
    return sum;
}

INLINE scalar total(Sum sum) { return IS_TALL ? plus(sum.earlier, sum.run) : sum.run; }

// Of rows [from, to) of column 0, each times `scale`, for the whole team.
INLINE lane sum_of_squares(Pack pack, Matrix x, int from, int to, lane scale) {
    Sum sum = {SCALAR_ZERO, SCALAR_ZERO};
    SHARED(i, from, to) {
        scalar value = scaled(AT(x, i, 0), scale);
        sum = plus_product(sum, value, value, i, TEAM);
    }
    return team_sum(pack, RE(total(sum)));
}

// The adjoint of the reflector takes a column to a real `head` over zeros. Below its first entry,
// v is the scaled column times `inverse`.
typedef struct {
    scalar tau, head, inverse;
} Reflector;

// Scaled by this power of two, a column's squares neither overflow nor vanish. `tail` is the sum
// of the sizes below its head.
INLINE wholes column_exponent(scalar head, lane tail) { return exponent_of(tail + size_of(head)); }

// `squares` is the scaled sum of squares below the head.
INLINE Reflector reflector_of(scalar head, lane tail, lane squares) {
    wholes exponent = column_exponent(head, tail);
    wholes is_identity = (COMPLEX ? tail + magnitude(IM(head)) : tail) == 0;
    scalar alpha = scaled(head, power_of_two(-exponent));
    lane beta = -with_sign(root(RE(plus_times(from_real(squares), conjugate(alpha), alpha))),
                              RE(alpha));
    scalar gap = minus(alpha, from_real(beta));
    return (Reflector){pick(is_identity, SCALAR_ZERO, divided_by_real(negated(gap), beta)),
                       pick(is_identity, head, from_real(beta * power_of_two(exponent))),
                       pick(is_identity, SCALAR_ZERO, inverse_of(gap))};
}

// Reflects column 0 of x onto its first entry, leaves v below that, and returns tau.
INLINE scalar make_reflector(Pack pack, Matrix x, int rows) {
    scalar head = AT(x, 0, 0);
    lane tail = 0;
    SHARED(i, 1, rows) tail += size_of(AT(x, i, 0));
    tail = team_sum(pack, tail);
    lane scale = power_of_two(-column_exponent(head, tail));
    Reflector r = reflector_of(head, tail, sum_of_squares(pack, x, 1, rows, scale));
    SHARED(i, 1, rows) AT(x, i, 0) = times(scaled(AT(x, i, 0), scale), r.inverse);
    if (pack.member == 0) AT(x, 0, 0) = r.head;
    team_barrier();
    return r.tau;
}

// How many reflectors triangularise a square of this order. Its last entry needs one only to
// become real.
#define REFLECTORS(order) ((order) > 0 ? (order) - !COMPLEX : 0)

// `width` columns of c, ACROSS apart. With no rows, a member only joins in the barriers.
INLINE void reflect_strip(Pack pack, Matrix v, scalar tau, Matrix c, int rows, int width) {
#define FOR_STRIP(j) ALWAYS_UNROLL for (int j = 0; j < STRIP; j++) if (j < width)
#define FOR_OWN_ROWS(i) UNROLL for (int i = 1 + pack.member / ACROSS; i < rows; i += TEAM / ACROSS)
    bool has_head = pack.member < ACROSS && rows > 0;
    Sum sums[STRIP];
    FOR_STRIP(j) sums[j] = (Sum){has_head ? AT(c, 0, j * ACROSS) : SCALAR_ZERO, SCALAR_ZERO};
    FOR_OWN_ROWS(i) FOR_STRIP(j)
        sums[j] = plus_product(sums[j], entry_at(v, i, 0), AT(c, i, j * ACROSS), i, TEAM / ACROSS);
    scalar dots[STRIP];
    FOR_STRIP(j) dots[j] = times(tau, team_scalar_sum(pack, total(sums[j]), ACROSS));
    FOR_STRIP(j) if (has_head) AT(c, 0, j * ACROSS) = minus(AT(c, 0, j * ACROSS), dots[j]);
    FOR_OWN_ROWS(i) {
        scalar entry = entry_at(v, i, 0);
        FOR_STRIP(j) AT(c, i, j * ACROSS) = minus_times(AT(c, i, j * ACROSS), entry, dots[j]);
    }
}

// c = (I - tau v v') c, where v is column 0 of its matrix.
INLINE void reflect(Pack pack, Matrix v, scalar tau, Matrix c, int rows, int columns) {
    int own = pack.member % ACROSS, whole = STRIP == 1 ? 0 : columns - columns % (STRIP * ACROSS);
    UNROLL_OUTER for (int j = 0; j < whole; j += STRIP * ACROSS)
        reflect_strip(pack, v, tau, corner(c, 0, j + own), rows, STRIP);
    UNROLL_OUTER for (int j = whole; j < columns; j += ACROSS)
        reflect_strip(pack, v, tau, corner(c, 0, j + own), j + own < columns ? rows : 0, 1);
    team_barrier();
}

// c = c (I - tau v v').
INLINE void reflect_from_right(Pack pack, Matrix v, scalar tau, Matrix c, int rows, int columns) {
    reflect(pack, conjugated(v), tau, transposed(c), columns, rows);
}

// Clears column 0 of a below its head, reflects the other columns with it, and returns tau.
INLINE scalar clear_column(Pack pack, Matrix a, int rows, int columns) {
    scalar tau = make_reflector(pack, a, rows);
    reflect(pack, a, conjugate(tau), corner(a, 0, 1), rows, columns - 1);
    return tau;
}

// Reduces the first `steps` columns to an upper triangle. The taus go to the spare words.
INLINE void triangularise(Pack pack, Matrix a, int rows, int columns, int steps) {
    EACH_STEP(k, 0, steps) {
        scalar tau = clear_column(pack, corner(a, k, k), rows - k, columns - k);
        if (pack.member == 0) pack.spare[k] = tau;
    }
    team_barrier();
}

// Overwrites `steps` stored reflectors with the first `columns` columns of their product.
INLINE void form_product(Pack pack, Matrix q, SPACE scalar *taus, int rows, int columns,
                         int steps) {
    EACH_STEP(i, 0, rows) SHARED(j, steps, columns) AT(q, i, j) = from_real(splat(i == j));
    team_barrier();
    UNROLL_OUTER for (int k = steps - 1; k >= 0; k--) {
        scalar tau = taus[k];
        reflect(pack, corner(q, k, k), tau, corner(q, k, k + 1), rows - k, columns - k - 1);
        SHARED(i, 0, rows)
            AT(q, i, k) = i < k    ? SCALAR_ZERO
                          : i == k ? minus(SCALAR_ONE, tau)
                                   : times(negated(tau), AT(q, i, k));
        team_barrier();
    }
}

// The same for an N x N product whose reflectors leave out row 0, and start in column 1.
INLINE void form_bordered_product(Pack pack, Matrix q, SPACE scalar *taus) {
    SHARED(i, 0, N) AT(q, 0, i) = AT(q, i, 0) = from_real(splat(i == 0));
    form_product(pack, corner(q, 1, 1), taus, N - 1, N - 1, REFLECTORS(N - 1));
}
