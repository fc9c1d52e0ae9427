"""A run of recorded calls: its key, and running it by the plan for that key."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

import numpy as np

from clsize.compute.memory import Memory
from clsize.compute.targets import Target
from clsize.graph.values import converted
from clsize.recording.plans import Prepared, RecordedCall, SegmentPlan
from clsize.recording.sites import Site

# A segment is run once it has this many calls, or this many bytes of new buffers have been made.
_MOST_CALLS = 4096
_MOST_BYTES = 2**28


def _bytes_of(number: Any) -> Any:
    return number if type(number) is int else np.asarray(number).tobytes()


class Segment:
    """Slots are numbered in the order of their first use."""

    def __init__(self, target: Target, queue: Any) -> None:
        self.target, self.queue = target, queue
        self.calls: list[RecordedCall] = []
        self.sizes: list[int | None] = []
        """The bytes of each new slot, and None for each that is given."""
        self.given: dict[int, Memory] = {}
        self.starts: list[int] = []
        """For each given slot, the offset from which those of the calls count."""
        self.lazy: dict[int, weakref.ref[Memory]] = {}
        """Whatever is still alive when the segment runs can be reached by the program."""
        self.numbers: list[Any] = []
        self.own_numbers: list[Sequence[Any]] = []
        """Each call's, as it was given them."""
        self.may_fail = self.overwrites = False
        self._positions: dict[Any, int] = {}
        self._bytes_before = target.backlog.bytes_made

    def is_open_to(self, target: Target, leeway: int = 1) -> bool:
        return (
            target is self.target
            and len(self.calls) < leeway * _MOST_CALLS
            and target.backlog.bytes_made - self._bytes_before < leeway * _MOST_BYTES
        )

    def add_slot(self, nbytes: int | None) -> int:
        self.sizes.append(nbytes)
        return len(self.sizes) - 1

    def add_given(self, memory: Memory, start: int) -> int:
        slot = self.add_slot(None)
        self.given[slot] = memory
        self.starts.append(start)
        return slot

    def add(
        self, call: Prepared, site: Site, slots: tuple[int, ...], numbers: Sequence[Any]
    ) -> int:
        """Returns the first of the call's own slots.

        Numbers are one argument only if they are equal and from one place in the program, so that
        no new value changes a kernel.
        """
        positions: tuple[int, ...] = ()
        for k, dtype in call.conversions:
            number = numbers[k]
            # Equal numbers may still differ in the sign of a zero.
            key = site, k, dtype, number if type(number) is float and number else _bytes_of(number)
            position = self._positions.get(key)
            if position is None:
                self.numbers.append(converted(number, dtype))
                position = self._positions[key] = len(self.numbers) - 1
            positions += (position,)
        first = len(self.sizes)
        self.sizes += call.graph.sizes
        self.calls.append((call, site, slots, first, positions))
        self.own_numbers.append(numbers)
        if call.may_fail:
            self.may_fail = True
        return first

    def run(
        self, codes: dict[int, CodeType], cause: str, observer: Callable[..., None] | None
    ) -> None:
        target = self.target
        escaping = {slot: x for slot, ref in self.lazy.items() if (x := ref()) is not None}
        for memory in self.given.values():
            memory.home = target.home
        results: dict[int, Memory] = {}
        try:
            key = tuple(self.calls), tuple(self.sizes), tuple(escaping)
            plan = target.segments.get(key) or target.segments.put(
                key, SegmentPlan(*key, dict(codes))
            )
            plan.run(
                target,
                self.queue,
                [*self.given.values()],
                self.starts,
                self.numbers,
                self.own_numbers,
                results,
            )
            if observer:
                observer(self, plan, cause, self.starts, escaping)
        finally:  # after an error, what was not computed has any contents
            for slot, memory in escaping.items():
                made = results.get(slot) or target.take_result(self.sizes[slot] or 0)
                memory.take_over(made)
