"""The device time of chosen launches, taken without a wait on the host.

Profiling slows every command of a queue and cannot be turned on later, so users' queues are left
as they are and a sampled launch makes a detour through one that profiles.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import pyopencl as cl

from clsize.device.events import busy_seconds, is_over
from clsize.diagnostics.launches import Sizes, as_launch
from clsize.launch.hook import Enqueue
from clsize.launch.measuring import stopwatch
from clsize.model import Launch

# Old versions of rusticl answer the four profiling queries with 0, 1, 2 and 3.
_LAST_MADE_UP_TIME = 3


class Sample:
    """The parts of one launch."""

    def __init__(self, enqueue: Enqueue, name: str) -> None:
        self._enqueue = enqueue
        self._name = name
        self.launches: tuple[Launch, ...] = ()
        self.events: list[cl.Event] = []
        """One for each part, or none if the launch could not be timed."""

    def enqueue(
        self,
        queue: Any,
        kernel: Any,
        sizes: Sizes,
        wait_for: Any,
        g_times_l: bool,
        allow_empty: bool,
    ) -> cl.Event:
        def launch_on(queue: Any, kernel: Any, wait_for: Any) -> cl.Event:
            return self._enqueue(queue, kernel, *sizes, wait_for, g_times_l, allow_empty)

        launch = as_launch(*sizes, g_times_l)
        # Planning may run a kernel of its own, which is no part of this launch.
        is_part = getattr(kernel, "function_name", "") == self._name
        if launch is None or not is_part or not isinstance(queue, cl.CommandQueue):
            return launch_on(queue, kernel, wait_for)
        timed: cl.Event | None
        if queue.properties & cl.command_queue_properties.PROFILING_ENABLE:
            event = timed = launch_on(queue, kernel, wait_for)
        elif self.events or (not self.launches and _adds_no_order(queue)):
            route: Any = SimpleNamespace(enqueue=launch_on)
            event, timed = stopwatch.enqueue_timed(route, queue, kernel, _waits(queue, wait_for))
            if not stopwatch.is_in_order(queue):
                vars(queue)["_clsize_last_timed"] = timed
        else:
            event, timed = launch_on(queue, kernel, wait_for), None
        self.launches += (launch,)
        if timed is not None:
            self.events.append(timed)
        return event


def _adds_no_order(queue: cl.CommandQueue) -> bool:
    """The detour is in order, so an out-of-order queue sends one launch through it at a time."""
    last = vars(queue).get("_clsize_last_timed")
    return last is None or is_over(last)


def _waits(queue: cl.CommandQueue, wait_for: Any) -> list[cl.Event]:
    waits: list[cl.Event] = [] if wait_for is None else list(wait_for)
    if waits or stopwatch.is_in_order(queue):
        return waits
    # With nothing to wait for, the detour's marker would wait for every earlier command.
    done = cl.UserEvent(queue.context)
    done.set_status(cl.command_execution_status.COMPLETE)
    return [done]


class Readings:
    """Launches that are being timed. Each is read, and let go, some time after it has finished."""

    def __init__(self) -> None:
        self._waiting: list[tuple[list[cl.Event], Callable[[float], None]]] = []
        self._read_at = 0

    def expect(self, parts: list[cl.Event], deliver: Callable[[float], None]) -> None:
        """`deliver` gets the seconds of all parts together, unless the driver does not tell."""
        self._waiting.append((parts, deliver))
        if len(self._waiting) >= self._read_at:
            self._read_finished()
            self._read_at = 2 * len(self._waiting)

    def drain(self, patience: float) -> None:
        """A launch may wait for an event that nobody will set, so this does not wait for good."""
        deadline = time.monotonic() + patience
        self._read_finished()
        while self._waiting and time.monotonic() < deadline:
            time.sleep(0.001)
            self._read_finished()

    def _read_finished(self) -> None:
        waiting, self._waiting = self._waiting, []
        for parts, deliver in waiting:
            with suppress(cl.Error):
                if not all(map(is_over, parts)):
                    self._waiting.append((parts, deliver))
                elif parts[-1].profile.end > _LAST_MADE_UP_TIME:
                    deliver(busy_seconds(parts))
