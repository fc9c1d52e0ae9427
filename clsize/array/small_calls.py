"""Sends a call that is too small to repay a launch by the host route, where that copies nothing.

The choice depends on shapes and earlier calls, never on timing, so a script rounds the same way
at each run. If NumPy refuses a call, the kernels' path is left to raise its own error.

The operators and indexing are what loops of small calls consist of. They have short cuts here, in
which every attribute read counts: NumPy's own work takes 50 to 500 ns.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy import ndarray

from clsize.array import host
from clsize.array.devices import queue_for
from clsize.array.host_arrays import SMALL, UNPLACED, current_values, expose
from clsize.compute.memory import Deferred
from clsize.compute.targets import target_of
from clsize.graph.tracing import active
from clsize.graph.values import NUMBERS, Access, Value
from clsize.model import Shape
from clsize.ops.arguments import broadcast

Work = Callable[..., float]
"""From a call's arguments to the number of elements that NumPy could add in the same time."""

_REFUSALS = (TypeError, ValueError, IndexError, OverflowError)
_REALS = NUMBERS - {complex}  # Python's complex would take NumPy's float64 for a float
_PLAIN = NUMBERS | {str, type, slice, type(None), type(...), *map(type, map(np.dtype, NUMBERS))}
_BASIC = frozenset((int, slice, type(None), type(...), np.int32, np.int64))

_BOOL = np.dtype(bool)
_ROW_COST = 24
# A wait lets the device's threads fall asleep. Among large calls, so many launches cost no more.
_LAUNCHES_PER_WAIT = 12
_TINY = 2**11  # for any function, if the operands together cannot broadcast to more than SMALL

_new = object.__new__


def attempt(
    kind: type[Value],
    function: Callable[..., Any],
    work: Work,
    args: Sequence[Any],
    options: dict[str, Any],
    may_follow: bool = True,
) -> Any:
    """The result of NumPy's `function` if the call is small, and else NotImplemented.

    With `may_follow`, a launch that follows its operands' kernels may be preferred to a wait.
    """
    if not active.allows_host or active.trace is not None:
        return NotImplemented
    queue: Any = None
    first: Any = args[0] if args else None
    if (
        type(first) is kind
        and first._host is None
        and first._layout.size > SMALL
        and work in _BY_SIZE
    ):
        target_of(first._queue).small_launches = 0
        return NotImplemented
    if options and "device" in options:
        options = dict(options)
        queue = queue_for(device) if (device := options.pop("device")) is not None else None
    pairs: list[Any] = []
    values = _unwrapped(args, kind, pairs)
    named = _unwrapped(options.values(), kind, pairs) if options else ()
    if values is None or named is None:
        return NotImplemented
    combined, is_tiny, is_ready, is_ours = 1, True, True, False
    for x, own in pairs:
        if x is not own:
            is_ours, queue = True, queue or x._queue
            if x._queue is not queue:
                return NotImplemented
            if own is None or x._host_memory.event is not x._host_memory.seen:
                if _stays_on_device(x):
                    return NotImplemented
                is_ready = False
                continue
        combined *= own.size or 1
        is_tiny &= own.size <= _TINY and combined <= SMALL
    if not is_ours and not target_of(queue := queue or queue_for(None)).takes_small_calls:
        return NotImplemented
    try:
        if not (is_ready and is_ours and is_tiny):
            size, target = work(*args, **options), target_of(queue)
            if size > SMALL:
                target.small_launches = 0
                return NotImplemented
        if not is_ready:
            may_follow &= size > 1 and target.small_launches < _LAUNCHES_PER_WAIT
            if may_follow and any(x is not own and _is_pending(x) for x, own in pairs):
                target.small_launches += 1
                return NotImplemented
            if any(x is not own and current_values(x) is None for x, own in pairs):
                return NotImplemented
            pairs.clear()
            values, named = _unwrapped(args, kind, pairs), _unwrapped(options.values(), kind, pairs)
        result = (
            function(*values, **dict(zip(options, named, strict=True)))
            if named
            else function(*values)
        )
    except _REFUSALS:
        return NotImplemented
    return host.as_ours(kind, queue, result, pairs, options.get("out"))


def _stays_on_device(x: Any) -> bool:
    """Its device takes no small calls, or `jit` has recorded calls on it."""
    is_taped = active.tape is not None and active.trace is None
    is_recorded = is_taped and isinstance(x._memory.home, Deferred)
    return is_recorded or not target_of(x._queue).takes_small_calls


