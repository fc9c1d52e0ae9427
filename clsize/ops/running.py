"""Run a job on the user's arrays, whatever their place, layout, size and overlap."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.compute.call import Call
from clsize.compute.operands import Operand, as_operand, home_of, overlaps, restrided
from clsize.compute.views import c_strides, is_addressable
from clsize.ops import pieces
from clsize.ops.dtypes import DType, supported
from clsize.ops.launching import OnlyLaunch, launch_job
from clsize.ops.operations import Job, copy_job
from clsize.ops.repacking import repack
from clsize.planning.strategies import Strategy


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
    if job.family == "scan" and inputs[0].shape != job.shape:
        return _run_on_flat_copy(job, inputs[0], out, queue, strategy), None
    overlapping = [] if out is None else [each for each in inputs if overlaps(each, out)]
    if out is not None and _needs_stand_in(job, overlapping, out):
        return _run_through_copy(job, inputs, out, queue, strategy), None
    if not call.on_device and pieces.are_needed(call.target, job, inputs, out):
        return _run_in_pieces(call, job, inputs, out, strategy, first_position), None

    launch = None
    with call:
        views = [_read(call, each, job.operation.value) for each in inputs]
        if out is None:
            shape, strides = job.result_shape, None
            if len(shape) > 1 and _wants_fortran(job, inputs):
                strides = c_strides(shape[::-1])[::-1]
            out, view = call.result(shape, job.operation.result, strides)
        else:
            view = call.write(out)
        if prod(job.result_shape):
            launch = launch_job(call, job, views, view, strategy, first_position, not overlapping)
    return out, launch if call.on_device and all(map(_goes_as_it_is, inputs)) else None


def _goes_as_it_is(operand: Any) -> bool:
    """Whether an input is itself the kernel's argument, so that another can take its place."""
    return is_addressable(operand) if isinstance(operand, Array) else np.isscalar(operand)


def _read(call: Call, operand: Any, value: DType) -> Any:
    if isinstance(operand, Array):
        return call.read(operand if is_addressable(operand) else repack(call.queue, operand))
    if isinstance(operand, np.ndarray):
        unusable = operand.dtype.char in "dD" and not call.target.has_float64
        return call.read(operand, value if unusable else None)
    return operand


def _needs_stand_in(job: Job, overlapping: Sequence[Any], out: Operand) -> bool:
    """Whether kernels cannot write to `out`, or would spoil an input that is still to be read."""
    if isinstance(out, Array) and not is_addressable(out):
        return True
    return any(job.family == "reduce" or not _same_elements(each, out) for each in overlapping)


def _run_in_pieces(
    call: Call, job: Job, inputs: Sequence[Any], out: Any, strategy: Strategy, first_position: int
) -> Operand:
    if out is None:
        order: Any = "F" if _wants_fortran(job, inputs) else "C"
        out = np.empty(job.result_shape, job.operation.result, order)

    def run_piece(job: Job, inputs: Sequence[Any], out: Any, position: int) -> None:
        run(job, inputs, out, call.queue, strategy, first_position + position)

    pieces.run_in_pieces(call.target, job, inputs, np.asarray(out), run_piece)
    return out  # type: ignore[no-any-return]


def _run_on_flat_copy(
    job: Job, x: Operand, out: Any, queue: cl.CommandQueue, strategy: Strategy
) -> Operand:
    """The copy has the result's type, so it can be scanned where it lies."""
    value = job.operation.value
    copy = run(copy_job(value, x.shape), [x], None, queue, strategy)[0]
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
        fresh: Any = call.result(job.result_shape, dtype)[0]
    run(job, inputs, fresh, queue, strategy)
    if is_addressable(out):
        run(copy_job(dtype, job.result_shape), [fresh], out, queue, strategy)
    else:
        repack(queue, fresh, as_operand(out))
    return out  # type: ignore[no-any-return]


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
            if strides != sorted(strides) or strides[0] == strides[-1]:
                return False
            fortran = True
    return fortran
