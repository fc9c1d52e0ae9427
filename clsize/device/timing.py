"""The device's time for a launch, taken with no wait on the host.

Profiling slows every command of a queue and cannot be turned on later. So where a user's queue does
not profile, two tiny commands on a side queue note when the launch may start and when it has ended.
"""

from contextlib import suppress

import pyopencl as cl

from clsize.device import events
from clsize.device.driver import OUT_OF_ORDER, PROFILING
from clsize.device.routes import Route, WaitList
from clsize.device.state import part_of
from clsize.model import Launch

# Old versions of rusticl answer the four profiling queries with 0, 1, 2 and 3.
_LAST_MADE_UP_TIME = 3


class SideQueue:
    def __init__(self, queue: cl.CommandQueue) -> None:
        self.queue = cl.CommandQueue(queue.context, queue.device, PROFILING)
        self._scratch = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4)

    def stamp(self, after: cl.Event) -> cl.Event:
        """An event whose times tell when `after` ended. A marker's are made up on NVIDIA."""
        event = cl.enqueue_fill_buffer(self.queue, self._scratch, bytes(4), 0, 4, [after])
        events.hold(event, self.queue)
        self.queue.flush()
        return event


def is_in_order(queue: cl.CommandQueue) -> bool:
    return not queue.properties & OUT_OF_ORDER


def profiling_queue(queue: cl.CommandQueue) -> cl.CommandQueue:
    """An in-order queue that profiles: `queue` itself, or one that lives as long as it does."""
    is_suited = queue.properties & (OUT_OF_ORDER | PROFILING) == PROFILING
    return queue if is_suited else part_of(queue, SideQueue).queue


class Timing:
    """Of one launch by a `TimedRoute`. Once that is over, it keeps nothing alive."""

    def __init__(self) -> None:
        self.seconds: float | None = None
        """None until `is_over`; and after, if the launch failed or the driver does not profile."""
        self.delay = 0.0
        """Time in which the launch was ready and did not run, as when PoCL compiles for it. On a
        queue that does not profile, that is part of `seconds`."""
        self._events: tuple[cl.Event, ...] = ()

    def is_over(self) -> bool:
        """Also if it never ran, as when an observer replaced its route."""
        held = self._events
        if held and events.is_over(held[-1]):
            with suppress(cl.Error):
                self._read(*held)
            self._events = ()
        return not self._events

    def read_from(self, *held: cl.Event) -> None:
        """The launch's own event, or else the stamps before and after it."""
        self._events = held
        events.poll(self.is_over)

    def _read(self, first: cl.Event, after: cl.Event | None = None) -> None:
        if first.profile.end <= _LAST_MADE_UP_TIME:
            return
        if after is not None:
            self.seconds = 1e-9 * max(after.profile.start - first.profile.end, 1)
        else:
            self.seconds = events.busy_seconds(first)
            self.delay = max(1e-9 * (first.profile.end - first.profile.submit) - self.seconds, 0)


class TimedRoute(Route):
    """Launches once, on the caller's own queue, by a route that has been selected."""

    def __init__(self, route: Route, timing: Timing) -> None:
        self.plan, self.saving = route.plan, route.saving
        self.route, self._timing = route, timing

    def launches(self) -> tuple[Launch, ...]:
        return self.route.launches()

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        if queue.properties & PROFILING:
            event = self.route.enqueue(queue, kernel, wait_for)
            self._timing.read_from(event)
            return event
        wait_for = None if wait_for is None else list(wait_for)
        before = _stamp_when_ready(queue, wait_for)
        if before is None:
            return self.route.enqueue(queue, kernel, wait_for)
        # On an out-of-order queue, the stamp may wait for more than the launch does.
        waits = [*(wait_for or ()), before] if is_in_order(queue) else wait_for
        event = self.route.enqueue(queue, kernel, waits)
        with suppress(cl.Error):
            queue.flush()
            self._timing.read_from(before, part_of(queue, SideQueue).stamp(event))
        return event


def _stamp_when_ready(queue: cl.CommandQueue, wait_for: WaitList) -> cl.Event | None:
    """None after bad input, which gets its usual error from the launch."""
    if all(isinstance(event, cl.Event) for event in wait_for or ()):
        with suppress(cl.Error):
            ready = events.hold(cl.enqueue_marker(queue, wait_for), queue)
            queue.flush()
            return part_of(queue, SideQueue).stamp(ready)
    return None
