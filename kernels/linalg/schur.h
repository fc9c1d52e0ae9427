// Reduces an N x N matrix, whose largest entry is near 1, to Hessenberg form and then, by Francis's
// double-shift sweeps, to a triangle with blocks of 1 x 1 and 2 x 2 on its diagonal. A real matrix
// thus stays real. Each lane works on its own last unreduced block, and is unchanged outside it.
#pragma once

#include "linalg/pack.h"
#include "math/matrix/householder.h"

// Two sweeps an eigenvalue are usual. Each ODD_SHIFT_EVERY sweeps that split nothing off, a shift
// is made up, to break a cycle. After PATIENT_SWEEPS of them, small eigenvalues give up relative
// accuracy for absolute.
#define ODD_SHIFT_EVERY 10
#define PATIENT_SWEEPS 25
#define MOST_SWEEPS (30 * (N > 10 ? N : 10))

INLINE Complex widened(scalar a) { return complex_of(RE(a), IM(a)); }

typedef struct {
    scalar a, b, c, d;  // by rows
} Square;

typedef struct {
    Complex near_a, near_d;  // the eigenvalues, by the diagonal entry that each is nearer to
    Complex gap;             // near_a - d, without cancellation
    wholes are_conjugate;    // as those of a real matrix, and not real
} Roots;

INLINE Roots roots_of(Square s) {
    Complex a = widened(s.a), d = widened(s.d), product = widened(times(s.b, s.c));
    Complex half_gap = complex_scaled(complex_minus(a, d), splat(0.5f));
    Complex radical = complex_root(complex_plus_times(product, half_gap, half_gap));
    wholes opposed = half_gap.x * radical.x + half_gap.y * radical.y < 0;
    Complex gap = complex_plus(half_gap, complex_pick(opposed, complex_negated(radical), radical));
    Complex move = complex_pick(complex_is_zero(gap), gap, complex_divided(product, gap));
    Complex upper = complex_of(d.x + half_gap.x, radical.y);
    wholes are_conjugate = COMPLEX ? (wholes)0 : radical.y != 0;
    return (Roots){complex_pick(are_conjugate, upper, complex_plus(a, move)),
                   complex_pick(are_conjugate, complex_conjugate(upper), complex_minus(d, move)),
                   gap, are_conjugate};
}

INLINE Square square_at(Matrix h, int i, int j) {
    return (Square){AT(h, i, i), AT(h, i, j), AT(h, j, i), AT(h, j, j)};
}

INLINE Square pick_square(wholes condition, Square s, Square t) {
    return (Square){pick(condition, s.a, t.a), pick(condition, s.b, t.b), pick(condition, s.c, t.c),
                    pick(condition, s.d, t.d)};
}

INLINE void reduce_to_hessenberg(Pack pack, Matrix h, Matrix z, int z_rows) {
    EACH_STEP(k, 0, N - 2) {
        Matrix v = corner(h, k + 1, k);
        scalar tau = clear_column(pack, v, N - k - 1, N - k);
        reflect_from_right(pack, v, tau, corner(h, 0, k + 1), N, N - k - 1);
        if (z_rows) reflect_from_right(pack, v, tau, corner(z, 0, k + 1), z_rows, N - k - 1);
        SHARED(i, k + 2, N) AT(h, i, k) = SCALAR_ZERO;
    }
    team_barrier();
}

// A lane's last unreduced block of three rows or more; with none left, `last` is 0.
typedef struct {
    lane first, last;
    lane sweeps;     // since `last` changed
    Square bottom;   // its trailing 2 x 2 block
    lane couplings;  // the sizes of its last two entries below the diagonal
} Block;

// Clears the entries below the diagonal that are negligible. Rows past `end` are done in all lanes.
INLINE Block next_block(Pack pack, Matrix h, Block before, int end) {
    lane negligible = before.sweeps < PATIENT_SWEEPS ? splat(EPSILON * EPSILON) : splat(EPSILON);
    SHARED(i, 1, end + 1) {
        lane bound = (size_of(AT(h, i - 1, i - 1)) + size_of(AT(h, i, i))) * EPSILON + negligible;
        wholes splits = size_of(AT(h, i, i - 1)) <= bound && before.last >= (real)i;
        AT(h, i, i - 1) = pick(splits, SCALAR_ZERO, AT(h, i, i - 1));
    }
    team_barrier();
    Block block = {splat(N), splat(0), splat(0)};
    lane start = 0, above = 0;
    EACH(i, 1, end + 1) {
        lane coupling = size_of(AT(h, i, i - 1));
        start = coupling == 0 ? splat(i) : start;
        wholes is_long = start <= (real)(i - 2) && before.last >= (real)i;
        block.first = is_long ? start : block.first;
        block.last = is_long ? splat(i) : block.last;
        block.bottom = pick_square(is_long, square_at(h, i - 1, i), block.bottom);
        block.couplings = is_long ? coupling + above : block.couplings;
        above = coupling;
    }
    block.sweeps = block.last == before.last ? before.sweeps + 1 : splat(1);
    return block;
}

// The shifts are centre ± i width. They are a conjugate pair, or else both are the eigenvalue of
// the trailing block that is nearer to its last entry.
typedef struct {
    scalar centre;
    lane width;
} Shifts;

