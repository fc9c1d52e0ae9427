/* Textbook kernels, written as tutorials write them: sizes as arguments, and a bounds check. */

kernel void saxpy(global float *y, global const float *x, float a, int n)
{
    int i = get_global_id(0);
    if (i < n)
        y[i] = a * x[i] + y[i];
}

kernel void fir(global float *out, global const float *in, constant float *taps, int count, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float sum = 0;
    for (int k = 0; k < count; k++) {
        int j = i + k - count / 2;
        if (j >= 0 && j < n)
            sum += taps[k] * in[j];
    }
    out[i] = sum;
}

kernel void box_blur(global float *out, global const float *in, int width, int height, int radius)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float sum = 0;
    int count = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            if (x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height) {
                sum += in[(y + dy) * width + x + dx];
                count++;
            }
    out[y * width + x] = sum / count;
}

float pixel(global const float *image, int x, int y, int width, int height)
{
    return image[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}

kernel void sobel(global float *out, global const float *in, int w, int h)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h)
        return;
    float gx = 0, gy = 0;
    for (int k = -1; k <= 1; k++) {
        float weight = k ? 1.0f : 2.0f;
        gx += weight * (pixel(in, x + 1, y + k, w, h) - pixel(in, x - 1, y + k, w, h));
        gy += weight * (pixel(in, x + k, y + 1, w, h) - pixel(in, x + k, y - 1, w, h));
    }
    out[y * w + x] = sqrt(gx * gx + gy * gy);
}

kernel void convolve(global float *out, global const float *in, constant float *mask, int size,
                     int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) {
        float sum = 0;
        for (int j = 0; j < size; j++)
            for (int i = 0; i < size; i++) {
                int column = min(max(x + i - size / 2, 0), width - 1);
                int row = min(max(y + j - size / 2, 0), height - 1);
                sum += mask[j * size + i] * in[row * width + column];
            }
        out[y * width + x] = sum;
    }
}

kernel void heat(global float *next, global const float *u, float rate, int nx, int ny)
{
    int i = get_global_id(0), j = get_global_id(1);
    if (i >= nx || j >= ny)
        return;
    int at = j * nx + i;
    if (i == 0 || j == 0 || i == nx - 1 || j == ny - 1)
        next[at] = u[at];
    else
        next[at] = u[at] + rate * (u[at - 1] + u[at + 1] + u[at - nx] + u[at + nx] - 4 * u[at]);
}

kernel void laplace_3d(global float *out, global const float *u, int nx, int ny, int nz)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x < 1 || y < 1 || z < 1 || x > nx - 2 || y > ny - 2 || z > nz - 2)
        return;
    int at = (z * ny + y) * nx + x;
    out[at] = u[at - 1] + u[at + 1] + u[at - nx] + u[at + nx] + u[at - nx * ny] + u[at + nx * ny]
        - 6 * u[at];
}

kernel void life(global uchar *next, global const uchar *cells, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy)
                alive += cells[(y + dy + height) % height * width + (x + dx + width) % width];
    next[y * width + x] = alive == 3 || (alive == 2 && cells[y * width + x]);
}

kernel void transpose(global float *out, global const float *in, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height)
        out[x * height + y] = in[y * width + x];
}

kernel void matmul(global float *c, global const float *a, global const float *b, int m, int n,
                   int k)
{
    int row = get_global_id(0), column = get_global_id(1);
    if (row >= m || column >= n)
        return;
    float sum = 0;
    for (int i = 0; i < k; i++)
        sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
}

kernel void matmul_in_place(global float *c, global const float *a, global const float *b, int n)
{
    int column = get_global_id(0), row = get_global_id(1);
    if (row < n && column < n) {
        c[row * n + column] = 0;
        for (int i = 0; i < n; i++)
            c[row * n + column] += a[row * n + i] * b[i * n + column];
    }
}

kernel void grey(global uchar *out, global const uchar *rgb, int width, int height, int channels)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) {
        int at = (y * width + x) * channels;
        out[y * width + x] = 0.299f * rgb[at] + 0.587f * rgb[at + 1] + 0.114f * rgb[at + 2];
    }
}

kernel void erode(global uchar *out, global const uchar *in, int width, int height, int radius)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    uchar least = 255;
    for (int j = y - radius; j <= y + radius; j++)
        for (int i = x - radius; i <= x + radius; i++)
            if (i >= 0 && i < width && j >= 0 && j < height)
                least = min(least, in[j * width + i]);
    out[y * width + x] = least;
}

kernel void max_pool(global float *out, global const float *in, int width, int height, int size)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width / size || y >= height / size)
        return;
    float most = -INFINITY;
    for (int j = 0; j < size; j++)
        for (int i = 0; i < size; i++)
            most = fmax(most, in[(y * size + j) * width + x * size + i]);
    out[y * (width / size) + x] = most;
}

kernel void strided_add(global float *c, global const float *a, global const float *b, int rows,
                        int columns, int row_stride, int column_stride)
{
    int row = get_global_id(0), column = get_global_id(1);
    if (row < rows && column < columns) {
        int at = row * row_stride + column * column_stride;
        c[at] = a[at] + b[at];
    }
}

kernel void add_bias(global float *x, global const float *bias, int columns, int n)
{
    int i = get_global_id(0);
    if (i < n)
        x[i] = fmax(x[i] + bias[i % columns], 0.0f);
}

kernel void flat_gradient(global float *out, global const float *in, int width, int height)
{
    int i = get_global_id(0);
    if (i >= width * height)
        return;
    int x = i % width, y = i / width;
    float dx = x + 1 < width ? in[i + 1] - in[i] : 0;
    float dy = y + 1 < height ? in[i + width] - in[i] : 0;
    out[i] = fabs(dx) + fabs(dy);
}

kernel void nearest_centre(global int *label, global const float *points,
                           global const float *centres, int n, int count, int dimensions)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float least = INFINITY;
    int best = 0;
    for (int c = 0; c < count; c++) {
        float distance = 0;
        for (int d = 0; d < dimensions; d++) {
            float difference = points[i * dimensions + d] - centres[c * dimensions + d];
            distance += difference * difference;
        }
        if (distance < least) {
            least = distance;
            best = c;
        }
    }
    label[i] = best;
}

kernel void mandelbrot(global int *out, int width, int height, int most)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float re = 3.0f * x / width - 2, im = 2.0f * y / height - 1, a = 0, b = 0;
    int turns = 0;
    while (turns < most && a * a + b * b < 4) {
        float next = a * a - b * b + re;
        b = 2 * a * b + im;
        a = next;
        turns++;
    }
    out[y * width + x] = turns;
}

kernel void resize(global float *out, global const float *in, int width, int height, int in_width,
                   int in_height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float u = x * (float)(in_width - 1) / width, v = y * (float)(in_height - 1) / height;
    int i = u, j = v;
    float top = mix(in[j * in_width + i], in[j * in_width + i + 1], u - i);
    float bottom = mix(in[(j + 1) * in_width + i], in[(j + 1) * in_width + i + 1], u - i);
    out[y * width + x] = mix(top, bottom, v - j);
}
