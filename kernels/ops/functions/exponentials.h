// Exponentials, logarithms, powers and hyperbolic functions in a CPU's vectors, within OpenCL's
// error bounds. PoCL's take from 2 to 17 times as long as NumPy's.
//
// Each polynomial interpolates its function at the Chebyshev points of the stated interval.

// (exp(r) - 1 - r) / r^2 for |r| <= log(2) / 2; and (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5 in s^2,
// for s^2 <= 0.02944.
#if BY_PRECISION(1, 0)
constant PART EXP_TERMS[] = {0.5f, 0.16666576f, 0.041666552f, 0.008363233f, 0.001392625f};
constant PART LOG_TERMS[] = {0.40000015f, 0.28562236f, 0.23048232f};
#else
constant PART EXP_TERMS[] = {
    0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333326084, 0.0013888888888883711,
    0.0001984126987500228, 2.480158732567746e-05, 2.755725517000089e-06, 2.755727347871858e-07,
    2.5105312729622103e-08, 2.09147553258932e-09};
constant PART LOG_TERMS[] = {
    0.40000000000000024, 0.2857142857133851, 0.2222222227110069, 0.18181808247814057,
    0.15385574776827135, 0.13285958087797065, 0.1291360960643754};
#endif

// What rounding took from a constant.
#define LN2_REST (parts)BY_PRECISION(-1.9046542e-09f, 2.3190468138462996e-17)
#define TWO_THIRDS REAL(0.6666666666666666)
#define TWO_THIRDS_REST (parts)BY_PRECISION(-1.9868216e-08f, 3.700743415417188e-17)
#define LOG10_2 REAL(0.3010299956639812)
#define LOG10_2_REST (parts)BY_PRECISION(-1.4320989e-08f, -2.8037281277851704e-18)

// Adding this rounds a number to a whole one, and leaves that in the low bits.
#define ROUNDER (REAL(1.5) * WHOLE_FROM)
#define EXP_LOWEST (parts)BY_PRECISION(-104.5f, -746.0)
#define EXP_HIGHEST (parts)BY_PRECISION(89.5f, 710.6)  // of these, even half the exp overflows
#define EXP_NORMAL (parts)BY_PRECISION(86.0f, 707.0)  // smaller numbers have a normal exp
#define NEGLIGIBLE (parts)BY_PRECISION(0x1p-25f, 0x1p-54)

// A NaN stays.
INLINE parts at_most(parts x, parts limit) { return x > limit ? limit : x; }
INLINE parts at_least(parts x, parts limit) { return x < limit ? limit : x; }

INLINE parts two_to(bits n) { return FROM_BITS((n + EXPONENT_BIAS) << FRACTION_WIDTH); }

// A number as 2^exponent * (1 + excess).
typedef struct {
    bits exponent;
    parts excess;
} scaled_one;

// The exponential of x + rest, where `rest` is small.
INLINE scaled_one split_exp(parts x, parts rest) {
#pragma OPENCL FP_CONTRACT ON
    const parts rounded = x * LOG2_E + ROUNDER, n = rounded - ROUNDER;
    const parts high = fma(n, -LN2, x), low = rest - n * LN2_REST, r = high + low;
    return (scaled_one){AS_BITS(rounded) - AS_BITS(ROUNDER),
                        high + (r * r * POLYNOMIAL(r, EXP_TERMS) + low)};
}

// Two factors reach the subnormal numbers.
INLINE parts exp_of_sum(parts x, parts rest) {
    const scaled_one e = split_exp(at_least(at_most(x, EXP_HIGHEST), EXP_LOWEST), rest);
    return (ONE + e.excess) * two_to(e.exponent >> 1) * two_to(e.exponent - (e.exponent >> 1));
}

SHARED parts real_exp(parts x) { return exp_of_sum(x, -ZERO); }

