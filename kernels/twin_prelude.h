/* Put before a user's source, this makes the range built-ins report the original launch in each
 * of its tiles. The launcher defines CLSIZE_AXES, CLSIZE_SIZE_n and CLSIZE_OFFSET_n.
 *
 * The values are hidden from the optimiser behind a zero that only the launch knows. As visible
 * constants they would be folded into floating-point expressions, which can change the last bit.
 * Were the zero added, LLVM would prove a size positive, and slow a grid-stride loop by a fifth to
 * count its turns. */

#define CLSIZE_HIDDEN_ZERO ((size_t)(get_work_dim() - CLSIZE_AXES))
#define CLSIZE_PICK(what, axis) \
    (((axis) == 0 ? what##_0 : (axis) == 1 ? what##_1 : what##_2) ^ CLSIZE_HIDDEN_ZERO)

/* Every name has a prefix, as the user's options may define any other. */
static inline size_t clsize_global_size(uint clsize_axis)
{
    return clsize_axis < CLSIZE_AXES ? CLSIZE_PICK(CLSIZE_SIZE, clsize_axis)
                                     : get_global_size(clsize_axis);
}

static inline size_t clsize_global_offset(uint clsize_axis)
{
    return clsize_axis < CLSIZE_AXES ? CLSIZE_PICK(CLSIZE_OFFSET, clsize_axis)
                                     : get_global_offset(clsize_axis);
}

static inline size_t clsize_global_linear_id(void)
{
    size_t clsize_id = 0;
    for (uint clsize_axis = CLSIZE_AXES; clsize_axis-- > 0;)
        clsize_id = clsize_id * clsize_global_size(clsize_axis) + get_global_id(clsize_axis)
            - clsize_global_offset(clsize_axis);
    return clsize_id;
}

#undef get_global_size
#undef get_global_offset
#undef get_global_linear_id
#define get_global_size clsize_global_size
#define get_global_offset clsize_global_offset
#define get_global_linear_id clsize_global_linear_id

#line 1
