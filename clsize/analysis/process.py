"""Starts the worker when it is needed, and turns each of its failures into a reason."""

import atexit
import importlib.util
import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from clsize.analysis import worker

BUDGET_SECONDS = 3.0

# An empty stand-in for the package keeps its __init__ from importing PyOpenCL and NumPy.
_START = """import sys
package = sys.modules["clsize"] = type(sys)("clsize")
package.__path__ = [sys.argv[1]]
from clsize.analysis.worker import serve
serve(sys.argv[2])"""
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_LIBRARIES = {"win32": "libclang.dll", "darwin": "libclang.dylib"}
# Clang's driver reads these, and OpenCL's compilers do not.
_CLANG_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS")
_EXITS = {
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
        """Returns at once, so that libclang loads while the caller does something else."""
        with self._lock:
            if self._process is not None and self._process.poll() is None:
                return
            self.stop()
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
            except OSError as error:
                raise NoSyntax(f"the process for libclang did not start ({error})") from None

    def ask(self, request: Any) -> tuple[dict[str, Any], float]:
        """A program's rows, and the processor time that they took."""
        with self._lock:
            # A worker may leave for idleness just as a request arrives.
            for _ in range(2):
                self.start()
                try:
                    worker.send(self._process.stdin, request)
                    answer, seconds = worker.receive(self._process.stdout)
                except (OSError, EOFError, ValueError):
                    with suppress(subprocess.TimeoutExpired):
                        self._process.wait(1)
                    code = self.stop()
                    if code in _EXITS:
                        raise OverBudget(_EXITS[code]) from None
                    if code:
                        break
                    continue
                except BaseException:
                    self.stop()  # Its answer would be taken for the next request's.
                    raise
                if isinstance(answer, str):
                    self.stop()
                    raise NoSyntax(answer)
                return answer, seconds
            raise NoSyntax(f"the process for libclang crashed (exit code {code})")

    def stop(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        process.kill()
        for stream in (process.stdin, process.stdout):
            with suppress(OSError):
                stream.close()
        return int(process.wait())

    def disown(self) -> None:
        """After a fork. Closing the streams could wait for a thread that no longer exists."""
        self._inherited.append(self._process)
        self._lock, self._process = threading.RLock(), None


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
