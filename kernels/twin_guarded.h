/* A twin's simplest wrapper: the user's launch, padded and guarded. X is the axis along which
 * memory is contiguous, and ids count from the range's offset. */

__kernel void clsize_twin(CLSIZE_PARAMETERS)
{
    const size_t clsize_x = clsize_real_id(0), clsize_y = clsize_real_id(1);
    const size_t clsize_z = clsize_real_id(2);
    if (clsize_x < CLSIZE_SIZE_X && clsize_y < CLSIZE_SIZE_Y && clsize_z < CLSIZE_SIZE_Z)
        CLSIZE_RUN(clsize_x, clsize_y, clsize_z);
}
