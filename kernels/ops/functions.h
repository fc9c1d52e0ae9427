// The element-wise functions that clsize/ops/functions.py lists. `name_of` takes and returns a
// `number`: LANES values of type VALUE. A truth is 0 or 1 in that type.
//
// The code has no branches on data, and reads the same for vectors and for scalars.
typedef VECTOR(PART) parts;

#if LANES == 1
#define ANY_LANE(condition) (condition)
#elif CAN_REDUCE
#define ANY_LANE(condition) __builtin_reduce_or(condition)
#else
// PoCL's `any` looks at one lane at a time.
#define OR_2(m) ((m).lo | (m).hi)
#define OR_4(m) OR_2((m).lo | (m).hi)
#define OR_8(m) OR_4((m).lo | (m).hi)
#define OR_16(m) OR_8((m).lo | (m).hi)
#define ANY_LANE(condition) JOIN(OR_, LANES)(condition)
#endif
#define AS_PARTS(condition) ((condition) ? (parts)1 : (parts)0)

#if IS(VALUE_KIND, real) || IS(VALUE_KIND, complex)
#include "ops/functions/floats.h"
#if HAS_MATHS && OWN_MATHS
#include "ops/functions/exponentials.h"
#include "ops/functions/trigonometry.h"
#elif HAS_MATHS
#include "ops/functions/driver_maths.h"
#endif
#endif

#if IS(VALUE_KIND, complex)
#include "ops/functions/complex.h"
#if HAS_MATHS
#include "ops/functions/complex_maths.h"
#endif
#else
typedef parts number;
#define AS_NUMBER(value) (value)
#define AS_VALUE(result) (result)

INLINE number add_of(number x, number y) { return LANEWISE(ADD, x, y); }
INLINE number subtract_of(number x, number y) { return LANEWISE(SUBTRACT, x, y); }
INLINE number multiply_of(number x, number y) { return LANEWISE(MULTIPLY, x, y); }
INLINE number conj_of(number x) { return x; }
INLINE number equal_of(number x, number y) { return AS_PARTS(x == y); }
INLINE number not_equal_of(number x, number y) { return AS_PARTS(x != y); }
INLINE number less_of(number x, number y) { return AS_PARTS(x < y); }
INLINE number less_equal_of(number x, number y) { return AS_PARTS(x <= y); }
INLINE number greater_of(number x, number y) { return AS_PARTS(x > y); }
INLINE number greater_equal_of(number x, number y) { return AS_PARTS(x >= y); }
INLINE number isnan_of(number x) { return AS_PARTS(x != x); }
INLINE number maximum_of(number x, number y) { return (x > y) | (x != x) ? x : y; }
INLINE number minimum_of(number x, number y) { return (x < y) | (x != x) ? x : y; }
INLINE number clip_of(number x, number y, number z) { return minimum_of(maximum_of(x, y), z); }
INLINE number where_of(number x, number y, number z) { return x != (number)0 ? y : z; }

#if IS(VALUE_KIND, real)
#include "ops/functions/real.h"
#else
#include "ops/functions/integer.h"
#endif
#endif

INLINE number identity_of(number x) { return x; }
INLINE number positive_of(number x) { return x; }
INLINE number square_of(number x) { return multiply_of(x, x); }
INLINE number axpy_of(number a, number x, number y) { return add_of(multiply_of(a, x), y); }
