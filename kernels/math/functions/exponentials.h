// Exponentials, logarithms, powers and hyperbolic functions in a CPU's vectors, within OpenCL's
// error bounds. PoCL's take from 2 to 17 times as long as NumPy's.
//
// Each polynomial interpolates its function at the Chebyshev points of the stated interval.

// (exp(r) - 1 - r) / r^2 for |r| <= log(2) / 2; and (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5 in s^2,
// for s^2 <= 0.02944.
#if !DOUBLE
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
#define LN2_REST (lane)BY_PRECISION(-1.9046542e-09f, 2.3190468138462996e-17)
#define TWO_THIRDS REAL(0.6666666666666666)
#define TWO_THIRDS_REST (lane)BY_PRECISION(-1.9868216e-08f, 3.700743415417188e-17)
#define LOG10_2 REAL(0.3010299956639812)
#define LOG10_2_REST (lane)BY_PRECISION(-1.4320989e-08f, -2.8037281277851704e-18)

// Adding this rounds a number to a whole one, and leaves that in the low bits.
#define ROUNDER (REAL(1.5) * WHOLE_FROM)
#define EXP_LOWEST (lane)BY_PRECISION(-104.5f, -746.0)
#define EXP_HIGHEST (lane)BY_PRECISION(89.5f, 710.6)  // of these, even half the exp overflows
#define EXP_NORMAL (lane)BY_PRECISION(86.0f, 707.0)  // smaller numbers have a normal exp
#define NEGLIGIBLE (lane)BY_PRECISION(0x1p-25f, 0x1p-54)

// A number as 2^exponent * (1 + excess).
typedef struct {
    wholes exponent;
    lane excess;
} scaled_one;

// The exponential of x + rest, where `rest` is small.
INLINE scaled_one split_exp(lane x, lane rest) {
#pragma OPENCL FP_CONTRACT ON
    const lane rounded = x * LOG2_E + ROUNDER, n = rounded - ROUNDER;
    const lane high = fma(n, -LN2, x), low = rest - n * LN2_REST, r = high + low;
    return (scaled_one){bits_of(rounded) - bits_of(ROUNDER),
                        high + (r * r * POLYNOMIAL(r, EXP_TERMS) + low)};
}

// Two factors reach the subnormal numbers.
INLINE lane exp_of_sum(lane x, lane rest) {
    const scaled_one e = split_exp(larger(smaller(x, EXP_HIGHEST), EXP_LOWEST), rest);
    const wholes first = e.exponent >> 1;
    return (ONE + e.excess) * power_of_two(first) * power_of_two(e.exponent - first);
}

REUSED lane real_exp(lane x) { return exp_of_sum(x, -ZERO); }

// Half of expm1, which overflows when sinh does.
REUSED lane half_expm1(lane x) {
    const scaled_one e = split_exp(larger(smaller(x, EXP_HIGHEST), (lane)-40), -ZERO);
    const lane quarter = power_of_two(e.exponent - 2);
    return fma(quarter, e.excess, quarter - REAL(0.25)) * 2;
}

INLINE lane real_expm1(lane x) { return magnitude(x) < NEGLIGIBLE ? x : half_expm1(x) * 2; }

INLINE lane real_sinh(lane x) {
    const lane size = magnitude(x), m = half_expm1(size), bounded = smaller(m, WHOLE_FROM);
    return size < NEGLIGIBLE ? x : with_sign(m + HALF * bounded / (bounded + HALF), x);
}

INLINE lane real_cosh(lane x) {
    const lane half_exp = half_expm1(magnitude(x)) + HALF;
    return half_exp + REAL(0.25) / half_exp;
}

INLINE lane real_tanh(lane x) {
    const lane size = magnitude(x), m = half_expm1(smaller(size + size, (lane)40));
    return size < NEGLIGIBLE ? x : with_sign(m / (m + ONE), x);
}

// A positive number as 2^exponent * (1 + f), with 1 + f between sqrt(1 / 2) and sqrt(2).
typedef struct {
    lane exponent, f;
} near_one;

INLINE near_one split_log(lane x) {
    const wholes raw = bits_of(x < SMALLEST_NORMAL ? x * WHOLE_FROM : x);
    const wholes n = (raw - bits_of(REAL(0.7071067811865476))) >> FRACTION_BITS;
    const lane exponent = from_bits(n + bits_of(ROUNDER)) - ROUNDER;
    return (near_one){x < SMALLEST_NORMAL ? exponent - FRACTION_BITS : exponent,
                      from_bits(raw - (n << FRACTION_BITS)) - ONE};
}

// log(1 + f) - f, by log(1 + f) = 2 atanh(s) for s = f / (2 + f).
INLINE lane log_less_f(lane f) {
#pragma OPENCL FP_CONTRACT ON
    const lane s = f / (f + 2), z = s * s;
    return s * (z * (z * POLYNOMIAL(z, LOG_TERMS) + TWO_THIRDS) - f);
}

// `result` where x is positive and finite.
INLINE lane with_log_limits(lane result, lane x) {
    return x > ZERO ? (x < INFINITE ? result : x) : x == ZERO ? -INFINITE : UNDEFINED;
}

