/* Ordinary kernels, written with no thought of work-groups, for `clsize demo` and `doctor`. */

__kernel void triad(__global float *out, __global const float *a, __global const float *b)
{
    size_t i = get_global_id(0);
    out[i] = a[i] + 2.0f * b[i];
}

/* Indexed as NumPy would: axis 1 is the contiguous one. */
__kernel void add_images(__global float *out, __global const float *a, __global const float *b)
{
    size_t i = get_global_id(0) * get_global_size(1) + get_global_id(1);
    out[i] = a[i] + b[i];
}

__kernel void transpose(__global float *out, __global const float *a)
{
    size_t row = get_global_id(0), column = get_global_id(1);
    out[column * get_global_size(0) + row] = a[row * get_global_size(1) + column];
}

__kernel void row_sums(__global float *out, __global const float *a, int columns)
{
    size_t row = get_global_id(0);
    float sum = 0.0f;
    for (int column = 0; column < columns; ++column)
        sum += a[row * columns + column];
    out[row] = sum;
}
