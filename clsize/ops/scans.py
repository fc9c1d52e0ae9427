"""Running sums and products with NumPy's names and meanings."""

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any

from numpy.typing import DTypeLike

from clsize.compute.foreign import Output, Queue
from clsize.graph.layouts import Axis, merge_axes
from clsize.graph.values import Number
from clsize.graph.views import restrided
from clsize.ops.arguments import as_optional_axis, dtype_of_out, one_axis
from clsize.ops.dtypes import check_cast, supported
from clsize.ops.nodes import running
from clsize.ops.operations import Job, Operation
from clsize.ops.reduction_jobs import accumulator
from clsize.planning.strategies import Strategy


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
    return _cumsum(as_optional_axis(axis), dtype, x, out=out, queue=queue, strategy=strategy)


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
    return _cumprod(as_optional_axis(axis), dtype, x, out=out, queue=queue, strategy=strategy)


def running_extreme(greatest: bool, x: Any, axis: int, dtype: Any, out: Any) -> Any:
    """`maximum.accumulate` or `minimum.accumulate` of an array on a device."""
    return (_cummax if greatest else _cummin)(axis, x.dtype if dtype is None else dtype, x, out=out)


def _check(
    reducer: str, axis: int | None, dtype: Any, x: Any, out: Any, greatest: bool = False
) -> tuple[Job, Sequence[Any]]:
    source, out_type = supported(x.dtype, "the input's type"), dtype_of_out(out)
    value = accumulator(source, dtype, out_type)
    check_cast(source, value, "dtype")
    check_cast(value, value if out_type is None else out_type, "out")
    shape = x.shape if x.ndim and axis is not None else (prod(x.shape),)
    axes = (one_axis(axis or 0, len(shape)),)
    if x.shape != shape and not isinstance(x, Number):
        # It is scanned in C order, as a view if one stride can do that.
        runs = merge_axes(map(Axis, x.shape[::-1], zip(x.strides[::-1]))) if x.size else []
        if len(runs) < 2:
            x = restrided(x, shape, runs[0].strides if runs else (0,))
    operation = Operation("identity", value, value, value, reducer, greatest)
    return Job("scan", operation, shape, axes, shape, (0,) * len(shape)), (x,)


_cumsum = running("ops.cumsum", partial(_check, "sum"), options=2)
_cumprod = running("ops.cumprod", partial(_check, "product"), options=2)
_cummax = running("array.accumulate", partial(_check, "extreme", greatest=True), options=2)
_cummin = running("array.accumulate", partial(_check, "extreme"), options=2)
