// NumPy's order of the elements of one type: both zeros are equal, and NaNs come last.
//
// PART         the unsigned type that holds the bits of a real element, or of half a complex one
// KIND         NumPy's letter for the type
// FLOAT        the float type of PART's size, if the device compares even its subnormals exactly
// DESCENDING   whether `precedes` reverses the order
#include "include/clsize.h"
#include "math/base.h"

#if KIND == 'c'
#define ELEMENT JOIN(PART, 2)
#else
#define ELEMENT PART
#endif

#define SIGN ((PART)((PART)1 << (8 * sizeof(PART) - 1)))
#define LAST_KEY ((PART)-1)
#define INFINITY_BITS ((PART)(sizeof(PART) == 4 ? 0x7f800000ul : 0x7ff0000000000000ul))

// A key is an unsigned number in the order of a real element. A NaN's is LAST_KEY.
#define DEFINE_KEY_OF(name, T)                                                   \
    INLINE T name(T bits) {                                                      \
        if (KIND == 'u' || KIND == 'b') return bits;                             \
        if (KIND == 'i') return bits ^ (T)SIGN;                                  \
        const T magnitude = bits & (T)(SIGN - 1);                                \
        const T key = bits == magnitude ? (T)SIGN + bits : (T)SIGN - magnitude;  \
        return magnitude > (T)INFINITY_BITS ? (T)LAST_KEY : key;                 \
    }
DEFINE_KEY_OF(key_of, PART)

INLINE bool is_less(ELEMENT a, ELEMENT b) {
#if KIND == 'c'
    // The order is number + number j, number + NaN j, NaN + number j, NaN + NaN j.
    const PART ax = key_of(a.x), ay = key_of(a.y), bx = key_of(b.x), by = key_of(b.y);
    const int a_nans = 2 * (ax == LAST_KEY) + (ay == LAST_KEY);
    const int b_nans = 2 * (bx == LAST_KEY) + (by == LAST_KEY);
    return a_nans != b_nans ? a_nans < b_nans : ax != bx ? ax < bx : ay < by;
#elif defined(FLOAT)
    const FLOAT x = JOIN(as_, FLOAT)(a), y = JOIN(as_, FLOAT)(b);
    return !(x >= y) & (x == x);
#else
    return key_of(a) < key_of(b);
#endif
}

INLINE bool precedes(ELEMENT a, ELEMENT b) { return DESCENDING ? is_less(b, a) : is_less(a, b); }
