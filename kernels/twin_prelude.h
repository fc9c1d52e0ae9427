/* Put before a user's source, this makes the range built-ins report the original launch in each
 * of its tiles. The launcher defines CLSIZE_AXES, CLSIZE_SIZE_n and CLSIZE_OFFSET_n.
 *
 * The values are hidden from the optimiser behind a zero that only the launch knows. As visible
 * constants they would be folded into floating-point expressions, which can change the last bit. */

#define CLSIZE_HIDDEN_ZERO ((size_t)(get_work_dim() - CLSIZE_AXES))

static inline size_t clsize_global_size(uint axis)
{
    size_t size = axis == 0 ? CLSIZE_SIZE_0 : axis == 1 ? CLSIZE_SIZE_1 : CLSIZE_SIZE_2;
    return axis < CLSIZE_AXES ? size + CLSIZE_HIDDEN_ZERO : get_global_size(axis);
}

static inline size_t clsize_global_offset(uint axis)
{
    size_t offset = axis == 0 ? CLSIZE_OFFSET_0 : axis == 1 ? CLSIZE_OFFSET_1 : CLSIZE_OFFSET_2;
    return axis < CLSIZE_AXES ? offset + CLSIZE_HIDDEN_ZERO : get_global_offset(axis);
}

static inline size_t clsize_global_linear_id(void)
{
    size_t id = 0;
    for (uint axis = CLSIZE_AXES; axis-- > 0;)
        id = id * clsize_global_size(axis) + get_global_id(axis) - clsize_global_offset(axis);
    return id;
}

#undef get_global_size
#undef get_global_offset
#undef get_global_linear_id
#define get_global_size clsize_global_size
#define get_global_offset clsize_global_offset
#define get_global_linear_id clsize_global_linear_id

#line 1
