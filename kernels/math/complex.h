// Complex arithmetic, lane by lane. The real parts are `x` and the imaginary parts `y`.
#pragma once

#include "math/real.h"

INLINE Complex complex_of(lane x, lane y) { return (Complex){x, y}; }
INLINE Complex complex_from_real(lane x) { return complex_of(x, splat(0)); }
INLINE Complex complex_conjugate(Complex a) { return complex_of(a.x, -a.y); }
INLINE Complex complex_negated(Complex a) { return complex_of(-a.x, -a.y); }
INLINE Complex complex_plus(Complex a, Complex b) { return complex_of(a.x + b.x, a.y + b.y); }
INLINE Complex complex_minus(Complex a, Complex b) { return complex_of(a.x - b.x, a.y - b.y); }
INLINE Complex complex_scaled(Complex a, lane b) { return complex_of(a.x * b, a.y * b); }
INLINE lane complex_squared(Complex a) { return a.x * a.x + a.y * a.y; }
INLINE lane complex_size(Complex a) { return magnitude(a.x) + magnitude(a.y); }
INLINE wholes complex_is_zero(Complex a) { return a.x == 0 && a.y == 0; }

INLINE Complex complex_pick(wholes condition, Complex a, Complex b) {
    return complex_of(condition ? a.x : b.x, condition ? a.y : b.y);
}

INLINE Complex complex_times(Complex a, Complex b) {
    return complex_of(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

INLINE Complex complex_plus_times(Complex c, Complex a, Complex b) {
    return complex_of(c.x + a.x * b.x - a.y * b.y, c.y + a.x * b.y + a.y * b.x);
}

INLINE Complex complex_plus_scaled(Complex c, Complex a, lane b) {
    return complex_of(c.x + a.x * b, c.y + a.y * b);
}

INLINE Complex complex_minus_times(Complex c, Complex a, Complex b) {
    return complex_plus_times(c, complex_negated(a), b);
}

INLINE Complex complex_divided_by_real(Complex a, lane b) {
    return complex_of(quotient(a.x, b), quotient(a.y, b));
}

INLINE wholes complex_exponent(Complex a) {
    return exponent_of(larger(magnitude(a.x), magnitude(a.y)));
}

// Both are scaled, so that the divisor's square is in range. Each rounding is spelt out, so that
// z / z is exactly 1, without which equal rows would not cancel.
INLINE Complex complex_divided(Complex a, Complex b) {
    lane scale = power_of_two(-complex_exponent(b));
    a = complex_scaled(a, scale), b = complex_scaled(b, scale);
    lane along = fma(a.x, b.x, a.y * b.y), square = fma(b.x, b.x, b.y * b.y);
    lane across = fma(a.y, b.x, splat(0)) - fma(a.x, b.y, splat(0));
    return complex_of(moderate_quotient(along, square), moderate_quotient(across, square));
}

INLINE Complex complex_inverse(Complex b) {
    lane scale = power_of_two(-complex_exponent(b));
    b = complex_scaled(b, scale);
    lane inverse = moderate_quotient(splat(1), fma(b.x, b.x, b.y * b.y));
    return complex_scaled(complex_scaled(complex_conjugate(b), inverse), scale);
}

INLINE lane complex_modulus(Complex a) {
    wholes exponent = complex_exponent(a);
    a = complex_scaled(a, power_of_two(-exponent));
    return root(complex_squared(a)) * power_of_two(exponent);
}

// The principal root, which is exactly real or imaginary for a real number.
INLINE Complex complex_root(Complex a) {
    lane major = root((complex_modulus(a) + magnitude(a.x)) * splat(0.5f));
    lane minor = major == 0 ? splat(0) : quotient(magnitude(a.y), 2 * major);
    lane y = a.x < 0 ? major : minor;
    return complex_of(a.x < 0 ? minor : major, a.y < 0 ? -y : y);
}
