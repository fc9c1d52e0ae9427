"""Reductions, scans and maps with NumPy's meanings, on PyOpenCL or NumPy arrays.

An input is an array of PyOpenCL's or of `clsize.array`, or anything that `numpy.asarray` takes. A
new result is of `clsize.array` if any operand is. Otherwise it is a PyOpenCL array, whose events
tell when it is ready, if any operand is one, and else a NumPy array or scalar.

Args:
    axis, dtype, keepdims, ddof: As in NumPy. `correction` is another name for `ddof`.
    out: An array of the result's shape to write to and return. It may overlap an input.
    queue: The queue to run on. The default is that of the first device array, or else one that the
        process shares.
    strategy: The rule for work-group sizes, as in `clsize.wrap`. The default is the queue's.

Raises:
    ValueError: A shape, axis or option is wrong, or an array is of another context.
    TypeError: A type is not supported, here or on this device.
    MemoryError: An array is larger than the device holds in one buffer.
    RuntimeError: There is no usable device, or it cannot run this operation.
"""

from clsize.ops.custom import elementwise, reduction
from clsize.ops.maps import add, axpy, copy, divide, fill, multiply, subtract
from clsize.ops.reductions import (
    all,
    any,
    argmax,
    argmin,
    max,
    mean,
    min,
    prod,
    std,
    sum,
    var,
    vecdot,
)
from clsize.ops.resources import header, include_dir, release_memory
from clsize.ops.scans import cumprod, cumsum

__all__ = [
    "add",
    "all",
    "any",
    "argmax",
    "argmin",
    "axpy",
    "copy",
    "cumprod",
    "cumsum",
    "divide",
    "elementwise",
    "fill",
    "header",
    "include_dir",
    "max",
    "mean",
    "min",
    "multiply",
    "prod",
    "reduction",
    "release_memory",
    "std",
    "subtract",
    "sum",
    "var",
    "vecdot",
]
