// Sums and means. On booleans a sum is `any`.
#define FIELDS(F) F(TERM, sum)
DEFINE_STATE

// The compiler can drop an addition of -0, but not one of +0.
INLINE state identity(void) { return (state){(term)(-(PART)0)}; }
INLINE state lift(term x, position at) { return (state){x}; }
INLINE state merge(state a, state b) { return (state){WIDELY(ADD, a.sum, b.sum)}; }

INLINE term finish(state all, long count, DIVISOR divisor) {
#if defined(IS_SCAN)
    return all.sum;
#elif defined(REDUCER_sum)
    return all.sum + (term)0;  // NumPy's sums start from +0
#elif IS(TERM_KIND, integer)
    return CONVERT(WIDE(TERM), CONVERT(WIDE(DIVISOR), all.sum) / divisor);
#else
    return (all.sum + (term)0) / divisor;
#endif
}

#if COMPENSATED && (IS(TERM_KIND, real) || IS(TERM_KIND, complex))
#define HAS_RUNNING
typedef struct {
    state total;
    term excess;
} running;

INLINE running start_running(state first) { return (running){first, (term)0}; }

INLINE running accumulate(running so_far, state next) {
#ifdef IS_SCAN
    // Knuth's form is exact whichever term is the larger, so a zero then leaves the total as it is.
    const term before = so_far.total.sum, added = next.sum - so_far.excess;
    const term sum = before + added, taken = sum - before;
    const term excess = ((sum - taken) - before) + (taken - added);
    return (running){{sum}, fabs(excess) < (term)INFINITY ? excess : (term)0};
#else
    ADD_COMPENSATED(so_far.total.sum, so_far.excess, next.sum)
    return so_far;
#endif
}
#endif
