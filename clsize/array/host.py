"""The host route: NumPy's function is given NumPy's arrays for ours, and its results become ours.

It serves what has no kernel. On a device that shares the host's memory, NumPy works in that memory.
Any other device's operands are fetched, and those that NumPy changes are sent back.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from clsize import ops
from clsize.array.conversion import convert
from clsize.array.devices import chosen_type, narrowed, queue_for
from clsize.array.host_arrays import UNPLACED, access_of, current_values, hosted, with_access_of
from clsize.compute import transfers
from clsize.compute.foreign import check_context
from clsize.compute.functions import warn
from clsize.compute.targets import host_mode, target_of
from clsize.device.arrays import PyOpenCLArray
from clsize.graph.layouts import layout_of
from clsize.graph.tracing import active
from clsize.graph.values import NUMBERS, Value, byte_bounds
from clsize.graph.views import with_layout
from clsize.model import ArgumentTypeError, NoKernelError

Pairs = Sequence[tuple[Any, Any]]
"""Each operand with what NumPy was given for it. One that is not ours stands for itself."""

_TYPES = frozenset(map(np.dtype, "?bhilqBHILQfdFD"))
_PLAIN_ARRAYS = NUMBERS | {np.ndarray}
_BYTE = np.dtype(np.uint8)

_warned: set[str] = set()


def run(
    kind: type[Value],
    name: str,
    function: Callable[..., Any],
    args: Sequence[Any],
    options: dict[str, Any],
    cause: Exception | None = None,
) -> Any:
    """Call NumPy's `function`. `name` is for messages, and `cause` is why no kernel would do."""
    options = dict(options)
    device, _ = options.pop("device", None), options.pop("like", None)
    operands = operands_in(kind, args, options)
    ours = [x for x in operands.values() if isinstance(x, Value)]
    queue = ours[0]._queue if ours and device is None else queue_for(device)
    if ours or cause:
        _announce(name, ours, queue, cause)
    result, pairs = call(name, function, args, options, operands)
    if not ours and isinstance(result, np.generic):
        return result  # no array was involved, as in one random number
    if options.get("dtype") is not None and getattr(result, "dtype", None) in _TYPES:
        chosen_type(options["dtype"], None, queue)  # a type that is asked for is not narrowed
    return as_ours(kind, queue, result, pairs, options.get("out"))


def operands_in(kind: type[Value], args: Sequence[Any], options: dict[str, Any]) -> dict[int, Any]:
    """The arrays among the arguments, by id, with PyOpenCL's as ours."""
    found = _arrays_in((*args, *options.values()))
    return {id(x): convert(kind, x) if isinstance(x, PyOpenCLArray) else x for x in found}


def call(
    name: str, function: Any, args: Sequence[Any], options: dict[str, Any], operands: dict[int, Any]
) -> tuple[Any, Pairs]:
    """NumPy's own result, and what it was given."""
    ours = {key: x for key, x in operands.items() if isinstance(x, Value)}
    if ours and active.tape is not None:
        active.tape.run(f"{name} runs on the host")
    values, fetched = _on_host(ours)
    before = [each.tobytes() for _, each in fetched]
    named = {key: _replaced(x, values) for key, x in options.items()}
    result = function(*_replaced(args, values), **named)
    for (x, each), old in zip(fetched, before, strict=True):
        if each.tobytes() != old:
            ops.fill(x, each)
    return result, [(x, values.get(key, x)) for key, x in operands.items()]


def _announce(name: str, operands: list[Value], queue: Any, cause: Exception | None) -> None:
    if host_mode() == "never":
        raise cause or NoKernelError(
            f"clsize.array has no kernel for {name}, and CLSIZE_HOST=never keeps it from NumPy"
        )
    for x in operands:
        if x._queue is not queue:
            check_context(target_of(x._queue).context, operands[0]._queue)
    if operands and name not in _warned and not transfers.shares_host_memory(queue):
        _warned.add(name)
        warn(f"{name} runs in NumPy, on copies of its arrays: {cause or 'it has no kernel'}")


def _arrays_in(values: Iterable[Any]) -> Iterator[Any]:
    for x in values:
        if isinstance(x, (list, tuple)):
            if not NUMBERS.issuperset(map(type, x)):
                yield from _arrays_in(x)
        elif isinstance(x, (Value, PyOpenCLArray, np.ndarray)) or hasattr(type(x), "__array__"):
            if not isinstance(x, np.generic):
                yield x
        elif type(x) is slice:
            yield from _arrays_in((x.start, x.stop, x.step))


