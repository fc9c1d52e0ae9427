"""Analysis and builds on a thread of their own, one task at a time."""

import atexit
import functools
import logging
import math
import os
import threading
from collections.abc import Callable

from clsize.tuning import budget
from clsize.tuning.threads import start_thread

# Python code holds up the program's own, however many cores there are.
_LEAST_ANALYSIS_SHARE = 1 / 3
_TIME_SLICE_SECONDS = 0.005

logger = logging.getLogger("clsize")

_latest: threading.Thread | None = None
_lock = threading.Lock()


def is_busy() -> bool:
    return _latest is not None and _latest.is_alive()


def start(task: Callable[[], object]) -> None:
    """Unless another is under way. A task that fails is logged."""
    global _latest
    with _lock:
        if not is_busy():
            # No daemon: a compiler that is still running when the process ends can crash it.
            _latest = start_thread("clsize-build", functools.partial(_run, task), daemon=False)


def wait(seconds: float | None = None) -> None:
    """For the task under way. It charges its share of the time, and this charges the rest."""
    if _latest is not None and _latest.is_alive():
        with budget.process.charging(1 - build_share(math.inf)):
            _latest.join(seconds)


def build_share(launch_seconds: float = 0.0) -> float:
    """Of a build's time, the share that a program with launches of this length loses.

    At worst it has a thread on every core. A launch shorter than a time slice then also waits for
    the thread that the build has displaced.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (2 if launch_seconds < _TIME_SLICE_SECONDS else 1) / ((cores or 1) + 1)


def analysis_share(launch_seconds: float = 0.0) -> float:
    return max(build_share(launch_seconds), _LEAST_ANALYSIS_SHARE)


def _run(task: Callable[[], object]) -> None:
    try:
        task()
    except Exception as error:
        logger.info("work in the background failed with %r", error, exc_info=True)


# Python has waited for the thread already, unless Ctrl-C ended that wait.
atexit.register(wait)
