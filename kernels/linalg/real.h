// Arithmetic on a `lane`: one number of each of LANES matrices, so a scalar when LANES is 1.
// Choices are made with ?:, which selects lane by lane, so no matrix can affect another.
//
// DOUBLE       float64 rather than float32
// LANES        1, 2, 4, 8 or 16
// UNROLLED     unroll every loop marked UNROLL, so that private arrays live in registers
// ROUGH        the device's float32 division and square root are a few ulps out
// NVIDIA       the major compute capability under NVIDIA's compiler, else 0
// POCL         the compiler is PoCL's
#ifndef LINALG_REAL_H
#define LINALG_REAL_H

#define INLINE static inline __attribute__((always_inline))
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

// Other compilers take `unroll` as permission to unroll partly, before a trip count is known.
#if NVIDIA || !defined(__clang__)
#define ALWAYS_UNROLL _Pragma("unroll")
#else
#define ALWAYS_UNROLL _Pragma("clang loop unroll(full)")
#endif
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(factor) PRAGMA(unroll factor)
#define NEVER_UNROLL UNROLL_BY(1)
#if UNROLLED
#define UNROLL ALWAYS_UNROLL
#define UNROLL_OUTER ALWAYS_UNROLL
#else
#define UNROLL
#define UNROLL_OUTER NEVER_UNROLL  // for long bodies, which only cost build time
#endif

#if DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#define WHOLE long
#define EPSILON DBL_EPSILON
#define SMALLEST DBL_MIN
#define FRACTION_BITS 52
#define BIAS 1023
#else
#define REAL float
#define WHOLE int
#define EPSILON FLT_EPSILON
#define SMALLEST FLT_MIN
#define FRACTION_BITS 23
#define BIAS 127
#endif

#if LANES == 1
#define LANE REAL
#define WHOLES WHOLE
#define INTS int
#define load_lanes(pointer) (*(pointer))
#define store_lanes(value, pointer) (*(pointer) = (value))
#else
#define LANE JOIN(REAL, LANES)
#define WHOLES JOIN(WHOLE, LANES)
#define INTS JOIN(int, LANES)
#define load_lanes(pointer) JOIN(vload, LANES)(0, pointer)
#define store_lanes(value, pointer) JOIN(vstore, LANES)(value, 0, pointer)
#endif

typedef REAL real;
typedef LANE lane;
typedef WHOLES wholes;  // integers of the same width, and the result of a comparison
typedef union {
    lane all;
    real each[LANES];
} Lanes;

#define splat(x) ((lane)((real)(x)))
#define bits_of JOIN(as_, WHOLES)
#define from_bits JOIN(as_, LANE)
#define FOR_EACH_LANE(l) ALWAYS_UNROLL for (int l = 0; l < LANES; l++)

INLINE lane magnitude(lane x) { return from_bits(bits_of(x) & ~bits_of(splat(-0.0f))); }

INLINE wholes is_finite(lane x) { return bits_of(magnitude(x)) < bits_of(splat(INFINITY)); }

INLINE lane with_sign_of(lane size, lane x) {
    return from_bits(bits_of(size) | (bits_of(x) & bits_of(splat(-0.0f))));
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

// One Newton step makes x / x exactly 1, without which equal rows would not cancel. Halving the
// divisor's exponent keeps its inverse normal. Work on b alone is shared among its quotients.
INLINE float quotient(float a, float b) {
    float scale = as_float(0x5f000000 - ((as_int(b) & 0x7f000000) >> 1));
    a *= scale;
    b *= scale;
    float inverse = rough_inverse(b), rough = a * inverse;
    return fma(fma(-rough, inverse == 0 ? 0 : b, a), inverse, rough);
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

INLINE lane quotient(lane a, lane b) { return a / b; }
INLINE lane root(lane x) { return sqrt(x); }
INLINE lane inverse_root(lane x) { return 1 / sqrt(x); }

#endif

// A product kept as fraction * 2^exponent, which cannot overflow on its way.
typedef struct {
    lane fraction;
    wholes exponent;
} Product;

INLINE Product multiplied(Product product, lane factor) {
    wholes exponent = exponent_of(factor);
    lane fraction = product.fraction * (factor * power_of_two(-exponent));
    wholes carry = exponent_of(fraction);
    return (Product){fraction * power_of_two(-carry), product.exponent + exponent + carry};
}

INLINE lane value_of(Product product) {
    wholes half_way = product.exponent >> 1;
    half_way = half_way < 2 - BIAS ? (wholes)(2 - BIAS) : half_way;
    half_way = half_way > BIAS - 1 ? (wholes)(BIAS - 1) : half_way;
    lane value = product.fraction * power_of_two(half_way);
    return value * power_of_two(half_way + (product.exponent & 1)) + 0;  // never -0
}

INLINE lane sign_of(Product product) {
    lane fraction = product.fraction;
    return fraction > 0 ? splat(1) : fraction < 0 ? splat(-1) : fraction + 0;
}

INLINE lane logarithm_of(Product product) {
    lane exponent = JOIN(convert_, LANE)(JOIN(convert_, INTS)(product.exponent));
    return log(magnitude(product.fraction)) + exponent * (real)log((real)2);
}

#endif
