"""Records calls in place of running them. Their results are arrays that have no buffer so far."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Hashable
from sys import _getframe
from types import CodeType, FrameType
from typing import Any

from clsize.compute.functions import PACKAGE, results_of, warn
from clsize.compute.memory import Deferred, Memory
from clsize.compute.targets import Target
from clsize.graph.nodes import Graph, Result
from clsize.graph.tracing import active
from clsize.graph.values import assemble
from clsize.recording.plans import Prepared, prepared
from clsize.recording.segments import Segment
from clsize.recording.sites import Site, could_catch


class _Place(Deferred):
    """The home of memory that a tape's segment uses."""

    __slots__ = ("slot", "start", "tape")
    tape: Tape
    slot: int
    start: int
    """The offset from which those of the calls count, so that the plan serves other views."""

    def run(self, cause: str) -> None:
        self.tape.run(cause)


class Tape:
    """The calls of one function under `jit`, a segment at a time."""

    def __init__(self, outermost: FrameType, observer: Callable[..., None] | None = None) -> None:
        self.is_repeatable = True
        """Whether its segments are all that the function did with arrays."""
        self._observer = observer
        """It is given each segment, its plan and why it ended; or None for an unrecorded call."""
        self._outermost = outermost
        self._lock = threading.RLock()  # another thread may ask for a result
        self._segment: Segment | None = None
        self._codes: dict[int, CodeType] = {}
        self._cut_site: Site | None = None

    def __enter__(self) -> None:
        self._outer = active.tape, active.allows_host
        active.tape, active.allows_host = self, self._observer is None

    def __exit__(self, *_: object) -> None:
        active.tape, active.allows_host = self._outer
        self.run("the function returns", is_repeatable=True)

    def record(
        self,
        key: Hashable,
        graph_of: Callable[[Any, Any], Graph],
        target: Target,
        queue: Any,
        memories: list[Memory],
        offsets: list[int],
        numbers: list[Any],
        kind: Any,
        operands: Any,
        out: Any,
    ) -> Any:
        """What the call returns, or NotImplemented if it must run at once."""
        try:
            call: Prepared | None = target.graphs.get(key)
        except TypeError:  # an option cannot be hashed
            return self._decline("an option cannot be hashed")
        call = call or target.graphs.put(key, prepared(graph_of(queue, key), target))
        frame: Any = _getframe(2)
        while (code := frame.f_code).co_filename.startswith(
            PACKAGE
        ) and frame is not self._outermost:
            frame = frame.f_back
        site = id(code), frame.f_lasti
        self._codes[site[0]] = code
        with self._lock:
            segment = self._segment
            if out is not None or call.may_fail or not (segment and segment.is_open_to(target)):
                segment = self._segment_for(call, site, target, queue, out)
            slots: tuple[int, ...] = ()
            for memory, offset in zip(memories, offsets):  # noqa: B905 (strict costs time)
                place = memory.home
                if type(place) is not _Place or place.tape is not self:
                    place = segment and self._given(segment, memory, offset)
                    if not place:
                        return self._decline("an array is shared with another queue or library")
                slots += place.slot, offset - place.start
            assert segment is not None
            first = segment.add(call, site, slots, numbers) - len(memories)
            if call.graph.warning:
                warn(call.graph.warning)
            result = call.graph.results
            if type(result) is Result and result[0] >= len(memories):
                lazy = self._lazy(segment, first + result[0])
                result = assemble(kind, queue, lazy, result[1], result[2], result[3])
            elif result is None:
                result = out
            else:
                memories += call.blanks
                for own in call.result_slots:
                    memories[own] = self._lazy(segment, first + own)
                result = results_of(result, operands, kind, queue, memories)
            if call.may_fail:
                active.allows_host = False  # or a small write could follow a failure
                if could_catch(frame, self._outermost):
                    self.run("an error must be raised inside an open try")
        return result

    def allocate(self, target: Target, queue: Any, nbytes: int) -> Memory | None:
        """Memory with any contents, which is made only if it is needed."""
        with self._lock:
            segment = self._open(target, queue)
            return None if segment is None else self._lazy(segment, segment.add_slot(nbytes))

    def run(self, cause: str, is_repeatable: bool = False) -> None:
        """Run what is pending. Recording goes on afterwards.

        `is_repeatable` says that nothing happens before the next segment but recording.
        """
        with self._lock:
            segment, self._segment = self._segment, None
            self.is_repeatable &= is_repeatable
            if active.tape is self:
                active.allows_host = self._observer is None
            if segment is not None:
                segment.run(self._codes, cause, self._observer)

    def _open(self, target: Target, queue: Any) -> Segment | None:
        if not target.in_order:
            return None
        if self._segment is not None and self._segment.target is not target:
            self.run("a call goes to another queue")
        if self._segment is None:
            self._segment = Segment(target, queue)
        return self._segment

    def _segment_for(
        self, call: Prepared, site: Site, target: Target, queue: Any, out: Any
    ) -> Segment | None:
        """The current one, unless it must be run first."""
        segment = self._open(target, queue)
        if segment is None:
            return None
        # After a failure the calls are run again one by one, so their operands must be intact.
        overwrites = out is not None and not self._is_new(segment, out._memory.home)
        cause = None
        if (overwrites and segment.may_fail) or (call.may_fail and segment.overwrites):
            cause = "a write must not follow a failure"
        # Cutting a loop always at one call gives its segments one plan.
        elif not segment.is_open_to(target, 1 if self._cut_site in (site, None) else 2):
            cause, self._cut_site = "the graph is long", site
        if cause:
            self.run(cause, is_repeatable=True)
            return self._segment_for(call, site, target, queue, out)
        segment.overwrites |= overwrites
        return segment

    def _is_new(self, segment: Segment, place: Any) -> bool:
        return type(place) is _Place and place.tape is self and place.slot in segment.lazy

    def _decline(self, cause: str) -> Any:
        self.run(cause)
        if self._observer:
            self._observer(None, None, cause)
        return NotImplemented

    def _given(self, segment: Segment, memory: Memory, start: int) -> _Place | None:
        """None for memory that others may read or change behind the tape's back."""
        if isinstance(memory.home, Deferred):
            memory.settle("another function under jit uses an array")
        if memory.home is not segment.target.home:
            return None
        place = memory.home = _Place()
        memory.seen = False  # which keeps small calls off it
        place.tape, place.slot, place.start = self, segment.add_given(memory, start), start
        return place

    def _lazy(self, segment: Segment, slot: int) -> Memory:
        memory, place = Memory(), _Place()
        place.tape, place.slot, place.start = self, slot, 0
        memory.on_drop, memory.home, memory.event, memory.seen = int, place, None, False
        memory.location = -id(place), 0  # which no buffer has
        segment.lazy[slot] = weakref.ref(memory)
        return memory
