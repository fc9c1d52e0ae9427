// The terms and combinations from which the norms' reductions are made. T is the inputs' type.
static inline T add(T a, T b) { return a + b; }
static inline T larger(T a, T b) { return a > b || a != a ? a : b; }
static inline T smaller(T a, T b) { return a < b || a != a ? a : b; }
static inline T square(T x) { return x * x; }
static inline T is_nonzero(T x) { return x != 0; }
static inline T power(T x, T p) { return pow(fabs(x), p); }
