/* What a driver declares before a user's source, for libclang, whose wheel ships no headers.
 * Nothing is ever run from this parse, so floating-point constants need only the right type. Clang
 * declares the built-in functions itself, parsing.py adds the as_type macros, and the device is
 * asked for any macro that decides a branch. */

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;
typedef uint cl_mem_fence_flags;

#define CLSIZE_VECTOR(type, n) typedef type type##n __attribute__((ext_vector_type(n)));
#define CLSIZE_TYPE(type) \
    CLSIZE_VECTOR(type, 2) CLSIZE_VECTOR(type, 3) CLSIZE_VECTOR(type, 4) \
    CLSIZE_VECTOR(type, 8) CLSIZE_VECTOR(type, 16)
CLSIZE_TYPE(char) CLSIZE_TYPE(uchar) CLSIZE_TYPE(short) CLSIZE_TYPE(ushort)
CLSIZE_TYPE(int) CLSIZE_TYPE(uint) CLSIZE_TYPE(long) CLSIZE_TYPE(ulong)
CLSIZE_TYPE(half) CLSIZE_TYPE(float) CLSIZE_TYPE(double)

#if __OPENCL_C_VERSION__ >= 200
typedef enum memory_scope {
    memory_scope_work_item, memory_scope_work_group, memory_scope_device,
    memory_scope_all_svm_devices, memory_scope_sub_group, memory_scope_all_devices
} memory_scope;
typedef enum memory_order {
    memory_order_relaxed, memory_order_acquire, memory_order_release, memory_order_acq_rel,
    memory_order_seq_cst
} memory_order;
typedef int kernel_enqueue_flags_t;
typedef int clk_profiling_info;
typedef struct { size_t __clsize_range[10]; } ndrange_t;
#define ATOMIC_VAR_INIT(value) (value)
#define ATOMIC_FLAG_INIT 0
#define MAX_WORK_DIM 3
#define CLK_NULL_QUEUE 0
#define CLK_NULL_EVENT __builtin_astype((size_t)-1, clk_event_t)
#define CLK_NULL_RESERVE_ID __builtin_astype((size_t)-1, reserve_id_t)
enum {
    CL_COMPLETE, CL_RUNNING, CL_SUBMITTED, CL_QUEUED,
    CLK_ENQUEUE_FLAGS_NO_WAIT = 0, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP,
    CLK_PROFILING_COMMAND_EXEC_TIME = 1, CLK_SUCCESS = 0, CLK_OUT_OF_RESOURCES = -5,
    CLK_INVALID_ARG_SIZE = -51, CLK_INVALID_EVENT_WAIT_LIST = -57,
    CLK_EVENT_ALLOCATION_FAILURE = -100, CLK_ENQUEUE_FAILURE = -101, CLK_INVALID_QUEUE = -102,
    CLK_INVALID_NDRANGE = -160, CLK_DEVICE_QUEUE_FULL = -161
};
#endif

/* Drivers take 64-bit operands under these names too. Declaring one overload hides Clang's own. */
#define CLSIZE_ATOMIC(name, type, ...) \
    type __attribute__((overloadable)) name(volatile __global type *__VA_ARGS__); \
    type __attribute__((overloadable)) name(volatile __local type *__VA_ARGS__);
#define CLSIZE_ATOMICS(t) \
    CLSIZE_ATOMIC(atomic_add, t, , t) CLSIZE_ATOMIC(atomic_sub, t, , t) \
    CLSIZE_ATOMIC(atomic_min, t, , t) CLSIZE_ATOMIC(atomic_max, t, , t) \
    CLSIZE_ATOMIC(atomic_and, t, , t) CLSIZE_ATOMIC(atomic_or, t, , t) \
    CLSIZE_ATOMIC(atomic_xor, t, , t) CLSIZE_ATOMIC(atomic_xchg, t, , t) \
    CLSIZE_ATOMIC(atomic_inc, t, ) CLSIZE_ATOMIC(atomic_dec, t, ) \
    CLSIZE_ATOMIC(atomic_cmpxchg, t, , t, t)