INLINE Shifts shifts_of(Block block) {
    Roots roots = roots_of(block.bottom);
#if COMPLEX
    Shifts usual = {roots.near_d, splat(0)};
#else
    Shifts usual = {roots.near_d.x, roots.near_d.y};
#endif
    wholes is_odd = CONVERT(VECTOR(WHOLE), block.sweeps) % ODD_SHIFT_EVERY == 0;
    scalar centre = plus(block.bottom.d, from_real(0.75f * block.couplings));
    return (Shifts){pick(is_odd, centre, usual.centre),
                    is_odd ? 0.66f * block.couplings : usual.width};
}

typedef struct {
    scalar first, second, third;
} Triple;

// The first column of the product of the two shifted matrices, for a block that starts at row k.
INLINE Triple first_column(Matrix h, int k, Shifts shifts) {
    Square s = square_at(h, k, k + 1);
    scalar a = minus(s.a, shifts.centre), d = minus(s.d, shifts.centre);
    scalar first = plus_times(from_real(shifts.width * shifts.width), a, a);
    return (Triple){plus_times(first, s.b, s.c), times(s.c, plus(a, d)),
                    times(s.c, AT(h, lesser(k + 2, N - 1), k + 1))};
}

// Reflects rows k to k + 2 of columns [from, to). At the last rows, v.third is zero.
INLINE void reflect_three(Pack pack, Matrix m, int k, int from, int to, scalar tau, Triple v) {
    int third = lesser(k + 2, N - 1);
    SHARED(j, from, to) {
        scalar x = AT(m, k, j), y = AT(m, k + 1, j), z = AT(m, third, j);
        scalar sum = plus_times(plus_times(x, conjugate(v.second), y), conjugate(v.third), z);
        sum = times(tau, sum);
        AT(m, third, j) = minus_times(z, v.third, sum);
        AT(m, k + 1, j) = minus_times(y, v.second, sum);
        AT(m, k, j) = minus(x, sum);
    }
}

// Starts a bulge at row k, or moves it there. `reach` is the rows and columns to keep up to date.
INLINE void chase(Pack pack, Matrix h, Matrix z, int z_rows, Block block, Shifts shifts, int k,
                  int2 reach) {
    wholes starts = block.first == (real)k, goes_on = block.first < (real)k && block.last > (real)k;
    int before = greater(k - 1, 0), third = lesser(k + 2, N - 1);
    Triple old = {AT(h, k, before), AT(h, k + 1, before), AT(h, third, before)};
    Triple x = {SCALAR_ZERO, SCALAR_ZERO, SCALAR_ZERO};
    if (any_lane(starts)) x = first_column(h, k, shifts);
    // Adding zero drops the sign of one, which another lane's sweeps may have changed.
    x.first = plus(pick(goes_on, old.first, pick(starts, x.first, SCALAR_ZERO)), SCALAR_ZERO);
    x.second = pick(goes_on, old.second, pick(starts, x.second, SCALAR_ZERO));
    x.third = pick(goes_on && block.last > (real)(k + 1), old.third,
                   pick(starts, x.third, SCALAR_ZERO));

    lane tail = size_of(x.second) + size_of(x.third);
    lane scale = power_of_two(-column_exponent(x.first, tail));
    x.second = scaled(x.second, scale), x.third = scaled(x.third, scale);
    Reflector r = reflector_of(x.first, tail, squared(x.second) + squared(x.third));
    Triple v = {SCALAR_ONE, times(x.second, r.inverse), times(x.third, r.inverse)};
    team_barrier();
    if (pack.member == 0 && k > 0) {
        AT(h, third, before) = pick(goes_on, SCALAR_ZERO, old.third);
        AT(h, k + 1, before) = pick(goes_on, SCALAR_ZERO, old.second);
        AT(h, k, before) = pick(goes_on, r.head, old.first);
    }
    reflect_three(pack, h, k, k, reach.y + 1, conjugate(r.tau), v);
    team_barrier();
    v.second = conjugate(v.second), v.third = conjugate(v.third);
    reflect_three(pack, transposed(h), k, reach.x, lesser(k + 4, N), r.tau, v);
    reflect_three(pack, transposed(z), k, 0, z_rows, r.tau, v);
    team_barrier();
}

// Without z, only the diagonal blocks come out right. Returns 1 for a matrix that did not converge.
INLINE lane reduce_to_schur(Pack pack, Matrix h, Matrix z, int z_rows) {
    reduce_to_hessenberg(pack, h, z, z_rows);
    const int2 whole = (int2)(0, N - 1);
    Block block = {splat(0), splat(N < 3 ? 0 : N - 1), splat(0)};
    int2 span = whole;
    if (N > 2) REPEAT(count, MOST_SWEEPS, again) {
        block = next_block(pack, h, block, span.y);
        int2 busy = common_span(pack, block.first, block.last);
        span = UNROLLED ? whole : busy, again = busy.y != 0;
        Shifts shifts = shifts_of(block);
        if (!UNROLLED || again) EACH_STEP(k, span.x, span.y)
            chase(pack, h, z, z_rows, block, shifts, k, z_rows ? whole : span);
    }
    return block.last != 0 ? splat(1) : splat(0);
}
