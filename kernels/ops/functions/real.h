// Functions of real numbers. The transcendental ones are `real_*` of other files.
INLINE number negative_of(number x) { return -x; }
INLINE number divide_of(number x, number y) { return x / y; }
INLINE number reciprocal_of(number x) { return ONE / x; }
INLINE number sqrt_of(number x) { return sqrt(x); }
INLINE number sign_of(number x) { return x > ZERO ? ONE : x < ZERO ? -ONE : magnitude(x); }
INLINE number signbit_of(number x) { return AS_PARTS(HAS_SIGN(x)); }
INLINE number isinf_of(number x) { return AS_PARTS(IS_INFINITE(x)); }
INLINE number isfinite_of(number x) { return AS_PARTS(IS_FINITE(x)); }
INLINE number ceil_of(number x) { return -whole_below(-x); }
INLINE number trunc_of(number x) { return with_sign(whole_below(magnitude(x)), x); }
#define abs_of magnitude
#define copysign_of with_sign
#define floor_of whole_below
#define round_of nearest_whole

#if HAS_MATHS
#define REAL_FUNCTION(name) INLINE number name##_of(number x) { return real_##name(x); }
REAL_FUNCTION(exp) REAL_FUNCTION(expm1) REAL_FUNCTION(log) REAL_FUNCTION(log1p)
REAL_FUNCTION(log2) REAL_FUNCTION(log10) REAL_FUNCTION(sin) REAL_FUNCTION(cos) REAL_FUNCTION(tan)
REAL_FUNCTION(asin) REAL_FUNCTION(acos) REAL_FUNCTION(atan) REAL_FUNCTION(sinh) REAL_FUNCTION(cosh)
REAL_FUNCTION(tanh) REAL_FUNCTION(asinh) REAL_FUNCTION(acosh) REAL_FUNCTION(atanh)
#define pow_of real_pow
#define atan2_of real_atan2
#define hypot_of hypotenuse

INLINE number logaddexp_of(number x, number y) {
    const number gap = x == y ? ZERO : magnitude(x - y);  // equal infinities have none
    return maximum_of(x, y) + real_log1p(real_exp(-gap));
}

INLINE number nextafter_of(number x, number y) {
    const bits step = (x < y) == (x > ZERO) ? (bits)1 : (bits)-1;
    const number next = x == ZERO ? with_sign(FROM_BITS((bits)1), y) : FROM_BITS(AS_BITS(x) + step);
    return x == y ? y : (x != x) | (y != y) ? UNDEFINED : next;
}

INLINE number remainder_of(number x, number y) {
    const number rest = real_fmod(x, y);
    return rest == ZERO ? with_sign(ZERO, y) : (rest < ZERO) != (y < ZERO) ? rest + y : rest;
}

// As Python's, so 1 // 0.1 is 9; but with the standard's answers for infinities.
INLINE number floor_divide_of(number x, number y) {
    const number rest = real_fmod(x, y), plain = x / y;
    const number below = AS_PARTS((rest != ZERO) & ((rest < ZERO) != (y < ZERO)));
    const number whole = (x - rest) / y - below, lower = whole_below(whole);
    const number result = with_sign(whole - lower > HALF ? lower + ONE : lower, plain);
    return IS_FINITE(x) & IS_FINITE(y) & (y != ZERO) ? result : plain;
}
#endif
