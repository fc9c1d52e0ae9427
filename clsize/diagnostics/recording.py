"""Counts launches by kernel and call site, and times a sample of them, for the launch report."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

import pyopencl as cl

from clsize.device.driver import PROFILING
from clsize.device.observing import Submission
from clsize.device.timing import TimedRoute, Timing
from clsize.diagnostics import reasons
from clsize.diagnostics.sites import calling_frame
from clsize.diagnostics.tallies import Tally, as_document
from clsize.launch.capture.kernel_state import kernel_state
from clsize.model import Error, as_shape

_RANGES_A_SITE = 32
_REPEATS = 4096
_DRAIN_SECONDS = 5


class Recorder:
    def __init__(self) -> None:
        self._tallies: dict[tuple[Any, ...], Tally] = {}
        self._repeats: dict[tuple[Any, ...], Tally] = {}
        """The same by the caller's own values, which are quicker to look up than to check."""
        self._ranges: Counter[tuple[Any, ...]] = Counter()
        self._unread: list[tuple[Timing, Callable[[float], None]]] = []
        self._read_at = 0
        self._lock = threading.RLock()

    def enqueue(self, launch: Submission) -> cl.Event:
        __tracebackhide__ = True
        queue, kernel, site = launch.queue, launch.kernel, calling_frame()
        key: tuple[Any, ...] | None
        try:
            name = launch.operation or kernel._clsize.name
            key = (
                id(site.f_code),
                site.f_lasti,
                name,
                launch.extents,
                launch.local_size,
                launch.choices,
            )
            tally = self._repeats.get(key)
        except (AttributeError, TypeError):
            key = tally = None
        if tally is not None and tally.launches < tally.untimed_until:
            event = launch.route.enqueue(queue, kernel, launch.wait_for)
        elif not isinstance(kernel, cl.Kernel) or not isinstance(queue, cl.CommandQueue):
            return launch.route.enqueue(queue, kernel, launch.wait_for)  # for its usual error
        else:
            tally = tally or self._tally(site, launch, key)
            event = self._enqueue_counted(launch, tally)
        tally.launches += 1
        return event

    def document(self) -> dict[str, Any]:
        """A launch may wait for an event that nobody will set, so this does not wait for good."""
        deadline = time.monotonic() + _DRAIN_SECONDS
        with self._lock:
            while self._read_finished() and time.monotonic() < deadline:
                time.sleep(0.001)
            return as_document(self._tallies.values())

    def _enqueue_counted(self, launch: Submission, tally: Tally) -> cl.Event:
        __tracebackhide__ = True
        route, timing = launch.route, Timing()
        if tally.launches < tally.untimed_until:
            return route.enqueue(launch.queue, launch.kernel, launch.wait_for)
        route = TimedRoute(route, timing) if route.launches() else route
        event = route.enqueue(launch.queue, launch.kernel, launch.wait_for)
        tally.plan, tally.advise = reasons.explain(launch)
        with self._lock:
            is_rough = not launch.queue.properties & PROFILING
            self._unread.append((timing, tally.begin_sample(is_rough)))
            if len(self._unread) >= self._read_at:
                self._read_at = 2 * self._read_finished()
        return event

    def _tally(self, frame: FrameType, launch: Submission, repeat: tuple[Any, ...] | None) -> Tally:
        name = launch.operation or kernel_state(launch.kernel).name
        ran, extents = launch.route.launches(), None
        with suppress(Error):
            extents = as_shape(launch.extents) if launch.choices or not ran else ran[0].global_size
        site = id(frame.f_code), frame.f_lasti, name
        how = launch.choices or (launch.local_size is not None and ran and ran[0].local_size)
        key: tuple[Any, ...] = *site, extents, how
        with self._lock:
            if key not in self._tallies and self._ranges[site] >= _RANGES_A_SITE:
                key, extents = site, None
            if key not in self._tallies:
                self._tallies[key] = Tally(name, frame.f_code, frame.f_lineno, extents)
                self._ranges[site] += 1
            if len(self._repeats) >= _REPEATS:
                self._repeats.clear()
            if repeat is not None:
                self._repeats[repeat] = self._tallies[key]
            return self._tallies[key]

    def _read_finished(self) -> int:
        """Returns how many timed launches are still running."""
        unread, self._unread = self._unread, []
        for timing, deliver in unread:
            if not timing.is_over():
                self._unread.append((timing, deliver))
            elif timing.seconds:
                deliver(timing.seconds)
        return len(self._unread)
