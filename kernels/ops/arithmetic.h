// NumPy's arithmetic on VALUE, for reducers. A state may be a scalar where terms are vectors.
#if COMPLEX
INLINE VALUE complex_multiply(VALUE a, VALUE b) {
    return (VALUE)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

#define MULTIPLY complex_multiply
#define CONJUGATE(a) (VALUE)((a).x, -(a).y)
#define IS_NUMBER(a) ((a).x == (a).x && (a).y == (a).y)
#define AT_MOST(a, b) \
    (IS_NUMBER(a) && IS_NUMBER(b) && ((a).x < (b).x || ((a).x == (b).x && (a).y <= (b).y)))
#else
#define MULTIPLY(a, b) ((a) * (b))
#define CONJUGATE(a) (a)
#define IS_NUMBER(a) ((a) == (a))
#define AT_MOST(a, b) ((a) <= (b))
#endif

#if BOOLEAN
#define ADD(a, b) ((a) | (b))
#else
#define ADD(a, b) ((a) + (b))
#endif

// Signed scalars may not overflow in C, but NumPy's wrap.
#if IS(VALUE_KIND, integer)
#define SCALAR(OPERATION, a, b) (VALUE)OPERATION((ulong)(a), (ulong)(b))
#else
#define SCALAR(OPERATION, a, b) OPERATION(a, b)
#endif
#if LANES == 1
#define LANEWISE SCALAR
#else
#define LANEWISE(OPERATION, a, b) OPERATION(a, b)
#endif
