"""The device's own time for a launch, on a queue that may not profile."""

from typing import Any

import pyopencl as cl

from clsize.device import events
from clsize.device.routes import Route, WaitList
from clsize.launch.twins import share_twins

_OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
_PROFILING = cl.command_queue_properties.PROFILING_ENABLE


def is_in_order(queue: cl.CommandQueue) -> bool:
    return not queue.properties & _OUT_OF_ORDER


def profiling_queue(queue: Any) -> cl.CommandQueue:
    """An in-order queue that profiles: `queue` itself, or one that lives as long as it does."""
    side: cl.CommandQueue | None = getattr(queue, "_clsize_profiling_queue", None)
    if side is None:
        side = queue
        if not is_in_order(queue) or not queue.properties & _PROFILING:
            side = cl.CommandQueue(queue.context, queue.device, _PROFILING)
            share_twins(queue, side)
            queue._clsize_profiling_queue = side
    return side


def enqueue_timed(
    route: Route, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList
) -> tuple[cl.Event, cl.Event]:
    """Launch once, at this place in an in-order `queue`, with no wait on the host.

    Returns the event for the caller, and one whose profile can be read.
    """
    side = profiling_queue(queue)
    if side is queue:
        event = route.enqueue(queue, kernel, wait_for)
        return event, event
    before = cl.enqueue_marker(queue, wait_for)
    # A queue may wait for another's event only once that has been flushed.
    queue.flush()
    timed = None
    try:
        timed = route.enqueue(side, kernel, [before])
    finally:
        # Also after an error, as some parts may be under way.
        last = timed or cl.enqueue_marker(side)
        side.flush()
        after = cl.enqueue_marker(queue, [last])
    return after, timed


def device_seconds(event: cl.Event) -> float:
    return max(events.busy_seconds(events.parts_of(event)), 1e-9)


def delay_seconds(event: cl.Event) -> float:
    """From being ready to the end, less the work. On PoCL that is compiling for new local sizes."""
    profile = event.profile
    whole = 1e-9 * (profile.end - profile.submit)
    return max(whole - events.busy_seconds(events.parts_of(event)), 0)
