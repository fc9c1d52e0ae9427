"""Sends a call that is too small to repay a launch by the host route, where that copies nothing.

The choice depends on shapes and never on timing, so a script rounds the same way at each run. If
NumPy refuses a call, the kernels' path is left to raise its own error.

The operators and indexing are what loops of small calls consist of. They have short cuts here, in
which every attribute read counts: NumPy's own work takes 50 to 500 ns.
"""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy import ndarray

from clsize.array import host
from clsize.array.devices import queue_for
from clsize.array.host_arrays import SMALL, UNPLACED, current_values, expose
from clsize.compute.targets import target_of
from clsize.graph.tracing import active
from clsize.graph.values import NUMBERS, Access, Value

Work = Callable[..., float]
"""From a call's arguments to the number of elements that NumPy could add in the same time."""

_REFUSALS = (TypeError, ValueError, IndexError, OverflowError)
_REALS = NUMBERS - {complex}  # Python's complex would take NumPy's float64 for a float
_PLAIN = NUMBERS | {str, type, slice, type(None), type(...), *map(type, map(np.dtype, NUMBERS))}
_BASIC = frozenset((int, slice, type(None), type(...), np.int32, np.int64))

_new = object.__new__


def attempt(
    kind: type[Value],
    function: Callable[..., Any],
    work: Work | None,
    args: Sequence[Any],
    options: dict[str, Any],
) -> Any:
    """The result of NumPy's `function`, or NotImplemented. `work` defaults to the largest size."""
    first: Any = args[0] if args else None
    if type(first) is kind and not target_of(first._queue).takes_small_calls:
        return NotImplemented
    if active.tape is not None or active.trace is not None:
        return NotImplemented
    device = None
    if "device" in options:
        options = dict(options)
        device = options.pop("device")
    arrays: list[Any] = []
    size = _largest((*args, *options.values()) if options else args, kind, arrays)
    try:
        if size is None or (size if work is None else work(*args, **options)) > SMALL:
            return NotImplemented
        queue = None if device is None else queue_for(device)
        pairs, by_id = [], {}
        for x in arrays:
            values = x
            if type(x) is kind:
                queue = queue or x._queue
                values = by_id[id(x)] = current_values(x) if x._queue is queue else None
                if values is None:
                    return NotImplemented
            pairs.append((x, values))
        if not by_id and not target_of(queue := queue or queue_for(None)).takes_small_calls:
            return NotImplemented
        out = options.get("out")
        if by_id:
            args = [by_id[id(x)] if type(x) is kind else host.replaced(x, by_id) for x in args]
            options = options and {key: host.replaced(x, by_id) for key, x in options.items()}
        result = function(*args, **options)
    except _REFUSALS:
        return NotImplemented
    return host.as_ours(kind, queue, result, pairs, out)


def _largest(values: Iterable[Any], kind: type[Value], arrays: list[Any]) -> int | None:
    """The size of the largest array or list, or None if a value is not of a plain kind."""
    largest = 0
    for x in values:
        own = type(x)
        if own is kind or own is ndarray:
            arrays.append(x)
            size = x.size
        elif own in _PLAIN:
            continue
        elif own is tuple or own is list or own is range:
            size = _largest(x, kind, arrays) if len(x) <= SMALL else None
            if size is None:
                return None
            size = max(size, len(x))
        else:
            return None
        if size > largest:
            largest = size
    return largest


def broadcast_size(*args: Any, out: Any = None, **options: Any) -> int:
    """The `Work` of an element-wise function."""
    shapes = {getattr(x, "shape", ()) if type(x) is not list else np.shape(x) for x in (*args, out)}
    shapes.discard(())
    return prod(np.broadcast_shapes(*shapes) if len(shapes) > 1 else shapes.pop() if shapes else ())


def product_size(x1: Any, x2: Any, *args: Any, **options: Any) -> int:
    """The `Work` of a matrix product. NumPy is quick with one matrix, and slow with a stack."""
    a, b = (x.shape if hasattr(x, "shape") else np.shape(x) for x in (x1, x2))
    largest = max(prod(a), prod(b), prod(a[:-1]) * prod(b[1:][-1:]))
    return largest * 16 if max(len(a), len(b)) > 2 else largest


