"""A buffer that arrays lie in, and the order of the commands that use it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

import pyopencl as cl

from clsize.device.buffers import BufferState, location_of
from clsize.device.events import is_over
from clsize.graph.tracing import active

_lock = threading.RLock()


class Finalised:
    """Calls `on_drop` when it goes, which must be a function written in C.

    A Python finaliser would swallow a Ctrl-C that arrived while it ran.
    """

    __slots__ = ("on_drop",)
    on_drop: Callable[[], object]
    __del__ = property(attrgetter("on_drop"))


class Deferred:
    """The home of memory on which recorded calls have yet to run. It may have no buffer so far."""

    __slots__ = ()

    def run(self, cause: str) -> None:
        """Run them, which gives the memory a buffer and its true home."""
        raise NotImplementedError


class Memory(Finalised):
    """Most memory only ever meets one in-order queue, its *home*, which needs no events.

    Once another queue or PyOpenCL has seen it, it is *shared*: each command waits for `events`, and
    takes their place.
    """

    __slots__ = ("__weakref__", "block", "buffer", "event", "events", "home", "location", "seen")

    buffer: Any
    """None if it has no bytes."""
    location: tuple[int, int]
    home: Any
    event: cl.Event | None
    """Of the latest command at home."""
    seen: cl.Event | bool | None
    """The host may use the memory directly while this is `event`, which it has waited for."""
    events: list[cl.Event]
    block: Any
    """What a pool lent."""

    def settle(self, cause: str) -> Any:
        """Call before any use of the buffer that is not a recorded call.

        Returns the true home, which another thread's recording may hide again at once.
        """
        while isinstance(home := self.home, Deferred):
            home.run(cause)
        if active.tape is not None:
            active.tape.is_repeatable = False
        return home

    def shared_events(self) -> list[cl.Event]:
        """It leaves its home for good."""
        self.settle("an array goes to another queue or library")
        with _lock:
            if self.home is not None:
                self.home, self.seen = None, False
                if self.event is not None:
                    self.events.append(self.event)
                if self.block is not None:
                    self.block.was_shared = True
        return self.events

    def mark_seen(self, event: cl.Event | None) -> bool:
        """Note that `event` is over. Returns False if the memory is shared, and so has others."""
        with _lock:
            if self.home is not None:
                self.seen = event
            return self.home is not None

    def take_over(self, other: Memory) -> None:
        """Become `other`, which is then only to be dropped."""
        self.buffer, self.location, self.block = other.buffer, other.location, other.block
        self.event, self.events, self.seen = other.event, other.events, False
        self.on_drop, other.on_drop = other.on_drop, int
        self.home = other.home

    def handle(self) -> Any:
        """The buffer, as an object for PyOpenCL's users that keeps this memory from its pool."""
        if self.on_drop is int:
            return self.buffer
        handle: Any = cl.Buffer.from_int_ptr(self.buffer.int_ptr)
        state = handle._clsize = BufferState()
        state.location, state.root = self.location, self
        return handle


def memory_of(buffer: Any, events: list[cl.Event], home: Any = None) -> Memory:
    """For a buffer that is of no pool."""
    memory = Memory()
    memory.on_drop = int  # which does nothing
    memory.buffer, memory.events, memory.home = buffer, events, home
    memory.location = (-1, 0) if buffer is None else location_of(buffer)
    memory.event = memory.block = None
    memory.seen = False
    return memory


def record_use(
    event_lists: Sequence[list[cl.Event]], awaited: Sequence[cl.Event], event: cl.Event
) -> None:
    """Put `event` in each array's list of events, in place of those that it waited for.

    Array.add_event would keep the lists short by waiting on the host.
    """
    with _lock:
        for events in event_lists:
            if len(events) == 1 and type(events[0]) is cl.Event and events[0] in awaited:
                events[:1] = (event,)
            elif not events or events[-1] is not event:
                events.append(event)  # first, so that other threads never see it without either
                for old in events[:-1]:
                    # Dropping the event of a copy from or to the host waits for that copy.
                    if old in awaited and (type(old) is not cl.NannyEvent or is_over(old)):
                        with suppress(ValueError):  # Array.finish, on another thread
                            events.remove(old)
