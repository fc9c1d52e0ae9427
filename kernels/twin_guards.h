/* Functions that return their argument, but keep the compiler from treating it otherwise than it
 * did in the user's kernel. A twin defines each for the types that it needs. BITS is the unsigned
 * type of the same shape as T, and LANE that of one component. */

#define CLSIZE_GUARD(name, T) static inline CLSIZE_INLINE T name##T(T clsize_value)

/* The compiler knows nothing of the result, so it cannot fold it into what follows. */
#define CLSIZE_GUARD_hide(T, BITS, LANE) \
    CLSIZE_GUARD(clsize_hide_, T) \
    { \
        return as_##T((BITS)(as_##BITS(clsize_value) ^ (LANE)CLSIZE_ZERO)); \
    }

/* For NVIDIA. Each call gives a value of its own at no cost, so its product is never shared. */
#define CLSIZE_GUARD_own(T, BITS, LANE) \
    CLSIZE_GUARD(clsize_own_, T) \
    { \
        union { T whole; uint word; } clsize_copy = {clsize_value}; \
        __asm__ volatile("mov.b32 %0, %0;" : "+r"(clsize_copy.word)); \
        return clsize_copy.whole; \
    }

/* Only a constant with an undefined result is hidden. Any other is still folded. */
#define CLSIZE_GUARD_divisor(T, BITS, LANE) \
    CLSIZE_GUARD(clsize_divisor_, T) \
    { \
        return (BITS)((BITS)clsize_value + 1) > 1 ? clsize_value : clsize_hide_##T(clsize_value); \
    }
#define CLSIZE_GUARD_convertible(T, BITS, LANE) \
    CLSIZE_GUARD(clsize_convertible_, T) \
    { \
        const bool clsize_fits = clsize_value >= 0 && clsize_value < 0x1p31f; \
        return clsize_fits ? clsize_value : clsize_hide_##T(clsize_value); \
    }

/* PoCL's saturating conversions leave NaN to the instruction, which gives 0 only in scalar code. */
#define CLSIZE_GUARD_number(T, BITS, LANE) \
    CLSIZE_GUARD(clsize_number_, T) { return clsize_value == clsize_value ? clsize_value : (T)0; }
