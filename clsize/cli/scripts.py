"""Runs a script or a module in this process, as `python` would."""

import builtins
import os
import runpy
import sys
from types import ModuleType

from clsize.model import ArgumentError

INTERRUPTED = 130  # as a shell reports that signal


def run_script(command_line: list[str], is_module: bool) -> int:
    """The exit code, unless the script raises SystemExit. Any other exception is shown."""
    script = command_line[0]
    sys.argv = command_line
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(script))
    try:
        _run_as_main(script, is_module)
    except (Exception, KeyboardInterrupt) as error:
        # Without the frames that started the script.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        if frames is None and isinstance(error, ImportError | OSError):
            raise ArgumentError(f"cannot run {script}: {error}") from None
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _run_as_main(script: str, is_module: bool) -> None:
    if is_module:
        runpy.run_module(script, run_name="__main__", alter_sys=True)
    elif not script.endswith(".py") or os.path.isdir(script):
        runpy.run_path(script, run_name="__main__")
    else:
        # Unlike Python, runpy leaves __file__ relative, and takes __main__ away on return.
        main = sys.modules["__main__"] = ModuleType("__main__")
        path = os.path.abspath(script)
        vars(main).update(__file__=path, __builtins__=builtins)
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec")
        exec(code, vars(main))
