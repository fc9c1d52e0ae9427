// Eigenvalues and eigenvectors of general N x N matrices: balancing, the Schur form a z = z t,
// and for each eigenvalue a back-substitution with t.
//
// Balancing makes eigenvalues more accurate, but undoing it may magnify the errors of the vectors.
// So those of a matrix that was scaled much are checked, and if need be found again without it.
#include "linalg/balance.h"
#include "linalg/eigenvectors.h"

#define HARMLESS_SCALING 4
#define LARGEST_RESIDUAL (4 * N * EPSILON)  // relative to the largest entry

// The spare words are two vectors of N complex numbers, then z.
INLINE Matrix schur_vectors(Pack pack) { return matrix_at(pack.spare + 4 * N, N); }

INLINE void store_complex(Pack pack, global real2 *data, Stack stack, int i, int j, Complex value,
                          lane status) {
    lane offset = status != 0 ? splat(NAN) : splat(0);  // which also turns -0 into 0
    Lanes x = {value.x + offset}, y = {value.y + offset};
    if (pack.first < count_of(stack.batch))
        FOR_EACH_LANE(l) ENTRY(pack, data, stack, l, i, j) = (real2)(x.each[l], y.each[l]);
}

// v = z x, with length 1 and its largest entry real and positive.
INLINE void transform_back(Pack pack, SPACE scalar *x, int rows, SPACE scalar *v) {
    Matrix z = schur_vectors(pack);
    lane largest = 0;
    SHARED(i, 0, N) {
        Complex sum = widened(SCALAR_ZERO);
        EACH(j, 0, rows) sum = plus_mixed_product(sum, AT(z, i, j), element(x, j));
        set_element(v, i, sum);
        largest = larger(largest, complex_size(sum));
    }
    team_barrier();
    lane scale = power_of_two(-exponent_of(team_max(pack, largest))), squares = 0, row = 0;
    Complex lead = widened(SCALAR_ZERO);
    largest = 0;
    EACH(i, 0, N) {
        Complex value = complex_scaled(element(v, i), scale);
        lane square = complex_squared(value);
        lead = complex_pick(square > largest, value, lead);
        row = square > largest ? splat(i) : row;
        largest = larger(largest, square), squares += square;
    }
    Complex factor = complex_divided_by_real(complex_conjugate(lead), root(largest * squares));
    team_barrier();
    SHARED(i, 0, N) {
        Complex value = complex_times(complex_scaled(element(v, i), scale), factor);
        value.y = row == (real)i ? splat(0) : value.y;
        set_element(v, i, value);
    }
    team_barrier();
}

// The largest entry of a v - value v, in this member's rows.
INLINE lane residual_of(Pack pack, global const number *data, Stack stack, Complex value,
                        SPACE scalar *v) {
    lane largest = 0;
    SHARED(i, 0, N) {
        Complex sum = complex_negated(complex_times(value, element(v, i)));
        UNROLL_OUTER for (int j = VARYING(0); j < N; j++) {
            Numbers entry;
            FOR_EACH_LANE(l) entry.each[l] = ENTRY(pack, data, stack, l, i, j);
            sum = plus_mixed_product(sum, scalar_of(entry), element(v, j));
        }
        largest = larger(largest, complex_size(sum));
    }
    return largest;
}

typedef struct {
    lane status;
    lane unit;     // the matrix holds t divided by this
    lane largest;  // entry of a
    lane scaling;  // as `balance` returns it
} Schur;

// A matrix that is not finite is cleared, so that it costs no sweeps.
INLINE Schur decompose(Pack pack, global const number *data, Stack stack, int z_rows,
                       wholes scales) {
    Matrix a = pack.matrix, z = schur_vectors(pack);
    set_identity(pack, z, z_rows, N);
    load(pack, a, data, stack);
    lane largest = 0;
    SHARED(i, 0, N) EACH(j, 0, N) {
        lane size = size_of(AT(a, i, j));
        largest = is_finite(size) ? larger(largest, size) : splat(INFINITY);
    }
    largest = team_max(pack, largest);
    lane status = is_finite(largest) ? splat(0) : splat(1);
    if (any_lane(status != 0))
        SHARED(i, 0, N) EACH(j, 0, N) AT(a, i, j) = pick(status != 0, SCALAR_ZERO, AT(a, i, j));
    lane scaling = balance(pack, a, z, z_rows, scales);
    lane unit = power_of_two(normalise_matrix(pack, a, N, N));
    return (Schur){larger(status, reduce_to_schur(pack, a, z, z_rows)), unit, largest, scaling};
}

#if defined(KERNEL_eig)

KERNEL eig(BATCH, INPUT(a), OUTPUT_OF(real2, values), OUTPUT_OF(real2, vectors), STATUS) {
    FOR_EACH_PACK(pack) {
        SPACE scalar *x = pack.spare, *v = x + 2 * N;
        lane is_spoilt = 0, code = 0;
        REPEAT(attempt, 2, again) {
            Schur schur = decompose(pack, STACK(a, N, N), N, is_spoilt == 0);
            wholes is_doubtful = schur.scaling > HARMLESS_SCALING;
            lane residual = 0;
            code = schur.status;
            EACH_STEP(k, 0, N) {
                Eigen eigen = eigen_at(pack.matrix, k);
                Complex value = complex_scaled(eigen.value, schur.unit);
                substitute(pack, pack.matrix, eigen, x, lesser(k + 2, N));
                transform_back(pack, x, lesser(k + 2, N), v);
                if (pack.member == 0) store_complex(pack, STACK(values, 1, N), 0, k, value, code);
                SHARED(i, 0, N)
                    store_complex(pack, STACK(vectors, N, N), i, k, element(v, i), code);
                if (any_lane(is_doubtful))
                    residual = larger(residual, residual_of(pack, STACK(a, N, N), value, v));
            }
            wholes is_large = team_max(pack, residual) > LARGEST_RESIDUAL * schur.largest;
            is_spoilt = is_doubtful && is_large ? splat(1) : splat(0);
            again = common_max(pack, is_spoilt);
        }
        REPORT(pack, code);
    }
}

#elif defined(KERNEL_eigvals)

KERNEL eigvals(BATCH, INPUT(a), OUTPUT_OF(real2, values), STATUS) {
    FOR_EACH_PACK(pack) {
        Schur schur = decompose(pack, STACK(a, N, N), 0, splat(0) == 0);
        SHARED(k, 0, N) {
            Complex value = complex_scaled(eigen_at(pack.matrix, k).value, schur.unit);
            store_complex(pack, STACK(values, 1, N), 0, k, value, schur.status);
        }
        team_barrier();
        REPORT(pack, schur.status);
    }
}

#endif
