// The bits of floating-point numbers, for the real and the complex functions.
typedef VECTOR(JOIN(MASK_, PART)) bits;

// Of two things, the one for the precision at hand.
#define BY_PRECISION_float(single, twice) single
#define BY_PRECISION_double(single, twice) twice
#define BY_PRECISION JOIN(BY_PRECISION_, PART)
#define FLOAT_float(literal) literal##f
#define FLOAT_double(literal) literal
#define FLOAT(literal) JOIN(FLOAT_, PART)(literal)
#define REAL(literal) (parts)FLOAT(literal)

#define AS_BITS JOIN(as_, VECTOR(JOIN(MASK_, PART)))
#define FROM_BITS JOIN(as_, VECTOR(PART))
#define FRACTION_WIDTH BY_PRECISION(23, 52)
#define EXPONENT_BIAS BY_PRECISION(127, 1023)
#define ALL_BUT_SIGN (bits)BY_PRECISION(INT_MAX, LONG_MAX)
#define SMALLEST_NORMAL (parts)BY_PRECISION(0x1p-126f, 0x1p-1022)
#define WHOLE_FROM (parts)BY_PRECISION(0x1p23f, 0x1p52)  // all larger numbers are whole
#define ZERO (parts)0
#define ONE (parts)1
#define HALF REAL(0.5)
#define INFINITE (parts)INFINITY
#define UNDEFINED (parts)NAN
#define LN2 REAL(0.6931471805599453)
#define LOG2_E REAL(1.4426950408889634)
#define LOG10_E REAL(0.4342944819032518)
#define HALF_PI REAL(1.5707963267948966)

// The complex functions call these many times, and would be slow to compile with a copy of each.
#if IS(VALUE_KIND, complex) && OWN_MATHS
#define SHARED static __attribute__((noinline))
#else
#define SHARED INLINE
#endif

INLINE parts magnitude(parts x) { return FROM_BITS(AS_BITS(x) & ALL_BUT_SIGN); }
INLINE parts with_sign(parts x, parts of) {
    return FROM_BITS((AS_BITS(x) & ALL_BUT_SIGN) | (AS_BITS(of) & ~ALL_BUT_SIGN));
}
INLINE parts times_sign(parts x, parts of) {
    return FROM_BITS(AS_BITS(x) ^ (AS_BITS(of) & ~ALL_BUT_SIGN));
}
#define HAS_SIGN(x) (AS_BITS(x) < (bits)0)
#define IS_INFINITE(x) (magnitude(x) == INFINITE)
#define IS_FINITE(x) (magnitude(x) < INFINITE)

INLINE parts nearest_whole(parts x) {
    const parts size = magnitude(x);
    return size < WHOLE_FROM ? with_sign((size + WHOLE_FROM) - WHOLE_FROM, x) : x;
}

INLINE parts whole_below(parts x) {
    const parts nearest = nearest_whole(x);
    return nearest > x ? nearest - ONE : nearest;
}

// The length of (x, y). Scaling by a power of two keeps the squares in range, and is exact.
INLINE parts hypotenuse(parts x, parts y) {
    const parts up = BY_PRECISION(0x1p90f, 0x1p600), down = BY_PRECISION(0x1p-90f, 0x1p-600);
    const parts large = BY_PRECISION(0x1p50f, 0x1p500), sum = magnitude(x) + magnitude(y);
    const parts scale = sum > large ? down : sum < ONE / large ? up : ONE;
    const parts back = sum > large ? up : sum < ONE / large ? down : ONE;
    const parts length = sqrt(fma(x * scale, x * scale, (y * scale) * (y * scale))) * back;
    return IS_INFINITE(x) | IS_INFINITE(y) ? INFINITE : length;
}

// c[0] + c[1] z + ..., as two chains of operations that a core can run side by side.
INLINE parts polynomial(parts z, constant PART *c, const int count) {
#pragma OPENCL FP_CONTRACT ON
    const parts square = z * z;
    parts a = c[count - 1], b = c[count - 2];
    UNROLLED for (int k = count - 3; k >= 0; k -= 2) a = a * square + c[k];
    UNROLLED for (int k = count - 4; k >= 0; k -= 2) b = b * square + c[k];
    return count % 2 ? b * z + a : a * z + b;
}
#define POLYNOMIAL(z, name) polynomial(z, name, sizeof(name) / sizeof(PART))
