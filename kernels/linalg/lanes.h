// A `lane` is one real number of each of LANES matrices, so a plain number when LANES is 1.
// Choices are made with ?:, which selects lane by lane, so no matrix can affect another.
//
// DOUBLE       float64 rather than float32
// INTEGER      if defined, an unsigned type that stands in for the reals, in products only
// LANES        1, 2, 4, 8 or 16
// UNROLLED     unroll every loop marked UNROLL, so that private arrays live in registers
// NVIDIA       the major compute capability under NVIDIA's compiler, else 0
// POCL         the compiler is PoCL's
#ifndef LINALG_LANES_H
#define LINALG_LANES_H

#define INLINE static inline __attribute__((always_inline))
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

// Other compilers take `unroll` as permission to unroll partly, before a trip count is known.
#if NVIDIA || !defined(__clang__)
#define ALWAYS_UNROLL _Pragma("unroll")
#else
#define ALWAYS_UNROLL _Pragma("clang loop unroll(full)")
#endif
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(factor) PRAGMA(unroll factor)
#define NEVER_UNROLL UNROLL_BY(1)
#if UNROLLED
#define UNROLL ALWAYS_UNROLL
#define UNROLL_OUTER ALWAYS_UNROLL
#else
// From version 21, LLVM looks for checksums by following every path through a loop's recurrence. A
// running maximum doubles the paths at each turn, so thirty unrolled turns take it for ever.
#if __clang_major__ >= 21 && !NVIDIA
#define UNROLL UNROLL_BY(2)
#else
#define UNROLL
#endif
#define UNROLL_OUTER NEVER_UNROLL  // for long bodies, which only cost build time
#endif

#if defined(INTEGER)
#define REAL INTEGER
#define WHOLE int
#elif DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#define WHOLE long
#define EPSILON DBL_EPSILON
#define SMALLEST DBL_MIN
#define FRACTION_BITS 52
#define BIAS 1023
#else
#define REAL float
#define WHOLE int
#define EPSILON FLT_EPSILON
#define SMALLEST FLT_MIN
#define FRACTION_BITS 23
#define BIAS 127
#endif

#if LANES == 1
#define LANE REAL
#define WHOLES WHOLE
#define INTS int
#define load_lanes(pointer) (*(pointer))
#define store_lanes(value, pointer) (*(pointer) = (value))
#else
#define LANE JOIN(REAL, LANES)
#define WHOLES JOIN(WHOLE, LANES)
#define INTS JOIN(int, LANES)
#define load_lanes(pointer) JOIN(vload, LANES)(0, pointer)
#define store_lanes(value, pointer) JOIN(vstore, LANES)(value, 0, pointer)
#endif

typedef REAL real;
typedef LANE lane;
typedef WHOLES wholes;  // integers of the same width, and the result of a comparison
typedef union {
    lane all;
    real each[LANES];
} Lanes;

#define splat(x) ((lane)((real)(x)))
#define bits_of JOIN(as_, WHOLES)
#define from_bits JOIN(as_, LANE)
#define FOR_EACH_LANE(l) ALWAYS_UNROLL for (int l = 0; l < LANES; l++)

#if LANES > 1

// The even or the odd reals of two adjacent vectors, and the way back.
INLINE lane evens(lane low, lane high) { return (lane)(low.even, high.even); }
INLINE lane odds(lane low, lane high) { return (lane)(low.odd, high.odd); }

INLINE void interleave(lane *pair, lane even, lane odd) {
    lane low, high;
    low.even = even.lo, low.odd = odd.lo, high.even = even.hi, high.odd = odd.hi;
    pair[0] = low, pair[1] = high;
}

#endif

#endif