CLSIZE_ATOMICS(int) CLSIZE_ATOMICS(uint) CLSIZE_ATOMICS(long) CLSIZE_ATOMICS(ulong)
CLSIZE_ATOMIC(atomic_xchg, float, , float)

#if __OPENCL_C_VERSION__ >= 120
int printf(__constant const char *, ...);
#endif

/* Clang declares these families of built-ins only when asked. */
#define __opencl_c_named_address_space_builtins 1
#define __opencl_c_work_group_collective_functions 1
#define __opencl_c_atomic_order_seq_cst 1
#define __opencl_c_atomic_scope_device 1
#define __opencl_c_atomic_scope_all_devices 1
#define __opencl_c_read_write_images 1
#define __opencl_subgroup_builtins 1
#define cl_khr_extended_bit_ops 1
#define __opencl_c_integer_dot_product_input_4x8bit 1
#define __opencl_c_integer_dot_product_input_4x8bit_packed 1
#define cl_ext_float_atomics 1
#define __opencl_c_ext_fp32_global_atomic_add 1
#define __opencl_c_ext_fp32_global_atomic_min_max 1
#define __opencl_c_ext_fp32_local_atomic_add 1
#define __opencl_c_ext_fp32_local_atomic_min_max 1
#define __opencl_c_ext_fp64_global_atomic_add 1
#define __opencl_c_ext_fp64_global_atomic_min_max 1
#define __opencl_c_ext_fp64_local_atomic_add 1
#define __opencl_c_ext_fp64_local_atomic_min_max 1

#if __OPENCL_C_VERSION__ == 200
#define __opencl_c_generic_address_space 1
#define __opencl_c_device_enqueue 1
#define __opencl_c_pipes 1
#define __opencl_c_images 1
#endif

#define __kernel_exec(size, type) __kernel
#define kernel_exec(size, type) __kernel

#ifndef __OPENCL_VERSION__
#define __OPENCL_VERSION__ __OPENCL_C_VERSION__
#endif
#define NULL ((void *)0)
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
#define CLK_IMAGE_MEM_FENCE 4
#define CLK_NORMALIZED_COORDS_FALSE 0
#define CLK_NORMALIZED_COORDS_TRUE 1
#define CLK_ADDRESS_NONE 0
#define CLK_ADDRESS_CLAMP_TO_EDGE 2
#define CLK_ADDRESS_CLAMP 4
#define CLK_ADDRESS_REPEAT 6
#define CLK_ADDRESS_MIRRORED_REPEAT 8
#define CLK_FILTER_NEAREST 16
#define CLK_FILTER_LINEAR 32

#define CLK_R 0x10B0
#define CLK_A 0x10B1
#define CLK_RG 0x10B2
#define CLK_RA 0x10B3
#define CLK_RGB 0x10B4
#define CLK_RGBA 0x10B5
#define CLK_BGRA 0x10B6
#define CLK_ARGB 0x10B7
#define CLK_INTENSITY 0x10B8
#define CLK_LUMINANCE 0x10B9
#define CLK_Rx 0x10BA
#define CLK_RGx 0x10BB
#define CLK_RGBx 0x10BC
#define CLK_DEPTH 0x10BD
#define CLK_DEPTH_STENCIL 0x10BE
#define CLK_sRGB 0x10BF
#define CLK_sRGBx 0x10C0
#define CLK_sRGBA 0x10C1
#define CLK_sBGRA 0x10C2
#define CLK_ABGR 0x10C3
#define CLK_SNORM_INT8 0x10D0
#define CLK_SNORM_INT16 0x10D1
#define CLK_UNORM_INT8 0x10D2
#define CLK_UNORM_INT16 0x10D3
#define CLK_UNORM_SHORT_565 0x10D4
#define CLK_UNORM_SHORT_555 0x10D5
#define CLK_UNORM_INT_101010 0x10D6
#define CLK_SIGNED_INT8 0x10D7
#define CLK_SIGNED_INT16 0x10D8
#define CLK_SIGNED_INT32 0x10D9
#define CLK_UNSIGNED_INT8 0x10DA
#define CLK_UNSIGNED_INT16 0x10DB
#define CLK_UNSIGNED_INT32 0x10DC
#define CLK_HALF_FLOAT 0x10DD
#define CLK_FLOAT 0x10DE
#define CLK_UNORM_INT24 0x10DF
#define CLK_UNORM_INT_101010_2 0x10E0

