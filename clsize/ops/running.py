"""Run a job on the user's arrays, whatever their place, layout, size and overlap."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.compute.call import Call
from clsize.compute.operands import (
    Operand,
    Queue,
    as_operand,
    check_out,
    choose_queue,
    location_of,
    overlaps,
    restrided,
)
from clsize.compute.views import is_addressable
from clsize.device.state import strategy_for
from clsize.ops import pieces
from clsize.ops.dtypes import DType, supported
from clsize.ops.launching import launch_job
from clsize.ops.memory_order import result_strides
from clsize.ops.operations import Job, copy_job
from clsize.ops.repacking import repack
from clsize.planning.strategies import Strategy


def execute(
    job: Job, inputs: Sequence[Any], out: Any, queue: Queue, strategy: Strategy | None
) -> Any:
    """What a public function returns. An input is an array, or a NumPy scalar passed by value."""
    if out is not None:
        check_out(out, job.result_shape)
    queue = choose_queue(queue, (*inputs, out))
    result = _run(job, inputs, out, queue, strategy_for(queue, strategy))
    is_scalar = out is None and isinstance(result, np.ndarray) and not result.ndim
    return result[()] if is_scalar else result


def _run(
    job: Job,
    inputs: Sequence[Any],
    out: Any,
    queue: cl.CommandQueue,
    strategy: Strategy,
    first_position: int = 0,
) -> Any:
    call = Call(queue, *inputs, out)
    if job.family == "scan" and inputs[0].shape != job.shape:
        return _run_on_flat_copy(job, inputs[0], out, queue, strategy)
    overlapping = [] if out is None else [each for each in inputs if overlaps(each, out)]
    if out is not None and _needs_stand_in(job, overlapping, out):
        return _run_through_copy(job, inputs, out, queue, strategy)
    if not call.on_device and pieces.are_needed(call.target, job, inputs, out):
        return _run_in_pieces(call, job, inputs, out, strategy, first_position)

    with call:
        views = [_read(call, each, job.operation.value) for each in inputs]
        if out is None:
            strides = result_strides(job, inputs)
            out, view = call.result(job.result_shape, job.operation.result, strides)
        else:
            view = call.write(out)
        if prod(job.result_shape):
            launch_job(call, job, views, view, strategy, first_position, not overlapping)
    return out


def _read(call: Call, operand: Any, value: DType) -> Any:
    if isinstance(operand, Array):
        return call.read(operand if is_addressable(operand) else repack(call.queue, operand))
    if isinstance(operand, np.ndarray):
        unusable = operand.dtype.char in "dD" and not call.target.device.has_float64
        return call.read(operand, value if unusable else None)
    return operand


def _needs_stand_in(job: Job, overlapping: Sequence[Any], out: Operand) -> bool:
    """Whether kernels cannot write to `out`, or would spoil an input that is still to be read."""
    if isinstance(out, Array) and not is_addressable(out):
        return True
    return any(job.family == "reduce" or not _same_elements(each, out) for each in overlapping)


def _run_in_pieces(
    call: Call, job: Job, inputs: Sequence[Any], out: Any, strategy: Strategy, first_position: int
) -> Any:
    if out is None:
        dtype = job.operation.result
        strides = [stride * dtype.itemsize for stride in result_strides(job, inputs)]
        out = np.ndarray(job.result_shape, dtype, strides=strides)

    def run_piece(job: Job, inputs: Sequence[Any], out: Any, position: int) -> None:
        _run(job, inputs, out, call.queue, strategy, first_position + position)

    pieces.run_in_pieces(call.target, job, inputs, np.asarray(out), run_piece)
    return out


def _run_on_flat_copy(
    job: Job, x: Operand, out: Any, queue: cl.CommandQueue, strategy: Strategy
) -> Any:
    """The copy has the result's type, so it can be scanned where it lies."""
    value = job.operation.value
    copy = _run(copy_job(value, x.shape), [x], None, queue, strategy)
    flat = (
        copy.reshape(-1)
        if isinstance(copy, np.ndarray)
        else restrided(copy, job.shape, (value.itemsize,))
    )
    return _run(job, [flat], flat if out is None else out, queue, strategy)


def _run_through_copy(
    job: Job, inputs: Sequence[Any], out: Any, queue: cl.CommandQueue, strategy: Strategy
) -> Any:
    dtype = supported(out.dtype)
    if isinstance(out, np.ndarray):
        out[...] = _run(job, inputs, np.empty_like(out, dtype, subok=False), queue, strategy)
        return out
    with Call(queue, out) as call:
        fresh: Any = call.result(job.result_shape, dtype)[0]
    _run(job, inputs, fresh, queue, strategy)
    if is_addressable(out):
        _run(copy_job(dtype, job.result_shape), [fresh], out, queue, strategy)
    else:
        repack(queue, fresh, as_operand(out))
    return out


def _same_elements(a: Any, b: Any) -> bool:
    """Whether each element of one is the element of the other with the same index."""
    if a is b:
        return True
    if (a.shape, a.strides, a.dtype.itemsize) != (b.shape, b.strides, b.dtype.itemsize):
        return False
    if isinstance(a, np.ndarray):
        return bool(a.ctypes.data == b.ctypes.data and a.dtype == b.dtype)
    same_start = location_of(a.base_data) == location_of(b.base_data) and a.offset == b.offset
    return bool(same_start and a.dtype == b.dtype)
