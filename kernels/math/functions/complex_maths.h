// Transcendental functions of complex numbers, with the branch cuts and special values of C99.
// The inverse functions follow Kahan, "Branch cuts for complex elementary functions" (1987).
#define EXP_SAFE (lane)BY_PRECISION(88.0f, 709.0)  // its exponential is finite
#define IS_HUGE(z) !((magnitude((z).x) < WHOLE_FROM * 4) & (magnitude((z).y) < WHOLE_FROM * 4))

INLINE scalar swapped(scalar z) { return (scalar){z.y, z.x}; }
INLINE scalar scaled_by(scalar z, lane factor) { return (scalar){z.x * factor, z.y * factor}; }

// (a cos(y), b sin(y)), each times exp(extra). An angle of 0 gives an exact 0 whatever b is.
REUSED scalar turned(lane a, lane b, lane y, lane extra) {
    const angle turn = real_sincos(y);
    const lane more = any_lane(extra > ZERO) ? real_exp(extra * HALF) : ONE;
    return (scalar){a * turn.cosine * more * more,
                    y == ZERO ? times_sign(y, b) : b * turn.sine * more * more};
}

// How much of x must be left out of an exponential, so that a small factor can still save it.
INLINE lane excess_of(lane x) { return x > EXP_SAFE ? x - EXP_SAFE : ZERO; }
INLINE lane safe_part(lane x) { return x > EXP_SAFE ? EXP_SAFE : x; }

REUSED scalar exp_of(scalar z) {
    const lane size = real_exp(safe_part(z.x));
    const scalar e = turned(size, magnitude(size), z.y, excess_of(z.x));
    const wholes is_limit = IS_INFINITE(z.x) & !is_finite(z.y);
    return (scalar){is_limit ? (z.x > ZERO ? INFINITE : ZERO) : e.x,
                    is_limit ? (z.x > ZERO ? UNDEFINED : with_sign(ZERO, z.y)) : e.y};
}

INLINE scalar expm1_of(scalar z) {
    const scalar e = exp_of(z);
    const lane sine = real_sincos(z.y * HALF).sine, versine = 2 * sine * sine;
    const lane near = real_expm1(z.x) * (ONE - versine) - versine;
    return (scalar){IS_ZERO(z) ? ZERO : magnitude(z.x) < ONE ? near : e.x - ONE, e.y};
}

REUSED scalar sinh_of(scalar z) {
    const lane x = with_sign(safe_part(magnitude(z.x)), z.x);
    const scalar s = turned(real_sinh(x), magnitude(real_cosh(x)), z.y, excess_of(magnitude(z.x)));
    return (scalar){!is_finite(z.y) & ((z.x == ZERO) | IS_INFINITE(z.x)) ? z.x : s.x, s.y};
}

REUSED scalar cosh_of(scalar z) {
    const lane x = with_sign(safe_part(magnitude(z.x)), z.x);
    const scalar c = turned(real_cosh(x), real_sinh(x), z.y, excess_of(magnitude(z.x)));
    return (scalar){!is_finite(z.y) & IS_INFINITE(z.x) ? INFINITE : c.x,
                    !is_finite(z.y) & (z.x == ZERO) ? ZERO : c.y};
}

REUSED scalar tanh_of(scalar z) {
    const angle turn = real_sincos(z.y);
    const lane s = real_sinh(z.x), divisor = s * s + turn.cosine * turn.cosine;
    const lane both = turn.sine * turn.cosine, size = magnitude(z.x);
    const wholes is_far = (size == INFINITE) | ((size > 20) & is_finite(z.y));
    const wholes is_bounded = is_finite(z.x) & is_finite(z.y);
    const lane far = is_bounded ? 4 * both * real_exp(-2 * size) : with_sign(ZERO, z.y);
    const lane x = is_far ? with_sign(ONE, z.x) : s * sqrt(ONE + s * s) / divisor;
    return (scalar){z.x == ZERO ? z.x : x, z.y == ZERO ? z.y : is_far ? far : both / divisor};
}

INLINE scalar sin_of(scalar z) { return swapped(sinh_of(swapped(z))); }
INLINE scalar cos_of(scalar z) { return cosh_of((scalar){-z.y, z.x}); }
INLINE scalar tan_of(scalar z) { return swapped(tanh_of(swapped(z))); }