def operator_method(
    on_host: Callable[[Any, Any], Any],
    on_device: Callable[[Any, Any], Any],
    work: Work = broadcast_size,
) -> Callable[[Any, Any], Any]:
    """A binary operator of `Array`, such as `__add__`, `__radd__` or `__iadd__`."""
    most_alike = SMALL if work is broadcast_size else SMALL // 16

    def method(self: Any, other: Any, /) -> Any:
        a = self._host
        if a is None:
            if not target_of(self._queue).takes_small_calls:
                return on_device(self, other)
        elif (memory := self._host_memory).event is memory.seen and active.tape is None:
            kind = type(self)
            if type(other) is kind:
                b = other._host
                is_ready = (
                    b is not None
                    and (memory := other._host_memory).event is memory.seen
                    and other._queue is self._queue
                    and (a.size * b.size <= SMALL or (a.size <= most_alike and a.shape == b.shape))
                )
            else:
                b, is_ready = other, type(other) in _REALS and a.size <= SMALL
            if is_ready:
                try:
                    values = on_host(a, b)
                except _REFUSALS:
                    return on_device(self, other)
                if values is a:
                    return self
                result = _new(kind)
                result._host = values
                result._host_memory = UNPLACED
                result._queue = self._queue
                return result
        result = attempt(type(self), on_arrays, work, (self, other), {})
        return on_device(self, other) if result is NotImplemented else result

    def on_arrays(a: Any, b: Any) -> Any:
        return on_host(a, np.asarray(b) if type(b) is complex and a.dtype == float else b)

    return method


def unary_method(on_host: Callable[[Any], Any], on_device: Any) -> Callable[[Any], Any]:
    def method(self: Any) -> Any:
        result = attempt(type(self), on_host, None, (self,), {})
        return on_device(self) if result is NotImplemented else result

    return method


def item_getter(on_device: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """`__getitem__`. A view needs no wait, and is of any size."""

    def method(self: Any, key: Any, /) -> Any:
        is_basic = type(key) in _BASIC or (type(key) is tuple and _BASIC.issuperset(map(type, key)))
        values = self._host
        if values is None or self._host_memory is UNPLACED:
            if values is None and not target_of(self._queue).takes_small_calls:
                return on_device(self, key)
            values = _with_views(self, key) if is_basic else None
        if is_basic and values is not None:
            try:
                part = values[key]
            except _REFUSALS:
                return on_device(self, key)
            memory = self._host_memory
            if type(part) is not ndarray:
                is_ready = memory.event is memory.seen and active.tape is None
                memory = UNPLACED if is_ready else None
            elif type(values) is not ndarray:
                memory = UNPLACED
            if memory is not None:
                result = _new(type(self))
                result._host = part
                result._host_memory = memory
                result._queue = self._queue
                return result
        result = attempt(type(self), _get, picked_size, (self, key), {})
        return on_device(self, key) if result is NotImplemented else result

    return method


def item_setter(on_device: Callable[[Any, Any, Any], None]) -> Callable[[Any, Any, Any], None]:
    """`__setitem__`."""

    def method(self: Any, key: Any, value: Any, /) -> None:
        values = self._host
        if values is None:
            if not target_of(self._queue).takes_small_calls:
                return on_device(self, key, value)
        elif (memory := self._host_memory) is UNPLACED:
            self._place()  # or another thread that does so could miss this write
            return method(self, key, value)
        elif (
            memory.event is memory.seen
            and active.tape is None
            and (type(key) in _BASIC or (type(key) is tuple and _BASIC.issuperset(map(type, key))))
        ):
            if type(value) is type(self):
                new = value._host
                is_ready = (
                    new is not None
                    and (memory := value._host_memory).event is memory.seen
                    and value._queue is self._queue
                )
            else:
                new, is_ready = value, type(value) in NUMBERS
            try:
                if is_ready and (values.size <= SMALL or values[key].size <= SMALL):
                    values[key] = new
                    return None
            except _REFUSALS:
                pass
            if is_ready:
                return on_device(self, key, value)
        if attempt(type(self), _set, picked_size, (self, key, value), {}) is NotImplemented:
            on_device(self, key, value)
        return None

    return method


def _with_views(x: Any, key: Any) -> Any:
    """`x._host`, once `x` lies where views of it can; or None."""
    if x._host is not None:
        if type(key) is int and x._host.ndim == 1:  # an element, which is no view
            return x._host
        x._place()
    if x._host is not None or x._access is Access.SCALAR or active.trace is not None:
        return x._host
    return expose(x) if x._memory.home is target_of(x._queue).home else None


def _get(values: Any, key: Any) -> Any:
    return values[key]


def _set(values: Any, key: Any, value: Any) -> None:
    values[key] = value


def picked_size(x: Any, key: Any, value: Any = None) -> float:
    """The `Work` of indexing: about the size of `x[key]`, or of a mask."""
    entries = key if type(key) is tuple else (key,)
    if _BASIC.issuperset(map(type, entries)):
        return np.empty(x.shape, [])[key].size  # its elements have no bytes
    arrays = [each for each in entries if type(each) not in _BASIC]
    size = broadcast_size(*arrays)
    if any(type(each) is bool or getattr(each, "dtype", None) == np.bool_ for each in arrays):
        return max(size, x.size)
    if any(each is None or each is ... for each in entries):
        return size * x.size / max(min(x.shape, default=1), 1)
    pairs = zip(x.shape, entries, strict=False)
    return (
        size * prod(n for n, each in pairs if type(each) is slice) * prod(x.shape[len(entries) :])
    )
