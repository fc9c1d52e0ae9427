// Blocks of up to BLOCK elements, moved between memory of any type and layout and buffers of
// VALUE. A type is known at run time by its code: its size in bytes, plus 32 times its kind.
#define CODE(size, kind) ((size) + 32 * (kind))
#define SIZE_OF(code) ((code) % 32)
#define BOOLEAN_CODE CODE(1, 0)
#define SIGNED_TYPES(F) \
    F(char, 1, integer) F(short, 1, integer) F(int, 1, integer) F(long, 1, integer)
#define UNSIGNED_TYPES(F) \
    F(uchar, 2, integer) F(ushort, 2, integer) F(uint, 2, integer) F(ulong, 2, integer)
#ifdef cl_khr_fp64
#define REAL_TYPES(F) F(float, 3, real) F(double, 3, real)
#define COMPLEX_TYPES(F) F(float2, 4, complex) F(double2, 4, complex)
#else
#define REAL_TYPES(F) F(float, 3, real)
#define COMPLEX_TYPES(F) F(float2, 4, complex)
#endif

// How a block's elements lie in memory.
#define DENSE 0
#define REPEATED 1
#define DENSE_RUNS 2     // each run of the innermost axis is dense, and of 8 bytes or more
#define REPEATED_RUNS 3  // each is one element of an input
#define SCATTERED 4

// A compiler's own vectors and unrolling would cost more to build than they save.
#define SCALAR_LOOP _Pragma("clang loop vectorize(disable) interleave(disable) unroll(disable)")

// The hint keeps Intel's compiler from vectorising across work-items, which takes it 10 s.
#define GENERAL_KERNEL kernel __attribute__((vec_type_hint(lane))) void

typedef union {
    lane vectors[BLOCK / LANES * PARTS];
    VALUE values[BLOCK + 64 / sizeof(VALUE)];  // with room for spread_runs to overshoot
} buffer;
DEFINE_IN_MEMORY(lane_in_memory, PART)

#if COMPLEX
#define FROM_REAL(kind, x) (scalar){CAST(kind, real, VECTOR, PART, x), ZERO}
#define REAL_PARTS(z) (z).x
#else
#define FROM_REAL(kind, x) CAST(kind, VALUE_KIND, VECTOR, VALUE, x)
#define REAL_PARTS(x) (x)
#endif

// Vector v of an array of `lane`s, where a complex one takes two. Any byte but 0 is true.
#define RETURN_VECTOR(array, v) \
    Numbers numbers; \
    FOR_EACH_PART(p) numbers.vectors[p] = (array)[PARTS * v + p]; \
    if (BOOLEAN) numbers.vectors[0] = one_if(numbers.vectors[0] != ZERO); \
    return scalar_of(numbers)
#define SET_VECTOR(array, v, x) FOR_EACH_PART(p) (array)[PARTS * v + p] = numbers_of(x).vectors[p]

INLINE scalar load_number(global const uchar *from, long v) {
    RETURN_VECTOR((global const lane_in_memory *)from, v);
}
INLINE void store_number(global uchar *to, long v, scalar x) {
    SET_VECTOR((global lane_in_memory *)to, v, x);
}
INLINE scalar buffered_number(const buffer *from, long v) { RETURN_VECTOR(from->vectors, v); }
INLINE void buffer_number(buffer *to, long v, scalar x) { SET_VECTOR(to->vectors, v, x); }

// Results that are narrower than VALUE: truths, and real numbers that come from complex ones.
typedef VECTOR(uchar) truths __attribute__((aligned(1)));
INLINE truths truths_of(scalar x) { return CAST(real, boolean, VECTOR, uchar, REAL_PARTS(x)); }
INLINE void store_truth(global uchar *to, long v, scalar x) {
    ((global truths *)to)[v] = truths_of(x);
}
INLINE void buffer_truth(buffer *to, long v, scalar x) { ((truths *)to)[v] = truths_of(x); }
INLINE void store_part(global uchar *to, long v, scalar x) {
    ((global lane_in_memory *)to)[v] = REAL_PARTS(x);
}
INLINE void buffer_part(buffer *to, long v, scalar x) { to->vectors[v] = REAL_PARTS(x); }

static __attribute__((noinline)) void fill_buffer(buffer *to, int count, VALUE value) {
    SCALAR_LOOP for (int v = 0; v * LANES < count; v++) buffer_number(to, v, spread(value));
}

// Where a block lies. `offsets` has one for each element, unless the block is dense or repeated.
typedef struct {
    global uchar *memory;
    const long *offsets;
    int type, spacing, run;
} block;

#define DEFINE_UNALIGNED(T) typedef T unaligned_##T __attribute__((aligned(1)));
DEFINE_UNALIGNED(ulong) DEFINE_UNALIGNED(ulong2) DEFINE_UNALIGNED(ulong8)

// Each moves elements first..count as they are, by COPY(place in a buffer, place in memory).
#define MOVE_SCATTERED(T, COPY)                                      \
    case sizeof(T):                                                  \
        SCALAR_LOOP for (long i = first; i < count; i++)             \
            COPY(((T *)bytes)[i], ((global T *)memory)[offsets[i]]); \
        break;
