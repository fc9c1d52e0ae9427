/* Put before a user's source, this makes the built-ins report one work-item of the user's launch,
 * whichever real work-item runs it. The kernel, and each helper that asks, gets `clsize_item` as a
 * hidden first parameter. Every name has a prefix, as the user's options may define any other. */

#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#define CLSIZE_INLINE __attribute__((always_inline))
#else
#define CLSIZE_INLINE
#endif

#ifdef __has_builtin
#define CLSIZE_HAS(builtin) __has_builtin(builtin)
#else
#define CLSIZE_HAS(builtin) 0
#endif
#if CLSIZE_HAS(__builtin_assume)
#define CLSIZE_ASSUME(fact) __builtin_assume(fact)
#else
#define CLSIZE_ASSUME(fact)
#endif

/* CLSIZE_ZERO is a zero that the compiler does not know. PoCL inlines every function that asks
 * about the launch, so code that is to be compiled once must get it in another way. */
#if CLSIZE_COMPILES_ONCE
/* Without the second attribute, LLVM would split the widest vectors in two. */
#define CLSIZE_ONCE static __attribute__((noinline, min_vector_width(512)))
CLSIZE_ONCE __attribute__((const)) uint clsize_zero(void)
{
    volatile uint clsize_value = 0;
    return clsize_value;
}
#define CLSIZE_ZERO clsize_zero()
#else
#define CLSIZE_ONCE static inline CLSIZE_INLINE
#define CLSIZE_ZERO (get_work_dim() - CLSIZE_AXES)
#endif

typedef struct { ulong clsize_0, clsize_1, clsize_2; } clsize_axes_t;
typedef struct { clsize_axes_t clsize_id, clsize_size, clsize_offset; } clsize_item_t;

/* Only for code that the kernel cannot reach, which must still compile. */
__constant clsize_item_t clsize_item = {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}};

static inline CLSIZE_INLINE size_t
clsize_pick(clsize_axes_t clsize_of, uint clsize_axis, size_t clsize_beyond)
{
    return clsize_axis >= CLSIZE_AXES ? clsize_beyond
        : clsize_axis == 0            ? clsize_of.clsize_0
        : clsize_axis == 1            ? clsize_of.clsize_1
                                      : clsize_of.clsize_2;
}

/* Beyond the range's axes the answer is the driver's own, unless the twin is told its range. */
#if CLSIZE_KNOWS_RANGE
#define CLSIZE_BEYOND(known, asked) known
#else
#define CLSIZE_BEYOND(known, asked) asked
#endif
#define CLSIZE_QUERY(name, field, known, asked) \
    static inline CLSIZE_INLINE size_t name(clsize_item_t clsize_item, uint clsize_axis) \
    { \
        return clsize_pick(clsize_item.field, clsize_axis, \
                           CLSIZE_BEYOND(known, asked(clsize_axis))); \
    }
CLSIZE_QUERY(clsize_global_id, clsize_id, 0, get_global_id)
CLSIZE_QUERY(clsize_global_size, clsize_size, 1, get_global_size)
CLSIZE_QUERY(clsize_global_offset, clsize_offset, 0, get_global_offset)

static inline CLSIZE_INLINE size_t clsize_global_linear_id(clsize_item_t clsize_item)
{
    size_t clsize_sum = 0;
    for (uint clsize_axis = CLSIZE_AXES; clsize_axis-- > 0;)
        clsize_sum = clsize_sum * clsize_global_size(clsize_item, clsize_axis)
            + clsize_global_id(clsize_item, clsize_axis)
            - clsize_global_offset(clsize_item, clsize_axis);
    return clsize_sum;
}

/* For the wrapper, which needs the real launch. */
static inline CLSIZE_INLINE size_t clsize_real_id(uint clsize_axis)
{
    return clsize_axis < CLSIZE_AXES ? get_global_id(clsize_axis) : 0;
}

/* In two steps, so that `(get_global_id)(0)` fails to build and does not get the real id. */
#undef get_global_id
#undef get_global_size
#undef get_global_offset
#undef get_global_linear_id
#define get_global_id CLSIZE_GLOBAL_ID
#define get_global_size CLSIZE_GLOBAL_SIZE
#define get_global_offset CLSIZE_GLOBAL_OFFSET
#define get_global_linear_id CLSIZE_GLOBAL_LINEAR_ID
#define CLSIZE_GLOBAL_ID(axis) clsize_global_id(clsize_item, axis)
#define CLSIZE_GLOBAL_SIZE(axis) clsize_global_size(clsize_item, axis)
#define CLSIZE_GLOBAL_OFFSET(axis) clsize_global_offset(clsize_item, axis)
#define CLSIZE_GLOBAL_LINEAR_ID() clsize_global_linear_id(clsize_item)

/* The interior of the range runs from CLSIZE_FROM_ up to CLSIZE_TO_ on each axis. */
#define CLSIZE_IS_INSIDE(axis, id) ((id) >= CLSIZE_FROM_##axis && (id) < CLSIZE_TO_##axis)

static inline CLSIZE_INLINE int clsize_within(int clsize_id, int clsize_from, int clsize_to)
{
#if CLSIZE_HAS(__builtin_elementwise_min)
    /* LLVM 14 follows bounds through these, but not through the operators below. */
    clsize_id = __builtin_elementwise_max(clsize_id, clsize_from);
    clsize_id = __builtin_elementwise_min(clsize_id, clsize_to - 1);
#else
    clsize_id = clsize_id > clsize_from ? clsize_id : clsize_from;
    clsize_id = clsize_id < clsize_to - 1 ? clsize_id : clsize_to - 1;
#endif
    return clsize_id;
}
