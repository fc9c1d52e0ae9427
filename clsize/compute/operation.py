"""The way into every public function of ops and linalg: by a replay if one is known."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import signature
from typing import Any, TypeVar

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.compute.docstrings import with_shared_text
from clsize.compute.operands import location_of
from clsize.compute.replay import Replay, Trace, active
from clsize.compute.targets import Target, target_of
from clsize.device import state

ALL_POSITIONAL = 2**30
"""More than any function has arguments."""

_NUMBERS = (float, int, complex, np.number, np.bool_)
_PLAIN = frozenset((bool, int, float, str, type(None)))

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Key = tuple[Any, ...]


def built_in(inputs: int = 0) -> Callable[[_Function], _Function]:
    """Decorate a public function, whose results must come from `Call`s or from others like it.

    Its launches carry its name, calls on device arrays are replayed, and its docstring gains the
    shared text. A number among its first `inputs` arguments is an operand that the kernel takes by
    value, so it may differ in a replay. Any other number is an option, and must be the same.
    """
    return partial(_wrapped, inputs=inputs)


def _wrapped(function: Callable[..., Any], inputs: int) -> Any:
    name = f"{function.__module__.split('.')[1]}.{function.__qualname__.split('.')[0]}"
    parameters = signature(function).parameters
    positions = {
        label: position
        for position, (label, parameter) in enumerate(parameters.items())
        if parameter.kind is not parameter.KEYWORD_ONLY
    }
    out_position = positions.get("out", ALL_POSITIONAL)

    def describe(
        args: _Key, options: dict[str, Any], arrays: list[Array], numbers: dict[int, Any] | None
    ) -> _Key | None:
        """All that a plan can learn from the arguments; None unless they can be replayed.

        Arrays are collected, and so are the numbers that go by value, under their positions.
        """
        key: _Key = ()
        index = -1
        for value in (*args, *options.values()) if options else args:
            index += 1
            kind = type(value)
            if kind is Array:
                for other in arrays:  # a replay tells arrays apart by their buffers
                    if other is value:
                        key += (None,)
                        break
                    key += (other.base_data is value.base_data,)
                else:
                    key += value.shape, value.strides, value.dtype, value.offset
                    arrays.append(value)
                continue
            if numbers is not None and isinstance(value, _NUMBERS):
                named = index - len(args)
                position = index if named < 0 else positions.get([*options][named], inputs)
                if position < inputs:
                    numbers[position] = value
                    key += (kind,)
                    continue
            if kind in _PLAIN or callable(value) or isinstance(value, (np.dtype, np.generic)):
                key += kind, value
            elif isinstance(value, cl.CommandQueue):
                key += (kind,)
            elif isinstance(value, tuple) and (parts := describe(value, {}, arrays, None)):
                key += kind, parts
            else:
                return None
        return key

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        outer = active.trace
        if outer.is_recording:  # the function that called this one is to be replayed as a whole
            return _traced(outer, function, args, options)
        operation = outer.operation or name
        arrays: list[Array] = []
        numbers: dict[int, Any] = {}
        key = describe(args, options, arrays, numbers if inputs else None)
        queue = options.get("queue") or (arrays[0].queue if arrays else None)
        is_new = False
        if key is not None and arrays and isinstance(queue, cl.CommandQueue):
            known = state.state_of(queue)
            target = known.parts.get(Target) or target_of(queue)
            key += (function, known.strategy or state.installed_strategy, *options)
            for array in arrays:
                if array.queue is not queue:
                    key += tuple([each.queue is queue or each.context for each in arrays])
                    break
            out = args[out_position] if len(args) > out_position else options.get("out")
            if type(out) is Array and out.size and len(arrays) > 1:
                key += _distances(arrays, out)
            try:
                replay = target.replays[key]  # None if such a call cannot be replayed
            except KeyError:
                is_new = True
            except TypeError:  # a strategy that cannot be hashed
                pass
            else:
                result = replay and replay.run(queue, target, arrays, numbers, operation)
                if result is not None:
                    return result
        trace = Trace(operation, is_new)
        result = _traced(trace, function, args, options)
        if is_new:
            replay = None
            if trace.launched and trace.launched.queue is queue:
                replay = Replay(trace.launched, arrays, sorted(numbers), result)
            target.replays.put(key, replay if replay and replay.is_complete else None)
        return result

    call.__doc__ = with_shared_text(function.__doc__, parameters)
    return call


def _traced(trace: Trace, function: Callable[..., Any], args: Any, options: Any) -> Any:
    outer, active.trace = active.trace, trace
    try:
        return function(*args, **options)
    finally:
        active.trace = outer


def _distances(arrays: list[Array], out: Array) -> _Key:
    """How far each array's buffer lies from that of `out`, if they share an allocation."""
    root, start = location_of(out.base_data)
    distances: _Key = ()
    for array in arrays:
        if array is not out and array.size:
            own_root, own_start = location_of(array.base_data)
            distances += (own_start - start if own_root == root else None,)
    return distances