#define CHAR_BIT 8
#define CHAR_MAX 127
#define CHAR_MIN (-128)
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX __INT_MAX__
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX (~0u)
#define LONG_MAX __LONG_MAX__
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX (~0ul)

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VALF INFINITY
#define HUGE_VAL __builtin_inf()
#define MAXFLOAT __FLT_MAX__
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MAX
#define FLT_RADIX 2
#define FLT_DIG __FLT_DIG__
#define FLT_MANT_DIG __FLT_MANT_DIG__
#define FLT_MAX_10_EXP __FLT_MAX_10_EXP__
#define FLT_MAX_EXP __FLT_MAX_EXP__
#define FLT_MIN_10_EXP __FLT_MIN_10_EXP__
#define FLT_MIN_EXP __FLT_MIN_EXP__
#define FLT_MAX __FLT_MAX__
#define FLT_MIN __FLT_MIN__
#define FLT_EPSILON __FLT_EPSILON__
#define DBL_RADIX 2
#define DBL_DIG __DBL_DIG__
#define DBL_MANT_DIG __DBL_MANT_DIG__
#define DBL_MAX_10_EXP __DBL_MAX_10_EXP__
#define DBL_MAX_EXP __DBL_MAX_EXP__
#define DBL_MIN_10_EXP __DBL_MIN_10_EXP__
#define DBL_MIN_EXP __DBL_MIN_EXP__
#define DBL_MAX __DBL_MAX__
#define DBL_MIN __DBL_MIN__
#define DBL_EPSILON __DBL_EPSILON__
#define HALF_RADIX 2
#define HALF_DIG 3
#define HALF_MANT_DIG 11
#define HALF_MAX_10_EXP 4
#define HALF_MAX_EXP 16
#define HALF_MIN_10_EXP (-4)
#define HALF_MIN_EXP (-13)
#define HALF_MAX ((half)65504)
#define HALF_MIN ((half)0x1p-14f)
#define HALF_EPSILON ((half)0x1p-10f)

#define M_E 2.718282
#define M_E_F 2.718282f
#define M_E_H ((half)2.718f)
#define M_LOG2E 1.442695
#define M_LOG2E_F 1.442695f
#define M_LOG2E_H ((half)1.443f)
#define M_LOG10E 0.434294
#define M_LOG10E_F 0.434294f
#define M_LOG10E_H ((half)0.434f)
#define M_LN2 0.693147
#define M_LN2_F 0.693147f
#define M_LN2_H ((half)0.693f)
#define M_LN10 2.302585
#define M_LN10_F 2.302585f
#define M_LN10_H ((half)2.303f)
#define M_PI 3.141593
#define M_PI_F 3.141593f
#define M_PI_H ((half)3.142f)
#define M_PI_2 1.570796
#define M_PI_2_F 1.570796f
#define M_PI_2_H ((half)1.571f)
#define M_PI_4 0.785398
#define M_PI_4_F 0.785398f
#define M_PI_4_H ((half)0.785f)
#define M_1_PI 0.318310
#define M_1_PI_F 0.318310f
#define M_1_PI_H ((half)0.318f)
#define M_2_PI 0.636620
#define M_2_PI_F 0.636620f
#define M_2_PI_H ((half)0.637f)
#define M_2_SQRTPI 1.128379
#define M_2_SQRTPI_F 1.128379f
#define M_2_SQRTPI_H ((half)1.128f)
#define M_SQRT2 1.414214
#define M_SQRT2_F 1.414214f
#define M_SQRT2_H ((half)1.414f)
#define M_SQRT1_2 0.707107
#define M_SQRT1_2_F 0.707107f
#define M_SQRT1_2_H ((half)0.707f)
