"""Waits for a user's queue that give up, as it may be held by an event that only the host sets."""

import time

import pyopencl as cl

from clsize.device import events
from clsize.device.bounded import BoundedDict
from clsize.device.handles import flush_queues_of
from clsize.device.routes import WaitList
from clsize.device.state import part_of
from clsize.tuning import budget

_PATIENCE_SECONDS = 0.25
_SHORTEST_SLEEP = 50e-6


class _Markers:
    def __init__(self, queue: cl.CommandQueue) -> None:
        self.overdue: cl.Event | None = None
        """Until it is over, the queue counts as held and is not waited for again."""
        self.latest: BoundedDict[int, cl.Event] = BoundedDict(64)


def drain(queue: cl.CommandQueue, wait_for: WaitList, expected: float) -> bool:
    """Whether all that a launch would wait for ends well, in about the `expected` seconds."""
    if _is_held(queue):
        return False
    flush_queues_of(wait_for or (), queue)
    return all(_wait(queue, event, expected) for event in [_marker(queue), *(wait_for or ())])


def keep_pace(queue: cl.CommandQueue, caller: int, expected: float) -> None:
    """Wait for what had been enqueued at this caller's last call. Later work keeps the device busy.

    A loop that never waits would otherwise have enqueued all its launches before a twin is ready.
    """
    if _is_held(queue):
        return
    latest = part_of(queue, _Markers).latest
    previous = latest.get(caller)
    latest.put(caller, _marker(queue))
    if previous is not None:
        _wait(queue, previous, expected)


def _is_held(queue: cl.CommandQueue) -> bool:
    overdue = part_of(queue, _Markers).overdue
    return overdue is not None and not events.is_over(overdue)


def _marker(queue: cl.CommandQueue) -> cl.Event:
    marker = events.hold(cl.enqueue_marker(queue), queue)
    queue.flush()
    return marker


def _wait(queue: cl.CommandQueue, event: cl.Event, expected: float) -> bool:
    """The device is at work meanwhile, so only a wait that is given up counts as a cost."""
    patience = min(_PATIENCE_SECONDS, max(budget.process.balance, 0))
    started = time.perf_counter()
    while not events.is_over(event):
        waited = time.perf_counter() - started
        if waited > patience + 2 * expected:
            budget.process.spend(patience)
            part_of(queue, _Markers).overdue = event
            return False
        time.sleep(max(waited / 8, _SHORTEST_SLEEP))
    return bool(event.command_execution_status == cl.command_execution_status.COMPLETE)
