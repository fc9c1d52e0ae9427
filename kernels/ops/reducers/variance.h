// Variance in one pass, by the pairwise update of Chan, Golub and LeVeque. The mean is held
// relative to one of the elements, so data far from zero loses nothing to rounding.
// The two parts of a complex number are treated apart, and added at the end.
#define FIELDS(F) F(TERM, origin) F(TERM, mean) F(TERM, squares) F(PART, count)
DEFINE_STATE

typedef WIDE(PART) weight;
#define NOTHING (term)(-(PART)0)  // the compiler can drop an addition of -0, but not one of +0

// NVIDIA's quick division is within 2 ulp, which is plenty for a weight.
#if SHUFFLES
#define SHARE(part, whole) \
    (sizeof(PART) == 4 ? native_divide((float)(part), (float)(whole)) : (part) / (whole))
#else
#define SHARE(part, whole) ((part) / (whole))
#endif

INLINE state identity(void) { return (state){NOTHING, NOTHING, NOTHING, (weight)0}; }
INLINE state lift(term x, position at) { return (state){x, NOTHING, NOTHING, (weight)1}; }

// The merged origin and count, and what is to be added to the mean and squares of a.
INLINE state gains(state a, state b) {
#pragma OPENCL FP_CONTRACT ON
    const weight count = a.count + b.count;
    const weight share = SHARE(b.count, count > (weight)1 ? count : (weight)1);
    const term origin = a.count > (weight)0 ? a.origin : b.origin;
    const term gap = b.count > (weight)0 ? (b.origin - origin) - (a.mean - b.mean) : NOTHING;
    const term shift = gap * share;
    return (state){origin, shift, b.squares + shift * (gap * a.count), count};
}

INLINE state merge(state a, state b) {
    const state gain = gains(a, b);
    return (state){gain.origin, a.mean + gain.mean, a.squares + gain.squares, gain.count};
}

INLINE WIDE(RESULT) finish(state all, long count, DIVISOR divisor) {
    // An infinite or NaN element reaches the origin or the mean, and must give NaN.
    const term squares = all.squares + ((all.origin - all.origin) + (all.mean - all.mean));
#if IS(TERM_KIND, complex)
    const PART variance = (squares.x + squares.y) / divisor;
#else
    const term variance = squares / divisor;
#endif
#ifdef REDUCER_deviation
    return sqrt(variance);
#else
    return variance;
#endif
}

#if COMPENSATED
#define HAS_RUNNING
typedef struct {
    state total;
    term mean_excess, squares_excess;
} running;

INLINE running start_running(state first) { return (running){first, (term)0, (term)0}; }

INLINE running accumulate(running so_far, state next) {
    const state gain = gains(so_far.total, next);
    so_far.total.origin = gain.origin;
    so_far.total.count = gain.count;
    ADD_COMPENSATED(so_far.total.mean, so_far.mean_excess, gain.mean)
    ADD_COMPENSATED(so_far.total.squares, so_far.squares_excess, gain.squares)
    return so_far;
}
#endif
