/* Kernels as users write them: no bounds checks, many to a file, all with one signature.
 * The exhaustive search builds with -D SIZES_AS_ARGUMENTS, so that it can tile every kernel. */

#define KERNEL(name) __kernel void name(__global float *out, __global const float *a, \
    __global const float *b, __global const int *index, int nx, int ny, int nz)
#define IMAGE_KERNEL(name) __kernel void name(__global float *out, __read_only image2d_t image, \
    int nx, int ny, int nz)

#ifdef SIZES_AS_ARGUMENTS
#define WIDTH ((size_t)nx)
#define HEIGHT ((size_t)ny)
#else
#define WIDTH get_global_size(0)
#define HEIGHT get_global_size(1)
#endif

static float horner(float x)
{
    float y = 0.5f;
    #pragma unroll
    for (int i = 0; i < 32; ++i)
        y = y * x + 0.25f;
    return y;
}

KERNEL(triad)
{
    size_t i = get_global_id(0);
    out[i] = a[i] + 3.0f * b[i];
}

KERNEL(fill)
{
    int i = get_global_id(0);
    out[i] = 0.5f * i;
}

KERNEL(polynomial)
{
    size_t i = get_global_id(0);
    out[i] = horner(a[i]);
}

KERNEL(hash)
{
    uint i = get_global_id(0), state = i;
    for (int round = 0; round < 8; ++round)
        state = (state ^ state >> 15) * 0x2c1b3c6du + round;
    out[i] = state >> 8;
}

KERNEL(gather)
{
    size_t i = get_global_id(0);
    out[i] = a[index[i]];
}

KERNEL(reverse)
{
    size_t i = get_global_id(0);
    out[i] = a[WIDTH - 1 - i];
}

KERNEL(grid_stride)
{
    for (size_t i = get_global_id(0); i < nx; i += WIDTH)
        out[i] = a[i] * b[i];
}

KERNEL(group_ids)
{
    size_t i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    out[i] = a[i] - b[i];
}

KERNEL(barrier_swap)
{
    __local float staged[4096];
    size_t item = get_local_id(0), mirror = get_local_size(0) - 1 - item;
    size_t start = get_global_id(0) - item;
    staged[item] = a[start + item];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[start + mirror] = 2.0f * staged[mirror];
}

KERNEL(blend)
{
    size_t i = get_global_id(1) * nx + get_global_id(0);
    out[i] = mix(a[i], b[i], 0.25f);
}

KERNEL(blend_rows)
{
    int row = get_global_id(0), column = get_global_id(1);
    out[row * ny + column] = a[row * ny + column] + b[row * ny + column];
}

KERNEL(laplace)
{
    int x = get_global_id(0), y = get_global_id(1), width = WIDTH, height = HEIGHT;
    int left = max(x - 1, 0), right = min(x + 1, width - 1);
    int up = max(y - 1, 0), down = min(y + 1, height - 1);
    out[y * width + x] = a[y * width + left] + a[y * width + right] + a[up * width + x]
        + a[down * width + x] - 4.0f * a[y * width + x];
}

KERNEL(box_rows)
{
    int row = get_global_id(0), column = get_global_id(1);
    float sum = 0.0f;
    for (int i = -1; i <= 1; ++i)
        for (int j = -1; j <= 1; ++j)
            sum += a[clamp(row + i, 0, nx - 1) * ny + clamp(column + j, 0, ny - 1)];
    out[row * ny + column] = sum;
}

KERNEL(transpose)
{
    size_t x = get_global_id(0), y = get_global_id(1);
    out[x * ny + y] = a[y * nx + x];
}

KERNEL(transpose_reads)
{
    size_t x = get_global_id(0), y = get_global_id(1);
    out[y * WIDTH + x] = a[x * HEIGHT + y];
}

KERNEL(outer_product)
{
    size_t i = get_global_id(0), j = get_global_id(1);
    out[i * HEIGHT + j] = a[i] * b[j];
}

KERNEL(mandelbrot)
{
    int x = get_global_id(0), y = get_global_id(1), steps = 0;
    float2 c = (float2)(3.0f * x / nx - 2.0f, 2.0f * y / ny - 1.0f), z = c;
    for (; steps < 8 && z.x * z.x + z.y * z.y < 4.0f; ++steps)
        z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
    out[y * nx + x] = steps;
}

KERNEL(group_ids_rows)
{
    size_t row = get_group_id(0) * get_local_size(0) + get_local_id(0);
    size_t column = get_group_id(1) * get_local_size(1) + get_local_id(1);
    out[row * ny + column] = 2.0f * a[row * ny + column];
}

#ifdef __IMAGE_SUPPORT__
IMAGE_KERNEL(image_read)
{
    const sampler_t nearest = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    int2 place = (int2)(get_global_id(0), get_global_id(1));
    out[place.y * WIDTH + place.x] = 2.0f * read_imagef(image, nearest, place).x;
}
#endif

/* In these three, nz is 1. The compiler drops a rotation by 0 and the analysis does not, so `auto`
 * knows as little of the contiguous axis as when a stride is read from memory. */
#define HIDDEN(stride) rotate(stride, 0)

KERNEL(strided_rows)
{
    size_t i = get_global_id(0) * HIDDEN(ny) + get_global_id(1) * HIDDEN(nz);
    out[i] = a[i] + b[i];
}

KERNEL(strided_columns)
{
    size_t i = get_global_id(0) * HIDDEN(nz) + get_global_id(1) * HIDDEN(nx);
    out[i] = a[i] + b[i];
}

KERNEL(strided_transpose)
{
    size_t x = get_global_id(0), y = get_global_id(1);
    out[x * HIDDEN(ny) + y * HIDDEN(nz)] = a[x * HIDDEN(nz) + y * HIDDEN(nx)];
}

KERNEL(heat)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int i = (z * ny + y) * nx + x, plane = nx * ny;
    out[i] = a[i] + a[x > 0 ? i - 1 : i] + a[y > 0 ? i - nx : i] + a[z > 0 ? i - plane : i];
}

KERNEL(volume_rows)
{
    size_t i = (get_global_id(0) * HEIGHT + get_global_id(1)) * nz + get_global_id(2);
    out[i] = a[i] * b[i];
}

KERNEL(permute)
{
    size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    out[(x * nz + z) * ny + y] = a[(z * ny + y) * nx + x];
}
