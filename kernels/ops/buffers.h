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
#define SCATTERED 2

// A compiler's own vectors and unrolling would cost more to build than they save.
#define SCALAR_LOOP _Pragma("clang loop vectorize(disable) interleave(disable) unroll(disable)")
#define UNROLLED_BY_4 _Pragma("clang loop vectorize(disable) interleave(disable) unroll_count(4)")

#define VECTORS_A_NUMBER (sizeof(VALUE) / sizeof(PART))
typedef union {
    parts vectors[BLOCK / LANES * VECTORS_A_NUMBER];
    VALUE values[BLOCK];
} buffer;
DEFINE_IN_MEMORY(parts_in_memory, PART)

#if CAN_STREAM
#define STORE_VECTOR(to, vector, streams) \
    if (streams) __builtin_nontemporal_store(vector, (global parts *)(to)); else *(to) = vector
#else
#define STORE_VECTOR(to, vector, streams) *(to) = vector
#endif

#if IS(VALUE_KIND, complex)
INLINE number separated(parts a, parts b) {
    return (number){(parts)(a.even, b.even), (parts)(a.odd, b.odd)};
}
INLINE number interleaved(number z) {
    number pairs;
    pairs.x.even = z.x.lo, pairs.x.odd = z.y.lo, pairs.y.even = z.x.hi, pairs.y.odd = z.y.hi;
    return pairs;
}
INLINE number load_number(global const uchar *from, int v) {
    global const parts_in_memory *const at = (global const parts_in_memory *)from + 2 * v;
    return separated(at[0], at[1]);
}
INLINE void store_number(global uchar *to, int v, number z, bool streams) {
    STORE_VECTOR((global parts_in_memory *)to + 2 * v, interleaved(z).x, streams);
    STORE_VECTOR((global parts_in_memory *)to + 2 * v + 1, interleaved(z).y, streams);
}
INLINE number buffered_number(const buffer *from, int v) {
    return separated(from->vectors[2 * v], from->vectors[2 * v + 1]);
}
INLINE void buffer_number(buffer *to, int v, number z) {
    to->vectors[2 * v] = interleaved(z).x, to->vectors[2 * v + 1] = interleaved(z).y;
}
#define FROM_REAL(kind, x) (number){CAST(kind, real, VECTOR(PART), x), ZERO}
#define SPREAD(value) (number){(parts)((value).x), (parts)((value).y)}
#define REAL_PARTS(z) (z).x
#else
// Any byte but 0 is true.
INLINE number tidy(number x) { return IS(VALUE_KIND, boolean) ? AS_PARTS(x != (number)0) : x; }
INLINE number load_number(global const uchar *from, int v) {
    return tidy(((global const parts_in_memory *)from)[v]);
}
INLINE void store_number(global uchar *to, int v, number x, bool streams) {
    STORE_VECTOR((global parts_in_memory *)to + v, x, streams);
}
INLINE number buffered_number(const buffer *from, int v) { return tidy(from->vectors[v]); }
INLINE void buffer_number(buffer *to, int v, number x) { to->vectors[v] = x; }
#define FROM_REAL(kind, x) CAST(kind, VALUE_KIND, VECTOR(VALUE), x)
#define SPREAD(value) (number)(value)
#define REAL_PARTS(x) (x)
#endif

static __attribute__((noinline)) void fill_buffer(buffer *to, int count, VALUE value) {
    SCALAR_LOOP for (int v = 0; v * LANES < count; v++) buffer_number(to, v, SPREAD(value));
}

// Elements first..count, as they are. COPY(a, b) is given a place in a buffer and one in memory.
typedef uint16 line __attribute__((aligned(1)));
#define MOVE_SCATTERED(T, COPY)                                                \
    case sizeof(T):                                                            \
        UNROLLED_BY_4 for (int i = first; i < count; i++)                      \
            COPY(((T *)bytes)[i], ((global T *)memory)[offsets[i]]);           \
        break;
