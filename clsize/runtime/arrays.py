"""One call of a built-in operation: its queue, its operands on the device, and its events."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray
from pyopencl.array import Array

from clsize.model import ArgumentError, ArgumentTypeError, DeviceError, Launch, Shape
from clsize.runtime.pool import HostPool
from clsize.runtime.programs import Kernel
from clsize.runtime.queues import check_not_forked, default_queue
from clsize.runtime.targets import Target, target_of
from clsize.runtime.views import View, c_strides, host_span, is_addressable, reach

Operand = Array | NDArray[Any]
_Staged = tuple[NDArray[Any], NDArray[Any]]  # a host result, and the dense array that stands in

_FLAGS = cl.mem_flags
_SPARSEST_UPLOAD = 2  # a view that spans more than this times its size is packed before a copy
_POOLED_BYTES = 2**22  # malloc itself reuses the pages of smaller results
_recording = threading.Lock()

host_pool = HostPool(capacity=2**29)


class AllocationError(DeviceError, MemoryError):
    """An array is larger than the device can hold in one buffer."""


def as_operand(value: Any, name: str = "the input") -> Operand:
    """A PyOpenCL array as it is, anything else as a NumPy array."""
    if isinstance(value, Array) or type(value) is np.ndarray:
        return value
    if isinstance(value, np.ma.MaskedArray):
        raise ArgumentTypeError(f"{name} is a masked array, whose mask would be lost; fill it")
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ArgumentError(f"{name} is not an array: {error}") from None


def choose_queue(queue: cl.CommandQueue | None, operands: Sequence[Any]) -> cl.CommandQueue:
    """`queue`, else that of the first device array that has one, else the default queue."""
    check_not_forked()
    if queue is not None:
        return queue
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
    (home_a, start_a, end_a), (home_b, start_b, end_b) = _bounds(a), _bounds(b)
    return home_a == home_b and start_a < end_b and start_b < end_a


def home_of(data: Any) -> tuple[int, int]:
    """The allocation that a buffer, sub-buffer or SVM pointer lies in, and where it starts."""
    home: tuple[int, int] | None = getattr(data, "_clsize_home", None)
    if home is not None:
        return home
    if isinstance(data, cl.SVMPointer):
        return 0, data.svm_ptr
    parent = data.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT)
    home = (parent.int_ptr, data.get_info(cl.mem_info.OFFSET)) if parent else (data.int_ptr, 0)
    if type(data) is cl.Buffer:
        data._clsize_home = home  # type: ignore[attr-defined]
    return home


def _bounds(array: Array) -> tuple[int, int, int]:
    home, start = home_of(array.base_data)
    lowest, highest = reach(array.shape, array.strides)
    start += array.offset
    return home, start + lowest, start + highest + array.dtype.itemsize


def new_array(
    queue: cl.CommandQueue,
    target: Target,
    shape: Shape,
    dtype: np.dtype[Any],
    strides: Shape,
    size: int,
    nbytes: int,
) -> Array:
    """A device array with any contents. Its first writer must wait for its events."""
    events: list[cl.Event]
    if not size:
        buffer, events = None, []
    elif target.in_order:
        buffer, events = target.pool.take(nbytes)
    else:
        # PyOpenCL records no event for a read, so only a queue's order can protect a pooled
        # result that is dropped while a kernel still reads it.
        buffer, events = cl.Buffer(target.context, _FLAGS.READ_WRITE, nbytes), []
    # The unchecked form of the constructor is twenty times faster.
    return Array(
        None, shape, dtype, "C", None, buffer, 0, strides, events,
        None, True, size, target.context, queue,
    )  # fmt: skip


def record_use(
    histories: Sequence[list[cl.Event]], awaited: Sequence[cl.Event], event: cl.Event
) -> None:
    """Put `event` in each array's list of events, in place of those that it waited for.

    Array.add_event would keep the lists short by waiting on the host.
    """
    with _recording:
        for events in histories:
            if not events or events[-1] is not event:
                events.append(event)  # first, so that other threads never see it without either
                for old in events[:-1]:
                    # Dropping the event of a copy from or to the host waits for that copy.
                    if old in awaited and (type(old) is not cl.NannyEvent or _is_over(old)):
                        try:  # noqa: SIM105 (suppress costs a microsecond)
                            events.remove(old)
                        except ValueError:  # Array.finish, on another thread
                            pass


def _is_over(event: cl.Event) -> bool:
    return event.command_execution_status <= cl.command_execution_status.COMPLETE


def restrided(array: Operand, shape: Shape, strides: Shape) -> Operand:
    """Another view of the same memory, from the same first element. Strides count bytes."""
    if isinstance(array, np.ndarray):
        return as_strided(array, shape, strides)
    return Array(
        None, shape, array.dtype, "C", None, array.base_data, array.offset, strides, array.events,
        None, True, prod(shape), array.context, array.queue,
    )  # fmt: skip


def check_out_type(out: Any) -> None:
    if not isinstance(out, (Array, np.ndarray)):
        raise ArgumentTypeError(f"out must be a NumPy or PyOpenCL array, not {type(out).__name__}")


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


class Call:
    """The launches of one operation, which run in order, after their operands' events.

    Use it as a context manager. On leaving, the last event is recorded on every device array
    touched, and results for the host are waited for and brought back.
    """

    __slots__ = (
        "_awaited",
        "_event",
        "_held",
        "_histories",
        "_returns",
        "_waits",
        "on_device",
        "queue",
        "target",
    )

    def __init__(self, queue: cl.CommandQueue | None, *operands: Any) -> None:
        """`operands` are the inputs and `out`; other values among them are ignored."""
        self.queue = queue = choose_queue(queue, operands)
        self.target = target = target_of(queue)
        self.on_device = False
        """Whether new results are device arrays."""
        for operand in operands:
            if isinstance(operand, Array):
                self.on_device = True
                if operand.context != target.context:
                    raise ArgumentError("a device array belongs to another context than the queue")
        self._event: cl.Event | None = None
        self._waits: list[cl.Event] = []
        self._histories: list[list[cl.Event]] = []
        self._awaited: list[cl.Event] = []
        self._held: list[Any] = []
        self._returns: list[tuple[cl.Buffer, NDArray[Any], _Staged | None]] = []

    def __enter__(self) -> Call:
        return self

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        event = self._event
        if event is None:
            return
        record_use(self._histories, self._awaited, event)
        self.queue.flush()  # or another queue could wait for this event for ever
        if self._returns or not self.on_device:
            event.wait()  # also after an error: kernels may be using host memory
            if error is None:
                self._bring_back()

    def read(self, operand: Operand, dtype: np.dtype[Any] | None = None) -> View:
        """A view of an input. A host array is converted to `dtype`; a device array never is."""
        if isinstance(operand, Array):
            return self._device_view(operand)
        dtype = operand.dtype.newbyteorder("=") if dtype is None else dtype
        if not operand.size:
            return View(None, 0, operand.shape, c_strides(operand.shape), dtype)
        if operand.dtype != dtype or not is_addressable(operand):
            operand = operand.astype(dtype)
        span, offset, strides = host_span(operand)
        # Without a wait at the end, the caller could change the array under the kernel.
        shared = self.target.is_cpu and not self.on_device
        sparse = span.size > (1 if shared else _SPARSEST_UPLOAD) * operand.size
        if sparse and (not shared or span.nbytes > self.target.max_allocation):
            span, offset, strides = host_span(operand.copy(order="K"))
        self._check_size(span.nbytes)
        if shared or self.on_device:
            how = _FLAGS.USE_HOST_PTR if shared else _FLAGS.COPY_HOST_PTR
            buffer = cl.Buffer(self.target.context, _FLAGS.READ_ONLY | how, hostbuf=span)
            self._held.append(buffer)
        else:
            buffer = self.temporary(span.nbytes)
            self._follow(cl.enqueue_copy(self.queue, buffer, span, wait_for=self._waits))
        return View(buffer, offset, operand.shape, strides, dtype)

    def write(self, out: Operand) -> View:
        """A view through which kernels fill all of `out`. Its old contents cannot be read.

        The caller sees to it that `out` does not overlap an input still to be read.
        """
        if isinstance(out, Array):
            return self._device_view(out)
        dtype = out.dtype.newbyteorder("=")
        if not out.size:
            return View(None, 0, out.shape, c_strides(out.shape), dtype)
        self._check_size(out.nbytes)
        direct = is_addressable(out)
        if direct:
            span, offset, strides = host_span(out)
            direct = span.size == out.size
        staging = out if direct else np.empty_like(out, dtype, subok=False)
        if not direct:
            span, offset, strides = host_span(staging)
        if self.target.is_cpu:
            flags = _FLAGS.READ_WRITE | _FLAGS.USE_HOST_PTR
            buffer = cl.Buffer(self.target.context, flags, hostbuf=span)
        else:
            buffer = self.temporary(span.nbytes)
        self._returns.append((buffer, span, None if direct else (out, staging)))
        return View(buffer, offset, out.shape, strides, dtype)

    def result(
        self, shape: Shape, dtype: np.dtype[Any], strides: Shape | None = None
    ) -> tuple[Operand, View]:
        """A new array to return, and its view. `strides`, in elements, must be dense."""
        if strides is None:
            strides = c_strides(shape)
        itemsize = dtype.itemsize
        byte_strides = tuple([stride * itemsize for stride in strides])
        size = prod(shape)
        self._check_size(size * itemsize)
        if not self.on_device:
            memory = host_pool.take(size * itemsize) if size * itemsize >= _POOLED_BYTES else None
            array = np.ndarray(shape, dtype, memory, 0, byte_strides if size else None)
            return array, self.write(array)
        result = new_array(
            self.queue, self.target, shape, dtype, byte_strides, size, size * itemsize
        )
        self._track(result.events)
        return result, View(result.base_data, 0, shape, strides, dtype)

    def bytes_of(self, array: Array) -> Any:
        """A device array's buffer, for a kernel that does its own addressing."""
        self._track(array.events)
        return array.base_data

    def temporary(self, nbytes: int) -> cl.Buffer:
        """Pooled memory, with any contents, that lasts until the call's launches are done."""
        self._check_size(nbytes)
        buffer, events = self.target.pool.take(nbytes)
        self._track(events)
        self._held.append(buffer)
        return buffer

    def launch(self, kernel: Kernel, launch: Launch, *args: Any) -> None:
        try:
            event = kernel.enqueue(self.queue, launch, args, self._waits)
        except cl.MemoryError:  # drivers allocate at first use
            self.target.pool.clear()
            event = kernel.enqueue(self.queue, launch, args, self._waits)
        self._follow(event)

    def clear(self, buffer: cl.Buffer, nbytes: int) -> None:
        """Set the first `nbytes`, a multiple of 4, to zero."""
        zero = np.zeros(1, np.uint32)
        self._follow(cl.enqueue_fill_buffer(self.queue, buffer, zero, 0, nbytes, self._waits))

    def fetch(self, buffer: cl.Buffer, count: int, dtype: Any) -> NDArray[Any]:
        """Wait for the launches so far, and copy the start of a buffer to the host."""
        values = np.empty(count, dtype)
        if count:
            cl.enqueue_copy(self.queue, values, buffer, wait_for=self._waits)
        return values

    def _follow(self, event: cl.Event) -> None:
        self._event = event
        self._awaited += self._waits
        self._waits = [] if self.target.in_order else [event]

    def _track(self, events: list[cl.Event]) -> None:
        self._waits += events
        self._histories.append(events)

    def _device_view(self, array: Array) -> View:
        if not is_addressable(array):
            raise ArgumentError(
                f"a device array of {array.dtype} must have the host's byte order, and an offset "
                "and strides that are whole elements; clsize.ops.copy makes one"
            )
        self._track(array.events)
        size = array.dtype.itemsize
        strides = tuple([stride // size for stride in array.strides])
        return View(array.base_data, array.offset // size, array.shape, strides, array.dtype)

    def _check_size(self, nbytes: int) -> None:
        if nbytes > self.target.max_allocation:
            raise AllocationError(
                f"an array of {nbytes:,} bytes is over the {self.target.max_allocation:,} that "
                f"{self.target.device.name!r} allows in one buffer"
            )

    def _bring_back(self) -> None:
        for buffer, span, staged in self._returns:
            # Reading a buffer into its own host memory is how OpenCL makes that memory current.
            cl.enqueue_copy(self.queue, span, buffer)
            if staged is not None:
                np.copyto(*staged)
