"""The kernels and ranges of the launch benchmark, and their data on a device."""

import os
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyopencl as cl

# These cases compare local sizes. bench/specialise.py measures twins.
os.environ["CLSIZE_SPECIALISE"] = "never"

SOURCE = Path(__file__).with_name("launch_kernels.cl").read_text()

KERNELS = {
    1: "triad fill polynomial hash gather reverse grid_stride group_ids barrier_swap",
    2: "blend blend_rows laplace box_rows transpose transpose_reads outer_product mandelbrot "
    "group_ids_rows image_read",
    3: "heat volume_rows permute",
}
HIDDEN_LAYOUTS = {2: "strided_rows strided_columns strided_transpose"}
SEES_GROUPS = {"group_ids", "barrier_swap", "group_ids_rows"}

ROUND = [
    *[(2**23,), (10**6,), (4096,)],
    *[(2048, 2048), (1920, 1080), (64, 64)],
    *[(256, 128, 128), (100, 100, 100)],
]
AWKWARD = [
    *[(8_000_009,), (2 * 2_000_003,), (10_007,)],
    *[(2003, 1999), (4099, 1031), (3, 1_000_003), (1_000_003, 3), (509, 512), (101, 103)],
    *[(157, 151, 149), (3, 1031, 1033)],
]
LARGEST = max(map(prod, ROUND + AWKWARD))


class Case(NamedTuple):
    kernel: str
    shape: tuple

    def __str__(self):
        return f"{self.kernel} {'x'.join(map(str, self.shape))}"


def cases(device, names=None, among=KERNELS):
    for axes, kernels in among.items():
        for kernel in kernels.split():
            for shape in ROUND + AWKWARD:
                fits = kernel != "image_read" or (
                    device.image_support and max(shape) <= device.image2d_max_width
                )
                if len(shape) == axes and fits and (not names or kernel in names):
                    yield Case(kernel, shape)


class Bench:
    """Programs and buffers on one plain queue."""

    def __init__(self, queue):
        self.queue = queue
        self.program = cl.Program(queue.context, SOURCE).build()
        self.tileable = cl.Program(queue.context, SOURCE).build("-D SIZES_AS_ARGUMENTS")
        rng = np.random.default_rng(0)
        self.host = rng.random(LARGEST, np.float32)
        # Each index lies a little before its own position, as in a mesh, and so is in range.
        index = np.maximum(np.arange(LARGEST) - rng.integers(0, 1000, LARGEST), 0).astype(np.int32)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self.buffers = [
            cl.Buffer(queue.context, flags, hostbuf=data)
            for data in (self.host, self.host, self.host[::-1].copy(), index)
        ]

    def bind(self, program, case):
        """A kernel with declared scalar types, and its arguments for `case`."""
        kernel = cl.Kernel(program, case.kernel)
        memory = self.buffers
        if case.kernel == "image_read":
            pixels = self.host[: prod(case.shape)].reshape(case.shape[::-1])
            memory = [memory[0], cl.image_from_array(self.queue.context, pixels, 1)]
        kernel.set_scalar_arg_dtypes([None] * len(memory) + [np.int32] * 3)
        return kernel, (*memory, *(*case.shape, 1, 1)[:3])

    def result_of(self, case, run):
        result = np.empty(prod(case.shape), np.uint32)
        cl.enqueue_fill_buffer(self.queue, self.buffers[0], np.uint32(2**32 - 1), 0, result.nbytes)
        run()
        cl.enqueue_copy(self.queue, result, self.buffers[0])
        return result