// Half of expm1, which overflows when sinh does.
SHARED parts half_expm1(parts x) {
    const scaled_one e = split_exp(at_least(at_most(x, EXP_HIGHEST), (parts)-40), -ZERO);
    const parts quarter = two_to(e.exponent - 2);
    return fma(quarter, e.excess, quarter - REAL(0.25)) * 2;
}

INLINE parts real_expm1(parts x) { return magnitude(x) < NEGLIGIBLE ? x : half_expm1(x) * 2; }

INLINE parts real_sinh(parts x) {
    const parts size = magnitude(x), m = half_expm1(size), bounded = at_most(m, WHOLE_FROM);
    return size < NEGLIGIBLE ? x : with_sign(m + HALF * bounded / (bounded + HALF), x);
}

INLINE parts real_cosh(parts x) {
    const parts half_exp = half_expm1(magnitude(x)) + HALF;
    return half_exp + REAL(0.25) / half_exp;
}

INLINE parts real_tanh(parts x) {
    const parts size = magnitude(x), m = half_expm1(at_most(size + size, (parts)40));
    return size < NEGLIGIBLE ? x : with_sign(m / (m + ONE), x);
}

// A positive number as 2^exponent * (1 + f), with 1 + f between sqrt(1 / 2) and sqrt(2).
typedef struct {
    parts exponent, f;
} near_one;

INLINE near_one split_log(parts x) {
    const bits raw = AS_BITS(x < SMALLEST_NORMAL ? x * WHOLE_FROM : x);
    const bits n = (raw - AS_BITS(REAL(0.7071067811865476))) >> FRACTION_WIDTH;
    const parts exponent = FROM_BITS(n + AS_BITS(ROUNDER)) - ROUNDER;
    return (near_one){x < SMALLEST_NORMAL ? exponent - FRACTION_WIDTH : exponent,
                      FROM_BITS(raw - (n << FRACTION_WIDTH)) - ONE};
}

// log(1 + f) - f, by log(1 + f) = 2 atanh(s) for s = f / (2 + f).
INLINE parts log_less_f(parts f) {
#pragma OPENCL FP_CONTRACT ON
    const parts s = f / (f + 2), z = s * s;
    return s * (z * (z * POLYNOMIAL(z, LOG_TERMS) + TWO_THIRDS) - f);
}

// `result` where x is positive and finite.
INLINE parts with_log_limits(parts result, parts x) {
    return x > ZERO ? (x < INFINITE ? result : x) : x == ZERO ? -INFINITE : UNDEFINED;
}

// log(x) + rest, where `rest` is small.
SHARED parts log_plus(parts x, parts rest) {
    const near_one m = split_log(x);
    const parts low = fma(m.exponent, LN2_REST, rest) + log_less_f(m.f);
    return with_log_limits(fma(m.exponent, LN2, m.f) + low, x);
}

INLINE parts real_log(parts x) { return log_plus(x, -ZERO); }

INLINE parts real_log1p(parts x) {
    const parts sum = ONE + x;
    return x == ZERO ? x : log_plus(sum, (x - (sum - ONE)) / sum);
}

INLINE parts real_log2(parts x) {
    const near_one m = split_log(x);
    return with_log_limits(fma(m.f + log_less_f(m.f), LOG2_E, m.exponent), x);
}

INLINE parts real_log10(parts x) {
    const near_one m = split_log(x);
    const parts low = fma(m.f + log_less_f(m.f), LOG10_E, m.exponent * LOG10_2_REST);
    return with_log_limits(fma(m.exponent, LOG10_2, low), x);
}

// Beyond WHOLE_FROM, both asinh and acosh are log(2 x).
INLINE parts real_asinh(parts x) {
    const parts size = magnitude(x), square = size * size;
    const parts excess = size > WHOLE_FROM ? size : size + square / (ONE + sqrt(ONE + square));
    return with_sign(real_log1p(excess) + (size > WHOLE_FROM ? LN2 : ZERO), x);
}

