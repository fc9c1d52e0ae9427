// On a GPU, the driver's own functions are the fastest.
#define DRIVER_FUNCTION(name) INLINE parts real_##name(parts x) { return name(x); }
DRIVER_FUNCTION(exp) DRIVER_FUNCTION(expm1) DRIVER_FUNCTION(log) DRIVER_FUNCTION(log1p)
DRIVER_FUNCTION(log2) DRIVER_FUNCTION(log10) DRIVER_FUNCTION(sin) DRIVER_FUNCTION(cos)
DRIVER_FUNCTION(tan) DRIVER_FUNCTION(asin) DRIVER_FUNCTION(acos) DRIVER_FUNCTION(atan)
DRIVER_FUNCTION(sinh) DRIVER_FUNCTION(cosh) DRIVER_FUNCTION(tanh) DRIVER_FUNCTION(asinh)
DRIVER_FUNCTION(acosh) DRIVER_FUNCTION(atanh)

INLINE parts real_pow(parts x, parts y) { return pow(x, y); }
INLINE parts real_atan2(parts y, parts x) { return atan2(y, x); }
INLINE parts real_fmod(parts x, parts y) { return fmod(x, y); }

typedef struct {
    parts sine, cosine;
} angle;
INLINE angle real_sincos(parts x) { return (angle){sin(x), cos(x)}; }
