"""Device arrays that kernels cannot index: swapped bytes, or fields of packed records."""

from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.compute.call import Call
from clsize.compute.programs import KernelSource
from clsize.model import KernelType, ceil_div
from clsize.ops.dtypes import part_of, supported
from clsize.ops.stages import grid
from clsize.planning.strategies import group_size

_REPACK = KernelSource("ops/repack.cl", "repack", "*q *q *i q i i")


def repack(queue: cl.CommandQueue, source: Array, target: Any = None) -> Array:
    """Copy `source` to `target`, by default a new dense array in the host's byte order."""
    dtype = supported(source.dtype)
    with Call(queue, source) as call:
        if target is None:
            target = call.result(source.shape, dtype)[0]
        if source.size:
            kernel = call.target.programs.kernel(_REPACK)
            limits = kernel.limits
            group = group_size(limits, KernelType.MEMORY_BOUND, source.size, preferred=128)
            axes = [*zip(source.shape, source.strides, target.strides, strict=True)][::-1]
            table = call.read(np.array(axes or [(1, 0, 0)], np.int64))
            swaps = source.dtype.isnative != target.dtype.isnative
            args = (
                *(call.bytes_of(source), source.offset, call.bytes_of(target), target.offset),
                *(table.buffer, len(axes), source.size, dtype.itemsize),
                part_of(dtype).itemsize - 1 if swaps else 0,
            )
            call.launch(kernel, grid(limits, ceil_div(source.size, group), group), args)
    return target  # type: ignore[no-any-return]
