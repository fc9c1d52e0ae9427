// What every kernel of clsize.ops starts with. Code reads the same for a scalar and for a vector of
// LANES elements. The inputs are converted to VALUE, a type of the kind VALUE_KIND.

// Products and sums round separately, as NumPy's do.
#pragma OPENCL FP_CONTRACT OFF

#include "include/clsize.h"
#include "math/casts.h"
#include "math/types.h"

#define UNROLLED _Pragma("unroll")
#define LESSER(a, b) ((a) < (b) ? (a) : (b))

#ifndef LANES_ACROSS
#define LANES_ACROSS 0
#endif

#define LANES_1(F, x, l) F(l, x)
#define LANES_2(F, x, l) F(l, x), F(l + 1, x)
#define LANES_4(F, x, l) LANES_2(F, x, l), LANES_2(F, x, l + 2)
#define LANES_8(F, x, l) LANES_4(F, x, l), LANES_4(F, x, l + 4)
#define LANES_16(F, x, l) LANES_8(F, x, l), LANES_8(F, x, l + 8)
// The vector whose lane l is F(l, x).
#define BY_LANE(T, F, x) (VECTOR(T))(JOIN(LANES_, LANES)(F, x, 0))
#define LANE(T, vector, l) (((T *)&(vector))[l])
#define LANE_NUMBER(l, T) (T)(l)

// Names a vector in memory. A CPU's may start at any element, and PoCL breaks vloadn into pieces.
#if LANES == 1 || ALIGNED
#define DEFINE_IN_MEMORY(name, T) typedef VECTOR(T) name;
#else
#define DEFINE_IN_MEMORY(name, T) typedef VECTOR(T) name __attribute__((aligned(sizeof(T))));
#endif

#include "ops/arithmetic.h"
#include "ops/layout.h"
