// The user's expressions, which arrive as includes. T is the inputs' type and R the result's.
typedef VALUE T;
typedef TERM R;

#if IS(TERM_KIND, boolean)
#define CLSIZE_RETURN(value) return (bool)value
#elif IS(TERM_KIND, complex)  // a cast would copy a real value to both parts
#define CLSIZE_RETURN(value) return (R)(((R)value).x, vec_step(value) == 1 ? 0 : ((R)value).y)
#else
#define CLSIZE_RETURN(value) return (R)value
#endif

#include "user/preamble"

INLINE R clsize_term(CUSTOM_PARAMETERS) {
    const __auto_type clsize_value = (
#include "user/term"
    );
    CLSIZE_RETURN(clsize_value);
}

#ifdef REDUCER_custom
INLINE R clsize_identity(void) {
    const __auto_type clsize_value = (
#include "user/identity"
    );
    CLSIZE_RETURN(clsize_value);
}

INLINE R clsize_combine(const R a, const R b) {
    const __auto_type clsize_value = (
#include "user/combine"
    );
    CLSIZE_RETURN(clsize_value);
}

INLINE R clsize_finish(const R a, const long n) {
    const __auto_type clsize_value = (
#include "user/finish"
    );
    CLSIZE_RETURN(clsize_value);
}
#endif
