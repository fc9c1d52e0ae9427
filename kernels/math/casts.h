// NumPy's astype to the type T. FORM is VECTOR for a vector, and SINGLE for one element. A complex
// number is always single.
#pragma once

#include "math/base.h"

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
