"""The process that runs libclang, which can crash and cannot be interrupted.

It answers one request at a time on its standard streams. A second thread ends the process when
a request passes the budget, or when none has come for a while.
"""

from __future__ import annotations

import _thread
import ctypes
import marshal
import os
import sys
import time

from clsize.analysis import libclang
from clsize.analysis.reader import Unit, Unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

MOST_BYTES = 200 * 2**20
OUT_OF_TIME, OUT_OF_MEMORY = "time", "memory"
"""Answers after which the worker ends."""

_IDLE_SECONDS = 10
# The budget is processor time, so that a busy machine reaches the same verdicts. This bounds
# the wait for a file that never arrives.
_WAITING_SECONDS = 20
_UNITS_KEPT = 4


def send(stream: IO[bytes], message: Any) -> None:
    data = marshal.dumps(message)
    stream.write(len(data).to_bytes(8, "little") + data)
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """EOFError when the other side has gone."""
    return marshal.loads(stream.read(int.from_bytes(stream.read(8), "little")))


class _Watchdog:
    def __init__(self) -> None:
        self.rest()
        _thread.start_new_thread(self._watch, ())

    def allow(self, seconds: float) -> None:
        self._limits = (time.monotonic() + _WAITING_SECONDS, time.process_time() + seconds, True)

    def rest(self) -> None:
        self._limits = (time.monotonic() + _IDLE_SECONDS, float("inf"), False)

    def _watch(self) -> None:
        while True:
            time.sleep(0.02)
            clock, processor, is_working = self._limits
            is_late = time.monotonic() > clock or time.process_time() > processor
            if is_late or (is_working and _resident_bytes() > MOST_BYTES):
                try:
                    if is_working:
                        send(sys.stdout.buffer, (OUT_OF_TIME if is_late else OUT_OF_MEMORY, 0))
                finally:
                    os._exit(0)


def _resident_bytes() -> int:
    if sys.platform == "win32":
        # PROCESS_MEMORY_COUNTERS: two 32-bit fields, the peak working set, the present one, ...
        counters = (ctypes.c_size_t * 10)()
        ask = ctypes.windll.kernel32.K32GetProcessMemoryInfo
        ask(ctypes.c_void_p(-1), counters, ctypes.sizeof(counters))
        return int(counters[8 // ctypes.sizeof(ctypes.c_size_t) + 1])
    try:
        # Linux's getrusage would report the parent's peak, which survives exec.
        with open("/proc/self/statm", "rb") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak if sys.platform == "darwin" else peak * 1024


def serve(library: str) -> None:
    """Answer each request with (a program or a clause that says why not, processor seconds)."""
    watchdog = _Watchdog()
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        clang = libclang.load(library)
        index, failure = clang.createIndex(0, 0), ""
    except (OSError, AttributeError) as error:
        failure = f"libclang could not be loaded ({error})"
    home = os.getcwd()
    units: dict[Any, Unit] = {}
    while True:
        try:
            seconds, kernel, key = receive(sys.stdin.buffer)
        except EOFError:
            os._exit(0)
        watchdog.allow(seconds)
        started = time.process_time()
        answer: Any = failure
        try:
            if not failure:
                if key not in units:
                    while units and (len(units) >= _UNITS_KEPT or _is_large()):
                        units.pop(next(iter(units))).close()
                    arguments, files, folder, _ = key
                    os.chdir(folder or home)
                    units[key] = Unit(clang, index, list(arguments), files)
                answer = units[key].read(kernel)
        except (Unreadable, OSError, RecursionError) as error:
            answer = str(error)
        os.chdir(home)  # Windows cannot delete a folder that a process is in.
        watchdog.rest()
        send(sys.stdout.buffer, (answer, time.process_time() - started))
        del answer


def _is_large() -> bool:
    return _resident_bytes() > MOST_BYTES // 2