// The last word of a run overlaps the one before.
#define MOVE_RUNS(T, COPY)                                                          \
    SCALAR_LOOP for (int i = first; i < count; i += run) {                          \
        uchar *const near = bytes + i * size;                                       \
        global uchar *const far = memory + (is_dense ? i : offsets[i]) * size;      \
        SCALAR_LOOP for (int at = 0; at + (int)sizeof(T) < length; at += sizeof(T)) \
            COPY(*(T *)(near + at), *(global T *)(far + at));                       \
        COPY(((T *)(near + length))[-1], ((global T *)(far + length))[-1]);         \
    }
#define DEFINE_MOVE(name, COPY)                                                                 \
    static __attribute__((noinline)) void name(uchar *bytes, const block *where, int first,     \
                                               int count) {                                     \
        global uchar *const memory = where->memory;                                             \
        const long *const offsets = where->offsets;                                             \
        const bool is_dense = where->spacing <= REPEATED;                                       \
        const int size = SIZE_OF(where->type), run = is_dense ? count - first : where->run;     \
        const int length = run * size;                                                          \
        if (where->spacing == SCATTERED) {                                                      \
            switch (size) {                                                                     \
                MOVE_SCATTERED(uchar, COPY) MOVE_SCATTERED(ushort, COPY)                        \
                MOVE_SCATTERED(uint, COPY) MOVE_SCATTERED(ulong, COPY)                          \
                MOVE_SCATTERED(ulong2, COPY)                                                    \
            }                                                                                   \
        } else if (length >= 64) MOVE_RUNS(unaligned_ulong8, COPY)                              \
        else if (length >= 16) MOVE_RUNS(unaligned_ulong2, COPY)                                \
        else if (length >= 8) MOVE_RUNS(unaligned_ulong, COPY)                                  \
        else SCALAR_LOOP for (int at = first * size; at < count * size; at++)                   \
            COPY(bytes[at], memory[at]);                                                        \
    }
#define COPY_IN(buffered, stored) buffered = stored
#define COPY_OUT(buffered, stored) stored = buffered
DEFINE_MOVE(move_in, COPY_IN)
DEFINE_MOVE(move_out, COPY_OUT)

// For elements of 4 or 8 bytes. What a run writes past its end, the next one overwrites.
static __attribute__((noinline)) void spread_runs(uchar *bytes, const block *where, int count) {
    global const uchar *const memory = where->memory;
    const long *const offsets = where->offsets;
    const int size = SIZE_OF(where->type), run = where->run;
    SCALAR_LOOP for (int i = 0; i < count; i += run) {
        const ulong8 line =
            size == 4 ? as_ulong8((uint16)(((global const uint *)memory)[offsets[i]]))
                      : (ulong8)(((global const ulong *)memory)[offsets[i]]);
        SCALAR_LOOP for (int at = i * size; at < (i + run) * size; at += 64)
            *(unaligned_ulong8 *)(bytes + at) = line;
    }
}

static __attribute__((noinline)) void read_block(buffer *to, const block *from, int first,
                                                 int count) {
    ulong16 raw[BLOCK / 8];  // of any type
    const int type = from->type, spacing = from->spacing, moved = spacing == REPEATED ? 1 : count;
    uchar *const bytes = type == VALUE_CODE ? (uchar *)to : (uchar *)raw;
    if (spacing == REPEATED_RUNS) spread_runs(bytes, from, count);
    else move_in(bytes, from, first, moved);
#define EACH_VECTOR SCALAR_LOOP for (int v = 0; v * LANES < moved; v++)
#define CONVERT_VECTORS(T, sort, kind)                                                     \
    case CODE(sizeof(T), sort):                                                            \
        EACH_VECTOR buffer_number(to, v, FROM_REAL(kind, ((const VECTOR(T) *)raw)[v]));    \
        break;
#define CONVERT_SINGLY(T, sort, kind)                                                      \
    case CODE(sizeof(T), sort):                                                            \
        SCALAR_LOOP for (int i = 0; i < moved; i++)                                        \
            to->values[i] = CAST(kind, VALUE_KIND, SINGLE, VALUE, ((const T *)raw)[i]);    \
        break;
    switch (type == VALUE_CODE ? 0 : type) {
        SIGNED_TYPES(CONVERT_VECTORS) UNSIGNED_TYPES(CONVERT_VECTORS) REAL_TYPES(CONVERT_VECTORS)
        COMPLEX_TYPES(CONVERT_SINGLY)
    case BOOLEAN_CODE:
        EACH_VECTOR {
            const VECTOR(uchar) bytes = ((const VECTOR(uchar) *)raw)[v];
            buffer_number(to, v, FROM_REAL(boolean, CAST(integer, boolean, VECTOR, uchar, bytes)));
        }
    }
    if (spacing == REPEATED) fill_buffer(to, count, to->values[0]);
}
