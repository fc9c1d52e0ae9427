"""Elements on their way between the host and a device, by a copy or in shared memory."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clsize import ops
from clsize.compute.arrays import DeviceArray, Geometry, geometry_of
from clsize.compute.call import Call
from clsize.compute.replay import active
from clsize.compute.targets import target_of
from clsize.compute.views import c_strides, host_span, is_addressable, reach
from clsize.device.buffers import SVM_POINTERS, BufferState
from clsize.device.queues import check_not_forked
from clsize.model import Quirk

Parts = tuple[cl.CommandQueue, Any, list[cl.Event], Geometry]

_FLAGS = cl.mem_flags
_SPARSE_BYTES = 2**16  # gaps of up to this much are fetched too, which saves a kernel


def upload(queue: cl.CommandQueue, values: NDArray[Any]) -> Parts:
    """A dense copy, with the axes in the same order in memory. It does not wait for the queue."""
    Call(queue).check_size(values.nbytes)
    buffer, values = None, values if values.flags.forc else values.copy("K")
    if values.size:
        how = _FLAGS.READ_WRITE | _FLAGS.COPY_HOST_PTR
        buffer = cl.Buffer(target_of(queue).context, how, hostbuf=values.ravel("K"))
    strides = (
        c_strides(values.shape, values.itemsize) if values.flags.c_contiguous else values.strides
    )
    return queue, buffer, [], geometry_of(values.shape, strides, values.dtype, 0)


def download(x: DeviceArray) -> NDArray[Any]:
    """Wait for `x`, and return a copy."""
    check_not_forked()
    active.trace.abandon()
    at = x._geometry
    if not at.size:
        return np.empty(at.shape, at.dtype)
    start, nbytes = byte_span(at)
    own_bytes = at.size * at.dtype.itemsize
    if nbytes > own_bytes + _SPARSE_BYTES or isinstance(x._buffer, SVM_POINTERS):
        return download(ops.copy(x))
    span = np.empty(nbytes // at.dtype.itemsize, at.dtype)
    cl.enqueue_copy(x._queue, span, x._buffer, src_offset=start, wait_for=x._events[:])
    values: NDArray[Any] = np.ndarray(at.shape, at.dtype, span, at.offset - start, at.strides)
    return values if values.flags.forc else values.copy()


def byte_span(at: Geometry) -> tuple[int, int]:
    """The first byte and the length of the memory that a view reaches. It must not be empty."""
    lowest, highest = reach(at.shape, at.strides)
    return at.offset + lowest, highest - lowest + at.dtype.itemsize


def shares_host_memory(queue: cl.CommandQueue) -> bool:
    """Whether kernels work on the host's memory itself. llvmpipe works on copies."""
    target = target_of(queue)
    return target.shares_host_memory and Quirk.ENDS_LONG_LOOPS not in target.device.quirks


def mapped(x: DeviceArray) -> NDArray[Any]:
    """Wait for `x`, and return its own memory, on a device that shares the host's."""
    at = x._geometry
    start, nbytes = byte_span(at)
    how: Any = cl.map_flags.READ | cl.map_flags.WRITE
    span: Any = cl.enqueue_map_buffer(
        x._queue, x._buffer, how, start, (nbytes,), np.dtype(np.uint8), wait_for=x._events[:]
    )[0]
    values: Any = np.ndarray(at.shape, at.dtype, span, at.offset - start, at.strides)
    # A mapping holds the buffer, but not the memory that `borrow` may have built it on.
    owner = SimpleNamespace(__array_interface__=values.__array_interface__, held=(values, x))
    return np.asarray(owner)


class _Borrowed(BufferState):
    """Keeps the host's memory until the last kernel on it has finished."""

    __slots__ = ("events", "memory")
    events: list[cl.Event]
    memory: NDArray[Any]

    def __del__(self) -> None:
        if self.events:
            cl.wait_for_events(self.events)


def borrow(queue: cl.CommandQueue, values: NDArray[Any], is_written: bool = True) -> Parts | None:
    """A device array on the memory of `values`, or None if that cannot be shared."""
    is_allowed = values.flags.writeable or not is_written
    if not (shares_host_memory(queue) and is_allowed and is_addressable(values)):
        return None
    if not values.size:
        return upload(queue, values)
    span, offset, _ = host_span(values)
    Call(queue).check_size(span.nbytes)
    how = (_FLAGS.READ_WRITE if is_written else _FLAGS.READ_ONLY) | _FLAGS.USE_HOST_PTR
    buffer = cl.Buffer(target_of(queue).context, how, hostbuf=span)
    owner = vars(buffer)["_clsize"] = _Borrowed()
    owner.events, owner.memory, owner.location = [], span, (0, span.ctypes.data)
    geometry = geometry_of(values.shape, values.strides, values.dtype, offset * values.itemsize)
    return queue, buffer, owner.events, geometry
