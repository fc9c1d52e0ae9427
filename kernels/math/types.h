// The types over which the library is written. Choices are made with ?:, which selects lane by
// lane, so the same text serves one value and a vector, and no lane can affect another.
//
// VALUE, VALUE_KIND   the C type of an element, and its kind
// LANES               1, 2, 4, 8 or 16
#pragma once

#include "math/base.h"

#define COMPLEX IS(VALUE_KIND, complex)
#define BOOLEAN IS(VALUE_KIND, boolean)
#define INTEGER (BOOLEAN || IS(VALUE_KIND, integer))
#define PARTS (1 + COMPLEX)
#if COMPLEX
#define PART JOIN(PART_, VALUE)
#else
#define PART VALUE
#endif
#define WHOLE JOIN(MASK_, PART)

#if JOIN(IS_DOUBLE_, PART)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define DOUBLE 1
#define BY_PRECISION(single, twice) twice
#else
#define DOUBLE 0
#define BY_PRECISION(single, twice) single
#endif

#if LANES == 1
#define VECTOR(T) T
#else
#define VECTOR(T) JOIN(T, LANES)
#endif

typedef VALUE number;          // an element as it lies in memory
typedef PART real;             // the same, or one part of it if it is complex
typedef VECTOR(PART) lane;     // LANES reals
typedef VECTOR(WHOLE) wholes;  // integers of the same width, and the result of a comparison
typedef JOIN(PART, 2) real2;
#if LANES == 1
typedef real2 Complex;
#else
typedef struct {
    lane x, y;  // the real parts, and the imaginary ones
} Complex;
#endif
#if COMPLEX
typedef Complex scalar;  // LANES numbers, as functions take them
#else
typedef lane scalar;
#endif

#define splat(x) ((lane)((real)(x)))
#define bits_of JOIN(as_, VECTOR(WHOLE))
#define from_bits JOIN(as_, VECTOR(PART))
#define FOR_EACH_LANE(l) ALWAYS_UNROLL for (int l = 0; l < LANES; l++)
#define FOR_EACH_PART(p) ALWAYS_UNROLL for (int p = 0; p < PARTS; p++)

// A number, in every lane.
#if COMPLEX
INLINE scalar spread(number a) { return (scalar){splat(a.x), splat(a.y)}; }
#else
#define spread splat
#endif

INLINE bool any_lane(wholes truths) {
#if LANES == 1
    return truths;
#elif HAS_BUILTIN(__builtin_reduce_or) && defined(__x86_64__)
    return __builtin_reduce_or(truths);
#else
    return JOIN(OR_, LANES)(truths);  // PoCL's `any` looks at one lane at a time
#endif
}

#if LANES > 1
// The even or the odd reals of two adjacent vectors, and the way back.
INLINE lane evens(lane low, lane high) { return (lane)(low.even, high.even); }
INLINE lane odds(lane low, lane high) { return (lane)(low.odd, high.odd); }

INLINE void interleave(lane *pair, lane even, lane odd) {
    lane low, high;
    low.even = even.lo, low.odd = odd.lo, high.even = even.hi, high.odd = odd.hi;
    pair[0] = low, pair[1] = high;
}
#endif

typedef union {
    lane all;
    real each[LANES];
} Lanes;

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
    return (scalar){evens(low, high), odds(low, high)};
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
