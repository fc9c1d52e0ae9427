"""One call of a built-in operation: its queue, its operands on the device, and its events."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray
from pyopencl.array import Array

from clsize.compute.arrays import assemble, geometry_of
from clsize.compute.operands import Operand, Queue, choose_queue, record_use, with_plain_layout
from clsize.compute.pool import HostPool
from clsize.compute.programs import Kernel
from clsize.compute.replay import Allocation, Launched, Memory, active
from clsize.compute.targets import target_of
from clsize.compute.views import View, c_strides, host_span, is_addressable
from clsize.model import ArgumentError, DeviceError, Launch, Shape

_Staged = tuple[NDArray[Any], NDArray[Any]]  # a host result, and the dense array that stands in

_FLAGS = cl.mem_flags
_SPARSEST_UPLOAD = 2  # a view that spans more than this times its size is packed before a copy
_POOLED_BYTES = 2**22  # malloc itself reuses the pages of smaller results

host_pool = HostPool(capacity=2**29)


class AllocationError(DeviceError, MemoryError):
    """An array is larger than the device can hold in one buffer."""


class Call:
    """The launches of one operation, which run in order, after their operands' events.

    Use it as a context manager. On leaving, the last event is recorded on every device array
    touched, and results for the host are waited for and brought back.
    """

    def __init__(self, queue: Queue, *operands: Any) -> None:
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
        self._event_lists: list[list[cl.Event]] = []
        self._awaited: list[cl.Event] = []
        self._held: list[Any] = []
        self._trace = active.trace
        self._returns: list[tuple[cl.Buffer, NDArray[Any], _Staged | None]] = []

    def __enter__(self) -> Call:
        return self

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        event = self._event
        if event is None:
            return
        record_use(self._event_lists, self._awaited, event)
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
        shared = self.target.shares_host_memory and not self.on_device
        fits_only_packed = operand.nbytes <= self.target.max_allocation < span.nbytes
        if fits_only_packed or (not shared and span.size > _SPARSEST_UPLOAD * operand.size):
            span, offset, strides = host_span(operand.copy(order="K"))
        self.check_size(span.nbytes)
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
            return self._device_view(with_plain_layout(out))
        dtype = out.dtype.newbyteorder("=")
        if not out.size:
            return View(None, 0, out.shape, c_strides(out.shape), dtype)
        self.check_size(out.nbytes)
        direct = is_addressable(out)
        if direct:
            span, offset, strides = host_span(out)
            direct = span.size == out.size
        staging = out if direct else np.empty_like(out, dtype, subok=False)
        if not direct:
            span, offset, strides = host_span(staging)
        if self.target.shares_host_memory:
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
        if not self.on_device:
            self.check_size(size * itemsize)
            memory = host_pool.take(size * itemsize) if size * itemsize >= _POOLED_BYTES else None
            array = np.ndarray(shape, dtype, memory, 0, byte_strides if size else None)
            return array, self.write(array)
        buffer, events = self.result_memory(size * itemsize)
        geometry = geometry_of(shape, byte_strides, dtype, 0)
        result = assemble(Array, self.queue, buffer, events, geometry)
        return result, View(buffer, 0, shape, strides, dtype)

    def result_memory(self, nbytes: int) -> Memory:
        """For a new device array."""
        self.check_size(nbytes)
        return self._allocate(self.target.take_result, nbytes)

    def bytes_of(self, array: Array) -> Any:
        """A device array's buffer, for a kernel that does its own addressing."""
        self._track(array.events)
        return array.base_data

    def temporary(self, nbytes: int) -> cl.Buffer:
        """Pooled memory, with any contents, that lasts until the call's launches are done."""
        self.check_size(nbytes)
        buffer: cl.Buffer = self._allocate(self.target.pool.take, nbytes)[0]
        self._held.append(buffer)
        return buffer

    def launch(
        self, kernel: Kernel, launch: Launch, args: Sequence[Any], flag: cl.Buffer | None = None
    ) -> None:
        """Enqueue a kernel. `flag` is the one of `args` that `has_failed` will be asked about."""
        queue, operation, kernel = self.queue, self._trace.operation, kernel.suited_to(args)
        try:
            event = kernel.enqueue(queue, launch, args, self._waits, operation)
        except cl.MemoryError:  # drivers allocate at first use
            self.target.pool.clear()
            event = kernel.enqueue(queue, launch, args, self._waits, operation)
        self._follow(event, Launched(queue, kernel, launch, args))

    def has_failed(self, flag: cl.Buffer) -> bool:
        """Wait for the launches so far, and say whether one has set this failure flag."""
        failed = self.target.flags.is_set(self.queue, flag, self._waits)
        launches = self._trace.launches
        if failed or not launches or launches[-1].flag is not None:
            self._trace.abandon()
        else:
            launches[-1] = launches[-1]._replace(flag=flag)
        return failed

    def clear(self, buffer: cl.Buffer, nbytes: int) -> None:
        """Set the first `nbytes`, a multiple of 4, to zero."""
        zero = np.zeros(1, np.uint32)
        self._follow(cl.enqueue_fill_buffer(self.queue, buffer, zero, 0, nbytes, self._waits))

    def fetch(self, buffer: cl.Buffer, count: int, dtype: Any) -> NDArray[Any]:
        """Wait for the launches so far, and copy the start of a buffer to the host."""
        self._trace.abandon()
        values = np.empty(count, dtype)
        if count:
            cl.enqueue_copy(self.queue, values, buffer, wait_for=self._waits)
        return values

    def _follow(self, event: cl.Event, launched: Launched | None = None) -> None:
        """Order later commands after this one."""
        if launched is None:
            self._trace.abandon()
        elif self._trace.is_recording:
            self._trace.add(launched)
        self._event = event
        self._awaited += self._waits
        self._waits = [] if self.target.in_order else [event]

    def _allocate(self, take: Callable[[int], Memory], nbytes: int) -> Memory:
        memory = take(nbytes)
        self._track(memory[1])
        if self._trace.is_recording:
            self._trace.allocations.append(Allocation(take, nbytes, memory))
        return memory

    def _track(self, events: list[cl.Event]) -> None:
        self._waits += events
        self._event_lists.append(events)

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

    def check_size(self, nbytes: int) -> None:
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
