// Real arithmetic, lane by lane.
//
// ROUGH        the device's float32 division and square root are a few ulps out
#pragma once

#include "math/types.h"

#define FRACTION_BITS BY_PRECISION(23, 52)
#define BIAS BY_PRECISION(127, 1023)
#define EPSILON BY_PRECISION(FLT_EPSILON, DBL_EPSILON)
#define SMALLEST_NORMAL BY_PRECISION(FLT_MIN, DBL_MIN)
#define SIGN_BIT bits_of(splat(-0.0f))

// A NaN in `a` stays.
INLINE lane larger(lane a, lane b) { return b > a ? b : a; }
INLINE lane smaller(lane a, lane b) { return b < a ? b : a; }

INLINE lane magnitude(lane x) { return from_bits(bits_of(x) & ~SIGN_BIT); }

INLINE wholes is_finite(lane x) { return bits_of(magnitude(x)) < bits_of(splat(INFINITY)); }

INLINE lane times_sign(lane x, lane of) { return from_bits(bits_of(x) ^ (bits_of(of) & SIGN_BIT)); }
INLINE lane with_sign(lane x, lane of) {
    return from_bits(bits_of(magnitude(x)) | (bits_of(of) & SIGN_BIT));
}

// The exponent of x, held to the range in which a power of two and its inverse are both normal.
INLINE wholes exponent_of(lane x) {
    wholes exponent = (bits_of(magnitude(x)) >> FRACTION_BITS) - BIAS;
    exponent = exponent < 1 - BIAS ? (wholes)(1 - BIAS) : exponent;
    return exponent > BIAS - 1 ? (wholes)(BIAS - 1) : exponent;
}

INLINE lane power_of_two(wholes exponent) { return from_bits((exponent + BIAS) << FRACTION_BITS); }

#if ROUGH && !DOUBLE && LANES == 1

INLINE float rough_inverse(float x) {
#if NVIDIA
    __asm__("rcp.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x));
    return x;
#else
    return native_recip(x);
#endif
}

// For b whose inverse is normal. One Newton step makes x / x exactly 1, without which equal rows
// would not cancel. Work on b alone is shared among its quotients.
INLINE float moderate_quotient(float a, float b) {
    float inverse = rough_inverse(b), rough = a * inverse;
    return fma(fma(-rough, inverse == 0 ? 0 : b, a), inverse, rough);
}

// Halving the divisor's exponent keeps its inverse normal.
INLINE float quotient(float a, float b) {
    float scale = as_float(0x5f000000 - ((as_int(b) & 0x7f000000) >> 1));
    return moderate_quotient(a * scale, b * scale);
}

INLINE float root(float x) {
    float inverse = rsqrt(x), rough = x * inverse;
    float refined = fma(fma(-rough, rough, x), 0.5f * inverse, rough);
    return x == 0 || x == INFINITY ? x : refined;
}

// For x that is normal and positive.
INLINE float inverse_root(float x) {
    float rough = native_rsqrt(x);
    return fma(fma(-x * rough, rough, 1.0f), 0.5f * rough, rough);
}

#else

INLINE lane moderate_quotient(lane a, lane b) { return a / b; }
INLINE lane quotient(lane a, lane b) { return a / b; }
INLINE lane root(lane x) { return sqrt(x); }
INLINE lane inverse_root(lane x) { return 1 / sqrt(x); }

#endif
