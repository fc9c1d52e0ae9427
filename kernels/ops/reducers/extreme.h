// The greatest or least element, or its position. A NaN beats every number, and of equals the
// first wins. WORST is the value that beats nothing.
#if GREATEST
#define BEATS(a, b) (!AT_MOST(a, b) && IS_NUMBER(b))
#else
#define BEATS(a, b) (!AT_MOST(b, a) && IS_NUMBER(b))
#endif

#ifdef REDUCER_extreme
#define FIELDS(F) F(TERM, best)
DEFINE_STATE

INLINE state identity(void) { return (state){(term)(WORST)}; }
INLINE state lift(term x, position at) { return (state){x}; }

INLINE state merge(state a, state b) {
#if SCALAR_STATES && IS(TERM_KIND, integer)
    // Mesa 22.3's llvmpipe crashes on the plain form for signed chars.
    if (sizeof(term) == 1) {
        const int gain = b.best - a.best, loses = (GREATEST ? gain : -gain) >> 31;
        return (state){a.best + (gain & ~loses)};
    }
#endif
    return (state){BEATS(b.best, a.best) ? b.best : a.best};
}

INLINE term finish(state all, long count, DIVISOR divisor) { return all.best; }

#else
#define FIELDS(F) F(TERM, best) F(POSITION_TYPE, at)
DEFINE_STATE

// If nothing beats WORST, all elements equal it and position 0 is right.
INLINE state identity(void) { return (state){(term)(WORST), (position)0}; }
INLINE state lift(term x, position at) { return (state){x, at}; }

INLINE state second_if(MASK(TERM) wins, state a, state b) {
    return (state){wins ? b.best : a.best, CHOOSE(POSITION_TYPE, wins, b.at, a.at)};
}

#define HAS_FOLLOW
INLINE state follow(state a, state b) { return second_if(BEATS(b.best, a.best), a, b); }

INLINE state merge(state a, state b) {
    const MASK(TERM) earlier = CONVERT(MASK(TERM), b.at < a.at);
    return second_if(BEATS(b.best, a.best) | (earlier & !BEATS(a.best, b.best)), a, b);
}

INLINE WIDE(RESULT) finish(state all, long count, DIVISOR divisor) {
    return CONVERT(WIDE(RESULT), all.at);
}
#endif
