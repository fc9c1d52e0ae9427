"""The measurements behind the group budgets of the kernel types, and the size of striding grids."""

import warnings
from functools import partial

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from timing import interleaved, print_table

import clsize

SOURCE = """
#define KERNEL(name) kernel void name(global float *out, global const float *a, \\
    global const int *lengths, int n)

/* A few items, bunched together, take hundreds of times as long as the rest. */
KERNEL(task_based)
{
    int i = get_global_id(0);
    float x = a[i];
    for (int step = 0; step < (i < n / 16 ? 4000 : 16); ++step) x = x * 0.5f + 0.25f;
    out[i] = x;
}

KERNEL(sparse)
{
    int i = get_global_id(0);
    float sum = 0;
    for (int j = 0; j < lengths[i]; ++j) sum += a[i * 32 + j] * a[(i + j * 4099) & (n - 1)];
    out[i] = sum;
}

KERNEL(small_matrix)
{
    global const float *m = a + 16 * get_global_id(0);
    for (int i = 0; i < 16; ++i) {
        float sum = 0;
        for (int k = 0; k < 4; ++k) sum += m[i / 4 * 4 + k] * m[k * 4 + i % 4];
        out[16 * get_global_id(0) + i] = sum;
    }
}

KERNEL(strided)
{
    for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) out[i] = 2 * a[i];
}
"""


def main():
    warnings.simplefilter("ignore", cl.CompilerWarning)
    queue = clsize.create_queue()
    program = cl.Program(queue.context, SOURCE).build()
    rng = np.random.default_rng(0)
    size = 2**24
    out, a = (cla.to_device(queue, rng.random(size, np.float32)) for _ in range(2))
    lengths = cla.to_device(queue, rng.zipf(1.5, size // 32).clip(1, 32).astype(np.int32))

    def microseconds(name, items, launches):
        kernel = cl.Kernel(program, name)
        kernel.set_args(out.data, a.data, lengths.data, np.int32(items))
        calls = {
            (grid, group): (
                partial(cl.enqueue_nd_range_kernel, queue, kernel, (grid,), (group,)),
                queue.finish,
            )
            for grid, group in launches
        }
        return [f"{t * 1e6:.0f}" for t in interleaved(calls, rounds=5, seconds=1).values()]

    limits = clsize.limits_of(queue.device, program.strided)
    groups = [g for g in (16, 32, 64, 128, 256, 1024, 4096) if g <= limits.max_work_group_size]
    rows = [
        (f"{name}, {items:,} items", *microseconds(name, items, [(items, g) for g in groups]))
        for name in ("task_based", "sparse", "small_matrix")
        for items in (2**13, 2**16 if name == "task_based" else 2**19)
    ]
    print_table(("µs in groups of", *groups), rows)

    items, group = 16_000_000, groups[-1]
    strides = (1, 2, 4, 8, 16, 64, 256)
    grids = [(-(-items // count // group) * group, group) for count in strides]
    print_table(("µs with strides", *strides), [("copy", *microseconds("strided", items, grids))])


if __name__ == "__main__":
    main()
