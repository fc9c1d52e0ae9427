// A map or a reduction with the user's expressions. Both arrive as includes; see
// clsize.ops.user_source. The user's text comes last, where its macros cannot change the kernel.
#include "user/kernel"

typedef VALUE T;
typedef TERM R;

#if IS(TERM_KIND, boolean)
#define CLSIZE_AS_R (R)(bool)
#elif IS(TERM_KIND, complex)
// A cast would copy a real value to both parts.
#define CLSIZE_AS_R clsize_as_complex
#define CLSIZE_OVERLOAD(type, result) \
    INLINE __attribute__((overloadable)) R clsize_as_complex(type x) { return result; }
#define CLSIZE_FROM_REAL(type) CLSIZE_OVERLOAD(type, COMPLEX_FROM_real(TERM, x))
CLSIZE_FROM_REAL(int) CLSIZE_FROM_REAL(uint) CLSIZE_FROM_REAL(long) CLSIZE_FROM_REAL(ulong)
CLSIZE_FROM_REAL(float) CLSIZE_OVERLOAD(float2, CONVERT(TERM, x))
#ifdef cl_khr_fp64
CLSIZE_FROM_REAL(double) CLSIZE_OVERLOAD(double2, CONVERT(TERM, x))
#endif
#else
#define CLSIZE_AS_R (R)
#endif

#include "user/free_names"
#include "user/preamble"

static inline R clsize_term(
#include "user/parameters"
) {
    return CLSIZE_AS_R(
#include "user/term"
    );
}

#ifdef CLSIZE_REDUCES
static inline R clsize_identity(void) {
    return CLSIZE_AS_R(
#include "user/identity"
    );
}

static inline R clsize_combine(const R a, const R b) {
    return CLSIZE_AS_R(
#include "user/combine"
    );
}

static inline R clsize_finish(const R a, const long n) {
    return CLSIZE_AS_R(
#include "user/finish"
    );
}
#endif
