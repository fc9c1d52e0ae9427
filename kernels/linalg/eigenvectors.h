// The eigenvalues of a Schur form t, and its eigenvectors by back-substitution in complex
// arithmetic. A vector takes 2 N words: its real parts, then its imaginary parts.
#pragma once

#include "linalg/schur.h"

INLINE Complex element(SPACE scalar *vector, int i) {
    return complex_of(RE(vector[i]), RE(vector[N + i]));
}

INLINE void set_element(SPACE scalar *vector, int i, Complex value) {
    RE(vector[i]) = value.x, RE(vector[N + i]) = value.y;
}

INLINE Complex plus_mixed_product(Complex c, scalar a, Complex b) {
#if COMPLEX
    return complex_plus_times(c, a, b);
#else
    return complex_plus_scaled(c, b, a);
#endif
}

// An eigenvalue, and the last entries of its eigenvector of t, which come from its own block.
typedef struct {
    Complex value, last, before_last;
    lane last_row;
    wholes in_pair;
} Eigen;

INLINE Eigen eigen_at(Matrix t, int k) {
    int before = greater(k - 1, 0), after = lesser(k + 1, N - 1);
    wholes is_second = splat(before) != splat(k) && !is_zero(AT(t, k, before));
    wholes is_first = splat(after) != splat(k) && !is_zero(AT(t, after, k));
    wholes in_pair = is_first || is_second;
    Square s = pick_square(is_second, square_at(t, before, k), square_at(t, k, after));
    Roots roots = roots_of(s);
    Complex value = complex_pick(is_second, roots.near_d, roots.near_a);
    // The block's null vector is (gap, c) for near_a, and (-b, gap) for near_d.
    wholes by_column = !is_second || roots.are_conjugate || complex_is_zero(roots.gap);
    Complex gap =
        complex_pick(is_second && roots.are_conjugate, complex_conjugate(roots.gap), roots.gap);
    Complex upper = complex_pick(by_column, gap, widened(negated(s.b)));
    Complex lower = complex_pick(by_column, widened(s.c), gap);
    lane scale = power_of_two(-exponent_of(complex_size(upper) + complex_size(lower)));
    return (Eigen){complex_pick(in_pair, value, widened(AT(t, k, k))),
                   complex_pick(in_pair, complex_scaled(lower, scale), widened(SCALAR_ONE)),
                   complex_scaled(upper, scale), is_first ? splat(after) : splat(k), in_pair};
}

INLINE Complex at_least(Complex pivot, lane least) {
    return complex_pick(complex_size(pivot) < least, complex_from_real(least), pivot);
}

// Solves (s - value) (upper, lower) = (upper, lower) with partial pivoting. As in LAPACK, a pivot
// is raised to the size of a rounding error, which is how a defective matrix gets its vectors.
INLINE void solve_square(Square s, Complex value, Complex *upper, Complex *lower) {
    lane least = EPSILON * larger(splat(EPSILON), complex_size(value));
    Complex a = complex_minus(widened(s.a), value), d = complex_minus(widened(s.d), value);
    Complex b = widened(s.b), c = widened(s.c);
    wholes swaps = complex_size(c) > complex_size(a);
    Complex inverse = complex_inverse(at_least(complex_pick(swaps, c, a), least));
    Complex beside = complex_pick(swaps, d, b), known = complex_pick(swaps, *lower, *upper);
    Complex multiplier = complex_times(complex_pick(swaps, a, c), inverse);
    Complex pivot = complex_minus_times(complex_pick(swaps, b, d), multiplier, beside);
    Complex rest = complex_minus_times(complex_pick(swaps, *upper, *lower), multiplier, known);
    *lower = complex_divided(rest, at_least(pivot, least));
    *upper = complex_times(complex_minus_times(known, beside, *lower), inverse);
}

// Leaves the eigenvector of t in the first `rows` of x, scaled down as it grows.
INLINE void substitute(Pack pack, Matrix t, Eigen eigen, SPACE scalar *x, int rows) {
    SHARED(i, 0, rows) set_element(x, i, widened(SCALAR_ZERO));
    team_barrier();
    Complex carried = widened(SCALAR_ZERO);  // a pair's upper entry, found with its lower
    wholes is_carried = 0;
    UNROLL_OUTER for (int j = rows - 1; j >= 0; j--) {
        int before = greater(j - 1, 0);
        Square s = square_at(t, before, j);
        if (j == 0) s.c = SCALAR_ZERO;
        Complex upper = element(x, before), lower = element(x, j);
        solve_square(s, eigen.value, &upper, &lower);
        wholes starts = eigen.last_row == (real)j;
        lower = complex_pick(starts, eigen.last, complex_pick(is_carried, carried, lower));
        is_carried = !is_zero(s.c);
        upper = complex_pick(starts, eigen.before_last, upper);
        lane size = larger(complex_size(lower), is_carried ? complex_size(upper) : splat(0));
        lane scale = power_of_two(-exponent_of(larger(splat(1), size)));
        lower = complex_scaled(lower, scale), carried = complex_scaled(upper, scale);
        team_barrier();
        SHARED(i, 0, rows) {
            Complex value = i == j ? lower : complex_scaled(element(x, i), scale);
            if (i < j) value = plus_mixed_product(value, negated(AT(t, i, j)), lower);
            set_element(x, i, value);
        }
        team_barrier();
    }
}
