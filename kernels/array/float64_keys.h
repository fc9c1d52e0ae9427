// The keys of clsize/array/float64_keys.py, made with no double arithmetic.
#define FRACTION_BITS 52
#define BIAS 1023

// A subnormal gets a key that is too large, but that still lies between those of 0 and 1.
long key_of_float(float x, long nan) {
    const long bits = as_uint(x) & INT_MAX;
    const long key = bits ? (bits << (FRACTION_BITS - 23)) + ((BIAS - 127L) << FRACTION_BITS) : 0;
    return x != x ? nan : as_int(x) < 0 ? -key : key;
}

// T is the integer's own type. More than 53 digits are rounded to the nearest, and ties to even.
long key_of_integer(T x) {
    if (x == 0) return 0;
    const ulong magnitude = x < 0 ? -(ulong)x : (ulong)x;
    const ulong zeros = clz(magnitude), aligned = magnitude << zeros;
    const ulong digits = aligned >> 11, dropped = aligned & 0x7ff;
    const ulong rounded = digits + (dropped + (digits & 1) > 0x400);
    // The leading digit lands in the exponent, and adds the 1 that it is short of.
    const long key = ((BIAS + 62 - zeros) << FRACTION_BITS) + rounded;
    return x < 0 ? -key : key;
}
