// Arithmetic on complex numbers, with the real parts in one vector and the imaginary in another.
typedef struct {
    parts x, y;
} number;
#define AS_NUMBER(value) (number){(value).x, (value).y}
#define AS_VALUE(result) (VALUE)((result).x, (result).y)
#define AS_TRUTH(condition) (number){AS_PARTS(condition), ZERO}
#define EITHER(condition, a, b) (number){(condition) ? (a).x : (b).x, (condition) ? (a).y : (b).y}
#define IS_ZERO(z) (((z).x == ZERO) & ((z).y == ZERO))

INLINE number add_of(number a, number b) { return (number){a.x + b.x, a.y + b.y}; }
INLINE number subtract_of(number a, number b) { return (number){a.x - b.x, a.y - b.y}; }
INLINE number multiply_of(number a, number b) {
    return (number){a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}
INLINE number negative_of(number z) { return (number){-z.x, -z.y}; }
INLINE number conj_of(number z) { return (number){z.x, -z.y}; }
INLINE number abs_of(number z) { return (number){hypotenuse(z.x, z.y), ZERO}; }
INLINE number round_of(number z) { return (number){nearest_whole(z.x), nearest_whole(z.y)}; }
INLINE number equal_of(number a, number b) { return AS_TRUTH((a.x == b.x) & (a.y == b.y)); }
INLINE number not_equal_of(number a, number b) { return AS_TRUTH((a.x != b.x) | (a.y != b.y)); }
INLINE number isnan_of(number z) { return not_equal_of(z, z); }
INLINE number isinf_of(number z) { return AS_TRUTH(IS_INFINITE(z.x) | IS_INFINITE(z.y)); }
INLINE number isfinite_of(number z) { return AS_TRUTH(IS_FINITE(z.x) & IS_FINITE(z.y)); }
INLINE number where_of(number truth, number a, number b) { return EITHER(truth.x != ZERO, a, b); }

// Smith's method, which does not overflow on the square of the divisor.
INLINE number divide_of(number a, number b) {
    const bits is_flat = magnitude(b.x) >= magnitude(b.y);
    const parts larger = is_flat ? b.x : b.y, smaller = is_flat ? b.y : b.x;
    const parts ratio = smaller / larger, scale = ONE / (larger + smaller * ratio);
    const parts x = is_flat ? a.x + a.y * ratio : a.x * ratio + a.y;
    const parts y = is_flat ? a.y - a.x * ratio : a.y * ratio - a.x;
    return (number){IS_ZERO(b) ? a.x * INFINITE : x * scale,
                    IS_ZERO(b) ? a.y * INFINITE : y * scale};
}

INLINE number reciprocal_of(number z) { return divide_of((number){ONE, ZERO}, z); }

INLINE number sign_of(number z) {
    // Scaling keeps the length finite and normal. An infinite part decides the direction.
    const parts larger = magnitude(z.x) > magnitude(z.y) ? magnitude(z.x) : magnitude(z.y);
    const parts scale = larger > ONE ? HALF : WHOLE_FROM;
    const parts x = larger == INFINITE ? with_sign(AS_PARTS(IS_INFINITE(z.x)), z.x) : z.x * scale;
    const parts y = larger == INFINITE ? with_sign(AS_PARTS(IS_INFINITE(z.y)), z.y) : z.y * scale;
    const parts length = (z.x != z.x) | (z.y != z.y) ? UNDEFINED : hypotenuse(x, y);
    return (number){IS_ZERO(z) ? ZERO : x / length, IS_ZERO(z) ? ZERO : y / length};
}