INLINE parts real_acosh(parts x) {
    const parts t = x - ONE, excess = x > WHOLE_FROM ? t : t + sqrt(fma(t, t, t + t));
    return x < ONE ? UNDEFINED : real_log1p(excess) + (x > WHOLE_FROM ? LN2 : ZERO);
}

INLINE parts real_atanh(parts x) {
    const parts size = magnitude(x);
    return with_sign(HALF * real_log1p((size + size) / (ONE - size)), x);
}

// A sum of two numbers, the second of which is small.
typedef struct {
    parts high, low;
} long_sum;

// A power multiplies the error of log(x), so each term of that is carried with its rounding error.
INLINE long_sum long_log(near_one m) {
    const parts sum = m.f + 2, inverse = ONE / sum, s = m.f * inverse;
    const parts s_rest = fma(-s, m.f - (sum - 2), fma(-s, sum, m.f)) * inverse;
    const parts z = s * s, cube = s * z, cube_rest = fma(s, fma(s, s, -z), fma(s, z, -cube));
    const parts third = cube * TWO_THIRDS, whole = m.exponent * LN2;
    const parts first = whole + (s + s), second = first + third;
    const parts of_cube = fma(cube_rest, TWO_THIRDS, fma(cube, TWO_THIRDS, -third));
    const parts of_whole = fma(m.exponent, LN2_REST, fma(m.exponent, LN2, -whole));
    const parts of_sums = ((whole - first) + (s + s)) + ((first - second) + third);
    const parts rest = fma(cube, fma(z, POLYNOMIAL(z, LOG_TERMS), TWO_THIRDS_REST), of_cube) +
                       (fma(s_rest + s_rest, fma(z, z + ONE, ONE), of_whole) + of_sums);
    const parts high = second + rest;
    return (long_sum){high, (second - high) + rest};
}

INLINE parts real_pow(parts x, parts y) {
    const parts size = magnitude(x);
    const long_sum log_x = long_log(split_log(size));
    const parts product = y * log_x.high, rest = fma(y, log_x.low, fma(y, log_x.high, -product));
    const bits is_plain = (x > ZERO) & (x < INFINITE) & (magnitude(product) < EXP_NORMAL);
    if (!ANY_LANE(!is_plain)) {
        const scaled_one e = split_exp(product, rest);
        return FROM_BITS(AS_BITS(ONE + e.excess) + (e.exponent << FRACTION_WIDTH));
    }
    const parts limited = y * with_log_limits(log_x.high, size);
    const parts any_size = exp_of_sum(limited, magnitude(limited) < -EXP_LOWEST ? rest : ZERO);
    const parts power = size == ONE ? y - y + ONE : any_size;
    const parts is_whole = AS_PARTS(nearest_whole(y) == y);
    const parts is_odd = nearest_whole(y * HALF) != y * HALF ? is_whole : ZERO;
    const parts result = is_odd != ZERO ? times_sign(power, x) : power;
    return (y == ZERO) | (x == ONE) | ((size == ONE) & IS_INFINITE(y)) ? ONE
           : (x < ZERO) & (size < INFINITE) & (is_whole == ZERO)       ? UNDEFINED
                                                                       : result;
}

// Exact long division, 20 bits of the quotient at a time.
SHARED parts real_fmod(parts x, parts y) {
    const parts radix = REAL(0x1p20), size = magnitude(y);
    parts rest = IS_FINITE(x) & (size > ZERO) ? magnitude(x) : UNDEFINED, divisor = size;
    ROLLED while (ANY_LANE(rest >= divisor * radix))
        divisor = rest >= divisor * radix ? divisor * radix : divisor;
    ROLLED while (true) {
        const parts less = fma(-nearest_whole(rest / divisor), divisor, rest);
        rest = rest >= divisor ? (less < ZERO ? less + divisor : less) : rest;
        if (!ANY_LANE(divisor > size)) return with_sign(rest, x);
        divisor = divisor > size ? divisor / radix : divisor;
    }
}
