"""Bounds the work that a queue has yet to do.

Otherwise a loop that never reads would keep every upload until the device reached it, and Ctrl-C
would leave minutes of work behind. The work is cut into windows by a rough estimate of its time.
When one is full, the host waits for the one before it, so the device is never left idle.
"""

import os
import time

import pyopencl as cl

from clsize.device.events import is_over

_WINDOW_SECONDS = 0.1
_WINDOW_BYTES = 2**25  # of new buffers
_LONG_SECONDS = 0.3  # a driver's own wait ignores signals, so a longer one is done by polling
_PATIENCE_SECONDS, _PATIENCE_FACTOR = 2, 20
_SHORTEST_SLEEP, _LONGEST_SLEEP = 50e-6, 2e-3
_PAUSE = 1e-3  # while the device has a window in hand, as each waking takes a CPU's core from it
# A shorter wait only gives way to other threads, as a sleep would double it.
_AWAKE_SECONDS = 300e-6
_give_way = getattr(os, "sched_yield", lambda: time.sleep(0))


class Backlog:
    def __init__(self) -> None:
        self.latest: cl.Event | None = None
        self.room = _WINDOW_SECONDS
        """What is left of the current window. Call `close_window` once it is below 0."""
        self.bytes_made = 0
        self._closed: tuple[cl.Event | None, float] = None, 0
        self._overdue: cl.Event | None = None
        self.held_by: list[cl.Event] = []
        """Unfinished events from elsewhere that the queue was last made to wait for."""

    def add_bytes(self, nbytes: int) -> None:
        self.bytes_made += nbytes
        self.room -= _WINDOW_SECONDS * min(nbytes / _WINDOW_BYTES, 1)

    def close_window(self) -> None:
        (event, seconds), self._closed = self._closed, (self.latest, _WINDOW_SECONDS - self.room)
        self.room = _WINDOW_SECONDS
        if event is not None:
            self._wait(event, seconds, _PAUSE)

    def wait_unless_held(self, event: cl.Event) -> bool:
        """Wait for a command of this queue. Returns False if that might take for ever."""
        if is_over(event):
            return True
        seconds = self._closed[1] + _WINDOW_SECONDS - self.room
        return not self.is_held() and self._wait(event, seconds)

    def is_held(self) -> bool:
        """Whether the queue is known to wait for something that only this thread might set."""
        events = self.held_by if self._overdue is None else (*self.held_by, self._overdue)
        return not all(map(is_over, events))

    def _wait(self, event: cl.Event, seconds: float, pause: float = 0) -> bool:
        if self._overdue is not None and not is_over(self._overdue):
            return False
        # The queue may be held by an event that only this thread will set.
        is_done = _poll(event, _PATIENCE_SECONDS + _PATIENCE_FACTOR * seconds, pause)
        self._overdue = None if is_done else event
        return is_done

    def before_wait(self) -> None:
        """Call before a driver's wait for the queue, so that Ctrl-C is not held up."""
        event, seconds = self._closed
        if seconds > _LONG_SECONDS and event is not None:
            _poll(event, _PATIENCE_SECONDS + _PATIENCE_FACTOR * seconds)
            self._closed = None, 0


def _poll(event: cl.Event, patience: float, pause: float = 0) -> bool:
    started = time.perf_counter()
    while not is_over(event):
        waited = time.perf_counter() - started
        if waited > patience:
            return False
        if waited < _AWAKE_SECONDS and not pause:
            _give_way()
        else:
            time.sleep(min(max(waited / 32, _SHORTEST_SLEEP, pause), _LONGEST_SLEEP))
    return True
