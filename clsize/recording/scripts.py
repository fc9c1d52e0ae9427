"""For `pure=True`: the segments that a function came to, to be run again on other arguments."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from clsize.compute.memory import Memory
from clsize.compute.targets import Target, target_of
from clsize.graph.values import Value, assemble
from clsize.recording.arguments import UnknownObjectError, describe, is_constant, with_leaves
from clsize.recording.plans import SegmentPlan
from clsize.recording.segments import Segment


class Arguments(NamedTuple):
    signature: Hashable
    arrays: list[Value]
    memories: list[Memory]
    """The different ones, which are the first of a script's registers."""
    starts: list[int]


def arguments_of(tree: Any) -> Arguments | None:
    """None if a script could not serve them."""
    signature: list[Hashable] = []
    arrays: list[Value] = []
    try:
        describe(tree, signature, arrays)
    except UnknownObjectError:
        return None
    memories: list[Memory] = []
    starts: list[int] = []
    for x in arrays:
        memory, start = x._memory, x._offset - x._layout.phase
        if memory.home is not target_of(x._queue).home:
            return None
        if memory in memories:
            k = memories.index(memory)
            signature += k, start - starts[k]
        else:
            memories.append(memory)
            starts.append(start)
        signature.append(memory.home)
    return Arguments(tuple(signature), arrays, memories, starts)


class _Step(NamedTuple):
    plan: SegmentPlan
    target: Target
    queue: Any
    given: list[tuple[int, int]]
    """Registers, each with the bytes from its start to the segment's."""
    numbers: Sequence[Any]
    own_numbers: Sequence[Sequence[Any]]
    made: dict[int, int]
    """The register of each escaping slot."""
    releases: list[int]


class _Returned:
    """In place of an array among the results."""

    def __init__(self, x: Value, register: int, start: int) -> None:
        self.parts = type(x), x._queue, register, x._layout, x._offset - start, x._access


class Script:
    """It observes one run of the function. Each memory that the run used has a *register*."""

    def __init__(self, arguments: Arguments) -> None:
        self._is_repeatable = True
        self._steps: list[_Step] = []
        self._registers: weakref.WeakKeyDictionary[Memory, int] = weakref.WeakKeyDictionary()
        self._registers.update({memory: k for k, memory in enumerate(arguments.memories)})
        self._count, self._starts = len(arguments.memories), arguments.starts[:]
        self._constants: list[Memory | None] = []
        """For each further register: an array that the function captured or uploaded, or None."""
        self._results: Any = None

    def observe(
        self, segment: Segment | None, plan: Any, cause: str, starts: Any = (), escaping: Any = None
    ) -> None:
        if segment is None:
            return
        given = [self._register(memory, memory) for memory in segment.given.values()]
        # An upload that is written to would not start afresh.
        registers = dict(zip(segment.given, given, strict=True))
        written = (slots[-2] for call, _, slots, *_ in segment.calls if call.graph.results is None)
        if any(slot in registers and self._is_constant(registers[slot]) for slot in written):
            self._is_repeatable = False
        shifts = [(k, start - self._starts[k]) for k, start in zip(given, starts, strict=True)]
        made = {slot: self._register(memory, None) for slot, memory in escaping.items()}
        numbers = segment.numbers, segment.own_numbers
        self._steps.append(_Step(plan, segment.target, segment.queue, shifts, *numbers, made, []))

    def finish(self, results: Any) -> bool:
        """Returns whether the script does all that the function did."""
        kept = set()

        def described(x: Any) -> Any:
            k = self._registers.get(x._memory) if isinstance(x, Value) else None
            if k is None or self._is_constant(k):
                self._is_repeatable &= is_constant(x)
                return x
            kept.add(k)
            return _Returned(x, k, self._starts[k])

        self._results = with_leaves(results, described)
        last_users = {
            k: step for step in self._steps for k in (*step.made.values(), *dict(step.given))
        }
        for k, step in last_users.items():
            step.releases.extend({k} - kept)
        self._registers.clear()
        return self._is_repeatable

    def run(self, arguments: Arguments) -> Any:
        memories: list[Any] = arguments.memories + self._constants
        starts = arguments.starts + self._starts[self._count :]
        for plan, target, queue, given, numbers, own_numbers, made, releases in self._steps:
            results: dict[int, Memory] = {}
            own, offsets = [memories[k] for k, _ in given], [starts[k] + x for k, x in given]
            plan.run(target, queue, own, offsets, numbers, own_numbers, results)
            for slot, k in made.items():
                memories[k] = results[slot]
            for k in releases:
                memories[k] = None

        def filled_in(x: Any) -> Any:
            if type(x) is not _Returned:
                return x
            kind, queue, k, layout, offset, access = x.parts
            return assemble(kind, queue, memories[k], layout, starts[k] + offset, access)

        return with_leaves(self._results, filled_in)

    def _register(self, memory: Memory, constant: Memory | None) -> int:
        if memory not in self._registers:
            self._registers[memory] = len(self._starts)
            self._starts.append(0)
            self._constants.append(constant)
        return self._registers[memory]

    def _is_constant(self, register: int) -> bool:
        return register >= self._count and self._constants[register - self._count] is not None
