// On a GPU, the driver's own functions are the fastest.
#define real_exp exp
#define real_expm1 expm1
#define real_log log
#define real_log1p log1p
#define real_log2 log2
#define real_log10 log10
#define real_sin sin
#define real_cos cos
#define real_tan tan
#define real_asin asin
#define real_acos acos
#define real_atan atan
#define real_sinh sinh
#define real_cosh cosh
#define real_tanh tanh
#define real_asinh asinh
#define real_acosh acosh
#define real_atanh atanh
#define real_pow pow
#define real_atan2 atan2
#define real_fmod fmod

typedef struct {
    lane sine, cosine;
} angle;
INLINE angle real_sincos(lane x) { return (angle){sin(x), cos(x)}; }
