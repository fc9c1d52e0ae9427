// The user's expressions, which arrive as includes. T is the inputs' type and R the result's.
typedef VALUE T;
typedef TERM R;

#if IS(TERM_KIND, boolean)
#define CLSIZE_AS_R (R)(bool)
#else
#define CLSIZE_AS_R (R)
#endif

#include "user/preamble"

INLINE R clsize_term(CUSTOM_PARAMETERS) {
    return CLSIZE_AS_R(
#include "user/term"
    );
}

#ifdef REDUCER_custom
INLINE R clsize_identity(void) {
    return CLSIZE_AS_R(
#include "user/identity"
    );
}

INLINE R clsize_combine(const R a, const R b) {
    return CLSIZE_AS_R(
#include "user/combine"
    );
}

INLINE R clsize_finish(const R a, const long n) {
    return CLSIZE_AS_R(
#include "user/finish"
    );
}
#endif
