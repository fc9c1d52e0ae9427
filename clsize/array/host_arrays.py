"""Arrays as NumPy sees them, on a device that shares the host's memory.

A small call must cost little more than NumPy's, so its result holds only NumPy's result. It gets a
layout, and a place in the device's memory, when something first asks for them.
"""

import threading
from typing import Any

import numpy as np

from clsize.compute import host_memory, transfers
from clsize.compute.memory import Memory, memory_of
from clsize.compute.targets import target_of
from clsize.device.events import is_over
from clsize.graph.layouts import layout_of
from clsize.graph.tracing import active
from clsize.graph.values import Access, V, Value
from clsize.model import Shape

SMALL = 2**16
"""NumPy adds this many elements in about the time that a launch takes."""

UNPLACED = memory_of(None, [])
"""Stands for the memory of an array that only NumPy holds. Such an array has no views."""
UNPLACED.seen = None

_lock = threading.RLock()


class _FilledIn:
    """An attribute that `HostValue._place` sets on the instance, which then hides this."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, x: Any, owner: type) -> Any:
        if x is None:
            return self
        if self._name == "_access":  # reading it is no reason to move the elements
            return access_of(x._host)
        x._place()
        return getattr(x, self._name)


class HostValue(Value):
    """`_host`, unless None, is the array as NumPy's array or scalar, and lies in `_host_memory`.

    Its elements may be used while `_host_memory.event is _host_memory.seen`, if
    `active.allows_host`.
    """

    __slots__ = ("__dict__", "_host_memory")
    _host_memory: Memory

    _memory = _FilledIn()
    _layout: Any = _FilledIn()
    _offset: Any = _FilledIn()
    _access: Any = _FilledIn()

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._layout.shape if self._host is None else self._host.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._layout.dtype if self._host is None else self._host.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._layout.shape) if self._host is None else self._host.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._layout.size if self._host is None else self._host.size

    def _place(self) -> None:
        with _lock:
            values, memory, offset = self._host, self._host_memory, 0
            if values is None:  # another thread has just placed it
                return
            self._access = self._access
            if memory is UNPLACED:
                memory = self._move(np.asarray(values))
            elif values.size and type(values) is np.ndarray:
                offset = values.ctypes.data - host_memory.address_of(self._queue, memory)
            self._memory, self._offset = memory, offset
            self._layout = layout_of(values.shape, values.strides, values.dtype, offset)

    def _move(self, values: Any) -> Memory:
        """Copy the elements, which are dense, into memory of the device. It does not wait."""
        queue, target = self._queue, target_of(self._queue)
        target.check_size(values.nbytes)
        memory = target.pool.take(values.nbytes)
        event = memory.event
        if not ((event is None or is_over(event)) and memory.mark_seen(event)):
            # The block is still in use, so the driver fills a new buffer.
            memory, self._host = transfers.upload(Value, queue, values)._memory, None
            return memory
        layout = layout_of(values.shape, values.strides, values.dtype)
        own = host_memory.elements(queue, memory, layout, 0)
        own[...] = values
        self._host_memory, self._host = memory, with_access_of(self, own)
        return memory


def access_of(values: Any) -> Access:
    if type(values) is not np.ndarray:
        return Access.SCALAR
    return Access.WRITABLE if values.flags.writeable else Access.READ_ONLY


def with_access_of(x: Value, values: Any) -> Any:
    """NumPy's array of the elements of `x`, made read-only or a scalar if `x` is."""
    if x._access is Access.SCALAR:
        return values[()]
    if x._access:
        values.flags.writeable = False
    return values


def hosted(kind: type[V], queue: Any, values: Any, memory: Memory = UNPLACED) -> V:
    """Takes over a scalar or a dense array that nothing else holds; or a view of `memory`."""
    x: Any = object.__new__(kind)
    x._host, x._host_memory, x._queue = values, memory, queue
    return x


def current_values(x: Any) -> Any:
    """`x` as NumPy's own array or scalar, with no copy; or else None. It waits."""
    if not active.allows_host:
        return None
    values = x._host
    if values is not None and x._host_memory.event is x._host_memory.seen:
        return values
    if not isinstance(x, HostValue) or not target_of(x._queue).takes_small_calls:
        return None
    if not host_memory.catch_up(x._queue, x._memory):
        return None
    return values if values is not None else expose(x)


def expose(x: Any) -> Any:
    """Set `_host` for an array that is at home in its queue. Only a scalar's elements are read."""
    values = host_memory.elements(x._queue, x._memory, x._layout, x._offset)
    x._host_memory, x._host = x._memory, with_access_of(x, values)
    return x._host