def _is_pending(x: Any) -> bool:
    """Whether a kernel has used it since the host last did. The kernel may have finished."""
    memory = x._memory if x._host is None else x._host_memory
    return memory.event is not None and memory.event is not memory.seen


def _unwrapped(args: Iterable[Any], kind: type[Value], pairs: list[Any]) -> Any:
    """With `_host` in place of each array, or None if an argument is not of a plain kind."""
    values = []
    for x in args:
        own = type(x)
        if own is kind:
            pairs.append((x, x := x._host))
        elif own in _PLAIN:
            pass
        elif own is ndarray:
            pairs.append((x, x))
        elif (own is tuple or own is list or own is range) and len(x) <= SMALL:
            if (parts := _unwrapped(x, kind, pairs)) is None:
                return None
            x = tuple(parts) if own is tuple else parts
        else:
            return None
        values.append(x)
    return values


def shape_of(x: Any) -> Shape:
    """`numpy.shape` would dispatch back to this package, which is slow."""
    if type(x) not in (list, tuple):
        return getattr(x, "shape", ())
    return (len(x), *shape_of(x[0])) if x else (0,)


@lru_cache(1024)
def _cost(*shapes: Shape) -> float:
    """Of one pass over the broadcast shape. NumPy starts a new loop for each row."""
    shape = broadcast(*shapes)
    return prod(shape) + _ROW_COST * prod([n for n in shape if n > 1][:-1])


def largest_size(*args: Any, **options: Any) -> float:
    """The `Work` of most functions."""
    return max([_cost(shape_of(x)) for x in (*args, *options.values())], default=0)


def broadcast_size(*args: Any, out: Any = None, **options: Any) -> float:
    """The `Work` of an element-wise function."""
    shapes = {*map(shape_of, args), shape_of(out[0] if type(out) is tuple else out)} - {()}
    return _cost(*shapes) if len(shapes) != 1 else prod(*shapes)


_BY_SIZE = (largest_size, broadcast_size)  # neither is less than an operand's size


def product_size(x1: Any, x2: Any, *args: Any, **options: Any) -> float:
    """The `Work` of a matrix product. NumPy is quick with one matrix, and slow with a stack."""
    a, b = shape_of(x1), shape_of(x2)
    if len(a) == len(b) == 1:
        return a[0] / 2
    if len(a) > 2 or len(b) > 2:
        return 16 * max(prod(a), prod(b))
    columns = prod(b[1:])
    return max(prod(a) / 32, prod(b) / 32, prod(a[:-1]) * columns, prod(a) * columns / 64)


