// Code that reads the same for a scalar and for a vector of LANES elements.
//
// A type has a kind: boolean (a uchar, 0 or 1), integer, real, or complex (a float2 or double2,
// which is never in a vector).
#include "include/clsize.h"

// Products and sums round separately, as NumPy's do.
#pragma OPENCL FP_CONTRACT OFF

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("nounroll")
#define PRAGMA(text) _Pragma(#text)
#define PRAGMA_UNROLL(times) PRAGMA(unroll times)
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define LESSER(a, b) ((a) < (b) ? (a) : (b))

#ifdef __has_builtin
#if __has_builtin(__builtin_nontemporal_store)
#define CAN_STREAM 1
#endif
#if __has_builtin(__builtin_reduce_or) && defined(__x86_64__)
#define CAN_REDUCE 1
#endif
#endif

#ifndef LANES_ACROSS
#define LANES_ACROSS 0
#endif

#define IS_boolean 1
#define IS_integer 2
#define IS_real 3
#define IS_complex 4
#define IS(kind, wanted) (JOIN(IS_, kind) == IS_##wanted)

#define LANES_1(F, x, l) F(l, x)
#define LANES_2(F, x, l) F(l, x), F(l + 1, x)
#define LANES_4(F, x, l) LANES_2(F, x, l), LANES_2(F, x, l + 2)
#define LANES_8(F, x, l) LANES_4(F, x, l), LANES_4(F, x, l + 4)
#define LANES_16(F, x, l) LANES_8(F, x, l), LANES_8(F, x, l + 8)
// The vector whose lane l is F(l, x).
#define BY_LANE(T, F, x) (VECTOR(T))(JOIN(LANES_, LANES)(F, x, 0))
#define LANE(T, vector, l) (((T *)&(vector))[l])
#define LANE_NUMBER(l, T) (T)(l)

#if LANES == 1
#define VECTOR(T) T
#else
#define VECTOR(T) JOIN(T, LANES)
#endif

// Names a vector in memory. A CPU's may start at any element, and PoCL breaks vloadn into pieces.
#if LANES == 1 || ALIGNED
#define DEFINE_IN_MEMORY(name, T) typedef VECTOR(T) name;
#else
#define DEFINE_IN_MEMORY(name, T) typedef VECTOR(T) name __attribute__((aligned(sizeof(T))));
#endif

#define CONVERT(T, x) JOIN(convert_, T)(x)
#define PART_float2 float
#define PART_double2 double
// The signed integer of a type's size, which is what a comparison of its vectors gives.
#define MASK_char char
#define MASK_uchar char
#define MASK_short short
#define MASK_ushort short
#define MASK_int int
#define MASK_uint int
#define MASK_float int
#define MASK_long long
#define MASK_ulong long
#define MASK_double long

// NumPy's astype to the type T. FORM is VECTOR for a vector, and SINGLE for one element.
#define SINGLE(T) T
#define CAST(from_kind, to_kind, FORM, T, x) JOIN(CAST_TO_, to_kind)(from_kind, FORM, T, x)
#define CAST_TO_boolean(kind, FORM, T, x) \
    (FORM(T))(CONVERT(FORM(T), JOIN(TRUTH_, kind)(x)) & (FORM(T))1)
#define CAST_TO_integer(kind, FORM, T, x) CONVERT(FORM(T), JOIN(WHOLE_, kind)(FORM, T, x))
#define CAST_TO_real(kind, FORM, T, x) CONVERT(FORM(T), JOIN(REAL_PART_, kind)(x))
#define CAST_TO_complex(kind, FORM, T, x) JOIN(COMPLEX_FROM_, kind)(T, x)
#define REAL_PART_boolean(x) (x)
#define REAL_PART_integer(x) (x)
#define REAL_PART_real(x) (x)
#define REAL_PART_complex(z) (z).x
#define TRUTH_boolean(x) (x)
#define TRUTH_integer(x) !!(x)
#define TRUTH_real(x) !!(x)
#define TRUTH_complex(z) ((z).x != 0 || (z).y != 0)
#define COMPLEX_FROM_boolean COMPLEX_FROM_real
#define COMPLEX_FROM_integer COMPLEX_FROM_real
#define COMPLEX_FROM_real(T, x) (T)((JOIN(PART_, T))(x), (JOIN(PART_, T))0)
#define COMPLEX_FROM_complex CONVERT

// OpenCL leaves a float that is out of an integer's range to the device. These do what NumPy does
// on x86-64: truncate to int or long, where NaN and anything out of range become the least value.
// The conversion from there to T wraps.
#define WHOLE_boolean(FORM, T, x) (x)
#define WHOLE_integer(FORM, T, x) (x)
#define WHOLE_real(FORM, T, x) JOIN(TRUNCATE_FOR_, T)(FORM, x)
#define WHOLE_complex(FORM, T, z) WHOLE_real(FORM, T, (z).x)
#define WITHIN(limit, x) (((x) < limit) & ((x) > -limit) ? (x) : -limit)
#define TRUNCATE_FOR_int(FORM, x) CONVERT(FORM(int), WITHIN(0x1p31f, x))
#define TRUNCATE_FOR_long(FORM, x) CONVERT(FORM(long), WITHIN(0x1p63f, x))
#define TRUNCATE_FOR_ulong(FORM, x) \
    TRUNCATE_FOR_long(FORM, (x) >= 0x1p64f ? 0.0f : (x) >= 0x1p63f ? (x) - 0x1p64f : (x))
#define TRUNCATE_FOR_char TRUNCATE_FOR_int
#define TRUNCATE_FOR_uchar TRUNCATE_FOR_int
#define TRUNCATE_FOR_short TRUNCATE_FOR_int
#define TRUNCATE_FOR_ushort TRUNCATE_FOR_int
#define TRUNCATE_FOR_uint TRUNCATE_FOR_long
