// The element-wise functions that clsize/ops/functions.py offers. `name_of` takes and returns a
// `scalar`, in which a truth is 0 or 1. Products must not fuse with sums: turn FP_CONTRACT off.
//
// HAS_MATHS    with the transcendental functions, which take time to compile
// OWN_MATHS    ours, for a CPU's vectors, rather than the driver's
#pragma once

#include "math/casts.h"
#include "math/types.h"

#define one_if(condition) ((condition) ? (lane)1 : (lane)0)
#define ZERO (lane)0
#define ONE (lane)1

// Signed scalars may not overflow in C, but NumPy's wrap.
#if INTEGER && LANES == 1
#define WRAPPING(a, operator, b) (scalar)((ulong)(a) operator (ulong)(b))
#else
#define WRAPPING(a, operator, b) ((a) operator (b))
#endif

#if !INTEGER
#include "math/functions/floats.h"
#if HAS_MATHS && OWN_MATHS
#include "math/functions/exponentials.h"
#include "math/functions/trigonometry.h"
#elif HAS_MATHS
#include "math/functions/driver_maths.h"
#endif
#endif

#if COMPLEX
#include "math/functions/complex.h"
#if HAS_MATHS
#include "math/functions/complex_maths.h"
#endif
#else
#if BOOLEAN
#define add_of bitwise_or_of
#define logical_and_of bitwise_and_of
#define logical_or_of bitwise_or_of
#define logical_xor_of bitwise_xor_of
#define logical_not_of bitwise_invert_of
#else
INLINE scalar add_of(scalar x, scalar y) { return WRAPPING(x, +, y); }
#endif
INLINE scalar subtract_of(scalar x, scalar y) { return WRAPPING(x, -, y); }
INLINE scalar multiply_of(scalar x, scalar y) { return WRAPPING(x, *, y); }
INLINE scalar conj_of(scalar x) { return x; }
INLINE scalar equal_of(scalar x, scalar y) { return one_if(x == y); }
INLINE scalar not_equal_of(scalar x, scalar y) { return one_if(x != y); }
INLINE scalar less_of(scalar x, scalar y) { return one_if(x < y); }
INLINE scalar less_equal_of(scalar x, scalar y) { return one_if(x <= y); }
INLINE scalar greater_of(scalar x, scalar y) { return one_if(x > y); }
INLINE scalar greater_equal_of(scalar x, scalar y) { return one_if(x >= y); }
INLINE scalar isnan_of(scalar x) { return one_if(x != x); }
INLINE scalar maximum_of(scalar x, scalar y) { return (x > y) | (x != x) ? x : y; }
INLINE scalar minimum_of(scalar x, scalar y) { return (x < y) | (x != x) ? x : y; }
INLINE scalar clip_of(scalar x, scalar y, scalar z) { return minimum_of(maximum_of(x, y), z); }
INLINE scalar where_of(scalar x, scalar y, scalar z) { return x != (scalar)0 ? y : z; }

#if INTEGER
#include "math/functions/integer.h"
#else
#include "math/functions/real.h"
#endif
#endif

INLINE scalar identity_of(scalar x) { return x; }
INLINE scalar positive_of(scalar x) { return x; }
INLINE scalar square_of(scalar x) { return multiply_of(x, x); }
INLINE scalar axpy_of(scalar a, scalar x, scalar y) { return add_of(multiply_of(a, x), y); }
