"""Run a job on the user's arrays, whatever their place, layout, size and overlap."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.model import Shape
from clsize.ops import pieces
from clsize.ops.dtypes import DType, supported
from clsize.ops.launching import launch_job
from clsize.ops.operations import Job, Operation
from clsize.ops.repacking import repack
from clsize.planning.strategies import Strategy, checked_strategy
from clsize.runtime.arrays import Call, Operand, overlaps
from clsize.runtime.views import c_strides, is_addressable


def run(
    job: Job,
    inputs: Sequence[Any],
    out: Operand | None,
    queue: cl.CommandQueue | None,
    strategy: Strategy | None,
    order: str = "K",
) -> Any:
    """The result, or `out`. An input is an array, or a NumPy scalar that is passed by value."""
    strategy = checked_strategy(strategy)
    result = _run(job, inputs, out, queue, strategy, order=order)
    return (
        result[()]
        if out is None and not job.result_shape and type(result) is np.ndarray
        else result
    )


def copy_job(dtype: DType, shape: Shape) -> Job:
    operation = Operation("identity", dtype, dtype, dtype)
    return Job("map", operation, shape, (), shape, (0,) * len(shape))


def _run(
    job: Job,
    inputs: Sequence[Any],
    out: Any,
    queue: cl.CommandQueue | None,
    strategy: Strategy,
    first_position: int = 0,
    order: str = "K",
) -> Operand:
    call = Call(queue, *inputs, out)
    queue, target = call.queue, call.target
    in_place = False
    if out is not None:
        awkward = isinstance(out, Array) and not is_addressable(out)
        for each in inputs:
            if overlaps(each, out):
                in_place = True
                awkward = awkward or job.family == "reduce" or not _same_elements(each, out)
        if awkward:
            return _run_through_copy(job, inputs, out, queue, strategy)

    if not call.on_device and pieces.are_needed(target, job, inputs, out):
        if out is None:
            fortran = _wants_fortran(order, inputs)
            out = np.empty(job.result_shape, job.operation.result, "F" if fortran else "C")

        def run_piece(job: Job, inputs: Sequence[Any], out: Any, position: int) -> None:
            _run(job, inputs, out, queue, strategy, first_position + position)

        pieces.run_in_pieces(target, job, inputs, out, run_piece)
        return out  # type: ignore[no-any-return]

    with call:
        views = []
        for each in inputs:
            if isinstance(each, Array):
                views.append(call.read(each if is_addressable(each) else repack(queue, each)))
            elif isinstance(each, np.ndarray):
                unusable = each.dtype.char in "dD" and not target.has_float64
                views.append(call.read(each, job.operation.value if unusable else None))
            else:
                views.append(each)
        if out is None:
            shape, strides = job.result_shape, None
            if len(shape) > 1 and _wants_fortran(order, inputs):
                strides = c_strides(shape[::-1])[::-1]
            # A new NumPy array's pages come into the cache as they are first touched.
            may_stream = call.on_device
            out, view = call.result(shape, job.operation.result, strides)
        else:
            may_stream, view = not in_place, call.write(out)
        if prod(job.result_shape):
            launch_job(call, job, views, view, strategy, first_position, may_stream)
    return out  # type: ignore[no-any-return]


def _run_through_copy(
    job: Job, inputs: Sequence[Any], out: Any, queue: cl.CommandQueue, strategy: Strategy
) -> Operand:
    dtype = supported(out.dtype)
    if isinstance(out, np.ndarray):
        out[...] = _run(job, inputs, np.empty_like(out, dtype, subok=False), queue, strategy)
        return out
    with Call(queue, out) as call:
        fresh: Any = call.result(out.shape, dtype)[0]
    _run(job, inputs, fresh, queue, strategy)
    if is_addressable(out):
        return _run(copy_job(dtype, out.shape), [fresh], out, queue, strategy)
    return repack(queue, fresh, out)


def _same_elements(a: Any, b: Any) -> bool:
    """Whether each element of one is the element of the other with the same index."""
    if a is b:
        return True
    if (a.shape, a.strides, a.dtype.itemsize) != (b.shape, b.strides, b.dtype.itemsize):
        return False
    if isinstance(a, np.ndarray):
        return bool(a.ctypes.data == b.ctypes.data and a.dtype == b.dtype)
    return a.base_data is b.base_data and a.offset == b.offset and a.dtype == b.dtype


def _wants_fortran(order: str, inputs: Sequence[Any]) -> bool:
    """For "K", whether the inputs that have an order all have Fortran's."""
    if order != "K":
        return order == "F"
    fortran = False
    for each in inputs:
        strides = [abs(s) for n, s in zip(each.shape, each.strides, strict=True) if n > 1 and s]
        if len(strides) > 1:
            if strides != sorted(strides):
                return False
            fortran = True
    return fortran
