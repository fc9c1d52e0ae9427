// The body of terms_at: what each operation makes of its inputs x0, x1, ...
#if defined(EXPRESSION_identity)
    return x0;
#elif defined(FUNCTION)
    return FUNCTION;
#elif defined(EXPRESSION_dot)
    return LANEWISE(MULTIPLY, CONJUGATE(x0), x1);
#elif defined(EXPRESSION_custom)
#define CUSTOM_ARGUMENT(k, T, kind, source, step) LANE(VALUE, x##k, l),
    VECTOR(TERM) terms;
    UNROLLED for (int l = 0; l < LANES; l++) {
        const place here = moved(at, &shape->LANE_AXIS, LESSER(l, count - 1));
        LANE(TERM, terms, l) =
            clsize_term(INPUTS(CUSTOM_ARGUMENT) data.first_position + here.in[POSITION]);
    }
    return terms;
#endif