#define DEFINE_MOVE(name, COPY)                                                                   \
    static __attribute__((noinline)) void name(uchar *bytes, global uchar *memory, int size,      \
                                               int spacing, const long *offsets, int first,       \
                                               int count) {                                       \
        if (spacing == SCATTERED) {                                                               \
            switch (size) {                                                                       \
                MOVE_SCATTERED(uchar, COPY) MOVE_SCATTERED(ushort, COPY)                          \
                MOVE_SCATTERED(uint, COPY) MOVE_SCATTERED(ulong, COPY)                            \
                MOVE_SCATTERED(ulong2, COPY)                                                      \
            }                                                                                     \
            return;                                                                               \
        }                                                                                         \
        int at = first * size;                                                                    \
        SCALAR_LOOP for (; at + 64 <= count * size; at += 64)                                     \
            COPY(*(line *)(bytes + at), *(global line *)(memory + at));                           \
        SCALAR_LOOP for (; at < count * size; at++) COPY(bytes[at], memory[at]);                  \
    }
#define COPY_IN(buffered, stored) buffered = stored
#define COPY_OUT(buffered, stored) stored = buffered
DEFINE_MOVE(move_in, COPY_IN)
DEFINE_MOVE(move_out, COPY_OUT)

static __attribute__((noinline)) void read_block(buffer *to, global uchar *from, int type,
                                                 int spacing, const long *offsets, int first,
                                                 int count) {
    ulong16 raw[BLOCK / 8];
    const int moved = spacing == REPEATED ? 1 : count;
    move_in(type == VALUE_CODE ? (uchar *)to : (uchar *)raw, from, SIZE_OF(type), spacing, offsets,
            first, moved);
#define EACH_VECTOR SCALAR_LOOP for (int v = 0; v * LANES < moved; v++)
#define CONVERT_VECTORS(T, sort, kind)                                                     \
    case CODE(sizeof(T), sort):                                                            \
        EACH_VECTOR buffer_number(to, v, FROM_REAL(kind, ((const VECTOR(T) *)raw)[v]));    \
        break;
#define CONVERT_SINGLY(T, sort, kind)                                                      \
    case CODE(sizeof(T), sort):                                                            \
        SCALAR_LOOP for (int i = 0; i < moved; i++)                                        \
            to->values[i] = CAST(kind, VALUE_KIND, VALUE, ((const T *)raw)[i]);            \
        break;
    switch (type == VALUE_CODE ? 0 : type) {
        SIGNED_TYPES(CONVERT_VECTORS) UNSIGNED_TYPES(CONVERT_VECTORS) REAL_TYPES(CONVERT_VECTORS)
        COMPLEX_TYPES(CONVERT_SINGLY)
    case BOOLEAN_CODE:
        EACH_VECTOR {
            const VECTOR(uchar) bytes = ((const VECTOR(uchar) *)raw)[v];
            buffer_number(to, v, FROM_REAL(boolean, CAST(integer, boolean, VECTOR(uchar), bytes)));
        }
    }
    if (spacing == REPEATED) fill_buffer(to, count, to->values[0]);
}

// `type` is VALUE's own, boolean, or that of a complex number's parts. It narrows in place.
static __attribute__((noinline)) void write_block(buffer *from, global uchar *to, int type,
                                                  int spacing, const long *offsets, int first,
                                                  int count) {
    SCALAR_LOOP for (int v = 0; type != VALUE_CODE && v * LANES < count; v++) {
        const number x = buffered_number(from, v);
        if (type != BOOLEAN_CODE) from->vectors[v] = REAL_PARTS(x);
        else ((VECTOR(uchar) *)from)[v] = CAST(real, boolean, VECTOR(uchar), REAL_PARTS(x));
    }
    move_out((uchar *)from, to, SIZE_OF(type), spacing, offsets, first, count);
}
