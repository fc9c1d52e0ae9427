"""A script that knows nothing of clsize, unless it is given --install."""

import sys

import numpy as np
import pyopencl as cl

if "--install" in sys.argv:
    import clsize

    clsize.install()

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
# PoCL refuses a null local size for this kernel, so the script fails without clsize.
source = """kernel __attribute__((reqd_work_group_size(8, 1, 1)))
void square(global int *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }"""
values = np.arange(64, dtype=np.int32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
cl.Program(context, source).build().square(queue, values.shape, None, buffer)
cl.enqueue_copy(queue, values, buffer)
assert np.array_equal(values, np.arange(64) ** 2)
print("correct on", queue.device.version)
