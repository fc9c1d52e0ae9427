"""Running sums and products with NumPy's names and meanings."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from numpy.typing import DTypeLike

from clsize.compute.operands import Operand, as_operand, restrided
from clsize.compute.operation import operation as built_in
from clsize.compute.views import c_strides
from clsize.model import Shape
from clsize.ops.arguments import as_optional_axis, dtype_of_out, one_axis, remembered
from clsize.ops.calls import Queue, call
from clsize.ops.dtypes import DType, check_cast, supported
from clsize.ops.operations import Job, Operation
from clsize.ops.reduction_jobs import accumulator
from clsize.planning.strategies import Strategy


@built_in
def cumsum(
    x: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Operand | None = None,
    *,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The running sum along `axis`, or over the array flattened in C order."""
    return call(_check, ("sum", as_optional_axis(axis), dtype), (x,), out, queue, strategy)


@built_in
def cumprod(
    x: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Operand | None = None,
    *,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The running product along `axis`, or over the array flattened in C order."""
    return call(_check, ("product", as_optional_axis(axis), dtype), (x,), out, queue, strategy)


def _check(
    values: Sequence[Any], out: Any, reducer: str, axis: int | None, dtype: Any
) -> tuple[Job, Sequence[Any]]:
    x = as_operand(values[0])
    job = _job(reducer, x.dtype, x.shape, axis, dtype, dtype_of_out(out))
    if x.shape != job.shape and (stride := _flat_stride(x.shape, x.strides)) is not None:
        x = restrided(x, job.shape, (stride,))
    return job, (x,)


def _flat_stride(shape: Shape, strides: Shape) -> int | None:
    """The one stride that visits the elements in C order, if there is one."""
    axes = [(extent, stride) for extent, stride in zip(shape, strides, strict=True) if extent > 1]
    if not axes or 0 in shape:
        return 0
    extents, steps = zip(*axes, strict=True)
    return steps[-1] if steps == c_strides(extents, steps[-1]) else None


@remembered
def _job(
    reducer: str, source: DType, shape: Shape, axis: int | None, dtype: Any, out: DType | None
) -> Job:
    source = supported(source, "the input's type")
    out = None if out is None else supported(out, "out's type")
    value = accumulator(source, dtype, out)
    check_cast(source, value, "dtype")
    check_cast(value, value if out is None else out, "out")
    if axis is None or not shape:
        shape = (prod(shape),)
    axes = (one_axis(0 if axis is None else axis, len(shape)),)
    operation = Operation("identity", value, value, value, reducer)
    return Job("scan", operation, shape, axes, shape, (0,) * len(shape))
