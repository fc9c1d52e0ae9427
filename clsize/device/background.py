"""Analysis and builds on a thread of their own, one at a time."""

import atexit
import logging
import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from clsize.tuning import budget

Result = TypeVar("Result")

logger = logging.getLogger("clsize")

_latest: threading.Thread | None = None


def is_busy() -> bool:
    return _latest is not None and _latest.is_alive()


@atexit.register
def _finish() -> None:
    """Python has waited for the thread already, unless Ctrl-C ended that wait."""
    if _latest is not None:
        _latest.join()


class Job(Generic[Result]):
    """`result` stays None if the work fails."""

    def __init__(self, work: Callable[[], Result]) -> None:
        global _latest
        self.result: Result | None = None
        # No daemon: a compiler that is still running when the process ends can crash it.
        self._thread = _latest = threading.Thread(
            None, self._run, "clsize-build", [work], daemon=False
        )
        self._thread.start()

    def is_done(self) -> bool:
        return not self._thread.is_alive()

    def _run(self, work: Callable[[], Result]) -> None:
        # At worst the program has a thread on every core, and this is one more.
        with budget.process.charging(1 / (_cores() + 1)):
            try:
                self.result = work()
            except Exception as error:
                logger.info("work in the background failed with %r", error, exc_info=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
