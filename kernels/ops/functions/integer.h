// Functions of integers and booleans, with NumPy's answers where C has none.
#define IS_SIGNED ((VALUE)-1 < 0)
#define WIDTH (number)(8 * sizeof(VALUE))
#define ZERO (number)0
#define ONE (number)1

INLINE number negative_of(number x) { return subtract_of(ZERO, x); }
INLINE number abs_of(number x) { return x < ZERO ? negative_of(x) : x; }
INLINE number sign_of(number x) { return x < ZERO ? (number)-1 : AS_PARTS(x != ZERO); }
INLINE number isinf_of(number x) { return ZERO; }
INLINE number isfinite_of(number x) { return ONE; }
#define floor_of identity_of
#define ceil_of identity_of
#define trunc_of identity_of
#define round_of identity_of

INLINE number bitwise_and_of(number x, number y) { return x & y; }
INLINE number bitwise_or_of(number x, number y) { return x | y; }
INLINE number bitwise_xor_of(number x, number y) { return x ^ y; }
INLINE number bitwise_invert_of(number x) { return IS(VALUE_KIND, boolean) ? x ^ ONE : ~x; }
#define logical_and_of bitwise_and_of
#define logical_or_of bitwise_or_of
#define logical_xor_of bitwise_xor_of
#define logical_not_of bitwise_invert_of

// OpenCL takes a shift modulo the width. NumPy shifts everything out.
#define SHIFT_LEFT(a, b) ((a) << (b))
INLINE number bitwise_left_shift_of(number x, number y) {
    return (y >= ZERO) & (y < WIDTH) ? LANEWISE(SHIFT_LEFT, x, y) : ZERO;
}
INLINE number bitwise_right_shift_of(number x, number y) {
    return (y >= ZERO) & (y < WIDTH) ? x >> y : x < ZERO ? (number)-1 : ZERO;
}

// Rounds towards zero, and is 0 for a divisor of 0.
INLINE number quotient(number x, number y) {
    const number divisor = (y == ZERO) | (IS_SIGNED ? y == (number)-1 : y == ZERO) ? ONE : y;
    number q = x / divisor;
#if OWN_MATHS && LANES > 1 && defined(cl_khr_fp64)
    // CPUs divide vectors of doubles, and that is exact for 32 bits.
    if (sizeof(VALUE) < 8)
        q = CONVERT(VECTOR(VALUE), CONVERT(VECTOR(double), x) / CONVERT(VECTOR(double), divisor));
#endif
    return y == ZERO ? ZERO : divisor != y ? negative_of(x) : q;
}

INLINE number floor_divide_of(number x, number y) {
    const number q = quotient(x, y), rest = subtract_of(x, multiply_of(q, y));
    return subtract_of(q, AS_PARTS((rest != ZERO) & (y != ZERO) & ((rest ^ y) < ZERO)));
}
INLINE number remainder_of(number x, number y) {
    return y == ZERO ? ZERO : subtract_of(x, multiply_of(floor_divide_of(x, y), y));
}
// NumPy divides in floating point, so that 0 gives what infinity converts to.
INLINE number reciprocal_of(number x) {
    const number of_zero = CAST(real, integer, SINGLE, VALUE, INFINITY);
    return abs_of(x) == ONE ? x : x == ZERO ? of_zero : ZERO;
}

// The caller refuses negative powers.
INLINE number pow_of(number x, number y) {
    number result = ONE;
    ROLLED while (ANY_LANE(y > ZERO)) {
        result = (y & ONE) != ZERO ? multiply_of(result, x) : result;
        x = multiply_of(x, x);
        y >>= ONE;
    }
    return result;
}
