"""A *segment* is a run of recorded calls that are planned and launched together."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

import numpy as np

from clsize.compute.memory import Deferred, Memory
from clsize.compute.targets import Target
from clsize.graph.values import converted
from clsize.model import Error
from clsize.recording.plans import Inputs, Prepared, RecordedCall, SegmentPlan
from clsize.recording.sites import Site

# A segment is run once it has this many calls, or this many bytes of new buffers have been made.
_MOST_CALLS = 4096
_MOST_BYTES = 2**28


class NotComputedError(Error, RuntimeError):
    """An array is used whose call was recorded, but never ran."""


class Place(Deferred):
    """The home of memory that a segment uses, until that segment has run."""

    __slots__ = ("segment", "slot", "start")
    segment: Segment
    slot: int
    start: int
    """The offset from which those of the calls count, so that the plan serves other views."""

    def run(self, cause: str) -> None:
        self.segment.on_demand(self.segment, cause)


class _NeverComputed(Deferred):
    """The home of a result whose segment was stopped. Its contents would be arbitrary."""

    def run(self, cause: str) -> None:
        raise NotComputedError(
            "this array has no values: an error or an interrupt stopped its function under jit "
            "before they were computed"
        )


class Segment:
    """Each memory that its calls use has a *slot*, numbered in the order of first use.

    A slot is *given* if its memory existed before, and else *new*. A new slot *escapes* if the
    program still holds an array in it when the segment runs. Only then must it be stored.
    """

    def __init__(
        self, target: Target, queue: Any, on_demand: Callable[[Segment, str], None]
    ) -> None:
        """`on_demand` is called, with the cause, when some of the memory is needed."""
        self.target, self.queue, self.on_demand = target, queue, on_demand
        self.calls: list[RecordedCall] = []
        self.sizes: list[int | None] = []
        """The bytes of each new slot, and None for each that is given."""
        self.given: dict[int, Memory] = {}
        self.starts: list[int] = []
        """That of each given slot's `Place`."""
        self.new: dict[int, weakref.ref[Memory]] = {}
        self.numbers: list[Any] = []
        self.call_numbers: list[Sequence[Any]] = []
        """These two are as in `Inputs`."""
        self.may_fail = False
        self.overwrites = False
        """Whether a call writes to a given slot."""
        self._results: dict[int, Memory] = {}
        self._positions: dict[Any, int] = {}
        self._bytes_before = target.backlog.bytes_made

    def has_room(self, target: Target, leeway: int = 1) -> bool:
        return (
            target is self.target
            and len(self.calls) < leeway * _MOST_CALLS
            and target.backlog.bytes_made - self._bytes_before < leeway * _MOST_BYTES
        )

    def holds(self, memory: Memory) -> bool:
        return type(memory.home) is Place and memory.home.segment is self

    def add_slot(self, nbytes: int | None) -> int:
        self.sizes.append(nbytes)
        return len(self.sizes) - 1

    def add_given(self, memory: Memory, start: int) -> Place | None:
        """None for memory that others may read or change without the segment's knowledge."""
        if isinstance(memory.home, Deferred):
            memory.settle("another function under jit uses an array")
        if memory.home is not self.target.home:
            return None
        place = Place()
        place.segment, place.slot, place.start = self, len(self.sizes), start
        # Python looks for Ctrl-C at calls, so with none here these three always agree.
        self.sizes += (None,)
        self.starts += (start,)
        self.given[place.slot] = memory
        memory.home, memory.seen = place, False  # the latter keeps small calls off it
        return place

    def new_memory(self, slot: int) -> Memory:
        """For a new slot. It gets a buffer only if it escapes."""
        memory, place = Memory(), Place()
        place.segment, place.slot, place.start = self, slot, 0
        memory.on_drop, memory.home, memory.event, memory.seen = int, place, None, False
        memory.location = -id(place), 0  # which no buffer has
        self.new[slot] = weakref.ref(memory)
        return memory

    def add_call(
        self, call: Prepared, site: Site, arrays: tuple[int, ...], numbers: Sequence[Any]
    ) -> int:
        """Returns the first of the call's new slots.

        Numbers are one argument only if they are equal and from one place in the program, so that
        no new value changes a kernel.
        """
        positions: tuple[int, ...] = ()
        for k, dtype in call.conversions:
            number = numbers[k]
            # Equal numbers may still differ in the sign of a zero.
            is_plain = type(number) is int or (type(number) is float and number)
            key = site, k, dtype, type(number), number if is_plain else np.array(number).tobytes()
            position = self._positions.get(key)
            if position is None:
                self.numbers.append(converted(number, dtype))
                position = self._positions[key] = len(self.numbers) - 1
            positions += (position,)
        first = len(self.sizes)
        self.sizes += call.graph.sizes
        self.may_fail |= call.may_fail
        self.call_numbers += (numbers,)
        self.calls.append((call, site, arrays, first, positions))
        return first

    def escaping(self) -> dict[int, Memory]:
        return {slot: x for slot, ref in self.new.items() if (x := ref()) is not None}

    def run(self, codes: dict[int, CodeType], escaping: Sequence[int]) -> SegmentPlan:
        """Launch the calls, and return their plan. Call `release` afterwards, come what may."""
        target, given = self.target, [*self.given.values()]
        for memory in given:
            memory.home = target.home
        key = tuple(self.calls), tuple(self.sizes), tuple(escaping)
        plan: SegmentPlan = target.segments.get(key) or target.segments.put(
            key, SegmentPlan(*key, dict(codes))
        )
        inputs = Inputs(given, self.starts, self.numbers, self.call_numbers)
        plan.run(target, self.queue, inputs, self._results)
        return plan

    def release(self) -> None:
        """Give each memory its true home. If this is interrupted, it may be called again."""
        for given in filter(self.holds, self.given.values()):
            given.home = self.target.home
        for slot, ref in self.new.items():
            if (memory := ref()) is not None and self.holds(memory):
                if slot in self._results:
                    memory.take_over(self._results[slot])
                else:
                    memory.home = _NeverComputed()
