// A kernel's arguments, and vector loads and stores on them.
//
// INPUTS(F) calls F(number, type, kind, ARRAY or CONSTANT, step) for each input. A step is the
// stride between lanes where the compiler should know it, else ANY.
#define ANY 0x7fffffff

#define PARAMETER_ARRAY(k, T) global const T *in##k, long start##k,
#define PARAMETER_CONSTANT(k, T) T in##k,
#define PARAMETER(k, T, kind, source, step) PARAMETER_##source(k, T)
#define PARAMETERS \
    INPUTS(PARAMETER) global OUT *out, long out_start, long first_position, layout given_shape

#define MEMBER_ARRAY(k, T) global const T *in##k;
#define MEMBER_CONSTANT(k, T) T in##k;
#define MEMBER(k, T, kind, source, step) MEMBER_##source(k, T)
typedef struct {
    INPUTS(MEMBER)
    global OUT *out;
    long first_position;
} operands;

#define GIVEN_ARRAY(k) in##k + start##k,
#define GIVEN_CONSTANT(k) in##k,
#define GIVEN(k, T, kind, source, step) GIVEN_##source(k)
#define KNOW_STEP(k, step) if ((step) != ANY) known_shape.LANE_AXIS.stride[k] = (step);
#define KNOW_INPUT_STEP(k, T, kind, source, step) KNOW_STEP(k, step)
// Opens a kernel: declares `data` and `shape`.
#define TAKE_PARAMETERS                                                         \
    const operands data = {INPUTS(GIVEN) out + out_start, first_position};      \
    layout known_shape = given_shape;                                           \
    INPUTS(KNOW_INPUT_STEP) KNOW_STEP(OUTPUT, OUT_STEP)                         \
    const layout *const shape = &known_shape

#if !READS_STATES
#define DEFINE_INPUT(k, T, kind, source, step) DEFINE_IN_MEMORY(clsize_input##k, T)
INPUTS(DEFINE_INPUT)

#define GATHERED(l, k) \
    data.in##k[at.in[k] + LESSER(l, count - 1) * (index_t)shape->LANE_AXIS.stride[k]]
#define READ_CONSTANT(k, T, step) (VECTOR(T))(data.in##k)
#define READ_ARRAY(k, T, step) \
    ((step) == 1 && count == LANES ? *(global const clsize_input##k *)(data.in##k + at.in[k]) \
                                   : BY_LANE(T, GATHERED, k))
// Any byte but 0 is true.
#define TIDY_boolean(T, x) CAST_TO_boolean(integer, VECTOR, T, x)
#define TIDY_integer(T, x) x
#define TIDY_real(T, x) x
#define TIDY_complex(T, x) x
#define READ(k, T, kind, source, step)                              \
    const VECTOR(T) raw##k = READ_##source(k, T, step);             \
    const VECTOR(VALUE) x##k = CAST(kind, VALUE_KIND, VECTOR, VALUE, TIDY_##kind(T, raw##k));

#ifdef EXPRESSION_custom
#define CUSTOM_PARAMETER(k, T, kind, source, step) VALUE,
INLINE TERM clsize_term(INPUTS(CUSTOM_PARAMETER) long);  // in custom.cl
#endif

// The operation's expression on `count` elements from `at`; further lanes repeat the last.
INLINE VECTOR(TERM) terms_at(operands data, const layout *shape, place at, const int count) {
    INPUTS(READ)
#include "ops/expressions.h"
}
#endif

#if !WRITES_STATES
DEFINE_IN_MEMORY(clsize_output, OUT)

INLINE void store_one(operands data, index_t at, RESULT result) {
    data.out[at] = CAST(RESULT_KIND, OUT_KIND, SINGLE, OUT, result);
}

INLINE void store_lanes(operands data, const layout *shape, place at, VECTOR(RESULT) results,
                        const int first, const int end) {
    const VECTOR(OUT) cast = CAST(RESULT_KIND, OUT_KIND, VECTOR, OUT, results);
    global OUT *const to = data.out + at.in[OUTPUT];
    const index_t step = shape->LANE_AXIS.stride[OUTPUT];
    if (first != 0 || end != LANES) {
#if SCALAR_STATES  // indexing a vector would move it out of a GPU's registers
        UNROLLED for (int l = 0; l < LANES; l++)
            if (first <= l && l < end) to[l * step] = LANE(OUT, cast, l);
#else
        NEVER_UNROLL for (int l = first; l < end; l++) to[l * step] = LANE(OUT, cast, l);
#endif
#if STREAMING && HAS_BUILTIN(__builtin_nontemporal_store)
    } else if ((size_t)to % sizeof(cast) == 0) {
        // Past the cache: a plain store first reads the line that it overwrites.
        __builtin_nontemporal_store(cast, (global VECTOR(OUT) *)to);
#endif
    } else if (OUT_STEP == 1) {
        *(global clsize_output *)to = cast;
    } else {
        UNROLLED for (int l = 0; l < LANES; l++) to[l * step] = LANE(OUT, cast, l);
    }
}
#endif
