"""From the arguments of a reduction to its job, with NumPy's checks and promotion."""

import math
import numbers
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from clsize.compute.foreign import Queue
from clsize.graph.layouts import c_strides
from clsize.graph.tracing import current
from clsize.graph.views import rearranged
from clsize.model import ArgumentError, ArgumentTypeError, Shape
from clsize.ops.arguments import Axes, broadcast, check_same_kind, dtype_of_out, many_axes, one_axis
from clsize.ops.dtypes import DType, check_cast, part_of, supported
from clsize.ops.nodes import running
from clsize.ops.operations import Job, Operation

_BOOL, _INT32, _INT64, _FLOAT64 = map(np.dtype, ("?", "i4", "i8", "f8"))
_REDUCERS = {
    "sum": "sum",
    "any": "sum",
    "prod": "product",
    "all": "product",
    "min": "extreme",
    "max": "extreme",
    "argmin": "position",
    "argmax": "position",
    "mean": "mean",
    "var": "variance",
    "std": "deviation",
}


def reduction_job(
    operation: Operation, shape: Shape, axes: Shape, keepdims: Any, positions: bool = False
) -> Job:
    count = math.prod(shape[axis] for axis in axes)
    counted = dict(zip(axes, c_strides([shape[axis] for axis in axes]), strict=True))
    position_strides = tuple(counted.get(axis, 0) * positions for axis in range(len(shape)))
    result_shape = tuple(
        1 if axis in axes else extent
        for axis, extent in enumerate(shape)
        if keepdims or axis not in axes
    )
    return Job("reduce", operation, shape, axes, result_shape, position_strides, count)


def accumulator(source: DType, dtype: Any, out: DType | None) -> DType:
    """The type that NumPy sums or multiplies in."""
    if dtype is not None:
        return supported(dtype)
    if out is not None and out.kind in "bfc":
        return np.result_type(source, out)
    if source.kind in "biu":
        return np.dtype(np.uint64 if source.kind == "u" else np.int64)
    return source


def reduce(
    name: str,
    x: Any,
    axis: Axes,
    dtype: Any,
    out: Any,
    keepdims: Any,
    queue: Queue,
    strategy: Any,
    ddof: Any = 0,
) -> Any:
    return _REDUCTIONS[name](
        axis, dtype, keepdims, ddof, x, out=out, queue=queue, strategy=strategy
    )


def _check(
    name: str, axis: Axes, dtype: Any, keepdims: Any, ddof: Any, x: Any, out: Any
) -> tuple[Job, Sequence[Any]]:
    job = _job(name, x.dtype, x.shape, axis, dtype, dtype_of_out(out), keepdims, ddof)
    if not job.divisor(job.term_count) and 0 not in job.result_shape:
        cause = f"{job.term_count} elements" + (f" with ddof={ddof}" if ddof else "")
        current().warning = f"the {name} of {cause} divides by zero"
    return job, (x,)


def _job(
    name: str,
    source: DType,
    shape: Shape,
    axis: Axes,
    dtype: Any,
    out: DType | None,
    keepdims: Any,
    ddof: Any,
) -> Job:
    source = supported(source, "the input's type")
    reducer = _REDUCERS[name]
    axes = many_axes(axis, len(shape))
    count = math.prod(shape[axis] for axis in axes)
    if reducer in ("extreme", "position") and not count:
        raise ArgumentError(f"there is no {name} of no elements (the shape is {shape})")
    if not isinstance(ddof, numbers.Real):
        raise ArgumentTypeError(f"ddof must be a real number, not {ddof!r}")

    value = _value_type(name, source, dtype, out)
    result = _INT64 if reducer == "position" else value
    if name in ("var", "std") and dtype is None:
        result = part_of(value)
    check_cast(source, value, "dtype")
    if out is not None:
        check_cast(result, out, "out")
        if name == "std":
            check_same_kind(result, out)
        if reducer == "position":
            _check_holds_positions(out, count)
    position = _INT32 if reducer == "position" and count < 2**31 - 2**24 else _INT64
    operation = Operation("identity", value, value, result, reducer, name.endswith("max"), position)
    job = reduction_job(operation, shape, axes, keepdims, positions=reducer == "position")
    if name in ("mean", "var", "std"):
        return job._replace(ddof=float(ddof))
    return job._replace(order="C") if reducer == "position" else job


def _check_holds_positions(out: DType, count: int) -> None:
    if out.kind not in "iu" or np.iinfo(out).max < count - 1:
        raise ArgumentTypeError(f"out is {out}, which cannot hold an index below {count}")
    if not np.can_cast(out, _INT64):
        raise ArgumentTypeError(f"out is {out}, but an index is an int64")


def _value_type(name: str, source: DType, dtype: Any, out: DType | None) -> DType:
    if name in ("sum", "prod"):
        return accumulator(source, dtype, out)
    if name in ("any", "all"):
        return _BOOL
    if name not in ("mean", "var", "std"):
        return source
    if dtype is None:
        return accumulator(source if source.kind in "fc" else _FLOAT64, None, out)
    value = supported(dtype)
    if value.kind not in ("iufc" if name == "mean" else "fc"):
        raise ArgumentTypeError(f"the {name} cannot be computed in {value}; give a float dtype")
    return value


def _check_vecdot(
    axis: int, keepdims: Any, dtype: Any, x1: Any, x2: Any, out: Any
) -> tuple[Job, Sequence[Any]]:
    (dtype1, shape1), (dtype2, shape2) = ((x.dtype, x.shape) for x in (x1, x2))
    common = np.result_type(supported(dtype1, "x1's type"), supported(dtype2, "x2's type"))
    value = common if dtype is None else supported(dtype)
    for source in (dtype1, dtype2):
        if not np.can_cast(source, value, "same_kind"):
            raise ArgumentTypeError(f"dtype is {value}, which cannot hold inputs of {source}")
    if out is not None:
        check_same_kind(value, supported(out.dtype, "out's type"))
    axis1, axis2 = one_axis(axis, len(shape1)), one_axis(axis, len(shape2))
    if shape1[axis1] != shape2[axis2]:
        raise ArgumentError(f"the shapes {shape1} and {shape2} differ on axis {axis}")
    batch = broadcast(shape1[:axis1] + shape1[axis1 + 1 :], shape2[:axis2] + shape2[axis2 + 1 :])
    summed = one_axis(axis, len(batch) + 1)
    shape = (*batch[:summed], shape1[axis1], *batch[summed:])
    operation = Operation("dot", value, value, value, "sum")
    job = reduction_job(operation, shape, (summed,), keepdims)
    return job, (_lined_up(x1, axis1, job), _lined_up(x2, axis2, job))


def _lined_up(x: Any, axis: int, job: Job) -> Any:
    """A view in which the summed axis is the job's. Each input counts `axis` by its own rank."""
    missing = len(job.shape) - x.ndim
    if axis + missing == job.axes[0]:
        return x
    axes: list[int | None] = [*[None] * missing, *range(x.ndim)]
    axes.insert(job.axes[0], axes.pop(axis + missing))
    return rearranged(x, axes)


_REDUCTIONS = {name: running(f"ops.{name}", partial(_check, name), options=4) for name in _REDUCERS}
dot_product = running("ops.vecdot", _check_vecdot, options=3)
