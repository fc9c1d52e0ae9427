/* Ordinary kernels, written with no thought of work-groups, for `clsize demo` and `doctor`. */

__kernel void filter(__global float *out, __global const float *image,
                     __global const float *weights, int width, int height, int radius)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float sum = 0.0f;
    for (int dy = -radius; dy <= radius; ++dy)
        for (int dx = -radius; dx <= radius; ++dx)
            sum += weights[(dy + radius) * (2 * radius + 1) + dx + radius]
                * image[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
    out[y * width + x] = sum;
}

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
