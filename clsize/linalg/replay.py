"""Puts clsize.compute.replay in front of a function, whatever its arguments and results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from inspect import signature
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.compute.operation import operation
from clsize.compute.replay import Key, Launched, Replay, describe_call, is_buffer, listener
from clsize.compute.targets import target_of
from clsize.device import state
from clsize.ops.tuning import memory_of

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_OPTIONS = frozenset((bool, int, float, str, type(None)))


class _Recipe(NamedTuple):
    replay: Replay
    alarms: tuple[int, list[cl.Buffer]] | None
    outline: Any
    """What to return: the place of an array, or a tuple's type and the outlines of its parts."""


def replayed(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For a function that launches through BatchCall or clsize.ops, and returns their results."""
    before_out = [*signature(function).parameters, "out"].index("out")

    @wraps(function)
    def call(*args: _Parameters.args, **options: _Parameters.kwargs) -> Any:
        arrays: list[Array] = []
        key = _split((*args, *options.values()), arrays)
        if key is None or not arrays or listener.heard is not None:
            return function(*args, **options)
        out = args[before_out] if len(args) > before_out else options.get("out")
        key, queue = describe_call(key, arrays, out, options.get("queue"))
        if key is None or queue is None:
            return function(*args, **options)
        key += (function, state.installed_strategy, *options)
        recipes = memory_of(target_of(queue)).replays
        if key in recipes:  # as None, if such a call takes more than one launch
            recipe = recipes.get(key)
            result = recipe and _follow(recipe, queue, arrays)
            return function(*args, **options) if result is None else result
        heard = listener.heard = []
        try:
            result = function(*args, **options)
        finally:
            listener.heard = None
        recipes.put(key, _write_recipe(heard, arrays, result))
        return result

    return operation(call)


def _split(values: Iterable[Any], arrays: list[Array]) -> Key | None:
    """Collect the arrays, and give a key for the rest; None if a value is of another kind."""
    key: Key = ()
    for value in values:
        kind = type(value)
        if kind is Array:
            key += (kind,)
            for other in arrays:  # a recipe tells operands apart by their buffers
                key += (other.base_data is value.base_data,)
            arrays.append(value)
        elif kind in _OPTIONS:
            key += (kind, value)
        elif isinstance(value, tuple) and (parts := _split(value, arrays)):
            key += (parts,)
        elif isinstance(value, cl.CommandQueue):
            key += (kind,)
        else:
            return None
    return key


def _follow(recipe: _Recipe, queue: cl.CommandQueue, arrays: list[Array]) -> Any:
    """The result, or None if the long way must be taken after all, as it is to name a failure."""
    replay, alarms, outline = recipe
    if alarms is None:
        return None if replay.run(queue, arrays) is None else _fill_in(outline, arrays)
    slot, silent = alarms
    alarm = take_alarm(silent, queue)
    event = replay.run(queue, arrays, (slot, alarm))
    if event is None:
        return None
    raised = np.empty(1, np.int32)
    cl.enqueue_copy(queue, raised, alarm, wait_for=[event])
    if raised[0]:
        return None
    silent.append(alarm)
    return _fill_in(outline, arrays)


def take_alarm(silent: list[cl.Buffer], queue: cl.CommandQueue) -> cl.Buffer:
    """A buffer that holds 0. Putting it back in `silent` while it still does saves a fill."""
    try:
        return silent.pop()
    except IndexError:
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(queue.context, flags, hostbuf=np.zeros(1, np.int32))


def _write_recipe(heard: list[Launched | None], inputs: list[Array], result: Any) -> _Recipe | None:
    if len(heard) != 1 or (launched := heard[0]) is None:
        return None
    results = [array for array in _leaves(result) if all(array is not each for each in inputs)]
    arrays = inputs + results
    buffers = {slot: arg for slot, arg in enumerate(launched.args) if is_buffer(arg)}
    if launched.alarms:
        del buffers[launched.alarms[0]]
    # Arrays on one buffer may each have their own events, so a slot is paired with them all.
    places = [
        (slot, place)
        for slot, buffer in buffers.items()
        for place, array in enumerate(arrays)
        if array.base_data is buffer
    ]
    replay = Replay.record(launched, places, results)
    if {slot for slot, _ in (*places, *replay.temporaries)} != buffers.keys():
        return None  # a converted input, or a stand-in for `out`
    return _Recipe(replay, launched.alarms, _outline(result, arrays))


def _leaves(result: Any) -> Iterator[Array]:
    if isinstance(result, tuple):
        for part in result:
            yield from _leaves(part)
    else:
        yield result


def _outline(result: Any, arrays: list[Array]) -> Any:
    if isinstance(result, tuple):
        return type(result), [_outline(part, arrays) for part in result]
    return next(place for place, array in enumerate(arrays) if array is result)


def _fill_in(outline: Any, arrays: list[Array]) -> Any:
    if isinstance(outline, int):
        return arrays[outline]
    kind, parts = outline
    return tuple.__new__(kind, [_fill_in(part, arrays) for part in parts])
