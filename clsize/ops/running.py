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
from clsize.ops.launching import OnlyLaunch, launch_job
from clsize.ops.operations import Job, Operation
from clsize.ops.repacking import repack
from clsize.planning.strategies import Strategy
from clsize.runtime.arrays import Call, Operand, home_of, overlaps, restrided
from clsize.runtime.views import c_strides, is_addressable


def run(
    job: Job,
    inputs: Sequence[Any],
    out: Any,
    queue: cl.CommandQueue,
    strategy: Strategy,
    first_position: int = 0,
) -> tuple[Operand, OnlyLaunch | None]:
    """The result, or `out`, and the launch if that is all it took.

    An input is an array, or a NumPy scalar that is passed by value.
    """
    call = Call(queue, *inputs, out)
    target = call.target
    if job.family == "scan" and inputs[0].shape != job.shape:
        return _run_on_flat_copy(job, inputs[0], out, queue, strategy), None
    in_place = False
    if out is not None:
        awkward = isinstance(out, Array) and not is_addressable(out)
        for each in inputs:
            if overlaps(each, out):
                in_place = True
                awkward = awkward or job.family == "reduce" or not _same_elements(each, out)
        if awkward:
            return _run_through_copy(job, inputs, out, queue, strategy), None

    if not call.on_device and pieces.are_needed(target, job, inputs, out):
        if out is None:
            order: Any = "F" if _wants_fortran(job, inputs) else "C"
            out = np.empty(job.result_shape, job.operation.result, order)

        def run_piece(job: Job, inputs: Sequence[Any], out: Any, position: int) -> None:
            run(job, inputs, out, queue, strategy, first_position + position)

        pieces.run_in_pieces(target, job, inputs, out, run_piece)
        return out, None

    launch, repacked = None, False
    with call:
        views = []
        for each in inputs:
            if isinstance(each, Array):
                if not is_addressable(each):
                    each, repacked = repack(queue, each), True
                views.append(call.read(each))
            elif isinstance(each, np.ndarray):
                unusable = each.dtype.char in "dD" and not target.has_float64
                views.append(call.read(each, job.operation.value if unusable else None))
            else:
                views.append(each)
        if out is None:
            shape, strides = job.result_shape, None
            if len(shape) > 1 and _wants_fortran(job, inputs):
                strides = c_strides(shape[::-1])[::-1]
            out, view = call.result(shape, job.operation.result, strides)
        else:
            view = call.write(out)
        if prod(job.result_shape):
            launch = launch_job(call, job, views, view, strategy, first_position, not in_place)
    return out, None if repacked else launch


def _copy_job(dtype: DType, shape: Shape) -> Job:
    operation = Operation("identity", dtype, dtype, dtype)
    return Job("map", operation, shape, (), shape, (0,) * len(shape), order="C")


def _run_on_flat_copy(
    job: Job, x: Operand, out: Any, queue: cl.CommandQueue, strategy: Strategy
) -> Operand:
    """The copy has the result's type, so it can be scanned where it lies."""
    value = job.operation.value
    copy = run(_copy_job(value, x.shape), [x], None, queue, strategy)[0]
    flat = (
        copy.reshape(-1)
        if isinstance(copy, np.ndarray)
        else restrided(copy, job.shape, (value.itemsize,))
    )
    return run(job, [flat], flat if out is None else out, queue, strategy)[0]


def _run_through_copy(
    job: Job, inputs: Sequence[Any], out: Any, queue: cl.CommandQueue, strategy: Strategy
) -> Operand:
    dtype = supported(out.dtype)
    if isinstance(out, np.ndarray):
        out[...] = run(job, inputs, np.empty_like(out, dtype, subok=False), queue, strategy)[0]
        return out
    with Call(queue, out) as call:
        fresh: Any = call.result(out.shape, dtype)[0]
    run(job, inputs, fresh, queue, strategy)
    if is_addressable(out):
        return run(_copy_job(dtype, out.shape), [fresh], out, queue, strategy)[0]
    return repack(queue, fresh, out)


def _same_elements(a: Any, b: Any) -> bool:
    """Whether each element of one is the element of the other with the same index."""
    if a is b:
        return True
    if (a.shape, a.strides, a.dtype.itemsize) != (b.shape, b.strides, b.dtype.itemsize):
        return False
    if isinstance(a, np.ndarray):
        return bool(a.ctypes.data == b.ctypes.data and a.dtype == b.dtype)
    return (home_of(a.base_data), a.offset, a.dtype) == (home_of(b.base_data), b.offset, b.dtype)


def _wants_fortran(job: Job, inputs: Sequence[Any]) -> bool:
    """For "K", whether the inputs that have an order all have Fortran's."""
    if job.order != "K":
        return job.order == "F"
    fortran = False
    for each in inputs:
        strides = [abs(s) for n, s in zip(each.shape, each.strides, strict=True) if n > 1 and s]
        if len(strides) > 1:
            if strides != sorted(strides):
                return False
            fortran = True
    return fortran
