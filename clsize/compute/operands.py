"""The arrays that users give to built-in operations: their checks, queue, overlap and events."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray
from pyopencl.array import Array

from clsize.compute.arrays import DeviceArray, as_pyopencl
from clsize.compute.views import reach
from clsize.device.buffers import location_of as location_of
from clsize.device.events import is_over
from clsize.device.private import unchecked_array
from clsize.device.queues import check_not_forked, default_queue
from clsize.model import ArgumentError, ArgumentTypeError, Shape

Operand = Array | NDArray[Any]
Output = Operand | DeviceArray
"""What a user may pass as `out`."""
Queue = cl.CommandQueue | None

_Event = cl.Event
_lock = threading.Lock()


def as_operand(value: Any, name: str = "the input") -> Operand:
    """A PyOpenCL array as one, anything else as a NumPy array."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, Array):
        return with_plain_layout(value)
    if isinstance(value, DeviceArray):
        return as_pyopencl(value)
    if isinstance(value, np.ma.MaskedArray):
        raise ArgumentTypeError(f"{name} is a masked array, whose mask would be lost; fill it")
    if isinstance(value, (list, tuple)) and value and isinstance(value[0], (Array, DeviceArray)):
        # NumPy would make an object of every element before it gave up.
        raise ArgumentTypeError(f"{name} is a list of device arrays; stack them into one")
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ArgumentError(f"{name} is not an array: {error}") from None


def with_plain_layout(array: Array) -> Array:
    """`array`, or a view of it whose shape, strides and offset are Python's integers.

    PyOpenCL keeps the NumPy integers that it was given, and those overflow.
    """
    for number in (array.offset, *array.shape, *array.strides):
        if type(number) is not int:
            shape, strides = tuple(map(int, array.shape)), tuple(map(int, array.strides))
            return _device_view(array, shape, strides)
    return array


def restrided(array: Operand, shape: Shape, strides: Shape) -> Operand:
    """Another view of the same memory, from the same first element. Strides count bytes."""
    if isinstance(array, np.ndarray):
        return as_strided(array, shape, strides)
    return _device_view(array, shape, strides)


def rearranged(x: Operand, axes: Sequence[int | None]) -> Operand:
    """`x` with its axes in this order. None adds an axis of length 1."""
    shape = tuple(1 if axis is None else x.shape[axis] for axis in axes)
    strides = tuple(0 if axis is None else x.strides[axis] for axis in axes)
    return restrided(x, shape, strides)


def _device_view(array: Array, shape: Shape, strides: Shape) -> Array:
    return unchecked_array(
        array.context, array.queue, array.base_data, int(array.offset),
        shape, strides, array.dtype, prod(shape), array.events,
    )  # fmt: skip


def check_out_type(out: Any) -> None:
    if not isinstance(out, (Array, np.ndarray)):
        raise ArgumentTypeError(f"out must be a NumPy or PyOpenCL array, not {type(out).__name__}")
    if isinstance(out, np.ma.MaskedArray):
        raise ArgumentTypeError("out is a masked array, whose mask would hide results")


def check_out(out: Any, shape: Shape) -> None:
    """Raise unless `out` can take a result of this shape."""
    check_out_type(out)
    if out.shape != shape:
        raise ArgumentError(f"out has shape {out.shape}, but the result has shape {shape}")
    if isinstance(out, np.ndarray) and not out.flags.writeable:
        raise ArgumentError("out is read-only")
    strides = out.strides
    if (
        0 in strides
        and out.size
        and any(n > 1 for n, s in zip(shape, strides, strict=True) if not s)
    ):
        raise ArgumentError("out is a broadcast view, whose elements share memory")


def choose_queue(queue: cl.CommandQueue | None, operands: Sequence[Any]) -> cl.CommandQueue:
    """`queue`, else that of the first device array that has one, else the default queue."""
    check_not_forked()
    if isinstance(queue, cl.CommandQueue):
        return queue
    if queue is not None:
        raise ArgumentTypeError(
            f"queue must be a pyopencl.CommandQueue, not {type(queue).__name__}"
        )
    on_device = False
    for operand in operands:
        if isinstance(operand, Array):
            if operand.queue is not None:
                return operand.queue
            on_device = True
    if on_device:
        raise ArgumentError("the device array has no queue; pass queue= or use with_queue()")
    return default_queue()


def overlaps(a: Operand, b: Operand) -> bool:
    """Whether two operands may share memory, judged by their bounds."""
    if not (isinstance(a, Array) and isinstance(b, Array)):
        return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and np.may_share_memory(a, b)
    if not (a.size and b.size):
        return False
    (root_a, start_a, end_a), (root_b, start_b, end_b) = _bounds(a), _bounds(b)
    return root_a == root_b and start_a < end_b and start_b < end_a


def _bounds(array: Array) -> tuple[int, int, int]:
    array = with_plain_layout(array)
    root, start = location_of(array.base_data)
    lowest, highest = reach(array.shape, array.strides)
    start += array.offset
    return root, start + lowest, start + highest + array.dtype.itemsize


def record_use(
    event_lists: Sequence[list[cl.Event]], awaited: Sequence[cl.Event], event: cl.Event
) -> None:
    """Put `event` in each array's list of events, in place of those that it waited for.

    Array.add_event would keep the lists short by waiting on the host.
    """
    with _lock:
        for events in event_lists:
            if len(events) == 1 and type(events[0]) is _Event and events[0] in awaited:
                events[:1] = (event,)
            elif not events or events[-1] is not event:
                events.append(event)  # first, so that other threads never see it without either
                for old in events[:-1]:
                    # Dropping the event of a copy from or to the host waits for that copy.
                    if old in awaited and (type(old) is not cl.NannyEvent or is_over(old)):
                        with suppress(ValueError):  # Array.finish, on another thread
                            events.remove(old)
