"""Running sums and products with NumPy's names and meanings."""

from __future__ import annotations

from math import prod
from typing import Any

import pyopencl as cl
from numpy.typing import DTypeLike

from clsize.model import Shape
from clsize.ops.arguments import dtype_of_out, one_axis, remembered
from clsize.ops.dtypes import DType, check_cast, supported
from clsize.ops.operations import Job, Operation
from clsize.ops.reductions import accumulator
from clsize.ops.running import copy_job, run
from clsize.planning.strategies import Strategy
from clsize.runtime.arrays import Operand, as_operand, check_out, restrided
from clsize.runtime.views import c_strides


def cumsum(
    x: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Operand | None = None,
    *,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """The running sum along `axis`, or over the array flattened in C order."""
    return _scan("sum", x, axis, dtype, out, queue, strategy)


def cumprod(
    x: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Operand | None = None,
    *,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """The running product along `axis`, or over the array flattened in C order."""
    return _scan("product", x, axis, dtype, out, queue, strategy)


def _scan(
    reducer: str,
    x: Any,
    axis: Any,
    dtype: Any,
    out: Operand | None,
    queue: cl.CommandQueue | None,
    strategy: Strategy | None,
) -> Any:
    x = as_operand(x)
    job = _job(reducer, x.dtype, x.shape, axis, dtype, dtype_of_out(out))
    if out is not None:
        check_out(out, job.result_shape)
    if x.shape != job.shape:
        stride = _flat_stride(x.shape, x.strides)
        if stride is None:
            # The copy has the result's type, so it can be scanned where it lies.
            value = job.operation.value
            x = run(copy_job(value, x.shape), (x,), None, queue, strategy, order="C")
            x = restrided(x, job.shape, (value.itemsize,))
            out = x if out is None else out
        else:
            x = restrided(x, job.shape, (stride or x.dtype.itemsize * (x.size <= 1),))
    return run(job, (x,), out, queue, strategy)


def _flat_stride(shape: Shape, strides: Shape) -> int | None:
    """The one stride that visits the elements in C order, if there is one."""
    axes = [(extent, stride) for extent, stride in zip(shape, strides, strict=True) if extent > 1]
    if not axes or 0 in shape:
        return 0
    extents, steps = zip(*axes, strict=True)
    return steps[-1] if steps == c_strides(extents, steps[-1]) else None


@remembered
def _job(
    reducer: str, source: DType, shape: Shape, axis: Any, dtype: Any, out: DType | None
) -> Job:
    source = supported(source, "the input's type")
    out = None if out is None else supported(out, "out's type")
    value = accumulator(source, dtype, out)
    check_cast(source, value, "dtype")
    check_cast(value, value if out is None else out, "out")
    if axis is None or not shape:
        shape = (prod(shape),)
    axes = (one_axis(0 if axis is None else axis, len(shape), "None or a whole number"),)
    operation = Operation("identity", value, value, value, reducer)
    return Job("scan", operation, shape, axes, shape, (0,) * len(shape))
