"""The device's own time for a launch, taken with no wait on the host.

Profiling slows every command of a queue and cannot be turned on later. So a user's queue is left
as it is, and a timed launch runs on a side queue, between two markers on the user's.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import pyopencl as cl

from clsize.device import events
from clsize.device.driver import OUT_OF_ORDER, PROFILING
from clsize.device.routes import Route, WaitList
from clsize.device.state import part_of
from clsize.model import Launch

# Old versions of rusticl answer the four profiling queries with 0, 1, 2 and 3.
_LAST_MADE_UP_TIME = 3


class Reading(NamedTuple):
    seconds: float
    """On the device, without the gaps between parts."""
    delay: float
    """From being ready to the end, less the work. On PoCL that is compiling for new local sizes."""


class SideQueue:
    def __init__(self, queue: cl.CommandQueue) -> None:
        self.queue = cl.CommandQueue(queue.context, queue.device, PROFILING)
        self.last_event: cl.Event | None = None
        """Kept only for an out-of-order queue."""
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


class TimedRoute(Route):
    """Launches by a route that has been selected, and gives `notify` an event to `read` later.

    It gives None if the launch failed or could not be timed.
    """

    def __init__(self, route: Route, notify: Callable[[cl.Event | None], None]) -> None:
        self.plan, self._route, self._notify = route.plan, route, notify

    def launches(self) -> tuple[Launch, ...]:
        return self._route.launches()

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        timed = None
        try:
            event, timed = enqueue_timed(self._route, queue, kernel, wait_for)
            return event
        finally:
            self._notify(timed)


class BracketedRoute(Route):
    """Times a launch roughly, without moving it off its queue as `TimedRoute` does.

    Two tiny commands on the side queue note when the launch may start, and when it has ended.
    """

    def __init__(self, route: Route) -> None:
        self.plan, self.saving, self._route = route.plan, route.saving, route
        self._ends: tuple[cl.Event, cl.Event] | None = None

    def launches(self) -> tuple[Launch, ...]:
        return self._route.launches()

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        try:
            side = part_of(queue, SideQueue)
            ready = events.hold(cl.enqueue_marker(queue, wait_for), queue)
            queue.flush()
            before = side.stamp(ready)
        except (cl.Error, RuntimeError, TypeError):  # Bad input gets its usual error.
            return self._route.enqueue(queue, kernel, wait_for)
        # On an out-of-order queue, the first marker may wait for more than the launch does.
        waits = [*(wait_for or ()), before] if is_in_order(queue) else wait_for
        event = self._route.enqueue(queue, kernel, waits)
        with suppress(cl.Error):
            queue.flush()
            self._ends = before, side.stamp(event)
        return event

    def is_over(self) -> bool:
        """Also if it never ran, as when an observer replaced it."""
        return self._ends is None or events.is_over(self._ends[1])

    def seconds(self) -> float | None:
        """None if it failed, or if the driver does not profile."""
        if self._ends is None:
            return None
        try:
            start, end = self._ends[0].profile.end, self._ends[1].profile.start
        except cl.Error:
            return None
        return 1e-9 * max(end - start, 1) if end > _LAST_MADE_UP_TIME else None


def enqueue_timed(
    route: Route, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList
) -> tuple[cl.Event, cl.Event | None]:
    """Launch once, at this place in `queue`. Returns the caller's event, and one to `read`."""
    if queue.properties & PROFILING:
        event = route.enqueue(queue, kernel, wait_for)
        return event, event
    side, waits = part_of(queue, SideQueue), [] if wait_for is None else list(wait_for)
    if not is_in_order(queue):
        # The side queue is in order, so a second launch there would wait for the first.
        if side.last_event is not None and not events.is_over(side.last_event):
            return route.enqueue(queue, kernel, waits), None
        # With nothing to wait for, the marker would wait for every earlier command.
        waits = waits or [events.completed(queue.context)]
    before = cl.enqueue_marker(queue, waits)
    # A queue may wait for another's event only once that has been flushed.
    queue.flush()
    try:
        timed = route.enqueue(side.queue, kernel, [before])
        after = _rejoin(queue, side.queue, timed)
    except BaseException:
        # After Ctrl-C or an error, the launch or some of its parts may be under way.
        _rejoin(queue, side.queue, cl.enqueue_marker(side.queue))
        raise
    side.last_event = None if is_in_order(queue) else timed
    return after, timed


def _rejoin(queue: cl.CommandQueue, side: cl.CommandQueue, last: cl.Event) -> cl.Event:
    side.flush()
    return cl.enqueue_marker(queue, [last])


def read(event: cl.Event) -> Reading | None:
    """Of a timed launch that is over. None if it failed, or if the driver does not profile."""
    try:
        submitted, ended = event.profile.submit, event.profile.end
        seconds = events.busy_seconds(event)
    except cl.Error:
        return None
    delay = max(1e-9 * (ended - submitted) - seconds, 0)
    return Reading(seconds, delay) if ended > _LAST_MADE_UP_TIME else None
