"""Makes the event of a launch's last part give a profile that spans all its parts.

PyOpenCL's events can be neither subclassed in place nor given attributes, so the parts'
events are kept in a table that Event.get_profiling_info consults.
"""

import gc
import threading
from collections.abc import Callable
from typing import Any

import pyopencl as cl

from clsize.device.patches import Patches

_OF_FIRST_PART = (cl.profiling_info.QUEUED, cl.profiling_info.SUBMIT, cl.profiling_info.START)

# By the last part's handle. Holding that event too keeps its handle from being reused.
_spans: dict[int, list[cl.Event]] = {}
_sweep_at = 0
_lock = threading.Lock()
_patches = Patches()
_read_own: Callable[[cl.Event, int], Any] = cl.Event.get_profiling_info


def span(parts: list[cl.Event]) -> None:
    with _lock:
        if not _patches:
            _patches.wrap(cl.Event, "get_profiling_info", _spanning)
        if _sweep_after_collection not in gc.callbacks:
            gc.callbacks.append(_sweep_after_collection)
        if len(_spans) >= _sweep_at:
            _sweep()
        # With a reference of its own, so that the driver's count tells when the user has let go.
        handle = parts[-1].int_ptr
        _spans[handle] = [*parts[:-1], cl.Event.from_int_ptr(handle)]


def is_over(event: cl.Event) -> bool:
    """It has completed, or failed."""
    return event.command_execution_status <= cl.command_execution_status.COMPLETE


def completed(context: cl.Context) -> cl.Event:
    event = cl.UserEvent(context)
    event.set_status(cl.command_execution_status.COMPLETE)
    return event


def busy_seconds(event: cl.Event) -> float:
    """Without the gaps between its parts, in which the device waited for the host or a compile."""
    times, parts = cl.profiling_info, _spans.get(event.int_ptr, [event])
    return 1e-9 * max(
        int(sum(_read_own(p, times.END) - _read_own(p, times.START) for p in parts)), 1
    )


def _sweep() -> None:
    global _sweep_at
    for handle in [h for h, parts in _spans.items() if parts[-1].reference_count == 1]:
        del _spans[handle]
    _sweep_at = 2 * len(_spans)


def _sweep_after_collection(phase: str, details: dict[str, int]) -> None:
    """Without this, the last events of a program would keep their context alive."""
    if phase == "stop" and details["generation"] == 2 and _lock.acquire(blocking=False):
        try:
            _sweep()
            if not _spans:
                _patches.undo()
        finally:
            _lock.release()


def _spanning(read: Callable[[cl.Event, int], int]) -> Callable[[cl.Event, int], int]:
    def get_profiling_info(self: cl.Event, name: int) -> int:
        value = read(self, name)
        parts = _spans.get(self.int_ptr)
        return read(parts[0], name) if parts and name in _OF_FIRST_PART else value

    return get_profiling_info
