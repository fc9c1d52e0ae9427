// A state sums up some elements, and two states merge into one. Each reducer defines:
//   FIELDS(F)              F(type, name) for each field, as clsize.ops.operations lists them
//   identity()             the state of no elements
//   lift(term, position)   the state of one
//   merge(a, b)            in any order; follow(a, b) may assume that b's elements come later
//   finish(state, count, divisor)
// On a CPU each field is a vector of independent states. On a GPU it is a scalar.

#if LANES == 1 || SCALAR_STATES
#define STATE_LANES 1
#define WIDE(T) T
#define WIDELY SCALAR
#define CHOOSE(T, condition, a, b) ((condition) ? (a) : (b))
#else
#define STATE_LANES LANES
#define WIDE VECTOR
#define WIDELY LANEWISE
#define CHOOSE(T, condition, a, b) (CONVERT(MASK(T), condition) ? (a) : (b))
#endif

// The type of a comparison of two WIDE(T).
#if STATE_LANES == 1
#define MASK(T) int
#else
#define MASK(T) VECTOR(JOIN(MASK_, T))
#endif

#define WIDE_FIELD(T, name) WIDE(T) name;
#define SCALAR_FIELD(T, name) T name;
#define DEFINE_STATE                                \
    typedef struct { FIELDS(WIDE_FIELD) } state;    \
    typedef struct { FIELDS(SCALAR_FIELD) } stored_state;

typedef WIDE(TERM) term;
typedef WIDE(POSITION_TYPE) position;

// Kahan's summation. An infinite or NaN correction is dropped, or it would turn inf into NaN.
#define ADD_COMPENSATED(sum, excess, addend)                            \
    {                                                                   \
        const term before = sum, corrected = (addend) - excess;         \
        sum = before + corrected;                                       \
        excess = (sum - before) - corrected;                            \
        excess = fabs(excess) < (term)INFINITY ? excess : (term)0;      \
    }
