// Functions of real numbers. The transcendental ones are `real_*` of other files.
INLINE scalar negative_of(scalar x) { return -x; }
INLINE scalar divide_of(scalar x, scalar y) { return x / y; }
INLINE scalar reciprocal_of(scalar x) { return ONE / x; }
INLINE scalar sqrt_of(scalar x) { return sqrt(x); }
INLINE scalar sign_of(scalar x) { return x > ZERO ? ONE : x < ZERO ? -ONE : magnitude(x); }
INLINE scalar signbit_of(scalar x) { return one_if(HAS_SIGN(x)); }
INLINE scalar isinf_of(scalar x) { return one_if(IS_INFINITE(x)); }
INLINE scalar isfinite_of(scalar x) { return one_if(is_finite(x)); }
INLINE scalar ceil_of(scalar x) { return -whole_below(-x); }
INLINE scalar trunc_of(scalar x) { return with_sign(whole_below(magnitude(x)), x); }
#define abs_of magnitude
#define copysign_of with_sign
#define floor_of whole_below
#define round_of nearest_whole

#if HAS_MATHS
#define exp_of real_exp
#define expm1_of real_expm1
#define log_of real_log
#define log1p_of real_log1p
#define log2_of real_log2
#define log10_of real_log10
#define sin_of real_sin
#define cos_of real_cos
#define tan_of real_tan
#define asin_of real_asin
#define acos_of real_acos
#define atan_of real_atan
#define sinh_of real_sinh
#define cosh_of real_cosh
#define tanh_of real_tanh
#define asinh_of real_asinh
#define acosh_of real_acosh
#define atanh_of real_atanh
#define atan2_of real_atan2
#define hypot_of hypotenuse

// Formulas are full of small whole powers. A few products give them within 4 ulp.
INLINE scalar pow_of(scalar x, scalar y) {
    const lane four = REAL(4.0), two = REAL(2.0), n = magnitude(y);
    const wholes is_general = (n != nearest_whole(n)) | (n >= four + four);
    const lane square = x * x, rest = n >= four ? n - four : n, odd = rest >= two ? rest - two : rest;
    lane power = (odd > ZERO ? x : ONE) * (rest >= two ? square : ONE);
    power *= n >= four ? square * square : ONE;
    if (any_lane(y < ZERO)) power = y < ZERO ? ONE / power : power;
    return any_lane(is_general) ? (is_general ? real_pow(x, y) : power) : power;
}

INLINE scalar logaddexp_of(scalar x, scalar y) {
    const scalar gap = x == y ? ZERO : magnitude(x - y);  // equal infinities have none
    return maximum_of(x, y) + real_log1p(real_exp(-gap));
}

INLINE scalar nextafter_of(scalar x, scalar y) {
    const wholes step = (x < y) == (x > ZERO) ? (wholes)1 : (wholes)-1;
    const scalar next =
        x == ZERO ? with_sign(from_bits((wholes)1), y) : from_bits(bits_of(x) + step);
    return x == y ? y : (x != x) | (y != y) ? UNDEFINED : next;
}

INLINE scalar remainder_of(scalar x, scalar y) {
    const scalar rest = real_fmod(x, y);
    return rest == ZERO ? with_sign(ZERO, y) : (rest < ZERO) != (y < ZERO) ? rest + y : rest;
}

// As Python's, so 1 // 0.1 is 9; but with the standard's answers for infinities.
INLINE scalar floor_divide_of(scalar x, scalar y) {
    const scalar rest = real_fmod(x, y), plain = x / y;
    const scalar below = one_if((rest != ZERO) & ((rest < ZERO) != (y < ZERO)));
    const scalar whole = (x - rest) / y - below, lower = whole_below(whole);
    const scalar result = with_sign(whole - lower > HALF ? lower + ONE : lower, plain);
    return is_finite(x) & is_finite(y) & (y != ZERO) ? result : plain;
}
#endif
