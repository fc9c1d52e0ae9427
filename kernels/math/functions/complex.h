// Arithmetic on complex numbers, as NumPy's rounds.
#define AS_TRUTH(condition) (scalar){one_if(condition), ZERO}
#define EITHER(condition, a, b) (scalar){(condition) ? (a).x : (b).x, (condition) ? (a).y : (b).y}
#define IS_ZERO(z) (((z).x == ZERO) & ((z).y == ZERO))

INLINE scalar add_of(scalar a, scalar b) { return (scalar){a.x + b.x, a.y + b.y}; }
INLINE scalar subtract_of(scalar a, scalar b) { return (scalar){a.x - b.x, a.y - b.y}; }
INLINE scalar multiply_of(scalar a, scalar b) {
    return (scalar){a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}
INLINE scalar negative_of(scalar z) { return (scalar){-z.x, -z.y}; }
INLINE scalar conj_of(scalar z) { return (scalar){z.x, -z.y}; }
INLINE scalar abs_of(scalar z) { return (scalar){hypotenuse(z.x, z.y), ZERO}; }
INLINE scalar round_of(scalar z) { return (scalar){nearest_whole(z.x), nearest_whole(z.y)}; }
INLINE scalar equal_of(scalar a, scalar b) { return AS_TRUTH((a.x == b.x) & (a.y == b.y)); }
INLINE scalar not_equal_of(scalar a, scalar b) { return AS_TRUTH((a.x != b.x) | (a.y != b.y)); }
INLINE scalar isnan_of(scalar z) { return not_equal_of(z, z); }
INLINE scalar isinf_of(scalar z) { return AS_TRUTH(IS_INFINITE(z.x) | IS_INFINITE(z.y)); }
INLINE scalar isfinite_of(scalar z) { return AS_TRUTH(is_finite(z.x) & is_finite(z.y)); }
INLINE scalar where_of(scalar truth, scalar a, scalar b) { return EITHER(truth.x != ZERO, a, b); }

// Smith's method, which does not overflow on the square of the divisor.
INLINE scalar divide_of(scalar a, scalar b) {
    const wholes is_flat = magnitude(b.x) >= magnitude(b.y);
    const lane larger = is_flat ? b.x : b.y, smaller = is_flat ? b.y : b.x;
    const lane ratio = smaller / larger, scale = ONE / (larger + smaller * ratio);
    const lane x = is_flat ? a.x + a.y * ratio : a.x * ratio + a.y;
    const lane y = is_flat ? a.y - a.x * ratio : a.y * ratio - a.x;
    return (scalar){IS_ZERO(b) ? a.x * INFINITE : x * scale,
                    IS_ZERO(b) ? a.y * INFINITE : y * scale};
}

INLINE scalar reciprocal_of(scalar z) { return divide_of((scalar){ONE, ZERO}, z); }

INLINE scalar sign_of(scalar z) {
    // Scaling keeps the length finite and normal. An infinite part decides the direction.
    const lane larger = magnitude(z.x) > magnitude(z.y) ? magnitude(z.x) : magnitude(z.y);
    const lane scale = larger > ONE ? HALF : WHOLE_FROM;
    const lane x = larger == INFINITE ? with_sign(one_if(IS_INFINITE(z.x)), z.x) : z.x * scale;
    const lane y = larger == INFINITE ? with_sign(one_if(IS_INFINITE(z.y)), z.y) : z.y * scale;
    const lane length = (z.x != z.x) | (z.y != z.y) ? UNDEFINED : hypotenuse(x, y);
    return (scalar){IS_ZERO(z) ? ZERO : x / length, IS_ZERO(z) ? ZERO : y / length};
}
