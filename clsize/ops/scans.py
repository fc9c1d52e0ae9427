"""Running sums and products with NumPy's names and meanings."""

from math import prod
from typing import Any

from numpy.typing import DTypeLike

from clsize.compute.operands import Output, Queue, as_operand, restrided
from clsize.compute.operation import built_in
from clsize.compute.views import Axis, merge_axes
from clsize.model import Shape
from clsize.ops.arguments import as_optional_axis, cached_check, dtype_of_out, one_axis
from clsize.ops.dtypes import DType, check_cast, supported
from clsize.ops.operations import Job, Operation
from clsize.ops.reduction_jobs import accumulator
from clsize.ops.running import execute
from clsize.planning.strategies import Strategy


@built_in()
def cumsum(
    x: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    *,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The running sum, in which each element includes itself and all before it.

    Args:
        axis: The one axis to run along. None flattens the array in C order.
    """
    return _scan("sum", x, axis, dtype, out, queue, strategy)


@built_in()
def cumprod(
    x: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    *,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The running product, in which each element includes itself and all before it.

    Args:
        axis: The one axis to run along. None flattens the array in C order.
    """
    return _scan("product", x, axis, dtype, out, queue, strategy)


def _scan(
    reducer: str, x: Any, axis: Any, dtype: Any, out: Any, queue: Queue, strategy: Strategy | None
) -> Any:
    axis, x = as_optional_axis(axis), as_operand(x)
    job = _job(reducer, x.dtype, x.shape, axis, dtype, dtype_of_out(out))
    if x.shape != job.shape:  # it is scanned in C order, as a view if one stride can do that
        axes = merge_axes(map(Axis, x.shape[::-1], zip(x.strides[::-1]))) if x.size else []
        if len(axes) < 2:
            x = restrided(x, job.shape, axes[0].strides if axes else (0,))
    return execute(job, (x,), out, queue, strategy)


@cached_check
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
