"""Makes the event of a launch's last part stand for all its parts.

Its profile spans them all, and their events live as long as it does: PoCL aborts if a command
fails after its event was released. PyOpenCL's events take neither a subclass nor attributes, so
the parts' events are kept in a table that Event.get_profiling_info consults.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

import pyopencl as cl

from clsize.device.driver import PROFILING
from clsize.device.patches import Patches
from clsize.tuning.threads import start_thread

_OF_FIRST_PART = (cl.profiling_info.QUEUED, cl.profiling_info.SUBMIT, cl.profiling_info.START)
_SWEEP_SECONDS = 0.25

# By the last part's handle. Holding that event too keeps its handle from being reused.
_spans: dict[int, list[cl.Event]] = {}
_sweep_at = 0
_polled: list[Callable[[], bool]] = []
_sweeper: threading.Thread | None = None
_lock = threading.RLock()
_patches = Patches()
_read_own: Callable[[cl.Event, int], Any] = cl.Event.get_profiling_info


def as_one(parts: list[cl.Event], queue: cl.CommandQueue) -> cl.Event:
    """The last of `parts`. All are held until it is over and its caller has let go of it."""
    with _lock:
        if not _patches and len(parts) > 1 and queue.properties & PROFILING:
            _patches.wrap(cl.Event, "get_profiling_info", _spanning)
        _start_sweeping()
        if len(_spans) >= _sweep_at:
            _sweep()
        # With a reference of its own, so that the driver's count tells when the user has let go.
        handle = parts[-1].int_ptr
        _spans[handle] = [*parts[:-1], cl.Event.from_int_ptr(handle)]
    return parts[-1]


def hold(event: cl.Event, queue: cl.CommandQueue) -> cl.Event:
    """Keep one of clsize's own events until it is over."""
    return as_one([event], queue)


def poll(is_done: Callable[[], bool]) -> None:
    """Have this called now and then until it returns True, so that it can let go of events."""
    with _lock:
        _start_sweeping()
        _polled.append(is_done)


def is_over(event: cl.Event) -> bool:
    """It has completed, or failed."""
    return event.command_execution_status <= cl.command_execution_status.COMPLETE


def parts_of(event: cl.Event) -> list[cl.Event]:
    return _spans.get(event.int_ptr, [event])


def busy_seconds(event: cl.Event) -> float:
    """Without the gaps between its parts, in which the device waited for the host or a compile."""
    times, parts = cl.profiling_info, parts_of(event)
    return 1e-9 * max(
        int(sum(_read_own(p, times.END) - _read_own(p, times.START) for p in parts)), 1
    )


def _start_sweeping() -> None:
    global _sweeper
    if _sweeper is None:
        _sweeper = start_thread("clsize-events", _sweep_until_empty, daemon=True)


def _sweep() -> None:
    global _sweep_at
    for handle in [h for h, parts in _spans.items() if _may_go(parts)]:
        del _spans[handle]
    _sweep_at = 2 * len(_spans)


def _may_go(parts: list[cl.Event]) -> bool:
    return (len(parts) == 1 or parts[-1].reference_count == 1) and is_over(parts[-1])


def _sweep_until_empty() -> None:
    """Without this, the last events of a program would keep their context alive.

    A callback of the garbage collector would need no thread, but would swallow Ctrl-C.
    """
    global _sweeper
    while True:
        time.sleep(_SWEEP_SECONDS)
        with _lock:
            _polled[:] = [is_done for is_done in _polled if not is_done()]
            _sweep()
            if not _spans and not _polled:
                _patches.undo()
                _sweeper = None
                return


def _spanning(read: Callable[[cl.Event, int], int]) -> Callable[[cl.Event, int], int]:
    def get_profiling_info(self: cl.Event, name: int, /) -> int:
        value = read(self, name)
        parts = _spans.get(self.int_ptr)
        return read(parts[0], name) if parts and name in _OF_FIRST_PART else value

    return get_profiling_info
