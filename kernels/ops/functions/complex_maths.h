// Transcendental functions of complex numbers, with the branch cuts and special values of C99.
// The inverse functions follow Kahan, "Branch cuts for complex elementary functions" (1987).
#define EXP_SAFE (parts)BY_PRECISION(88.0f, 709.0)  // its exponential is finite
#define IS_HUGE(z) !((magnitude((z).x) < WHOLE_FROM * 4) & (magnitude((z).y) < WHOLE_FROM * 4))

INLINE number swapped(number z) { return (number){z.y, z.x}; }
INLINE number scaled_by(number z, parts factor) { return (number){z.x * factor, z.y * factor}; }

// (a cos(y), b sin(y)), each times exp(extra). An angle of 0 gives an exact 0 whatever b is.
SHARED number turned(parts a, parts b, parts y, parts extra) {
    const angle turn = real_sincos(y);
    const parts more = ANY_LANE(extra > ZERO) ? real_exp(extra * HALF) : ONE;
    return (number){a * turn.cosine * more * more,
                    y == ZERO ? times_sign(y, b) : b * turn.sine * more * more};
}

// How much of x must be left out of an exponential, so that a small factor can still save it.
INLINE parts excess_of(parts x) { return x > EXP_SAFE ? x - EXP_SAFE : ZERO; }
INLINE parts safe_part(parts x) { return x > EXP_SAFE ? EXP_SAFE : x; }

SHARED number exp_of(number z) {
    const parts size = real_exp(safe_part(z.x));
    const number e = turned(size, magnitude(size), z.y, excess_of(z.x));
    const bits is_limit = IS_INFINITE(z.x) & !IS_FINITE(z.y);
    return (number){is_limit ? (z.x > ZERO ? INFINITE : ZERO) : e.x,
                    is_limit ? (z.x > ZERO ? UNDEFINED : with_sign(ZERO, z.y)) : e.y};
}

INLINE number expm1_of(number z) {
    const number e = exp_of(z);
    const parts sine = real_sincos(z.y * HALF).sine, versine = 2 * sine * sine;
    const parts near = real_expm1(z.x) * (ONE - versine) - versine;
    return (number){IS_ZERO(z) ? ZERO : magnitude(z.x) < ONE ? near : e.x - ONE, e.y};
}

SHARED number sinh_of(number z) {
    const parts x = with_sign(safe_part(magnitude(z.x)), z.x);
    const number s = turned(real_sinh(x), magnitude(real_cosh(x)), z.y, excess_of(magnitude(z.x)));
    return (number){!IS_FINITE(z.y) & ((z.x == ZERO) | IS_INFINITE(z.x)) ? z.x : s.x, s.y};
}

SHARED number cosh_of(number z) {
    const parts x = with_sign(safe_part(magnitude(z.x)), z.x);
    const number c = turned(real_cosh(x), real_sinh(x), z.y, excess_of(magnitude(z.x)));
    return (number){!IS_FINITE(z.y) & IS_INFINITE(z.x) ? INFINITE : c.x,
                    !IS_FINITE(z.y) & (z.x == ZERO) ? ZERO : c.y};
}

SHARED number tanh_of(number z) {
    const angle turn = real_sincos(z.y);
    const parts s = real_sinh(z.x), divisor = s * s + turn.cosine * turn.cosine;
    const parts both = turn.sine * turn.cosine, size = magnitude(z.x);
    const bits is_far = (size == INFINITE) | ((size > 20) & IS_FINITE(z.y));
    const parts far = IS_FINITE(z.y) ? 4 * both * real_exp(-2 * size) : with_sign(ZERO, z.y);
    const parts x = is_far ? with_sign(ONE, z.x) : s * sqrt(ONE + s * s) / divisor;
    return (number){z.x == ZERO ? z.x : x, z.y == ZERO ? z.y : is_far ? far : both / divisor};
}

INLINE number sin_of(number z) { return swapped(sinh_of(swapped(z))); }
INLINE number cos_of(number z) { return cosh_of((number){-z.y, z.x}); }
INLINE number tan_of(number z) { return swapped(tanh_of(swapped(z))); }