def unless_infinite(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """For NumPy's floor division, which differs from the standard's at infinity."""
    for x in args:
        is_whole = isinstance(x, (int, np.integer)) or np.asarray(x).dtype.kind in "biu"
        if not is_whole and np.isinf(x).any():
            raise ValueError("it is left to the kernels")
    return function(*args, **options)


def inexact_determinant(a: Any) -> Any:
    """NumPy's goes through logarithms, where our kernel is exact for a few small integers."""
    if shape_of(a)[-1] <= 4:
        raise ValueError("it is left to the kernels")
    return np.linalg.det(a)


def unless_complex(function: Callable[..., Any], x: Any, *args: Any, **options: Any) -> Any:
    """For NumPy's functions whose complex special values are not the standard's."""
    if np.asarray(x).dtype.kind == "c":
        raise ValueError("it is left to the kernels")
    return function(x, *args, **options)


def operator_method(
    on_host: Callable[[Any, Any], Any],
    on_device: Callable[[Any, Any], Any],
    work: Work = broadcast_size,
) -> Callable[[Any, Any], Any]:
    """A binary operator of `Array`, such as `__add__`, `__radd__` or `__iadd__`."""
    most_alike = SMALL if work is broadcast_size else _TINY

    def method(self: Any, other: Any, /) -> Any:
        a = self._host
        if a is None:
            if _stays_on_device(self):
                return on_device(self, other)
        elif (memory := self._host_memory).event is memory.seen and active.allows_host:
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
        for x in (self, other):
            is_large = type(x) is type(self) and x._host is None and x._layout.size > SMALL
            if is_large and (work is broadcast_size or len(x._layout.shape) > 2):
                target_of(self._queue).small_launches = 0
                return on_device(self, other)
        result = attempt(type(self), on_arrays, work, (self, other), {})
        return on_device(self, other) if result is NotImplemented else result

    def on_arrays(a: Any, b: Any) -> Any:
        return on_host(a, np.asarray(b) if type(b) is complex and a.dtype == float else b)

    return method


def unary_method(on_host: Callable[[Any], Any], on_device: Any) -> Callable[[Any], Any]:
    def method(self: Any) -> Any:
        if self._host is None and _stays_on_device(self):
            return on_device(self)
        result = attempt(type(self), on_host, broadcast_size, (self,), {})
        return on_device(self) if result is NotImplemented else result

    return method


def item_getter(on_device: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """`__getitem__`. A view needs no wait, and is of any size."""

    def method(self: Any, key: Any, /) -> Any:
        is_basic = True
        for entry in key if type(key) is tuple else (key,):
            if type(entry) not in _BASIC:
                is_basic = False
        values = self._host
        if values is None or (memory := self._host_memory) is UNPLACED:
            if values is None and _stays_on_device(self):
                return on_device(self, key)
            values = _with_views(self, key) if is_basic else None
            if is_basic and values is None and not _is_element(self, key):
                return on_device(self, key)
        elif memory.event is not memory.seen and _stays_on_device(self):
            return on_device(self, key)
        if is_basic and values is not None:
            try:
                part = values[key]
            except _REFUSALS:
                return on_device(self, key)
            memory = self._host_memory
            if type(part) is not ndarray:
                is_ready = memory.event is memory.seen and active.allows_host
                memory = UNPLACED if is_ready else None
            elif type(values) is not ndarray:
                memory = UNPLACED
            if memory is not None:
                result = _new(type(self))
                result._host = part
                result._host_memory = memory
                result._queue = self._queue
                return result
        result = attempt(type(self), operator.getitem, picked_size, (self, key), {}, False)
        return on_device(self, key) if result is NotImplemented else result

    return method


def item_setter(on_device: Callable[[Any, Any, Any], None]) -> Callable[[Any, Any, Any], None]:
    """`__setitem__`."""

    def method(self: Any, key: Any, value: Any, /) -> None:
        values = self._host
        if values is None:
            if _stays_on_device(self):
                return on_device(self, key, value)
        elif (memory := self._host_memory) is UNPLACED:
            self._place()  # or another thread that does so could miss this write
            return method(self, key, value)
        elif memory.event is memory.seen and active.allows_host:
            if type(value) is type(self):
                new = value._host
                is_ready = (
                    new is not None
                    and (memory := value._host_memory).event is memory.seen
                    and value._queue is self._queue
                )
            else:
                new, is_ready = value, type(value) in NUMBERS
            for entry in key if type(key) is tuple else (key,):
                if type(entry) not in _BASIC:
                    is_ready = False
            try:
                if is_ready and (values.size <= SMALL or values[key].size <= SMALL):
                    values[key] = new
                    return None
            except _REFUSALS:
                pass
            if is_ready:
                return on_device(self, key, value)
        if (
            attempt(type(self), operator.setitem, picked_size, (self, key, value), {})
            is NotImplemented
        ):
            on_device(self, key, value)
        return None

    return method


def _is_element(x: Any, key: Any) -> bool:
    entries = key if type(key) is tuple else (key,)
    return len(entries) == x.ndim and all(isinstance(k, (int, np.integer)) for k in entries)


def _with_views(x: Any, key: Any) -> Any:
    """`x._host`, once `x` lies where views of it can; or None."""
    if x._host is not None:
        if type(key) is int and x._host.ndim == 1:  # an element, which is no view
            return x._host
        x._place()
    if x._host is not None or x._access is Access.SCALAR or active.trace is not None:
        return x._host
    # While kernels use it, its views are most likely for kernels too.
    is_home = x._memory.home is target_of(x._queue).home
    return expose(x) if is_home and not _is_pending(x) else None


def picked_size(x: Any, key: Any, value: Any = None) -> float:
    """The `Work` of indexing: about the size of `x[key]`, or of a mask."""
    entries = key if type(key) is tuple else (key,)
    if _BASIC.issuperset(map(type, entries)):
        return np.empty(x.shape, [])[key].size  # its elements have no bytes
    arrays = [each for each in entries if type(each) not in _BASIC]
    if any(type(each) is bool or getattr(each, "dtype", None) == _BOOL for each in arrays):
        # The kernels take three launches and a wait, unless they only store one number.
        return x.size if value is not None and not shape_of(value) else x.size / 8
    size = broadcast_size(*arrays)
    if any(each is None or each is ... for each in entries):
        return size * x.size / max(min(x.shape, default=1), 1)
    pairs = zip(x.shape, entries, strict=False)
    return (
        size * prod(n for n, each in pairs if type(each) is slice) * prod(x.shape[len(entries) :])
    )
