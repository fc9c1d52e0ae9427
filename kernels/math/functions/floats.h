// What the real and the complex functions share.
#include "math/real.h"

#define REAL(literal) (lane)BY_PRECISION(literal##f, literal)
#define WHOLE_FROM (lane)BY_PRECISION(0x1p23f, 0x1p52)  // all larger numbers are whole
#define HALF REAL(0.5)
#define INFINITE (lane)INFINITY
#define UNDEFINED (lane)NAN
#define LN2 REAL(0.6931471805599453)
#define LOG2_E REAL(1.4426950408889634)
#define LOG10_E REAL(0.4342944819032518)
#define HALF_PI REAL(1.5707963267948966)

// The complex functions call these many times, and would be slow to compile with a copy of each.
#if COMPLEX && OWN_MATHS
#define REUSED static __attribute__((noinline))
#else
#define REUSED INLINE
#endif

#define HAS_SIGN(x) (bits_of(x) < (wholes)0)
#define IS_INFINITE(x) (magnitude(x) == INFINITE)

INLINE lane nearest_whole(lane x) {
    const lane size = magnitude(x);
    return size < WHOLE_FROM ? with_sign((size + WHOLE_FROM) - WHOLE_FROM, x) : x;
}

INLINE lane whole_below(lane x) {
    const lane nearest = nearest_whole(x);
    return nearest > x ? nearest - ONE : nearest;
}

// The length of (x, y). Scaling by a power of two keeps the squares in range, and is exact.
INLINE lane hypotenuse(lane x, lane y) {
    const lane up = BY_PRECISION(0x1p90f, 0x1p600), down = BY_PRECISION(0x1p-90f, 0x1p-600);
    const lane large = BY_PRECISION(0x1p50f, 0x1p500), sum = magnitude(x) + magnitude(y);
    const lane scale = sum > large ? down : sum < ONE / large ? up : ONE;
    const lane back = sum > large ? up : sum < ONE / large ? down : ONE;
    const lane length = sqrt(fma(x * scale, x * scale, (y * scale) * (y * scale))) * back;
    return IS_INFINITE(x) | IS_INFINITE(y) ? INFINITE : length;
}

// c[0] + c[1] z + ..., as two chains of operations that a core can run side by side.
INLINE lane polynomial(lane z, constant PART *c, const int count) {
#pragma OPENCL FP_CONTRACT ON
    const lane square = z * z;
    lane a = c[count - 1], b = c[count - 2];
    ALWAYS_UNROLL for (int k = count - 3; k >= 0; k -= 2) a = a * square + c[k];
    ALWAYS_UNROLL for (int k = count - 4; k >= 0; k -= 2) b = b * square + c[k];
    return count % 2 ? b * z + a : a * z + b;
}
#define POLYNOMIAL(z, name) polynomial(z, name, sizeof(name) / sizeof(PART))
