"""Records the launches that a call on device arrays came to, and repeats them on other arrays.

A small call costs more on the host than on the device, and most of that is checks and planning
that depend only on the arrays' layouts. A replay skips them and changes only the buffers.

A buffer's *place* is its number among those of the call's arrays and then those that it
allocated. A *slot* is the number of a kernel's argument.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.compute.arrays import DeviceArray, assemble, parts_of
from clsize.compute.operands import record_use
from clsize.compute.programs import Kernel
from clsize.device.buffers import SVM_POINTERS
from clsize.model import Launch

MISSED = object()
"""What a replay returns if the call must be made in full, to name an error or to make room."""

_MOST_LAUNCHES = 32
_MOST_BYTES = 2**28  # of several launches, whose intermediate results a replay holds all at once

Memory = tuple[Any, list[cl.Event]]
"""A buffer, and the events of those who use it."""


class Allocation(NamedTuple):
    take: Callable[[int], Memory]
    nbytes: int
    memory: Memory


class Launched(NamedTuple):
    queue: cl.CommandQueue
    kernel: Kernel
    launch: Launch
    args: Sequence[Any]
    flag: cl.Buffer | None = None
    """A failure flag that was read after this launch, and was not set."""


class Trace:
    """What one public function has enqueued so far, through any others that it calls."""

    __slots__ = ("allocations", "is_recording", "launches", "operation")

    def __init__(self, operation: str, is_recording: bool) -> None:
        self.operation = operation
        """The function that the user called, such as "ops.sum"."""
        self.is_recording = is_recording
        self.launches: list[Launched] = []
        self.allocations: list[Allocation] = []

    def add(self, launched: Launched) -> None:
        self.launches.append(launched)
        count, held = len(self.launches), sum(each.nbytes for each in self.allocations)
        if count > _MOST_LAUNCHES or (count > 1 and held > _MOST_BYTES):
            self.abandon()

    def abandon(self) -> None:
        """The call does something that a replay would leave out, or depends on values."""
        self.is_recording, self.launches, self.allocations = False, [], []


class _Active(threading.local):
    trace = Trace("", is_recording=False)


active = _Active()


class NotReplayableError(Exception):
    """The call used memory of unknown origin, such as an uploaded operand, or another queue."""


class Replay:
    """A call's launches without their memory."""

    def __init__(
        self, trace: Trace, queue: Any, arrays: list[Any], numbers: list[int], result: Any
    ) -> None:
        """`arrays` are the call's own, and `numbers` the positions of those passed by value."""
        memories = [parts_of(x)[1:3] for x in arrays] + [x.memory for x in trace.allocations]
        self._allocations = [each[:2] for each in trace.allocations]
        self._outline = _outline(result, queue, arrays, memories)
        flags = [each.flag for each in trace.launches if each.flag is not None]
        buffers = [buffer for buffer, _ in memories] + flags
        self._flag_count = len(flags)
        scalars = sum(isinstance(x, np.generic) for each in trace.launches for x in each.args)
        if (numbers and scalars != len(numbers)) or any(x.queue != queue for x in trace.launches):
            raise NotReplayableError
        positions = iter(numbers)
        self._steps = []
        for _, kernel, launch, args, flag in trace.launches:
            slots = {s: _place(x, buffers) for s, x in enumerate(args) if _is_buffer(x)}
            values = [
                (slot, type(x), next(positions))
                for slot, x in enumerate(args)
                if numbers and isinstance(x, np.generic)
            ]
            fixed = kernel.packed([None if s in slots else x for s, x in enumerate(args)], slots)
            flag_place = None if flag is None else _place(flag, buffers)
            self._steps.append((kernel, launch, fixed, [*slots.items()], values, flag_place))

    def run(
        self,
        queue: Any,
        target: Any,
        arrays: list[Any],
        buffers: list[Any],
        event_lists: list[list[cl.Event]],
        numbers: dict[int, Any],
        operation: str,
    ) -> Any:
        """The call's result, or MISSED. `buffers` and `event_lists` are those of `arrays`."""
        event = None
        try:
            for take, nbytes in self._allocations:
                buffer, events = take(nbytes)
                buffers.append(buffer)
                event_lists.append(events)
            if self._flag_count:
                buffers += [target.flags.take() for _ in range(self._flag_count)]
            awaited: list[cl.Event] = []
            for events in event_lists:
                awaited += events
            waits = awaited
            for kernel, launch, fixed, slots, values, flag in self._steps:
                objects: tuple[Any, ...] = ()
                for slot, place in slots:
                    objects += slot, buffers[place]
                scalars: tuple[Any, ...] = ()
                for slot, number_type, position in values:
                    scalars += slot, number_type(numbers[position])
                event = kernel.repeat(queue, launch, fixed, objects, scalars, waits, operation)
                waits = [event]
                if flag is not None and target.flags.is_set(queue, buffers[flag], waits):
                    return MISSED
        except (OverflowError, ValueError, cl.MemoryError):
            return MISSED
        finally:
            if event is not None:
                record_use(event_lists, awaited, event)
                queue.flush()  # or another queue that waits for the event may hang
        kind, place, geometry = self._outline
        if geometry:
            return assemble(kind, queue, buffers[place], event_lists[place], geometry)
        return _filled_in(self._outline, queue, arrays, buffers, event_lists)


def _is_buffer(arg: Any) -> bool:
    return isinstance(arg, (cl.MemoryObjectHolder, *SVM_POINTERS))


def _place(wanted: Any, among: Sequence[Any]) -> int:
    for place, each in enumerate(among):
        if each is wanted:
            return place
    raise NotReplayableError


def _outline(result: Any, queue: Any, arrays: list[Any], memories: list[Memory]) -> Any:
    """A result's class; its place, or its parts' outlines; and the geometry of a new array."""
    if result is None:
        return None, None, None
    if isinstance(result, tuple):
        return type(result), [_outline(x, queue, arrays, memories) for x in result], None
    if any(result is array for array in arrays):
        return None, _place(result, arrays), None
    if type(result) is Array or isinstance(result, DeviceArray):
        own_queue, buffer, events, geometry = parts_of(result)
        for place, memory in enumerate(memories):
            if memory[0] is buffer and memory[1] is events and own_queue is queue:
                return type(result), place, geometry
    raise NotReplayableError


def _filled_in(outline: Any, queue: Any, arrays: Any, buffers: Any, event_lists: Any) -> Any:
    kind, place, geometry = outline
    if geometry:
        return assemble(kind, queue, buffers[place], event_lists[place], geometry)
    if kind is None:
        return None if place is None else arrays[place]
    return tuple.__new__(kind, [_filled_in(x, queue, arrays, buffers, event_lists) for x in place])
