// The arithmetic of the matrix functions, on a real or a complex `scalar`. Integers and booleans
// have sums and products only. Products may fuse with sums.
//
// DOUBTS       also report as failed a matrix whose rank or definiteness rounding may have decided
#pragma once

#include "math/types.h"
#if !INTEGER
#include "math/complex.h"
#endif

#if COMPLEX

#define RE(a) (a).x
#define IM(a) (a).y
#define from_real complex_from_real
#define conjugate complex_conjugate
#define negated complex_negated
#define plus complex_plus
#define minus complex_minus
#define times complex_times
#define scaled complex_scaled
#define plus_times complex_plus_times
#define plus_scaled complex_plus_scaled
#define minus_times complex_minus_times
#define divided complex_divided
#define inverse_of complex_inverse
#define divided_by_real complex_divided_by_real
#define squared complex_squared
#define size_of complex_size
#define modulus complex_modulus
#define scalar_exponent complex_exponent
#define is_zero complex_is_zero
#define pick complex_pick

#else

#define RE(a) (a)  // can be assigned to
#define IM(a) splat(0)
#define from_real(a) (a)
#define conjugate(a) (a)
#define negated(a) (-(a))
#define minus(a, b) ((a) - (b))
#define times(a, b) ((a) * (b))
#define scaled times  // by a real
#define plus_scaled plus_times
#define minus_times(c, a, b) ((c) - (a) * (b))
#define divided quotient
#define inverse_of(a) quotient(splat(1), a)
#define divided_by_real quotient
#define size_of magnitude  // the sum of the parts' magnitudes, by which LAPACK chooses pivots
#define modulus magnitude
#define scalar_exponent exponent_of
#define is_zero(a) ((a) == 0)
#define pick(condition, a, b) ((condition) ? (a) : (b))

INLINE lane squared(lane a) { return a * a; }

INLINE lane plus(lane a, lane b) {
#if BOOLEAN
    return a | b;
#else
    return a + b;
#endif
}

INLINE lane plus_times(lane c, lane a, lane b) {
#if BOOLEAN
    return c | (a != splat(0) && b != splat(0) ? splat(1) : splat(0));
#elif INTEGER && LANES == 1
    return c + 1ul * a * b;  // signed types may not overflow, and narrow ones become int
#else
    return c + a * b;
#endif
}

#endif

#define SCALAR_ZERO from_real(splat(0))
#define SCALAR_ONE from_real(splat(1))
#define NOT_A_NUMBER spread((number)(NAN))

// With DOUBTS, a pivot fails up to these shares of the entries that cancelled in it. Cholesky's is
// wide, as its pivots magnify the errors of earlier ones twice over.
#define DOUBTFUL_LU_PIVOT (8 * EPSILON)
#define DOUBTFUL_CHOLESKY_PIVOT (4096 * EPSILON)
