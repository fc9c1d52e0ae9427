// Products. On booleans a product is `all`.
#if IS(TERM_KIND, boolean) || IS(TERM_KIND, integer)
#define FIELDS(F) F(TERM, product)
DEFINE_STATE

INLINE state identity(void) { return (state){(term)1}; }
INLINE state lift(term x, position at) { return (state){x}; }
INLINE state merge(state a, state b) { return (state){WIDELY(MULTIPLY, a.product, b.product)}; }
INLINE term finish(state all, long count, DIVISOR divisor) { return all.product; }

#else
// The exponent is kept apart. Otherwise one part of 0 * 1 * 2 * ... * 999 would overflow, and
// meet the zero as NaN.
#define FIELDS(F) F(TERM, fraction) F(int, exponent)
DEFINE_STATE

#define EXPONENT_LIMIT (1 << 29)  // two of them still fit an int

#if IS(TERM_KIND, real)
// The exponent is read from the bits, which takes few vector operations. Scaling by the power of
// two that they give leaves a subnormal number small, but normal.
#include "math/real.h"
#define BITS WIDE(JOIN(MASK_, TERM))
#define REINTERPRET(T, x) JOIN(as_, T)(x)

INLINE BITS clamped(BITS x, int limit) {
    x = x < (BITS)limit ? x : (BITS)limit;
    return x > (BITS)(-limit) ? x : (BITS)(-limit);
}

INLINE term two_to(BITS exponent) {
    return REINTERPRET(WIDE(TERM), (exponent + BIAS) << FRACTION_BITS);
}

INLINE state renormalised(term x, WIDE(int) exponent) {
    const BITS own = (REINTERPRET(BITS, x) >> FRACTION_BITS & (2 * BIAS + 1)) - BIAS;
    const BITS taken = clamped(own, BIAS - 1);
    const BITS total = clamped(CONVERT(BITS, exponent) + taken, EXPONENT_LIMIT);
    return (state){x * two_to(-taken), CONVERT(WIDE(int), total)};
}

INLINE term finish(state all, long count, DIVISOR divisor) {
    const BITS exponent = CONVERT(BITS, all.exponent);
    const BITS first = clamped(exponent >> 1, BIAS - 1);
    return all.fraction * two_to(first) * two_to(clamped(exponent - first, BIAS - 1));
}

INLINE state identity(void) { return (state){(term)1, (WIDE(int))0}; }
#define TIMES MULTIPLY

#else
INLINE state renormalised(term z, int exponent) {
    const PART larger = fmax(fabs(z.x), fabs(z.y));
    const int taken = larger > 0 && isfinite(larger) ? ilogb(larger) : 0;
    return (state){ldexp(z, -taken), clamp(exponent + taken, -EXPONENT_LIMIT, EXPONENT_LIMIT)};
}

INLINE term finish(state all, long count, DIVISOR divisor) {
    // Two factors, each a normal number, reach all that the type can hold.
    const int limit = sizeof(PART) == 4 ? 126 : 1022;
    const int first = clamp(all.exponent >> 1, -limit, limit);
    const int second = clamp(all.exponent - first, -limit, limit);
    return all.fraction * ldexp((PART)1, first) * ldexp((PART)1, second);
}

INLINE state identity(void) { return (state){(term)(1, 0), 0}; }

// A plain product with 1 would give an infinite factor a NaN part.
#define IS_ONE(z) ((z).x == 1 && (z).y == 0)
#define TIMES(a, b) (IS_ONE(a) ? (b) : IS_ONE(b) ? (a) : MULTIPLY(a, b))
#endif

INLINE state lift(term x, position at) { return renormalised(x, (WIDE(int))0); }

INLINE state merge(state a, state b) {
    return renormalised(TIMES(a.fraction, b.fraction), a.exponent + b.exponent);
}
#endif
