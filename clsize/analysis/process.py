"""Starts the worker when it is needed, and turns each of its failures into a reason."""

import atexit
import importlib.util
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from clsize.analysis import worker
from clsize.model import raise_if_from_signal

BUDGET_SECONDS = 3.0

# The worker is a grandchild, which the program's own os.wait() does not wait for. An empty
# stand-in for the package keeps its __init__ from importing PyOpenCL and NumPy.
_START = """import sys
if "posix" in sys.modules and sys.modules["posix"].fork():
    sys.modules["posix"]._exit(0)
package = sys.modules["clsize"] = type(sys)("clsize")
package.__path__ = [sys.argv[1]]
from clsize.analysis.worker import serve
serve(sys.argv[2])"""
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_LIBRARIES = {"win32": "libclang.dll", "darwin": "libclang.dylib"}
# Clang's driver reads these, and OpenCL's compilers do not.
_CLANG_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS")
_BUDGETS = {
    worker.OUT_OF_TIME: f"its analysis passed the budget of {BUDGET_SECONDS:g} s",
    worker.OUT_OF_MEMORY: f"its analysis passed the budget of {worker.MOST_BYTES >> 20} MB",
}


class NoSyntax(Exception):
    """There is no tree to judge by. The message is a clause that says why."""


class OverBudget(NoSyntax):
    """The program ended the worker, and would again."""


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._process: Any = None
        self._inherited: list[Any] = []

    def start(self) -> None:
        """libclang then loads while the caller does something else."""
        with self._lock:
            if self._process is not None:
                return
            flags = "-ISB" if sys.dont_write_bytecode else "-IS"
            try:
                self._process = subprocess.Popen(
                    [_interpreter(), flags, "-c", _START, _PACKAGE, _library()],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    cwd=os.path.abspath(os.sep) if sys.platform != "win32" else sys.prefix,
                    env={k: v for k, v in os.environ.items() if k not in _CLANG_VARIABLES},
                    # Ctrl-C is for the parent, which may handle it and carry on.
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
                if hasattr(os, "fork"):
                    self._process.wait()
            except OSError as error:
                raise_if_from_signal(error)
                raise NoSyntax(f"the process for libclang did not start ({error})") from None

    def ask(self, request: Any) -> tuple[dict[str, Any], float]:
        """A program's rows, and the processor time that they took."""
        with self._lock:
            # A worker may leave for idleness just as a request arrives.
            for _ in range(2):
                self.start()
                try:
                    with _without_sigpipe():
                        worker.send(self._process.stdin, request)
                    answer, seconds = worker.receive(self._process.stdout)
                except BaseException as error:
                    self.stop()  # A late answer would be taken for the next request's.
                    if not isinstance(error, OSError | EOFError | ValueError):
                        raise
                    raise_if_from_signal(error)
                    continue
                if isinstance(answer, dict):
                    return answer, seconds
                self.stop()
                raise OverBudget(_BUDGETS[answer]) if answer in _BUDGETS else NoSyntax(answer)
            raise NoSyntax("the process for libclang crashed")

    def stop(self) -> None:
        """The worker ends when its input does."""
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            for stream in (process.stdin, process.stdout):
                with _without_sigpipe(), suppress(OSError):
                    stream.close()
            process.wait()

    def disown(self) -> None:
        """After a fork. Closing the streams could wait for a thread that no longer exists."""
        self._inherited.append(self._process)
        self._lock, self._process = threading.RLock(), None


@contextmanager
def _without_sigpipe() -> Iterator[None]:
    """A write to a worker that has left would end a program that does not ignore the signal."""
    if sys.platform == "win32":
        yield
        return
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
    try:
        yield
    finally:
        if signal.SIGPIPE in signal.sigpending() - blocked:
            signal.sigwait([signal.SIGPIPE])
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _interpreter() -> str:
    """Where Python is frozen or embedded, sys.executable is the application."""
    name = os.path.basename(sys.executable or "").lower()
    if name.startswith(("python", "pypy")) and not getattr(sys, "frozen", False):
        return sys.executable
    for relative in (f"bin/python3.{sys.version_info.minor}", "python.exe"):
        path = os.path.join(sys.base_exec_prefix, relative)
        if os.path.isfile(path):
            return path
    raise NoSyntax("there is no Python interpreter to run libclang in")


def _library() -> str:
    """The file that `clang.cindex` would load."""
    settings = getattr(sys.modules.get("clang.cindex"), "Config", None)
    if settings is not None and settings.library_file:
        return str(settings.library_file)
    name = _LIBRARIES.get(sys.platform, "libclang.so")
    folders = [getattr(settings, "library_path", None), os.environ.get("LIBCLANG_LIBRARY_PATH")]
    package = importlib.util.find_spec("clang")
    if package is not None:
        folders += [os.path.join(f, "native") for f in package.submodule_search_locations or ()]
    paths = (os.path.abspath(os.path.join(folder, name)) for folder in folders if folder)
    return next(filter(os.path.isfile, paths), name)


WORKER = _Worker()
atexit.register(WORKER.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=WORKER.disown)
