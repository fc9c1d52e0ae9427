"""Records calls in place of running them. Their results are arrays that have no buffer so far."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from sys import _getframe
from types import CodeType, FrameType
from typing import Any

from clsize.compute.functions import PACKAGE, results_of, warn
from clsize.compute.memory import Memory
from clsize.compute.targets import Target
from clsize.graph.nodes import Graph, Result
from clsize.graph.tracing import active
from clsize.graph.values import assemble
from clsize.model import Error
from clsize.recording.plans import Prepared, SegmentPlan, prepared
from clsize.recording.segments import Place, Segment
from clsize.recording.sites import Site, could_catch

# A thread runs another's tape when it needs an array from there, so a lock each could deadlock.
_lock = threading.RLock()


class Observer:
    """Is told what a tape does. Such a tape also records the calls that are small."""

    def on_call(self, memories: list[Memory]) -> None:
        """A call on these is about to be recorded."""

    def on_decline(self, cause: str) -> None:
        """A call cannot be recorded."""

    def on_run(
        self, segment: Segment, plan: SegmentPlan, escaping: dict[int, Memory], cause: str
    ) -> None:
        """A segment has been launched."""


class Tape:
    """The calls of one function under `jit`, a segment at a time."""

    _outermost: FrameType
    """The frame that calls the function."""

    def __init__(self, observer: Observer | None = None) -> None:
        self.is_repeatable = True
        """Whether its segments are all that the function did with arrays."""
        self._observer = observer
        self._segment: Segment | None = None
        self._codes: dict[int, CodeType] = {}
        """Those that the calls' sites name, by id."""
        self._cut_site: Site | None = None
        """Where the latest segment that was full ended."""
        self._failure: Error | None = None
        """That of a call outside any `try`. It came late, so a later `try` may have caught it."""

    def call(self, function: Callable[..., Any], args: Any, options: Any) -> Any:
        """Call the function with this as the thread's tape, and run what is left pending."""
        self._outermost, outer = _getframe(), (active.tape, active.allows_host)
        try:  # Ctrl-C could stop a context manager before it had restored anything
            active.tape, active.allows_host = self, self._observer is None
            return function(*args, **options)
        finally:
            active.tape, active.allows_host = outer
            del self._outermost  # which refers to this tape, and to the arguments
            try:
                self.run("the function returns", is_repeatable=True)
                if self._failure:
                    raise self._failure
            finally:
                self._failure = None  # as does its traceback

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
        """What the call returns, or NotImplemented if it must run at once.

        The arguments are as `clsize.compute.functions` has them. Every call comes here, so the
        usual case makes few further ones.
        """
        try:
            call: Prepared | None = target.graphs.get(key)
        except TypeError:
            return self._decline("an option cannot be hashed")
        call = call or target.graphs.put(key, prepared(graph_of(queue, key), target))
        frame: Any = _getframe(2)
        outermost = self._outermost
        while (code := frame.f_code).co_filename.startswith(PACKAGE) and frame is not outermost:
            frame = frame.f_back
        site = id(code), frame.f_lasti
        self._codes[site[0]] = code
        if self._observer:
            self._observer.on_call(memories)
        with _lock:
            is_in_try = call.may_fail and could_catch(frame, outermost)
            if is_in_try and self._segment and self._segment.may_fail:
                self.run("a try must not catch an earlier call's error")
            segment = self._segment
            if out is not None or call.may_fail or not (segment and segment.has_room(target)):
                segment = self._segment_for(call, site, target, queue, out)
            if segment is None:
                return self._decline("the queue is out of order")
            arrays: tuple[int, ...] = ()
            for memory, offset in zip(memories, offsets):  # noqa: B905 (strict costs time)
                place = memory.home
                if type(place) is not Place or place.segment is not segment:
                    place = segment.add_given(memory, offset)
                    if place is None:
                        return self._decline("an array is shared with another queue or library")
                arrays += place.slot, offset - place.start
            # Add this to the number of a new slot in the call's graph for that in the segment.
            shift = segment.add_call(call, site, arrays, numbers) - len(memories)
            if call.graph.warning:
                warn(call.graph.warning)
            result = call.graph.results
            if type(result) is Result and result[0] >= len(memories):
                memory = segment.new_memory(shift + result[0])
                result = assemble(kind, queue, memory, result[1], result[2], result[3])
            elif result is None:
                result = out
            else:
                memories += call.blanks
                for slot in call.result_slots:
                    memories[slot] = segment.new_memory(shift + slot)
                result = results_of(result, operands, kind, queue, memories)
            if is_in_try:
                self.run("an error must be raised inside an open try", is_in_try=True)
            elif call.may_fail:
                active.allows_host = False  # or a small write could follow a failure
        return result

    def allocate(self, target: Target, queue: Any, nbytes: int) -> Memory | None:
        """Memory with any contents, which is made only if it is needed."""
        with _lock:
            segment = self._open(target, queue)
            return None if segment is None else segment.new_memory(segment.add_slot(nbytes))

    def run(self, cause: str, is_repeatable: bool = False, is_in_try: bool = False) -> None:
        """Run what is pending. Recording goes on afterwards.

        `is_repeatable` says that nothing happens before the next segment but recording, and
        `is_in_try` that the function would be right to catch an error.
        """
        with _lock:
            segment, self._segment = self._segment, None
            self.is_repeatable &= is_repeatable
            try:
                if segment is not None:
                    self._launch(segment, cause)
            except Error as error:
                if segment and segment.may_fail and not is_in_try:
                    self._failure = self._failure or error
                raise
            finally:
                if active.tape is self:
                    active.allows_host = not (self._observer or self._failure)

    def _launch(self, segment: Segment, cause: str) -> None:
        try:
            escaping = segment.escaping()
            plan = segment.run(self._codes, [*escaping])
        finally:
            segment.release()
        if self._observer:
            self._observer.on_run(segment, plan, escaping, cause)

    def _on_demand(self, segment: Segment, cause: str) -> None:
        with _lock:
            if segment is self._segment:
                self.run(cause)
            else:  # another thread has just run it, or Ctrl-C has stopped it
                segment.release()

    def _open(self, target: Target, queue: Any) -> Segment | None:
        if not target.in_order:
            return None
        if self._segment is not None and self._segment.target is not target:
            self.run("a call goes to another queue")
        if self._segment is None:
            self._segment = Segment(target, queue, self._on_demand)
        return self._segment

    def _segment_for(
        self, call: Prepared, site: Site, target: Target, queue: Any, out: Any
    ) -> Segment | None:
        """The current one, unless it must be run first."""
        segment = self._open(target, queue)
        if segment is None:
            return None
        overwrites = out is not None and not (
            segment.holds(out._memory) and out._memory.home.slot in segment.new
        )
        if overwrites and self._failure:
            raise self._failure
        # After a failure the calls are run again one by one, so their operands must be intact.
        if (overwrites and segment.may_fail) or (call.may_fail and segment.overwrites):
            cause = "a write must not follow a failure"
        # Cutting a loop always at one call gives its segments one plan.
        elif not segment.has_room(target, 1 if self._cut_site in (site, None) else 2):
            cause, self._cut_site = "the graph is long", site
        else:
            segment.overwrites |= overwrites
            return segment
        self.run(cause, is_repeatable=True)
        return self._segment_for(call, site, target, queue, out)

    def _decline(self, cause: str) -> Any:
        self.run(cause)
        if self._observer:
            self._observer.on_decline(cause)
        return NotImplemented
