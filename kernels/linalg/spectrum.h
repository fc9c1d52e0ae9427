// Eigenvalues of a symmetric tridiagonal matrix by implicit QL sweeps with Wilkinson's shift, and
// singular values by the same means. Each lane works on its own first unreduced block, and is
// left untouched outside it, so a matrix's result does not depend on its neighbours.
#ifndef LINALG_SPECTRUM_H
#define LINALG_SPECTRUM_H

#include "linalg/householder.h"

// Two sweeps an eigenvalue are usual. After PATIENT_SWEEPS, small eigenvalues give up relative
// accuracy for absolute; after MOST_SWEEPS, the matrix has failed.
#define PATIENT_SWEEPS 6
#define MOST_SWEEPS 30
// The largest entry is brought near this, where squares of all that matter are normal.
#define WORKING_SIZE ((real)0x1p30f)

typedef struct {
    SPACE lane *diagonal, *beside;  // `order` words each
    SPACE lane *cosines, *sines;    // of the last sweep; unused without eigenvectors
    int order;
} Tridiagonal;

// One sweep. Returns the rows that it rotated, first and last, over all lanes.
INLINE int2 sweep(Tridiagonal t, int settled, real negligible, bool with_vectors, lane *pending) {
    SPACE lane *d = t.diagonal, *e = t.beside;
    const int n = t.order;
    lane first = splat(n), last = 0, run_end = splat(n - 1), at_run_end = d[n - 1];
    lane top = 0, second = 0, coupling = 1, bottom = 0;
    UNROLL for (int i = n - 2; i >= (UNROLLED ? 0 : settled); i--) {
        lane bound = (magnitude(d[i]) + magnitude(d[i + 1])) * (EPSILON / 2) + negligible;
        wholes split = magnitude(e[i]) <= bound;
        e[i] = split ? splat(0) : e[i];
        run_end = split ? splat(i) : run_end;
        at_run_end = split ? d[i] : at_run_end;
        first = split ? first : splat(i);
        last = split ? last : run_end;
        top = split ? top : d[i];
        second = split ? second : d[i + 1];
        coupling = split ? coupling : e[i];
        bottom = split ? bottom : at_run_end;
    }
    *pending = last;
    Lanes firsts = {first}, lasts = {last};
    int2 span = (int2)(n, 0);
    FOR_EACH_LANE(l) {
        span.x = lesser(span.x, (int)firsts.each[l]);
        span.y = -lesser(-span.y, -(int)lasts.each[l]);
    }
    if (span.y == 0) return span;

    lane g = (second - top) / (2 * coupling), sine = 1, cosine = 1, change = 0;
    g = bottom - top + coupling / (g + with_sign_of(sqrt(g * g + 1), g));
    UNROLL_OUTER for (int i = (UNROLLED ? n - 1 : span.y) - 1; i >= (UNROLLED ? 0 : span.x); i--) {
        wholes inside = first <= (real)i && last > (real)i;
        lane f = sine * e[i], b = cosine * e[i], squares = f * f + g * g;
        wholes rotates = inside && squares > SMALLEST / EPSILON;
        lane inverse = inverse_root(rotates ? squares : splat(1));
        lane s = rotates ? f * inverse : splat(0), c = rotates ? g * inverse : splat(1);
        if (i + 2 < n) e[i + 1] = inside && last > (real)(i + 1) ? squares * inverse : e[i + 1];
        lane below = d[i + 1] - change, r = (d[i] - below) * s + 2 * c * b;
        d[i + 1] = inside ? below + s * r : d[i + 1];
        change = inside ? s * r : change;
        g = inside ? c * r - b : g;
        sine = inside ? s : sine;
        cosine = inside ? c : cosine;
        d[i] = first == (real)i ? d[i] - change : d[i];
        e[i] = first == (real)i ? g : e[i];
        if (with_vectors) t.cosines[i] = c, t.sines[i] = s;
    }
    return span;
}

// Applies the last sweep to `height` rows of z, TEAM apart.
INLINE void rotate_strip(Tridiagonal t, Matrix z, int2 span, int height) {
#define FOR_ROWS(r) ALWAYS_UNROLL for (int r = 0; r < STRIP; r++) if (r < height)
    lane carried[STRIP];
    FOR_ROWS(r) carried[r] = AT(z, r * TEAM, span.y);
    UNROLL for (int i = span.y - 1; i >= span.x; i--) {
        lane c = t.cosines[i], s = t.sines[i];
        FOR_ROWS(r) {
            lane value = AT(z, r * TEAM, i);
            AT(z, r * TEAM, i + 1) = s * value + c * carried[r];
            carried[r] = c * value - s * carried[r];
        }
    }
    FOR_ROWS(r) AT(z, r * TEAM, span.x) = carried[r];
}

