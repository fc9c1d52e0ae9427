// Functions of integers and booleans, with NumPy's answers where C has none.
#define IS_SIGNED ((VALUE)-1 < 0)
#define WIDTH (scalar)(8 * sizeof(VALUE))

INLINE scalar negative_of(scalar x) { return subtract_of(ZERO, x); }
INLINE scalar abs_of(scalar x) { return x < ZERO ? negative_of(x) : x; }
INLINE scalar sign_of(scalar x) { return x < ZERO ? (scalar)-1 : one_if(x != ZERO); }
INLINE scalar isinf_of(scalar x) { return ZERO; }
INLINE scalar isfinite_of(scalar x) { return ONE; }
#define floor_of identity_of
#define ceil_of identity_of
#define trunc_of identity_of
#define round_of identity_of

INLINE scalar bitwise_and_of(scalar x, scalar y) { return x & y; }
INLINE scalar bitwise_or_of(scalar x, scalar y) { return x | y; }
INLINE scalar bitwise_xor_of(scalar x, scalar y) { return x ^ y; }
INLINE scalar bitwise_invert_of(scalar x) { return BOOLEAN ? x ^ ONE : ~x; }

// OpenCL takes a shift modulo the width. NumPy shifts everything out.
INLINE scalar bitwise_left_shift_of(scalar x, scalar y) {
    return (y >= ZERO) & (y < WIDTH) ? WRAPPING(x, <<, y) : ZERO;
}
INLINE scalar bitwise_right_shift_of(scalar x, scalar y) {
    return (y >= ZERO) & (y < WIDTH) ? x >> y : x < ZERO ? (scalar)-1 : ZERO;
}

// Rounds towards zero, and is 0 for a divisor of 0.
INLINE scalar quotient(scalar x, scalar y) {
    const scalar divisor = (y == ZERO) | (IS_SIGNED ? y == (scalar)-1 : y == ZERO) ? ONE : y;
    scalar q = x / divisor;
#if OWN_MATHS && LANES > 1 && defined(cl_khr_fp64)
    // CPUs divide vectors of doubles, and that is exact for 32 bits.
    if (sizeof(VALUE) < 8)
        q = CONVERT(VECTOR(VALUE), CONVERT(VECTOR(double), x) / CONVERT(VECTOR(double), divisor));
#endif
    return y == ZERO ? ZERO : divisor != y ? negative_of(x) : q;
}

INLINE scalar floor_divide_of(scalar x, scalar y) {
    const scalar q = quotient(x, y), rest = subtract_of(x, multiply_of(q, y));
    return subtract_of(q, one_if((rest != ZERO) & (y != ZERO) & ((rest ^ y) < ZERO)));
}
INLINE scalar remainder_of(scalar x, scalar y) {
    return y == ZERO ? ZERO : subtract_of(x, multiply_of(floor_divide_of(x, y), y));
}
// NumPy divides in floating point, so that 0 gives what infinity converts to.
INLINE scalar reciprocal_of(scalar x) {
    const scalar of_zero = CONVERT(VALUE, WHOLE_real(SINGLE, VALUE, INFINITY));
    return abs_of(x) == ONE ? x : x == ZERO ? of_zero : ZERO;
}

// The caller refuses negative powers.
INLINE scalar pow_of(scalar x, scalar y) {
    scalar result = ONE;
    NEVER_UNROLL while (any_lane(y > ZERO)) {
        result = (y & ONE) != ZERO ? multiply_of(result, x) : result;
        x = multiply_of(x, x);
        y >>= ONE;
    }
    return result;
}
