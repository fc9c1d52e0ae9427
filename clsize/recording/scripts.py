"""For `pure=True`: the segments that a function came to, to be run again on other arguments."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from clsize.compute.memory import Memory
from clsize.compute.targets import Target
from clsize.device.queues import check_not_forked
from clsize.graph.values import Value, assemble
from clsize.recording.arguments import Arguments, is_plain, with_leaves
from clsize.recording.plans import Inputs, SegmentPlan
from clsize.recording.segments import Segment
from clsize.recording.tape import Observer


class _Step(NamedTuple):
    """One segment."""

    plan: SegmentPlan
    target: Target
    queue: Any
    given: list[tuple[int, int]]
    """Registers, each with the bytes from its start to the segment's."""
    numbers: Sequence[Any]
    call_numbers: Sequence[Sequence[Any]]
    made: dict[int, int]
    """The register of each escaping slot."""
    releases: list[int]
    """The registers that nothing later uses."""


class _Returned:
    """In place of an array among the results."""

    def __init__(self, x: Value, register: int, start: int) -> None:
        self.parts = type(x), x._queue, register, x._layout, x._offset - start, x._access


class Script:
    """Each memory that it uses has a *register*. Those of the arguments come first."""

    def __init__(self, steps: list[_Step], constants: list[Memory | None], results: Any) -> None:
        """`constants` has, for each further register, what the function captured or uploaded."""
        self._steps, self._constants, self._results = steps, constants, results
        self._captured = frozenset(constants)

    def serves(self, arguments: Arguments) -> bool:
        """Its kernels take different registers for different memory."""
        return self._captured.isdisjoint(arguments.starts)

    def run(self, arguments: Arguments) -> Any:
        check_not_forked()
        memories: list[Any] = [*arguments.starts, *self._constants]
        starts = [*arguments.starts.values()] + [0] * len(self._constants)
        for plan, target, queue, given, numbers, call_numbers, made, releases in self._steps:
            results: dict[int, Memory] = {}
            own, offsets = [memories[k] for k, _ in given], [starts[k] + x for k, x in given]
            plan.run(target, queue, Inputs(own, offsets, numbers, call_numbers), results)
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


class _PassedMemory:
    """Acts as an argument's memory, so that a use of it can be told from that of a captured array.

    In `step(start)`, where `step` also refers to `start`, only the first changes with the argument.
    """

    def __init__(self, memory: Memory) -> None:
        vars(self)["memory"] = memory

    def __getattr__(self, name: str) -> Any:
        return getattr(self.memory, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.memory, name, value)

    def __eq__(self, other: object) -> bool:
        return bool(self.memory == other)

    def __hash__(self) -> int:
        return hash(self.memory)


class ScriptWriter(Observer):
    """Makes the script of one call of the function."""

    def __init__(self, arguments: Arguments) -> None:
        self.has_captured_argument = False
        """If so, the script would not serve other arguments, though that of a later call may."""
        self._is_repeatable = True
        self._passed: dict[Memory, Any] = {x: _PassedMemory(x) for x in arguments.starts}
        self._steps: list[_Step] = []
        self._registers = weakref.WeakKeyDictionary({x: k for k, x in enumerate(self._passed)})
        self._starts = [*arguments.starts.values()]
        self._constants: list[Memory | None] = [None] * len(self._passed)
        """These two are by register."""

    def passed(self, x: Any) -> Any:
        """What the function is to be given for a leaf of its arguments."""
        if not isinstance(x, Value):
            return x
        memory = self._passed[x._memory]
        return assemble(type(x), x._queue, memory, x._layout, x._offset, x._access)

    def on_call(self, memories: list[Memory]) -> None:
        self.has_captured_argument |= any(self._passed.get(x, x) is not x for x in memories)

    def on_run(
        self, segment: Segment, plan: SegmentPlan, escaping: dict[int, Memory], cause: str
    ) -> None:
        given = {slot: self._register(memory, memory) for slot, memory in segment.given.items()}
        # An upload that is written to would not start afresh. `out` is the last of a call's arrays.
        written = (x[-2] for call, _, x, *_ in segment.calls if call.graph.results is None)
        if any(slot in given and self._constants[given[slot]] for slot in written):
            self._is_repeatable = False
        starts = zip(given.values(), segment.starts, strict=True)
        shifts = [(k, start - self._starts[k]) for k, start in starts]
        made = {slot: self._register(memory, None) for slot, memory in escaping.items()}
        numbers = segment.numbers, segment.call_numbers
        self._steps.append(_Step(plan, segment.target, segment.queue, shifts, *numbers, made, []))

    def finish(self, results: Any) -> Script | None:
        """None if no script could return the like of these results."""
        kept = set()

        def described(x: Any) -> Any:
            k = self._registers.get(x._memory) if isinstance(x, Value) else None
            if k is None or self._constants[k]:
                self._is_repeatable &= is_plain(x)
                return x
            self.on_call([x._memory])
            if type(x._memory) is _PassedMemory:
                x._memory = x._memory.memory
            kept.add(k)
            return _Returned(x, k, self._starts[k])

        outline = with_leaves(results, described)
        last_users = {
            k: step for step in self._steps for k in (*step.made.values(), *dict(step.given))
        }
        for k, step in last_users.items():
            step.releases.extend({k} - kept)
        script = Script(self._steps, self._constants[len(self._passed) :], outline)
        return script if self._is_repeatable else None

    def _register(self, memory: Memory, constant: Memory | None) -> int:
        if memory not in self._registers:
            self._registers[memory] = len(self._starts)
            self._starts.append(0)
            self._constants.append(constant)
        return self._registers[memory]
