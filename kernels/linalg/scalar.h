// The type over which the algorithms are written. A `number` is an entry of a matrix in memory, and
// a `scalar` is one entry of each of LANES matrices. They are the same type when LANES is 1.
//
// COMPLEX      entries are complex
// BOOLEAN      an INTEGER is a truth value, so sums are `or` and products `and`
#ifndef LINALG_SCALAR_H
#define LINALG_SCALAR_H

#include "linalg/lanes.h"
#ifndef INTEGER
#include "linalg/complex.h"
#endif

#if COMPLEX

#define PARTS 2
typedef real2 number;
typedef Complex scalar;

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

INLINE scalar spread(number a) { return complex_of(splat(a.x), splat(a.y)); }

#else

#define PARTS 1
typedef real number;
typedef lane scalar;

#define RE(a) (a)  // can be assigned to
#define IM(a) splat(0)
#define spread splat  // a number, in every lane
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
#elif defined(INTEGER) && LANES == 1
    return c + 1u * a * b;  // narrow types would become int, which may not overflow
#else
    return c + a * b;
#endif
}

#endif

#define ZERO from_real(splat(0))
#define ONE from_real(splat(1))
#define NOT_A_NUMBER spread((number)(NAN))

// LANES numbers as they lie in memory, where the parts of complex ones alternate.
typedef union {
    lane vectors[PARTS];
    number each[LANES];
} Numbers;

INLINE scalar scalar_of(Numbers numbers) {
#if LANES == 1
    return numbers.each[0];
#elif COMPLEX
    lane low = numbers.vectors[0], high = numbers.vectors[1];
    return complex_of(evens(low, high), odds(low, high));
#else
    return numbers.vectors[0];
#endif
}

INLINE Numbers numbers_of(scalar value) {
    Numbers numbers;
#if LANES == 1
    numbers.each[0] = value;
#elif COMPLEX
    interleave(numbers.vectors, value.x, value.y);
#else
    numbers.vectors[0] = value;
#endif
    return numbers;
}

#define FOR_EACH_PART(p) ALWAYS_UNROLL for (int p = 0; p < PARTS; p++)

// LANES adjacent numbers.
INLINE scalar load_adjacent(global const number *from) {
    Numbers numbers;
    FOR_EACH_PART(p) numbers.vectors[p] = load_lanes((global const real *)from + p * LANES);
    return scalar_of(numbers);
}

INLINE void store_adjacent(scalar value, global number *to) {
    Numbers numbers = numbers_of(value);
    FOR_EACH_PART(p) store_lanes(numbers.vectors[p], (global real *)to + p * LANES);
}

// One lane of a scalar in global memory.
INLINE void set_lane(global scalar *to, int l, number value) {
#if COMPLEX
    ((global real *)to)[l] = value.x, ((global real *)to)[LANES + l] = value.y;
#else
    ((global real *)to)[l] = value;
#endif
}

#endif