SHARED number log_of(number z) {
    const parts x = magnitude(z.x), y = magnitude(z.y);
    const parts larger = x > y ? x : y, smaller = x > y ? y : x;
    // The length may overflow or be subnormal; and near 1, it hides its distance from 1.
    const parts twos = larger > WHOLE_FROM ? -ONE : larger < SMALLEST_NORMAL ? (parts)64 : ZERO;
    const parts scale = twos < ZERO ? HALF : twos > ZERO ? REAL(0x1p64) : ONE;
    const parts length = hypotenuse(x * scale, y * scale);
    const parts near = HALF * real_log1p(fma(smaller, smaller, (larger - ONE) * (larger + ONE)));
    return (number){magnitude(length - ONE) < REAL(0.25) ? near : real_log(length) - twos * LN2,
                    real_atan2(z.y, z.x)};
}

INLINE number log1p_of(number z) {
    const number plain = log_of((number){ONE + z.x, z.y});
    const parts near = HALF * real_log1p(fma(z.y, z.y, z.x * (2 + z.x)));
    return (number){magnitude(z.x) + magnitude(z.y) < HALF ? near : plain.x, plain.y};
}

INLINE number log2_of(number z) { return scaled_by(log_of(z), LOG2_E); }
INLINE number log10_of(number z) { return scaled_by(log_of(z), LOG10_E); }

INLINE number pow_of(number z, number w) {
    const number power = exp_of(multiply_of(w, log_of(z)));
    const bits is_one = IS_ZERO(w), is_zero = IS_ZERO(z) & (w.x > ZERO);
    return (number){is_one ? ONE : is_zero ? ZERO : power.x, is_one | is_zero ? ZERO : power.y};
}

SHARED number sqrt_of(number z) {
    const parts root = magnitude(z.x) + magnitude(z.y) < ONE ? REAL(0x1p30) : HALF;
    const parts x = z.x * root * root, y = z.y * root * root;
    const parts larger = sqrt(HALF * (magnitude(x) + hypotenuse(x, y))) / root;
    const parts smaller = IS_ZERO(z) ? ZERO : magnitude(z.y) / (larger + larger);
    return (number){IS_INFINITE(z.y) ? INFINITE : z.x < ZERO ? smaller : larger,
                    IS_INFINITE(z.y) ? z.y : with_sign(z.x < ZERO ? larger : smaller, z.y)};
}

// Far from the origin, where the products below would overflow, both are built on log(2 |z|).
SHARED number asin_of(number z) {
    const number a = sqrt_of((number){ONE - z.x, -z.y}), b = sqrt_of((number){ONE + z.x, z.y});
    const parts x = real_atan2(z.x, IS_HUGE(z) ? magnitude(z.y) : a.x * b.x - a.y * b.y);
    const parts y = IS_HUGE(z) ? log_of(z).x + LN2 : real_asinh(a.x * b.y - a.y * b.x);
    return (number){z.x == ZERO ? z.x : x, with_sign(y, z.y)};
}

SHARED number acos_of(number z) {
    const number a = sqrt_of((number){ONE - z.x, -z.y}), b = sqrt_of((number){ONE + z.x, z.y});
    const parts x = IS_HUGE(z) ? real_atan2(magnitude(z.y), z.x) : 2 * real_atan2(a.x, b.x);
    return (number){z.x == ZERO ? HALF_PI : x, -asin_of(z).y};
}

INLINE number asinh_of(number z) { return swapped(asin_of(swapped(z))); }
INLINE number acosh_of(number z) {
    const number a = acos_of(z);
    return (number){magnitude(a.y), with_sign(a.x, z.y)};
}

SHARED number atanh_of(number z) {
    const parts size = magnitude(z.x), gap = ONE - size;
    const parts length = hypotenuse(z.x * HALF, z.y * HALF);
    const parts far = length == INFINITE ? ZERO : size / length * REAL(0.25) / length;
    const parts at_pole = HALF * (LN2 - real_log(magnitude(z.y)));
    const parts near = REAL(0.25) * real_log1p(4 * size / (gap * gap + z.y * z.y));
    const bits is_pole = (gap == ZERO) & (magnitude(z.y) < ONE / WHOLE_FROM);
    const parts x = IS_HUGE(z) ? far : is_pole ? at_pole : near;
    const parts y = HALF * real_atan2(2 * z.y, gap * (ONE + size) - z.y * z.y);
    const parts limit = (z.y != z.y) | ((z.x != z.x) & IS_FINITE(z.y)) ? UNDEFINED : HALF_PI;
    return (number){z.x == ZERO ? z.x : with_sign(x, z.x), IS_HUGE(z) ? with_sign(limit, z.y) : y};
}

INLINE number atan_of(number z) { return swapped(atanh_of(swapped(z))); }
