// Trigonometric functions in a CPU's vectors; see exponentials.h.

// In z = x^2: (sin(x) / x - 1) / z and (cos(x) - 1) / z for |x| <= 0.801,
// (atan(x) / x - 1) / z for |x| <= 1, and (asin(x) / x - 1) / z for |x| <= 1 / 2.
#if !DOUBLE
constant PART SIN_TERMS[] = {-0.16666664f, 0.0083327005f, -0.00019577722f};
constant PART COS_TERMS[] = {-0.5f, 0.04166665f, -0.0013887483f, 2.4450232e-05f};
constant PART ATAN_TERMS[] = {
    -0.3333333f, 0.1999974f, -0.14278568f, 0.110337645f, -0.0865688f, 0.06250169f, -0.03587154f,
    0.013507771f, -0.0023869972f};
constant PART ASIN_TERMS[] = {0.16666673f, 0.07498855f, 0.04500138f, 0.026554542f, 0.038085025f};
#else
constant PART SIN_TERMS[] = {
    -0.16666666666666663, 0.008333333333330428, -0.00019841269835985584, 2.7557315709635293e-06,
    -2.505105158684691e-08, 1.5912461499839465e-10};
constant PART COS_TERMS[] = {
    -0.5, 0.04166666666666663, -0.0013888888888879001, 2.4801587292340917e-05,
    -2.755731510594113e-07, 2.0875815217557377e-09, -1.1363866153845828e-11};
constant PART ATAN_TERMS[] = {
    -0.3333333333333333, 0.19999999999999554, -0.14285714285648404, 0.11111111107234799,
    -0.09090908969557403, 0.07692305354678655, -0.06666636435777692, 0.05882074956371294,
    -0.05261265735709454, 0.047520867735766546, -0.043081196553304654, 0.038726402140426185,
    -0.033750132001619464, 0.027567942297344276, -0.02023870698639305, 0.012756172907693878,
    -0.0065756833441514145, 0.0026229778919059483, -0.0007518472526973342,
    0.00013687248531480217, -1.1832505417554716e-05};
constant PART ASIN_TERMS[] = {
    0.16666666666666669, 0.07499999999998433, 0.04464285714635543, 0.030381944138531247,
    0.02237217294214989, 0.017352392720869973, 0.013971212973552936, 0.011479177415184873,
    0.010322814350185974, 0.005457506718639592, 0.017400879442695954, -0.014851887071250021,
    0.028757851367423374};
#endif

#define HALF_PI_REST (lane)BY_PRECISION(-4.371139e-08f, 6.123233995736766e-17)
#define HALF_PI_LAST (lane)BY_PRECISION(-1.7151245e-15f, -1.4973849048591698e-33)
#define FAR (lane)BY_PRECISION(0x1p17f, 0x1p30)  // three words of pi reduce smaller angles

typedef struct {
    lane sine, cosine;
} angle;

static __attribute__((noinline)) lane far_sin(lane x) { return sin(x); }
static __attribute__((noinline)) lane far_cos(lane x) { return cos(x); }

REUSED angle real_sincos(lane x) {
#pragma OPENCL FP_CONTRACT ON
    const lane rounded = x * REAL(0.6366197723675814) + ROUNDER, n = rounded - ROUNDER;
    const lane r = fma(n, -HALF_PI_LAST, fma(n, -HALF_PI_REST, fma(n, -HALF_PI, x))), z = r * r;
    const lane s = r * z * POLYNOMIAL(z, SIN_TERMS) + r, c = z * POLYNOMIAL(z, COS_TERMS) + ONE;
    const wholes quarters = bits_of(rounded), is_odd = (quarters & 1) != (wholes)0;
    const int to_sign = 8 * sizeof(PART) - 2;
    angle result = {x == ZERO ? x : times_sign(is_odd ? c : s, from_bits(quarters << to_sign)),
                    times_sign(is_odd ? s : c, from_bits((quarters + 1) << to_sign))};
    if (any_lane(magnitude(x) > FAR)) {
        result.sine = magnitude(x) > FAR ? far_sin(x) : result.sine;
        result.cosine = magnitude(x) > FAR ? far_cos(x) : result.cosine;
    }
    return result;
}

INLINE lane real_sin(lane x) { return real_sincos(x).sine; }
INLINE lane real_cos(lane x) { return real_sincos(x).cosine; }
INLINE lane real_tan(lane x) {
    const angle both = real_sincos(x);
    return both.sine / both.cosine;
}

// The angle of (x, y), for x and y that are not negative.
INLINE lane first_quadrant(lane y, lane x) {
#pragma OPENCL FP_CONTRACT ON
    const lane ratio = (y > x ? x : y) / (y > x ? y : x);
    const lane t = x == y ? one_if(x != ZERO) : ratio, z = t * t;
    const lane small = t * z * POLYNOMIAL(z, ATAN_TERMS) + t;
    return y > x ? HALF_PI - (small - HALF_PI_REST) : small;
}

INLINE lane real_atan(lane x) { return with_sign(first_quadrant(magnitude(x), ONE), x); }

REUSED lane real_atan2(lane y, lane x) {
    const lane right = first_quadrant(magnitude(y), magnitude(x));
    return with_sign(HAS_SIGN(x) ? 2 * HALF_PI - (right - 2 * HALF_PI_REST) : right, y);
}

// asin(size) up to 1 / 2, and beyond that half of acos(size).
INLINE lane folded_asin(lane size) {
#pragma OPENCL FP_CONTRACT ON
    const lane z = size > HALF ? (ONE - size) * HALF : size * size;
    const lane s = size > HALF ? sqrt(z) : size;
    return s * z * POLYNOMIAL(z, ASIN_TERMS) + s;
}

INLINE lane real_asin(lane x) {
    const lane size = magnitude(x), a = folded_asin(size);
    return with_sign(size > HALF ? HALF_PI - (2 * a - HALF_PI_REST) : a, x);
}

INLINE lane real_acos(lane x) {
    const lane a = folded_asin(magnitude(x));
    return x > HALF    ? 2 * a
           : x < -HALF ? 2 * (HALF_PI - (a - HALF_PI_REST))
                       : HALF_PI - (with_sign(a, x) - HALF_PI_REST);
}
