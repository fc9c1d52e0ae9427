"""A short cut for calls on device arrays that repeat.

Checks and planning take longer than a GPU needs for 64 MB of small matrices, yet depend only on
the arguments' layouts. A call that came to one launch is remembered by those, and the next one
like it only changes the buffers.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.model import Launch
from clsize.ops.calls import strategy_for
from clsize.runtime.arrays import new_array, overlaps, record_use
from clsize.runtime.bounded import BoundedDict
from clsize.runtime.programs import Kernel
from clsize.runtime.queues import check_not_forked
from clsize.runtime.targets import target_of

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_OPTIONS = frozenset((bool, int, float, str, type(None)))
ALARM_SLOT = 2
"""Of a kernel's arguments, as in kernels/linalg/stack.h."""


class Launched(NamedTuple):
    """What the long way reports of a launch."""

    kernel: Kernel
    launch: Launch
    arguments: list[Any]
    temporaries: list[tuple[Any, int]]
    """Buffers among the arguments whose contents do not matter, and their bytes."""
    silent_alarms: list[cl.Buffer]


class _Recipe(NamedTuple):
    kernel: Kernel
    launch: Launch
    arguments: tuple[Any, ...]
    arrays: tuple[tuple[int, int], ...]
    """An argument's number, and its array's place among the inputs and then the new results."""
    results: tuple[tuple[Any, ...], ...]
    temporaries: tuple[tuple[int, int], ...]
    silent_alarms: list[cl.Buffer] | None
    outline: Any
    """What to return: the place of an array, or a tuple's type and the outlines of its parts."""


class _Listener(threading.local):
    launches: list[Launched] | None = None


listener = _Listener()
recipes: BoundedDict[tuple[Any, ...], _Recipe] = BoundedDict(512)


def replayed(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For a function that launches through BatchCall alone, and whose results are the kernel's."""

    @wraps(function)
    def call(*args: _Parameters.args, **options: _Parameters.kwargs) -> _Result:
        arrays: list[Array] = []
        queue: Any = options.get("queue")
        key = _describe((*args, *options.values()), arrays)
        if key is None or not arrays:
            return function(*args, **options)
        queue = arrays[0].queue if queue is None else queue
        if queue is None or any(array.queue is not queue for array in arrays):
            return function(*args, **options)
        check_not_forked()
        key = (function, target_of(queue).key, strategy_for(queue, None), *options, *key)
        recipe = recipes.get(key)
        result: Any = _follow(recipe, queue, arrays) if recipe else None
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


def _describe(values: Iterable[Any], arrays: list[Array]) -> tuple[Any, ...] | None:
    """All that a plan can depend on, or None if a value is of another kind. Collects the arrays."""
    key: tuple[Any, ...] = ()
    for value in values:
        kind = type(value)
        if kind is Array:
            shared = [other.base_data is value.base_data for other in arrays]
            key += (value.shape, value.strides, value.dtype, value.offset, *shared)
            arrays.append(value)
        elif kind in _OPTIONS:
            key += (kind, value)
        elif isinstance(value, tuple) and (parts := _describe(value, arrays)):
            key += (parts,)
        elif isinstance(value, cl.CommandQueue):
            key += (kind,)
        else:
            return None
    return key


def _follow(recipe: _Recipe, queue: cl.CommandQueue, inputs: list[Array]) -> Any:
    """The result, or None if the long way must be taken after all."""
    if not recipe.results:
        out = inputs[recipe.outline]
        if any(overlaps(out, other) for other in inputs if other is not out):
            return None
    target = target_of(queue)
    arrays = inputs + [new_array(queue, target, *form) for form in recipe.results]
    histories = [array.events for array in arrays]
    buffers: tuple[Any, ...] = ()
    for slot, place in recipe.arrays:
        buffers += (slot, arrays[place].base_data)
    for slot, nbytes in recipe.temporaries:
        buffer, events = target.pool.take(nbytes)
        buffers += (slot, buffer)
        histories.append(events)
    waits = [event for events in histories for event in events]
    try:
        if recipe.silent_alarms is not None:
            alarm = recipe.silent_alarms.pop()
            buffers += (ALARM_SLOT, alarm)
        event = recipe.kernel.enqueue_again(
            queue, recipe.launch, recipe.arguments, buffers, (), waits
        )
    except (IndexError, cl.MemoryError):
        return None
    record_use(histories, waits, event)
    queue.flush()  # or another queue that waits for the event may hang
    if recipe.silent_alarms is not None:
        raised = np.empty(1, np.int32)
        cl.enqueue_copy(queue, raised, alarm, wait_for=[event])
        if raised[0]:
            return None
        recipe.silent_alarms.append(alarm)
    return _fill_in(recipe.outline, arrays)


def _write_recipe(launched: Launched, inputs: list[Array], result: Any) -> _Recipe | None:
    results = [array for array in _leaves(result) if all(array is not each for each in inputs)]
    arrays = inputs + results
    places = {id(array.base_data): place for place, array in enumerate(arrays)}
    sizes = {id(buffer): nbytes for buffer, nbytes in launched.temporaries}
    arguments, slots, temporaries = list(launched.arguments), [], []
    for slot, argument in enumerate(launched.arguments):
        if argument is None or isinstance(argument, bytes):
            continue
        arguments[slot] = None
        if id(argument) in places:
            slots.append((slot, places[id(argument)]))
        elif id(argument) in sizes:
            temporaries.append((slot, sizes[id(argument)]))
        elif slot != ALARM_SLOT:
            return None  # a converted input, or a stand-in for `out`
    return _Recipe(
        launched.kernel,
        launched.launch,
        tuple(arguments),
        tuple(slots),
        tuple((x.shape, x.dtype, x.strides, x.size, x.nbytes) for x in results),
        tuple(temporaries),
        None if launched.arguments[ALARM_SLOT] is None else launched.silent_alarms,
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
