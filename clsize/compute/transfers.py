"""Elements on their way between the host and a device, by a copy or in shared memory."""

from collections.abc import Sequence
from functools import partial
from math import gcd
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from clsize.compute.memory import Memory, memory_of
from clsize.compute.targets import Target, target_of
from clsize.device.buffers import SVM_POINTERS
from clsize.device.events import is_over
from clsize.device.handles import flush_queues_of
from clsize.device.queues import check_not_forked
from clsize.graph.layouts import Layout, c_strides, layout_of, reach
from clsize.graph.values import V, Value, assemble, byte_bounds

_FLAGS = cl.mem_flags


def wait_list(event_lists: Sequence[list[cl.Event]], target: Target, queue: Any) -> list[cl.Event]:
    """What a command on shared memory waits for. The events' own queues are made to start."""
    waits = [event for events in event_lists for event in events]
    latest = target.backlog.latest
    if others := [event for event in waits if event is not latest and not is_over(event)]:
        flush_queues_of(others, queue)
        target.backlog.held_by = others
    return waits


def before_read(queue: Any, memory: Memory) -> list[cl.Event] | None:
    check_not_forked()
    home, target = memory.settle("a value is read"), target_of(queue)
    target.backlog.before_wait()
    return None if home is target.home else wait_list([memory.shared_events()], target, queue)


def upload(kind: type[V], queue: Any, values: NDArray[Any]) -> V:
    """A dense copy, with the axes in the same order in memory. It does not wait for the queue."""
    check_not_forked()
    target = target_of(queue)
    target.check_size(values.nbytes)
    values = values if values.flags.forc else values.copy("K")
    buffer = target.pool.create(values.nbytes, values.ravel("K")) if values.size else None
    is_c = values.flags.c_contiguous
    strides = c_strides(values.shape, values.itemsize) if is_c else values.strides
    layout = layout_of(values.shape, strides, values.dtype)
    return assemble(kind, queue, memory_of(buffer, [], target.pool.home), layout)


def fetch(queue: Any, memory: Memory, layout: Layout, offset: int) -> NDArray[Any]:
    """Wait for an array, and copy it to the host with any gaps between its elements."""
    if not layout.size:
        return np.empty(layout.shape, layout.dtype)
    first, end = byte_bounds(layout)
    span, waits = np.empty(end - first, np.uint8), before_read(queue, memory)
    if isinstance(memory.buffer, SVM_POINTERS):  # PyOpenCL copies only from their start
        whole = np.empty(offset + end, np.uint8)
        cl.enqueue_copy(queue, whole, memory.buffer, byte_count=whole.size, wait_for=waits)
        span = whole[offset + first :]
    else:
        cl.enqueue_copy(queue, span, memory.buffer, src_offset=offset + first, wait_for=waits)
    return np.ndarray(layout.shape, layout.dtype, span, -first, layout.strides)


def shares_host_memory(queue: cl.CommandQueue) -> bool:
    """Whether kernels work on the host's memory itself. llvmpipe works on copies."""
    return target_of(queue).works_in_host_memory


def mapped_to_host(x: Value) -> NDArray[Any]:
    """Wait for `x`, and return its own memory, on a device that shares the host's."""
    memory, (first, end) = x._memory, byte_bounds(x._layout)
    how: Any = cl.map_flags.READ | cl.map_flags.WRITE
    waits, byte = before_read(x._queue, memory), np.dtype(np.uint8)
    span: Any = cl.enqueue_map_buffer(
        x._queue, memory.buffer, how, x._offset + first, (end - first,), byte, wait_for=waits
    )[0]
    values: Any = np.ndarray(x.shape, x.dtype, span, -first, x.strides)
    # A mapping holds the buffer, but does not keep it from its pool.
    owner = SimpleNamespace(__array_interface__=values.__array_interface__, held=(values, memory))
    return np.asarray(owner)


def on_host_memory(kind: type[V], queue: Any, values: NDArray[Any], is_written: bool) -> V:
    """An array on the very memory of `values`, which must be addressable and not empty."""
    target, (span, offset) = target_of(queue), host_span(values)
    target.check_size(span.nbytes)
    how = (_FLAGS.READ_WRITE if is_written else _FLAGS.READ_ONLY) | _FLAGS.USE_HOST_PTR
    memory = memory_of(cl.Buffer(target.context, how, hostbuf=span), [])
    memory.location = 0, span.ctypes.data
    layout = layout_of(values.shape, values.strides, values.dtype, offset)
    return assemble(kind, queue, memory, layout, offset)


def borrow(kind: type[V], queue: Any, values: NDArray[Any], is_written: bool = True) -> V | None:
    """An array that shares the memory of `values` for as long as it lives, or None if none can."""
    is_allowed = values.flags.writeable or not is_written
    if not (shares_host_memory(queue) and is_allowed and is_addressable(values)):
        return None
    if not values.size:
        return upload(kind, queue, values)
    x = on_host_memory(kind, queue, values, is_written)
    # The host's memory must outlast the last kernel on it. The map reads the list only then.
    x._memory.on_drop = partial(any, map(cl.Event.wait, x._memory.events))
    return x


def is_addressable(values: NDArray[Any]) -> bool:
    """Whether a kernel can index this NumPy array as plain elements."""
    size = values.itemsize
    # OpenCL aligns a complex number to its size, NumPy to half that.
    is_aligned = not values.ctypes.data % size if values.dtype.kind == "c" else values.flags.aligned
    return bool(values.dtype.isnative and is_aligned) and (
        gcd(size, *values.strides) == size
        or not any(s % size for n, s in zip(values.shape, values.strides, strict=True) if n > 1)
    )


def host_span(values: NDArray[Any]) -> tuple[NDArray[Any], int]:
    """The memory from an addressable array's lowest element to its highest, as one axis, and the
    bytes before its first element there."""
    if values.flags.c_contiguous:
        return values.reshape(-1), 0
    (lowest, highest), size = reach(values.shape, values.strides), values.itemsize
    rising = values[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in values.strides)]
    return as_strided(rising, ((highest - lowest) // size + 1,), (size,)), -lowest
