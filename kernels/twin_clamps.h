/* PoCL links its built-ins after it has simplified a kernel, too late for a clamp of an id to
 * vanish in the interior. So `min`, `max` and `clamp` are written out here for scalar integers.
 * Their other overloads call the built-ins. */

#define CLSIZE_OVERLOAD static inline CLSIZE_INLINE __attribute__((overloadable))
#define CLSIZE_CLAMPS(T, U, least, most, between) \
    CLSIZE_OVERLOAD T clsize_min(T clsize_a, U clsize_b) { return least; } \
    CLSIZE_OVERLOAD T clsize_max(T clsize_a, U clsize_b) { return most; } \
    CLSIZE_OVERLOAD T clsize_clamp(T clsize_a, U clsize_b, U clsize_c) { return between; }
#define CLSIZE_BUILT_IN(T, U) \
    CLSIZE_CLAMPS(T, U, min(clsize_a, clsize_b), max(clsize_a, clsize_b), \
                  clamp(clsize_a, clsize_b, clsize_c))
#define CLSIZE_VECTOR(T, n) CLSIZE_BUILT_IN(T##n, T##n) CLSIZE_BUILT_IN(T##n, T)
#define CLSIZE_VECTORS(T) \
    CLSIZE_VECTOR(T, 2) CLSIZE_VECTOR(T, 3) CLSIZE_VECTOR(T, 4) CLSIZE_VECTOR(T, 8) \
    CLSIZE_VECTOR(T, 16)
#define CLSIZE_INTEGER(T) \
    CLSIZE_CLAMPS(T, T, clsize_b < clsize_a ? clsize_b : clsize_a, \
                  clsize_a < clsize_b ? clsize_b : clsize_a, \
                  clsize_min(clsize_max(clsize_a, clsize_b), clsize_c)) \
    CLSIZE_VECTORS(T)

CLSIZE_INTEGER(char) CLSIZE_INTEGER(uchar) CLSIZE_INTEGER(short) CLSIZE_INTEGER(ushort)
CLSIZE_INTEGER(int) CLSIZE_INTEGER(uint) CLSIZE_INTEGER(long) CLSIZE_INTEGER(ulong)
CLSIZE_BUILT_IN(float, float) CLSIZE_VECTORS(float)
#ifdef cl_khr_fp64
CLSIZE_BUILT_IN(double, double) CLSIZE_VECTORS(double)
#endif

#undef min
#undef max
#undef clamp
#define min clsize_min
#define max clsize_max
#define clamp clsize_clamp
