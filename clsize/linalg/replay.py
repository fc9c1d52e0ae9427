"""Puts clsize.runtime.replay in front of a function, whatever its arguments and results."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from inspect import signature
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.model import Launch
from clsize.ops.calls import strategy_for
from clsize.runtime.bounded import BoundedDict
from clsize.runtime.programs import Kernel
from clsize.runtime.replay import Key, Replay, describe_call
from clsize.runtime.targets import target_of

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_OPTIONS = frozenset((bool, int, float, str, type(None)))
_ALARM_SLOT = 2  # of a kernel's arguments, as in kernels/linalg/stack.h


class Launched(NamedTuple):
    """What the long way reports of a launch."""

    kernel: Kernel
    launch: Launch
    arguments: list[Any]
    temporaries: list[tuple[Any, int]]
    """Buffers among the arguments whose contents do not matter, and their bytes."""
    silent_alarms: list[cl.Buffer]


class _Recipe(NamedTuple):
    replay: Replay
    silent_alarms: list[cl.Buffer] | None
    outline: Any
    """What to return: the place of an array, or a tuple's type and the outlines of its parts."""


class _Listener(threading.local):
    launches: list[Launched] | None = None


listener = _Listener()
recipes: BoundedDict[Key, _Recipe] = BoundedDict(512)


def replayed(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For a function that launches through BatchCall alone, and whose results are the kernel's."""
    before_out = [*signature(function).parameters, "out"].index("out")

    @wraps(function)
    def call(*args: _Parameters.args, **options: _Parameters.kwargs) -> _Result:
        arrays: list[Array] = []
        key = _split((*args, *options.values()), arrays)
        if key is None or not arrays:
            return function(*args, **options)
        out = args[before_out] if len(args) > before_out else options.get("out")
        key, queue = describe_call(key, arrays, out, options.get("queue"))
        if key is None or not isinstance(queue, cl.CommandQueue):
            return function(*args, **options)
        key += (function, target_of(queue).key, strategy_for(queue, None), *options)
        recipe = recipes.get(key)
        result: Any = _follow(recipe, queue, arrays.copy()) if recipe else None
        if result is None:
            launches: list[Launched] = []
            listener.launches = launches
            try:
                result = function(*args, **options)
            finally:
                listener.launches = None
            if len(launches) == 1 and (recipe := _write_recipe(launches[0], arrays, result)):
                recipes.put(key, recipe)
        return result  # type: ignore[no-any-return]

    return call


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
    replay, silent_alarms, outline = recipe
    if silent_alarms is None:
        return None if replay.run(queue, arrays) is None else _fill_in(outline, arrays)
    try:
        alarm = silent_alarms.pop()
    except IndexError:
        return None
    event = replay.run(queue, arrays, (_ALARM_SLOT, alarm))
    if event is None:
        return None
    raised = np.empty(1, np.int32)
    cl.enqueue_copy(queue, raised, alarm, wait_for=[event])
    if raised[0]:
        return None
    silent_alarms.append(alarm)
    return _fill_in(outline, arrays)


def _write_recipe(launched: Launched, inputs: list[Array], result: Any) -> _Recipe | None:
    kernel, launch, arguments, scratch, silent_alarms = launched
    results = [array for array in _leaves(result) if all(array is not each for each in inputs)]
    arrays = inputs + results
    owners = {id(array.base_data): place for place, array in enumerate(arrays)}
    sizes = {id(buffer): nbytes for buffer, nbytes in scratch}
    places, temporaries = {}, []
    for slot, argument in enumerate(arguments):
        if argument is None or isinstance(argument, bytes) or slot == _ALARM_SLOT:
            continue
        if id(argument) in owners:
            places[slot] = owners[id(argument)]
        elif id(argument) in sizes:
            temporaries.append((slot, sizes[id(argument)]))
        else:
            return None  # a converted input, or a stand-in for `out`
    return _Recipe(
        Replay.record(kernel, launch, arguments, places, results, temporaries),
        None if arguments[_ALARM_SLOT] is None else silent_alarms,
        _outline(result, arrays),
    )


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
