// The terms and combinations from which the norms' reductions are made. T is the inputs' type and
// R is real.
//
// NORM_COMPLEX   T is complex
// NORM_DOUBLE    R is float64
#if NORM_DOUBLE
#define NORM_EDGE 0x1p400  // squares of numbers between this and its inverse are normal
#define NORM_SHIFT 0x1p600
#else
#define NORM_EDGE 0x1p40f
#define NORM_SHIFT 0x1p90f
#endif

// hypot of two sizes, several times faster than OpenCL's own.
static inline R length_of(R a, R b) {
    const bool is_huge = a + b > NORM_EDGE, is_tiny = a + b < 1 / NORM_EDGE;
    const R scale = is_huge ? 1 / NORM_SHIFT : is_tiny ? NORM_SHIFT : 1;
    const R x = a * scale, y = b * scale;
    return sqrt(x * x + y * y) * (is_huge ? NORM_SHIFT : is_tiny ? 1 / NORM_SHIFT : 1);
}

#if NORM_COMPLEX
static inline R size_of(T z) { return length_of(fabs(z.x), fabs(z.y)); }
static inline R square(T z) { return z.x * z.x + z.y * z.y; }
static inline R real_part(T z) { return z.x; }
#else
static inline R size_of(T x) { return fabs(x); }
static inline R square(T x) { return x * x; }
static inline R real_part(T x) { return x; }
#endif

static inline R add(R a, R b) { return a + b; }
static inline R larger(R a, R b) { return a > b || a != a ? a : b; }
static inline R smaller(R a, R b) { return a < b || a != a ? a : b; }

// A p-norm is found relative to the entry that weighs most in it, so no term exceeds 1. With a
// small p, even an entry whose ratio to that one is out of range may count.
static inline R relative_power(R x, R leader, R p) {
    const R ratio = x / leader;
    if (x == leader) return 1;
    return isnormal(ratio) ? pow(ratio, p) : exp2(p * (log2(x) - log2(leader)));
}

static inline R from_powers(R sum, R leader, R p) {
    const R factor = pow(sum, 1 / p);
    if (leader == 0 || isinf(leader)) return leader;
    return isnormal(factor) ? leader * factor : exp2(log2(leader) + log2(sum) / p);
}
