"""Waits for a user's queue. Each gives up, as the queue may wait for an event that nobody sets."""

import atexit
import os
import time
from contextlib import suppress

import pyopencl as cl

from clsize.device import events
from clsize.device.handles import flush_queues_of

_SHORTEST_SLEEP = 50e-6
_EXIT_SECONDS = 10
_EXIT_POLL_SECONDS = 0.01
_STATUS = cl.command_execution_status

_unstarted: list[cl.Event] = []


def drain(queue: cl.CommandQueue, wait_for: list[cl.Event] | None, seconds: float) -> bool:
    """Whether all that a launch would wait for ends well within `seconds`."""
    awaited = list(wait_for or ())
    if any(isinstance(event, cl.UserEvent) and not events.is_over(event) for event in awaited):
        return False
    flush_queues_of(awaited, queue)
    awaited.append(events.hold(cl.enqueue_marker(queue), queue))
    queue.flush()
    started = time.perf_counter()
    while not all(map(events.is_over, awaited)):
        waited = time.perf_counter() - started
        if waited > seconds:
            return False
        time.sleep(max(waited / 8, _SHORTEST_SLEEP))
    return all(event.command_execution_status == _STATUS.COMPLETE for event in awaited)


def await_compile_at_exit(event: cl.Event) -> None:
    """PoCL compiles for a launch on a thread of its own, and crashes if the process ends then."""

    def has_started() -> bool:
        if event.command_execution_status > _STATUS.RUNNING:
            return False
        _unstarted.remove(event)
        return True

    _unstarted.append(event)
    events.poll(has_started)


@atexit.register
def _await_compiles() -> None:
    deadline, is_working = time.monotonic() + _EXIT_SECONDS, True
    with suppress(cl.Error):
        while time.monotonic() < deadline:
            pending = [e for e in list(_unstarted) if e.command_execution_status > _STATUS.RUNNING]
            statuses = {
                part.command_execution_status for e in pending for part in events.parts_of(e)
            }
            # A launch that stays queued while the process does no work is waiting for the host.
            if not pending or (_STATUS.SUBMITTED not in statuses and not is_working):
                return
            before = time.process_time()
            time.sleep(_EXIT_POLL_SECONDS)
            is_working = time.process_time() - before > _EXIT_POLL_SECONDS / 20


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unstarted.clear)
