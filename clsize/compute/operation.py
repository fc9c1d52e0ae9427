"""The way into the public functions of ops, linalg and array: by a replay if one is known."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import signature
from typing import Any, TypeVar

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.compute.arrays import DeviceArray, call_on_pyopencl, check_writable
from clsize.compute.docstrings import with_shared_text
from clsize.compute.operands import location_of
from clsize.compute.replay import MISSED, NotReplayableError, Replay, Trace, active
from clsize.compute.targets import Target, target_of
from clsize.device import state
from clsize.device.queues import check_not_forked

ALL_POSITIONAL = 2**30
"""More than any function has arguments."""

_NUMBERS = (float, int, complex, np.number, np.bool_)
_LONGEST_TUPLE = 32
_Queue = cl.CommandQueue
_PLAIN = frozenset((bool, int, float, str, type(None)))

_Function = TypeVar("_Function", bound=Callable[..., Any])


def built_in(inputs: int = 0) -> Callable[[_Function], _Function]:
    """Decorate a public function of ops or linalg, as `replayed` does.

    It is given PyOpenCL's arrays in place of `clsize.array`'s, whose kind its results then take.
    Its docstring gains the shared text.
    """

    def decorate(function: Any) -> Any:
        call = _wrapped(function, partial(call_on_pyopencl, function), inputs)
        call.__doc__ = with_shared_text(function.__doc__, signature(function).parameters)
        return call

    return decorate


def replayed(inputs: int = 0) -> Callable[[_Function], _Function]:
    """Decorate a function whose work is all done by `Call`s, or by other such functions.

    Its launches carry its name, and calls on device arrays are replayed. A number among its first
    `inputs` arguments is an operand that a kernel takes by value, so it may differ in a replay.
    Any other number is an option, and must be the same. Only an argument named `out` is checked
    for overlap with the others.
    """
    return lambda function: _wrapped(function, function, inputs)


def _wrapped(function: Callable[..., Any], body: Callable[..., Any], inputs: int) -> Any:
    name = f"{function.__module__.split('.')[1]}.{function.__qualname__.split('.')[0].strip('_')}"
    positions = {
        label: position
        for position, (label, parameter) in enumerate(signature(function).parameters.items())
        if parameter.kind is not parameter.KEYWORD_ONLY
    }
    out_position = positions.get("out", ALL_POSITIONAL)

    def position_of(index: int, args: Any, options: dict[str, Any]) -> int:
        """The position of the parameter that a call gave by name."""
        named = index - len(args)
        return positions.get([*options][named], inputs) if named < len(options) else inputs

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        if options or len(args) > out_position:
            out = args[out_position] if len(args) > out_position else options.get("out")
            if isinstance(out, DeviceArray) and out._access:
                check_writable(out)
        outer = active.trace
        if outer.is_recording:  # the function that called this one is to be replayed as a whole
            return body(*args, **options)
        operation = outer.operation or name
        # The key is all that a plan can learn from the arguments. It is made here, without
        # helpers, because this is much of the cost of a small call.
        key: list[Any]
        if options:
            queue, values, key = options.get("queue"), [*args, *options.values()], [*options]
        else:
            queue, values, key = None, [*args], []
        arrays: list[Any] = []
        buffers: list[Any] = []
        event_lists: list[list[cl.Event]] = []
        numbers: dict[int, Any] = {}
        index = -1
        for value in values:
            index += 1
            kind = type(value)
            if kind is Array:
                buffer, own_queue = value.base_data, value.queue
                event_lists.append(value.events)
                key += value.shape, value.strides, value.dtype, value.offset, type(buffer)
            elif isinstance(value, DeviceArray):
                buffer, own_queue = value._buffer, value._queue
                event_lists.append(value._events)
                key += value._geometry, type(buffer)
            else:
                key.append(kind)
                if inputs and isinstance(value, _NUMBERS):
                    position = index if index < len(args) else position_of(index, args, options)
                    if position < inputs:
                        numbers[position] = value
                        continue
                if kind in _PLAIN or callable(value) or isinstance(value, (np.dtype, np.generic)):
                    key.append(value)
                elif isinstance(value, tuple) and len(value) <= _LONGEST_TUPLE:
                    key.append(len(value))
                    values += value
                elif not isinstance(value, _Queue):
                    return _traced(Trace(operation, False), body, args, options)
                continue
            if own_queue is not queue:
                if queue is None and not arrays:
                    queue = own_queue
                else:
                    key.append(value.context if kind is Array else own_queue._clsize.context)
            for other in buffers:
                if other is buffer:  # a replay tells arrays apart by their buffers
                    _describe_sharing(value, buffer, arrays, buffers, key)
                    break
            arrays.append(value)
            buffers.append(buffer)
        if not (arrays and isinstance(queue, _Queue)):
            return _traced(Trace(operation, False), body, args, options)

        check_not_forked()
        known = getattr(queue, "_clsize", None) or state.state_of(queue)
        target = known.parts.get(Target) or target_of(queue)
        key += function, known.strategy or state.installed_strategy
        if options or index >= out_position:
            out = args[out_position] if len(args) > out_position else options.get("out")
            if out is not None:
                _describe_overlap(out, buffers, key)
        try:
            replay = target.replays[tuple(key)]  # None if such a call cannot be replayed
        except KeyError:
            replay = MISSED
        except TypeError:  # a strategy that cannot be hashed
            replay = None
        if replay is MISSED:
            trace = Trace(operation, True)
            result = _traced(trace, body, args, options)
            target.replays.put(tuple(key), _replay_of(trace, queue, arrays, numbers, result))
            return result
        if replay:
            result = replay.run(queue, target, arrays, buffers, event_lists, numbers, operation)
            if result is not MISSED:
                return result
        return _traced(Trace(operation, False), body, args, options)

    return call


def _describe_sharing(array: Any, buffer: Any, arrays: Any, buffers: Any, key: list[Any]) -> None:
    for other, its_buffer in zip(arrays, buffers):  # noqa: B905 (strict costs time)
        key += its_buffer is buffer, other is array


def _describe_overlap(out: Any, buffers: list[Any], key: list[Any]) -> None:
    """Add how far each buffer lies from that of `out`, if they share an allocation."""
    written = out._buffer if isinstance(out, DeviceArray) else getattr(out, "base_data", None)
    if written is not None:
        root, start = location_of(written)
        for buffer in buffers:
            if buffer is not written and buffer is not None:
                known = getattr(buffer, "_clsize", None)
                own_root, own_start = known.location if known else location_of(buffer)
                key.append(own_start - start if own_root == root else None)


def _traced(trace: Trace, function: Callable[..., Any], args: Any, options: Any) -> Any:
    outer, active.trace = active.trace, trace
    try:
        return function(*args, **options)
    finally:
        active.trace = outer


def _replay_of(
    trace: Trace, queue: Any, arrays: list[Any], numbers: dict[int, Any], result: Any
) -> Replay | None:
    try:
        return Replay(trace, queue, arrays, sorted(numbers), result) if trace.is_recording else None
    except NotReplayableError:
        return None