def _replaced(x: Any, by_id: dict[int, Any]) -> Any:
    """`x` with other objects for those in `by_id`, at any depth. A list without one is kept."""
    if isinstance(x, (list, tuple)):
        if NUMBERS.issuperset(map(type, x)):
            return x
        parts = [_replaced(each, by_id) for each in x]
        if all(map(operator.is_, parts, x)):
            return x
        return parts if isinstance(x, list) else tuple(parts)
    if type(x) is slice:
        return slice(*_replaced((x.start, x.stop, x.step), by_id))
    return by_id.get(id(x), x)


def is_shared(x: Value) -> bool:
    """Whether NumPy is given the array's own memory."""
    x._memory.settle("a call runs on the host")
    return transfers.shares_host_memory(x._queue) and isinstance(x._memory.buffer, cl.Buffer)


def _on_host(operands: dict[int, Value]) -> tuple[dict[int, Any], list[tuple[Value, Any]]]:
    """NumPy's array for each operand's key, and the writable ones that are only copies.

    Operands that share memory on the device share it here too.
    """
    values: dict[int, Any] = {}
    distant: dict[Any, dict[int, Value]] = {}
    for key, x in operands.items():
        if (own := current_values(x)) is None:
            if not x.size:
                own = np.empty(x.shape, x.dtype)
            elif is_shared(x):
                own = transfers.mapped_to_host(x)
            else:
                distant.setdefault(x._memory, {})[key] = x
                continue
            own = with_access_of(x, own)
        values[key] = own
    copies = []
    for memory, group in distant.items():
        ends = [x._offset + end for x in group.values() for end in byte_bounds(x._layout)]
        whole = layout_of((max(ends) - min(ends),), (1,), _BYTE)
        span = transfers.fetch(next(iter(group.values()))._queue, memory, whole, min(ends))
        for key, x in group.items():
            own = np.ndarray(x.shape, x.dtype, span, x._offset - min(ends), x.strides)
            values[key] = with_access_of(x, own)
            copies += [] if x._access else [(x, own)]
    return values, copies


def as_ours(kind: type[Value], queue: Any, result: Any, pairs: Pairs, out: Any = None) -> Any:
    """NumPy's result with our arrays in it. Those of a type that no device has stay NumPy's."""
    if not isinstance(result, np.ndarray):
        if isinstance(result, np.generic):
            return _new_array(kind, queue, result)
        if not isinstance(result, (list, tuple)):
            return result
        parts = [as_ours(kind, queue, each, pairs, out) for each in result]
        return result._make(parts) if hasattr(result, "_make") else type(result)(parts)
    for x, values in pairs:
        if result is values:
            is_out = x is out or (type(out) is tuple and any(x is each for each in out))
            return x if x is not values or is_out else _copied(kind, queue, result)
    if result.base is None:
        return _new_array(kind, queue, result)
    for x, values in pairs:
        if result.base is values or np.may_share_memory(result, values):
            if x is not values and result.size:
                return _view_of(x, values, result)
            break  # it is copied, as `asarray` copies NumPy's arrays
    else:
        if result.flags.forc and not _is_borrowed(result):
            return _new_array(kind, queue, result)
    return _copied(kind, queue, result, result.flags.writeable)


def _copied(kind: type[Value], queue: Any, values: Any, is_writable: bool = True) -> Any:
    """What stays NumPy's is not copied: it may be a view that is written to, or a mapped file."""
    if type(values) is not np.ndarray or values.dtype not in _TYPES:
        return values
    copy = values.copy("K")
    copy.flags.writeable = is_writable
    return _new_array(kind, queue, copy)


def _is_borrowed(values: Any) -> bool:
    """Whether its memory is that of some other object, such as a buffer or a file."""
    while isinstance(values, np.ndarray):
        values = values.base
    return values is not None


def _new_array(kind: type[Value], queue: Any, values: Any) -> Any:
    if type(values) not in _PLAIN_ARRAYS or values.dtype not in _TYPES:
        return values
    if target_of(queue).takes_small_calls:
        return hosted(kind, queue, values)
    x = transfers.upload(kind, queue, np.asarray(values, narrowed(values.dtype, queue)))
    x._access = access_of(values)
    return x


def _view_of(x: Any, values: Any, view: Any) -> Any:
    is_usable = view.dtype is values.dtype or (
        view.dtype in _TYPES and transfers.is_addressable(view)
    )
    if type(view) is np.ndarray and is_usable:
        if values is x._host and x._host_memory is not UNPLACED:
            return hosted(type(x), x._queue, view, x._host_memory)
        moved = view.ctypes.data - values.ctypes.data
        layout = layout_of(view.shape, view.strides, view.dtype, x._offset + moved)
        return with_layout(x, layout, moved, view.flags.writeable)
    raise ArgumentTypeError(
        f"the result is a view as a {type(view).__name__} of {view.dtype}, which a device cannot "
        "hold; take it of a copy, from numpy.asarray(x)"
    )
