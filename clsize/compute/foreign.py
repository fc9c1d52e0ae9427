"""PyOpenCL's and NumPy's arrays as operands. They become ours on the way in, and results theirs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clsize.compute import transfers
from clsize.compute.memory import Memory, memory_of
from clsize.compute.pool import HostPool
from clsize.compute.targets import target_of
from clsize.device.arrays import PyOpenCLArray
from clsize.device.private import unchecked_array
from clsize.device.queues import check_not_forked, default_queue
from clsize.graph.layouts import c_strides, layout_of
from clsize.graph.nodes import mapped
from clsize.graph.values import NUMBERS, Access, Number, V, Value, assemble, check_out
from clsize.model import ArgumentError, ArgumentTypeError, NoKernelError

Queue = cl.CommandQueue | None
Output = Value | PyOpenCLArray | NDArray[Any]
"""What a user may pass as `out`."""

_SPARSEST_UPLOAD = 2  # a view that spans more than this times its size is packed before a copy
_POOLED_BYTES = 2**22  # malloc itself reuses the pages of smaller results

host_pool = HostPool(capacity=2**29)


class NotAnArrayError(NoKernelError, np.linalg.LinAlgError):
    """NumPy raises the first of these kinds in most functions, and the second in its linalg."""


class _ForPyOpenCL(Value):
    __slots__ = ()
    _needs_plain_order = True  # PyOpenCL computes with no other


def as_operand(x: Any, name: str = "an input") -> Any:
    """A device array or a number as it is, and anything else as a NumPy array or scalar."""
    if type(x) in NUMBERS or isinstance(x, (Value, PyOpenCLArray)):
        return x
    if isinstance(x, Number):
        return x.constant
    if isinstance(x, np.ma.MaskedArray):
        raise NoKernelError(f"{name} is a masked array, whose mask would be lost; fill it")
    if isinstance(x, (list, tuple)) and x and isinstance(x[0], PyOpenCLArray):
        # NumPy would make an object of every element before it gave up.
        raise ArgumentTypeError(f"{name} is a list of device arrays; stack them into one")
    try:
        values = np.asarray(x)
    except ValueError as error:
        raise ArgumentError(f"{name} is not an array: {error}") from None
    if values.dtype == object and not values.ndim:
        raise NotAnArrayError(f"{name} is a {type(x).__name__} object, not a dense array")
    return values[()] if not values.ndim and values.dtype.type in NUMBERS else values


def check_out_type(out: Any) -> None:
    if not isinstance(out, (Value, PyOpenCLArray, np.ndarray)):
        raise ArgumentTypeError(f"out must be a NumPy or PyOpenCL array, not {type(out).__name__}")
    if isinstance(out, np.ma.MaskedArray):
        raise ArgumentTypeError("out is a masked array, whose mask would hide results")
    if isinstance(out, np.ndarray) and not out.flags.writeable:
        raise ArgumentError("out is read-only")


def choose_queue(queue: Queue, operands: Sequence[Any] = ()) -> cl.CommandQueue:
    """`queue`, else that of the first device array that has one, else the default queue."""
    check_not_forked()
    if isinstance(queue, cl.CommandQueue):
        return queue
    if queue is not None:
        raise ArgumentTypeError(
            f"queue must be a pyopencl.CommandQueue, not {type(queue).__name__}"
        )
    queues = [x._queue if isinstance(x, Value) else x.queue for x in operands if is_on_device(x)]
    if queues and not any(queues):
        raise ArgumentError("the device array has no queue; pass queue= or use with_queue()")
    return next(filter(None, queues)) if queues else default_queue()


def is_on_device(x: Any) -> bool:
    return isinstance(x, (Value, PyOpenCLArray))


def check_context(context: cl.Context | None, queue: cl.CommandQueue) -> None:
    if context != target_of(queue).context:
        raise ArgumentError("a device array belongs to another context than the queue")


def adopted(kind: type[V], x: PyOpenCLArray, queue: cl.CommandQueue) -> V:
    """On the same memory and events. PyOpenCL may hold NumPy's integers, which overflow."""
    check_context(x.context, queue)
    offset = int(x.offset)
    layout = layout_of(tuple(map(int, x.shape)), tuple(map(int, x.strides)), x.dtype, offset)
    return assemble(kind, queue, memory_of(x.base_data, x.events), layout, offset)


def as_pyopencl(x: Value, handle: Any = None) -> PyOpenCLArray:
    memory, layout, context = x._memory, x._layout, target_of(x._queue).context
    events = memory.shared_events()
    return unchecked_array(
        context, x._queue, handle or memory.handle(), x._offset,
        layout.shape, layout.strides, layout.dtype, layout.size, events,
    )  # fmt: skip


