/* What a driver declares before a user's source, for libclang, whose wheel ships no headers.
 * Nothing is ever run from this parse, so constants need only the right type. Clang declares the
 * built-in functions itself, and the device is asked for any macro that decides a branch. */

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

typedef enum memory_scope {
    memory_scope_work_item, memory_scope_work_group, memory_scope_device,
    memory_scope_all_svm_devices, memory_scope_sub_group, memory_scope_all_devices
} memory_scope;
typedef enum memory_order {
    memory_order_relaxed, memory_order_acquire, memory_order_release, memory_order_acq_rel,
    memory_order_seq_cst
} memory_order;

#if __OPENCL_C_VERSION__ >= 120
int printf(__constant const char *format, ...);
#endif

/* Clang declares these families of built-ins only when asked. */
#define __opencl_c_named_address_space_builtins 1
#define __opencl_c_work_group_collective_functions 1
#define __opencl_c_atomic_order_seq_cst 1
#define __opencl_c_atomic_scope_device 1

#define __kernel_exec(size, type) __kernel
#define kernel_exec(size, type) __kernel

#define NULL 0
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
#define FLT_MAX __FLT_MAX__
#define FLT_MIN __FLT_MIN__
#define FLT_EPSILON __FLT_EPSILON__
#define DBL_MAX __DBL_MAX__
#define DBL_MIN __DBL_MIN__
#define DBL_EPSILON __DBL_EPSILON__
#define M_E 2.718
#define M_E_F 2.718f
#define M_LN2 0.693
#define M_LN2_F 0.693f
#define M_PI 3.142
#define M_PI_F 3.142f
#define M_PI_2 1.571
#define M_PI_2_F 1.571f
#define M_1_PI 0.318
#define M_1_PI_F 0.318f
#define M_SQRT2 1.414
#define M_SQRT2_F 1.414f
