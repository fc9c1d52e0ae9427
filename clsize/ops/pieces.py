"""NumPy arrays too large for one buffer, or too large to convert at once, a piece at a time."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clsize.compute.targets import Target
from clsize.compute.transfers import is_addressable
from clsize.graph.layouts import reach
from clsize.model import Shape, ceil_div
from clsize.ops.operations import Job, copy_job

RunPiece = Callable[..., Any]
"""Runs a job, given its inputs and `out`."""

_CONVERTED_BYTES = 2**24  # of an array that must be rearranged on the host
_UPLOADED_BYTES = 2**28  # larger copies to a device are no faster, and take more of its memory
_WIDEST_TYPE = 16
_THINNEST_PIECE = 256  # thinner pieces of a reduction would leave states as large as the input


def may_be_needed(target: Target, operands: Sequence[Any]) -> bool:
    """A quick bound, which needs no job."""
    arrays = [x for x in operands if isinstance(x, np.ndarray)]
    largest = _WIDEST_TYPE * prod(x.size for x in arrays)
    return largest > min(_limit(target), _CONVERTED_BYTES)


def are_needed(target: Target, job: Job, inputs: Sequence[Any], out: Any) -> bool:
    if out is None:
        if prod(job.result_shape) * job.operation.result.itemsize > _limit(target):
            return True
    elif _excess(target, out, written=True) > 1:
        return True
    return any(_excess(target, each) > 1 for each in inputs)


def run_in_pieces(
    target: Target, job: Job, inputs: Sequence[Any], out: NDArray[Any], run: RunPiece
) -> None:
    """Cut one axis. `run` comes back here for a piece that is still too large."""
    rank = len(job.shape)
    if out.ndim < rank:
        out = np.expand_dims(out, job.axes)
    inputs = [
        x[(None,) * (rank - x.ndim)] if isinstance(x, np.ndarray) and x.ndim else x for x in inputs
    ]
    job = job._replace(result_shape=out.shape)
    axis, thickness = _choose_cut(target, job, inputs, out)
    starts = range(0, job.shape[axis], thickness)
    merges = job.family == "reduce" and axis in job.axes
    written, carry = out, None
    if merges:
        written = np.empty(_with(out.shape, axis, len(starts)), job.operation.state)
    for number, start in enumerate(starts):
        stop = min(start + thickness, job.shape[axis])
        parts = [_slice(each, axis, start, stop) for each in inputs]
        part = _slice(written, axis, *((number, number + 1) if merges else (start, stop)))
        piece = job._replace(shape=_with(job.shape, axis, stop - start), result_shape=part.shape)
        if job.family == "scan" and axis in job.axes:
            carry = _continue_scan(piece, parts[0], part, carry, run)
        else:
            position = job.first_position + start * job.position_strides[axis]
            run(piece._replace(first_position=position), *parts, out=part)
    if merges:
        run(job._replace(shape=written.shape, position_strides=(0,) * rank), written, out=out)


def _choose_cut(
    target: Target, job: Job, inputs: Sequence[Any], out: NDArray[Any]
) -> tuple[int, int]:
    """The axis, and the thickness of a piece."""
    excess, largest = max(
        [(_excess(target, out, written=True), out), *((_excess(target, x), x) for x in inputs)],
        key=lambda pair: pair[0],
    )
    axes = range(out.ndim)
    axis = max(axes, key=lambda k: (largest.shape[k] > 1, abs(largest.strides[k])))
    thickness = max(1, job.shape[axis] // excess)
    states_bytes = ceil_div(job.shape[axis], thickness) * out.size * job.operation.state.itemsize
    too_many_states = thickness < _THINNEST_PIECE < out.size or states_bytes > _limit(target)
    if job.family == "reduce" and axis in job.axes and too_many_states:
        kept = max(axes, key=lambda k: out.shape[k])
        if largest.shape[kept] > 1:
            pieces = ceil_div(largest.nbytes, min(_CONVERTED_BYTES, _limit(target)))
            return kept, max(1, job.shape[kept] // max(pieces, 2))
    return axis, thickness


def _continue_scan(
    piece: Job, x: NDArray[Any], out: NDArray[Any], carry: NDArray[Any] | None, run: RunPiece
) -> NDArray[Any]:
    """Scan a piece that follows `carry`, and return the next carry.

    Carries have the type that is computed in, which `out` may be too narrow to hold.
    """
    value, (axis,) = piece.operation.value, piece.axes
    staged = out if out.dtype == value else np.empty_like(out, value)
    copying = copy_job(value, piece.shape)
    if carry is not None:
        run(copying, x, out=staged)
        x, first = staged, _slice(staged, axis, 0, 1)
        expression = "add" if piece.operation.reducer == "sum" else "multiply"
        folding = copying.operation._replace(expression=expression)
        run(copy_job(value, first.shape)._replace(operation=folding), carry, first, out=first)
    run(piece, x, out=staged)
    if staged is not out:
        run(copying, staged, out=out)
    return np.array(_slice(staged, axis, -1, None))


def _limit(target: Target) -> int:
    return (
        target.max_allocation
        if target.shares_host_memory
        else min(target.max_allocation, _UPLOADED_BYTES)
    )


def _excess(target: Target, array: Any, written: bool = False) -> int:
    """The number of pieces that an array needs."""
    if not isinstance(array, np.ndarray):
        return 1
    limit = _limit(target)
    converted = ceil_div(array.nbytes, min(limit, _CONVERTED_BYTES))
    if converted <= 1:  # if its elements lie too far apart, it is packed
        return 1
    if not is_addressable(array):
        return converted
    if array.flags.forc:
        return ceil_div(array.nbytes, limit)
    lowest, highest = reach(array.shape, array.strides)
    span = highest - lowest + array.itemsize
    if written and span != array.nbytes:  # it is written through a dense stand-in
        return converted
    return ceil_div(span if target.shares_host_memory else min(span, 2 * array.nbytes), limit)


def _slice(array: Any, axis: int, start: int, stop: int | None) -> Any:
    if not array.ndim or array.shape[axis] == 1:
        return array
    return array[(slice(None),) * axis + (slice(start, stop),)]


def _with(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1 :])
