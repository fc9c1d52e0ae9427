// A reduction from the user's scalar expressions, applied lane by lane.
#define FIELDS(F) F(TERM, value)
DEFINE_STATE

// These are in custom.cl.
#define CLSIZE_REDUCES
INLINE TERM clsize_identity(void);
INLINE TERM clsize_combine(TERM a, TERM b);
INLINE TERM clsize_finish(TERM a, long n);

INLINE state identity(void) { return (state){(term)(clsize_identity())}; }
INLINE state lift(term x, position at) { return (state){x}; }

INLINE state merge(state a, state b) {
    UNROLLED for (int l = 0; l < STATE_LANES; l++)
        LANE(TERM, a.value, l) = clsize_combine(LANE(TERM, a.value, l), LANE(TERM, b.value, l));
    return a;
}

INLINE term finish(state all, long count, DIVISOR divisor) {
    UNROLLED for (int l = 0; l < STATE_LANES; l++)
        LANE(TERM, all.value, l) = clsize_finish(LANE(TERM, all.value, l), count);
    return all.value;
}