// log(x) + rest, where `rest` is small.
REUSED lane log_plus(lane x, lane rest) {
    const near_one m = split_log(x);
    const lane low = fma(m.exponent, LN2_REST, rest) + log_less_f(m.f);
    return with_log_limits(fma(m.exponent, LN2, m.f) + low, x);
}

INLINE lane real_log(lane x) { return log_plus(x, -ZERO); }

INLINE lane real_log1p(lane x) {
    const lane sum = ONE + x;
    return x == ZERO ? x : log_plus(sum, (x - (sum - ONE)) / sum);
}

INLINE lane real_log2(lane x) {
    const near_one m = split_log(x);
    return with_log_limits(fma(m.f + log_less_f(m.f), LOG2_E, m.exponent), x);
}

INLINE lane real_log10(lane x) {
    const near_one m = split_log(x);
    const lane low = fma(m.f + log_less_f(m.f), LOG10_E, m.exponent * LOG10_2_REST);
    return with_log_limits(fma(m.exponent, LOG10_2, low), x);
}

// Beyond WHOLE_FROM, both asinh and acosh are log(2 x).
INLINE lane real_asinh(lane x) {
    const lane size = magnitude(x), square = size * size;
    const lane excess = size > WHOLE_FROM ? size : size + square / (ONE + sqrt(ONE + square));
    return with_sign(real_log1p(excess) + (size > WHOLE_FROM ? LN2 : ZERO), x);
}

INLINE lane real_acosh(lane x) {
    const lane t = x - ONE, excess = x > WHOLE_FROM ? t : t + sqrt(fma(t, t, t + t));
    return x < ONE ? UNDEFINED : real_log1p(excess) + (x > WHOLE_FROM ? LN2 : ZERO);
}

INLINE lane real_atanh(lane x) {
    const lane size = magnitude(x);
    return with_sign(HALF * real_log1p((size + size) / (ONE - size)), x);
}

// A sum of two numbers, the second of which is small.
typedef struct {
    lane high, low;
} long_sum;

// A power multiplies the error of log(x), so each term of that is carried with its rounding error.
INLINE long_sum long_log(near_one m) {
    const lane sum = m.f + 2, inverse = ONE / sum, s = m.f * inverse;
    const lane s_rest = fma(-s, m.f - (sum - 2), fma(-s, sum, m.f)) * inverse;
    const lane z = s * s, cube = s * z, cube_rest = fma(s, fma(s, s, -z), fma(s, z, -cube));
    const lane third = cube * TWO_THIRDS, whole = m.exponent * LN2;
    const lane first = whole + (s + s), second = first + third;
    const lane of_cube = fma(cube_rest, TWO_THIRDS, fma(cube, TWO_THIRDS, -third));
    const lane of_whole = fma(m.exponent, LN2_REST, fma(m.exponent, LN2, -whole));
    const lane of_sums = ((whole - first) + (s + s)) + ((first - second) + third);
    const lane rest = fma(cube, fma(z, POLYNOMIAL(z, LOG_TERMS), TWO_THIRDS_REST), of_cube) +
                       (fma(s_rest + s_rest, fma(z, z + ONE, ONE), of_whole) + of_sums);
    const lane high = second + rest;
    return (long_sum){high, (second - high) + rest};
}

INLINE lane real_pow(lane x, lane y) {
    const lane size = magnitude(x);
    const long_sum log_x = long_log(split_log(size));
    const lane product = y * log_x.high, rest = fma(y, log_x.low, fma(y, log_x.high, -product));
    const wholes is_plain = (x > ZERO) & (x < INFINITE) & (magnitude(product) < EXP_NORMAL);
    if (!any_lane(!is_plain)) {
        const scaled_one e = split_exp(product, rest);
        return from_bits(bits_of(ONE + e.excess) + (e.exponent << FRACTION_BITS));
    }
    const lane limited = y * with_log_limits(log_x.high, size);
    const lane any_size = exp_of_sum(limited, magnitude(limited) < -EXP_LOWEST ? rest : ZERO);
    const lane power = size == ONE ? y - y + ONE : any_size;
    const lane is_whole = one_if(nearest_whole(y) == y);
    const lane is_odd = nearest_whole(y * HALF) != y * HALF ? is_whole : ZERO;
    const lane result = is_odd != ZERO ? times_sign(power, x) : power;
    return (y == ZERO) | (x == ONE) | ((size == ONE) & IS_INFINITE(y)) ? ONE
           : (x < ZERO) & (size < INFINITE) & (is_whole == ZERO)       ? UNDEFINED
                                                                       : result;
}

// Exact long division, 20 bits of the quotient at a time.
REUSED lane real_fmod(lane x, lane y) {
    const lane radix = REAL(0x1p20), size = magnitude(y);
    lane rest = is_finite(x) & (size > ZERO) ? magnitude(x) : UNDEFINED, divisor = size;
    NEVER_UNROLL while (any_lane(rest >= divisor * radix))
        divisor = rest >= divisor * radix ? divisor * radix : divisor;
    NEVER_UNROLL while (true) {
        const lane less = fma(-nearest_whole(rest / divisor), divisor, rest);
        rest = rest >= divisor ? (less < ZERO ? less + divisor : less) : rest;
        if (!any_lane(divisor > size)) return with_sign(rest, x);
        divisor = divisor > size ? divisor / radix : divisor;
    }
}