REUSED scalar log_of(scalar z) {
    const lane x = magnitude(z.x), y = magnitude(z.y);
    const lane larger = x > y ? x : y, smaller = x > y ? y : x;
    // The length may overflow or be subnormal; and near 1, it hides its distance from 1.
    const lane twos = larger > WHOLE_FROM ? -ONE : larger < SMALLEST_NORMAL ? (lane)64 : ZERO;
    const lane scale = twos < ZERO ? HALF : twos > ZERO ? REAL(0x1p64) : ONE;
    const lane length = hypotenuse(x * scale, y * scale);
    const lane near = HALF * real_log1p(fma(smaller, smaller, (larger - ONE) * (larger + ONE)));
    return (scalar){magnitude(length - ONE) < REAL(0.25) ? near : real_log(length) - twos * LN2,
                    real_atan2(z.y, z.x)};
}

INLINE scalar log1p_of(scalar z) {
    const scalar plain = log_of((scalar){ONE + z.x, z.y});
    const lane near = HALF * real_log1p(fma(z.y, z.y, z.x * (2 + z.x)));
    return (scalar){magnitude(z.x) + magnitude(z.y) < HALF ? near : plain.x, plain.y};
}

INLINE scalar log2_of(scalar z) { return scaled_by(log_of(z), LOG2_E); }
INLINE scalar log10_of(scalar z) { return scaled_by(log_of(z), LOG10_E); }

INLINE scalar pow_of(scalar z, scalar w) {
    const scalar power = exp_of(multiply_of(w, log_of(z)));
    const wholes is_one = IS_ZERO(w), is_zero = IS_ZERO(z) & (w.x > ZERO);
    return (scalar){is_one ? ONE : is_zero ? ZERO : power.x, is_one | is_zero ? ZERO : power.y};
}

REUSED scalar sqrt_of(scalar z) {
    const lane root = magnitude(z.x) + magnitude(z.y) < ONE ? REAL(0x1p30) : HALF;
    const lane x = z.x * root * root, y = z.y * root * root;
    const lane larger = sqrt(HALF * (magnitude(x) + hypotenuse(x, y))) / root;
    const lane smaller = IS_ZERO(z) ? ZERO : magnitude(z.y) / (larger + larger);
    return (scalar){IS_INFINITE(z.y) ? INFINITE : z.x < ZERO ? smaller : larger,
                    IS_INFINITE(z.y) ? z.y : with_sign(z.x < ZERO ? larger : smaller, z.y)};
}

// Far from the origin, where the products below would overflow, both are built on log(2 |z|).
REUSED scalar asin_of(scalar z) {
    const scalar a = sqrt_of((scalar){ONE - z.x, -z.y}), b = sqrt_of((scalar){ONE + z.x, z.y});
    const lane x = real_atan2(z.x, IS_HUGE(z) ? magnitude(z.y) : a.x * b.x - a.y * b.y);
    const lane y = IS_HUGE(z) ? log_of(z).x + LN2 : real_asinh(a.x * b.y - a.y * b.x);
    return (scalar){z.x == ZERO ? z.x : x, with_sign(y, z.y)};
}

REUSED scalar acos_of(scalar z) {
    const scalar a = sqrt_of((scalar){ONE - z.x, -z.y}), b = sqrt_of((scalar){ONE + z.x, z.y});
    const lane x = IS_HUGE(z) ? real_atan2(magnitude(z.y), z.x) : 2 * real_atan2(a.x, b.x);
    return (scalar){z.x == ZERO ? HALF_PI : x, -asin_of(z).y};
}

INLINE scalar asinh_of(scalar z) { return swapped(asin_of(swapped(z))); }
INLINE scalar acosh_of(scalar z) {
    const scalar a = acos_of(z);
    return (scalar){magnitude(a.y), with_sign(a.x, z.y)};
}

REUSED scalar atanh_of(scalar z) {
    const lane size = magnitude(z.x), gap = ONE - size;
    const lane length = hypotenuse(z.x * HALF, z.y * HALF);
    const lane far = length == INFINITE ? ZERO : size / length * REAL(0.25) / length;
    const lane at_pole = HALF * (LN2 - real_log(magnitude(z.y)));
    const lane near = REAL(0.25) * real_log1p(4 * size / (gap * gap + z.y * z.y));
    const wholes is_pole = (gap == ZERO) & (magnitude(z.y) < ONE / WHOLE_FROM);
    const lane x = IS_HUGE(z) ? far : is_pole ? at_pole : near;
    const lane y = HALF * real_atan2(2 * z.y, gap * (ONE + size) - z.y * z.y);
    const lane limit = (z.y != z.y) | ((z.x != z.x) & is_finite(z.y)) ? UNDEFINED : HALF_PI;
    return (scalar){z.x == ZERO ? z.x : with_sign(x, z.x), IS_HUGE(z) ? with_sign(limit, z.y) : y};
}

INLINE scalar atan_of(scalar z) { return swapped(atanh_of(swapped(z))); }
