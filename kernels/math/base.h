// What the library's copies for all types share. See docs/architecture.md.
//
// NVIDIA       the major compute capability under NVIDIA's compiler, else 0
#pragma once

#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define CONVERT(T, x) JOIN(convert_, T)(x)

// Other compilers take `unroll` as permission to unroll partly, before a trip count is known.
#if NVIDIA || !defined(__clang__)
#define ALWAYS_UNROLL _Pragma("unroll")
#else
#define ALWAYS_UNROLL _Pragma("clang loop unroll(full)")
#endif
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(factor) PRAGMA(unroll factor)
#define NEVER_UNROLL UNROLL_BY(1)

#ifdef __has_builtin
#define HAS_BUILTIN __has_builtin
#else
#define HAS_BUILTIN(name) 0
#endif

// A type's kind: boolean (a uchar, 0 or 1), integer, real, or complex (a float2 or double2).
#define IS_boolean 1
#define IS_integer 2
#define IS_real 3
#define IS_complex 4
#define IS(kind, wanted) (JOIN(IS_, kind) == IS_##wanted)

#define PART_float2 float
#define PART_double2 double
#define IS_DOUBLE_double 1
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

#define OR_2(m) ((m).lo | (m).hi)
#define OR_4(m) OR_2((m).lo | (m).hi)
#define OR_8(m) OR_4((m).lo | (m).hi)
#define OR_16(m) OR_8((m).lo | (m).hi)

INLINE int lesser(int a, int b) { return a < b ? a : b; }
INLINE int greater(int a, int b) { return a > b ? a : b; }

// For a kernel that defines GROUP. The remainder tells the compiler the range.
#define item_in_group() ((uint)get_local_id(0) % GROUP)