INLINE void rotate_rows(Pack pack, Tridiagonal t, Matrix z, int2 span) {
    if (UNROLLED) span = (int2)(0, t.order - 1);
    int whole = t.order - t.order % (STRIP * TEAM);
    UNROLL_OUTER for (int r = 0; r < whole; r += STRIP * TEAM)
        rotate_strip(t, corner(z, r + pack.member, 0), span, STRIP);
    UNROLL_OUTER for (int r = whole + pack.member; r < t.order; r += TEAM)
        rotate_strip(t, corner(z, r, 0), span, 1);
}

// Hands the first member's span to its team. Says whether any team of the group has work left.
INLINE bool share_span(Pack pack, int2 *span) {
#if TEAM > 1
    int team = item_in_group() / TEAM;
    meet();
    if (pack.member == 0) pack.scratch[team] = span->x, pack.scratch[GROUP + team] = span->y;
    meet();
    *span = (int2)((int)pack.scratch[team], (int)pack.scratch[GROUP + team]);
    bool busy = false;
    for (int other = 0; other < TEAMS; other++) busy |= pack.scratch[GROUP + other] != 0;
    return busy;
#else
    return span->y != 0;
#endif
}

// Scales t to the working size and returns the exponent that undoes it. A matrix that is not
// finite is marked in `status` and cleared, so that it costs no sweeps.
INLINE wholes normalise(Tridiagonal t, lane *status) {
    t.beside[t.order - 1] = 0;
    lane largest = 0;
    *status = 0;
    EACH_STEP(i, 0, t.order) {
        lane d = magnitude(t.diagonal[i]), e = magnitude(t.beside[i]);
        largest = d > largest ? d : largest;
        largest = e > largest ? e : largest;
        *status = is_finite(d) && is_finite(e) ? *status : splat(1);
    }
    wholes exponent = exponent_of(largest);
    lane scale = power_of_two(-exponent);
    EACH_STEP(i, 0, t.order) {
        t.diagonal[i] = *status == 0 ? t.diagonal[i] * scale * WORKING_SIZE : splat(0);
        t.beside[i] = *status == 0 ? t.beside[i] * scale * WORKING_SIZE : splat(0);
    }
    return exponent;
}

// Leaves the eigenvalues in t.diagonal, ascending. With vectors, that must be row `order` of z,
// whose columns are rotated and sorted along with it. Returns 1 for a matrix that failed.
INLINE lane diagonalise(Pack pack, Tridiagonal t, Matrix z, bool with_vectors) {
    const int n = t.order;
    lane status = 0, pending = 0;
    wholes exponent = 0;
    if (pack.member == 0) exponent = normalise(t, &status);
    int2 span = 0;
    NEVER_UNROLL for (int count = 0; count < MOST_SWEEPS * n; count++) {
        real negligible = WORKING_SIZE * EPSILON * (count < PATIENT_SWEEPS * n ? EPSILON : 1);
        if (pack.member == 0) span = sweep(t, span.x, negligible, with_vectors, &pending);
        if (!share_span(pack, &span)) break;
        if (with_vectors && span.y) rotate_rows(pack, t, z, span);
        if (with_vectors) meet();
    }
    if (pack.member == 0) {
        status = pending != 0 ? splat(1) : status;
        EACH(i, 0, n) t.diagonal[i] = t.diagonal[i] * (1 / WORKING_SIZE) * power_of_two(exponent);
    }
    status = team_sum(pack, status, 1);

    Matrix values = {t.diagonal, 1, 0};
    EACH_STEP(k, 0, n - 1) {
        lane least = find_row(pack, values, k, n, false);
        if (with_vectors) swap_rows(pack, transposed(z), k, least, k + 1, n, n + 1);
        else swap_rows(pack, values, k, least, k + 1, n, 1);
        meet();
    }
    return status;
}

// The singular values of a rows x N matrix, which is destroyed, as a row in descending order.
// They are the positive eigenvalues of the matrix with a zero diagonal and the entries of the
// bidiagonal form beside it (Golub and Kahan). Takes 4 N spare words.
INLINE Matrix singular_values(Pack pack, Matrix a, int rows, lane *status) {
    EACH_STEP(k, 0, N) {
        Matrix v = corner(a, k, k);
        reflect(pack, v, make_reflector(pack, v, rows - k), corner(a, k, k + 1), rows - k,
                N - k - 1);
        if (k + 2 >= N) continue;
        v = transposed(corner(a, k, k + 1));
        reflect(pack, v, make_reflector(pack, v, N - k - 1), transposed(corner(a, k + 1, k + 1)),
                N - k - 1, rows - k - 1);
    }
    Tridiagonal t = {pack.spare, pack.spare + 2 * N, pack.spare, pack.spare, 2 * N};
    SHARED(i, 0, 2 * N) {
        t.diagonal[i] = 0;
        if (i + 1 < 2 * N) t.beside[i] = AT(a, i / 2, (i + 1) / 2);
    }
    meet();
    *status = diagonalise(pack, t, a, false);
    SHARED(i, N, 2 * N) t.diagonal[i] = t.diagonal[i] > 0 ? t.diagonal[i] : splat(0);
    meet();
    return (Matrix){t.diagonal + 2 * N - 1, 0, -1};
}

#endif