def call_with_foreign(
    call: Callable[..., Any], operands: Sequence[Any], out: Any, queue: cl.CommandQueue
) -> Any:
    """Results are of `clsize.array` if any operand is, else PyOpenCL's if any is, else NumPy's.

    A bare `Value`, which a library object holds for itself, does not count. `call` takes the
    operands, `out` and a function for the results' memory.
    """
    arrays = [x for x in (*operands, out) if is_on_device(x) and type(x) is not Value]
    ours = [type(x) for x in arrays if isinstance(x, Value)]
    kind = ours[0] if ours else _ForPyOpenCL if arrays else Value
    staging = _Staging(kind, queue, waits=not arrays or isinstance(out, np.ndarray))
    try:
        result = call(
            [staging.read(x) for x in operands],
            staging.write(out) if isinstance(out, np.ndarray) else staging.read(out),
            None if arrays else staging.result_memory,
        )
    except BaseException:
        staging.wait()  # kernels may be using the host's memory
        raise
    staging.bring_back()
    if out is not None:
        return out
    if ours:
        return result
    return mapped(result, as_pyopencl if arrays else staging.as_numpy)


class _Staging:
    """The NumPy arrays of one call, on a device."""

    def __init__(self, kind: type[Value], queue: cl.CommandQueue, waits: bool) -> None:
        self._kind, self._queue, self._target = kind, queue, target_of(queue)
        # Without a wait at the end, the caller could change an array under the kernel.
        self._waits, self._shares = waits, waits and self._target.shares_host_memory
        self._borrowed: list[Memory] = []
        self._returns: dict[Memory, NDArray[Any]] = {}
        self._stand_in: tuple[NDArray[Any], NDArray[Any]] | None = None

    def read(self, x: Any) -> Any:
        if isinstance(x, PyOpenCLArray):
            return adopted(self._kind, x, self._queue)
        if not isinstance(x, np.ndarray):
            return x
        if not x.nbytes or x.dtype.hasobject:  # the call's checks will refuse the latter
            return self._assembled(x, memory_of(None, []), c_strides(x.shape, x.itemsize))
        if not transfers.is_addressable(x):
            x = x.astype(x.dtype.newbyteorder("="))
        span, offset = transfers.host_span(x)
        fits_only_packed = x.nbytes <= self._target.max_allocation < span.nbytes
        if fits_only_packed or (not self._shares and span.size > _SPARSEST_UPLOAD * x.size):
            x = x.copy("K")
            span, offset = transfers.host_span(x)
        if self._shares:
            return self._borrow(x, is_written=False)
        return self._assembled(x, self._uploaded(span), x.strides, offset)

    def write(self, out: NDArray[Any]) -> Value:
        """An array through which kernels fill all of `out`. Its old contents cannot be read."""
        if not out.nbytes or out.dtype.hasobject:
            x: Value = self.read(out)
            return x
        if not transfers.is_addressable(out) or transfers.host_span(out)[0].size != out.size:
            check_out(out, out.shape)
            self._stand_in = out, np.empty_like(out, out.dtype.newbyteorder("="), subok=False)
            out = self._stand_in[1]
        span, offset = transfers.host_span(out)
        if self._shares:
            x = self._borrow(out, is_written=True)
        else:
            self._target.check_size(span.nbytes)
            x = self._assembled(out, self._target.pool.take(span.nbytes), out.strides, offset)
        self._returns[x._memory] = span
        return x

    def result_memory(self, nbytes: int) -> Memory:
        span = host_pool.take(nbytes) if nbytes >= _POOLED_BYTES else _aligned_bytes(nbytes)
        memory: Memory = self.write(span)._memory
        self._returns[memory] = span
        return memory

    def as_numpy(self, x: Value) -> Any:
        values = np.ndarray(x.shape, x.dtype, self._returns[x._memory], x._offset, x.strides)
        return values[()] if x._access is Access.SCALAR else values

    def wait(self) -> None:
        if events := [event for memory in self._borrowed for event in memory.events]:
            cl.wait_for_events(events)

    def bring_back(self) -> None:
        try:
            for memory, span in self._returns.items():
                # Reading a buffer into its own host memory is how OpenCL makes that current.
                if span.size:
                    waits = transfers.before_read(self._queue, memory)
                    cl.enqueue_copy(self._queue, span, memory.buffer, wait_for=waits)
        finally:
            self.wait()
        if self._stand_in:
            np.copyto(*self._stand_in)

    def _borrow(self, x: NDArray[Any], is_written: bool) -> Value:
        value = transfers.on_host_memory(self._kind, self._queue, x, is_written)
        self._borrowed.append(value._memory)
        return value

    def _uploaded(self, span: NDArray[Any]) -> Memory:
        if not self._waits:
            return transfers.upload(Value, self._queue, span)._memory  # type: ignore[no-any-return]
        self._target.check_size(span.nbytes)
        memory = self._target.pool.take(span.nbytes)
        waits = transfers.before_read(self._queue, memory)
        cl.enqueue_copy(self._queue, memory.buffer, span, wait_for=waits)
        return memory

    def _assembled(self, x: NDArray[Any], memory: Memory, strides: Any, offset: int = 0) -> Value:
        layout = layout_of(x.shape, strides, x.dtype.newbyteorder("="), offset)
        return assemble(self._kind, self._queue, memory, layout, offset)


def _aligned_bytes(nbytes: int) -> NDArray[np.uint8]:
    return np.empty(-(-nbytes // 16), np.complex128).view(np.uint8)[:nbytes]
