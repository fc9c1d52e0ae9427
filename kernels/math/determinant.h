// A product of pivots, kept as fraction * 2^exponent so that it cannot overflow on its way.
#pragma once

#include "math/scalar.h"

typedef struct {
    scalar fraction;
    wholes exponent;
} Product;

INLINE Product multiplied(Product product, scalar factor) {
    wholes exponent = scalar_exponent(factor);
    scalar fraction = times(product.fraction, scaled(factor, power_of_two(-exponent)));
    wholes carry = scalar_exponent(fraction);
    return (Product){scaled(fraction, power_of_two(-carry)), product.exponent + exponent + carry};
}

INLINE scalar value_of(Product product) {
    wholes half_way = product.exponent >> 1;
    half_way = half_way < 2 - BIAS ? (wholes)(2 - BIAS) : half_way;
    half_way = half_way > BIAS - 1 ? (wholes)(BIAS - 1) : half_way;
    scalar value = scaled(product.fraction, power_of_two(half_way));
    value = scaled(value, power_of_two(half_way + (product.exponent & 1)));
    return plus(value, SCALAR_ZERO);  // never -0
}

INLINE scalar sign_of_product(Product product) {
    scalar fraction = product.fraction;
#if COMPLEX
    return pick(is_zero(fraction), SCALAR_ZERO, divided_by_real(fraction, modulus(fraction)));
#else
    return fraction > 0 ? splat(1) : fraction < 0 ? splat(-1) : fraction + 0;
#endif
}

INLINE lane logarithm_of(Product product) {
    lane exponent = CONVERT(VECTOR(PART), CONVERT(VECTOR(int), product.exponent));
    return log(modulus(product.fraction)) + exponent * (real)log((real)2);
}
