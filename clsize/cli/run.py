"""Run an unmodified Python script with every null local size resolved.

The script's exit code is kept. Options after the script's name go to the script.

examples:
  clsize run denoise.py input.tif --sigma 2
  clsize run --report denoise.py input.tif
  clsize run --device amd-gcn-gfx90c --shuffle 1 denoise.py input.tif
  clsize run --strategy rusticl -m mypackage.train
"""

import argparse
import atexit
import builtins
import logging
import os
import runpy
import sys
from pathlib import Path
from types import ModuleType

from clsize.cli import report
from clsize.harness.recording import Recorder
from clsize.harness.session import Session
from clsize.model import ArgumentError
from clsize.planning.strategies import STRATEGIES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--strategy",
        "--clsize",
        choices=STRATEGIES,
        default="auto",
        metavar="NAME",
        help=f"one of {', '.join(STRATEGIES)} (default: auto)",
    )
    parser.add_argument(
        "--device",
        "--clsize-device",
        metavar="ID",
        help="hold launches to the limits of a device: one from `clsize devices --profiles`, or a "
        "file written by `clsize devices --json`",
    )
    parser.add_argument(
        "--shuffle",
        "--clsize-shuffle",
        type=int,
        metavar="SEED",
        help="give null launches varied legal sizes, the same for the same seed",
    )
    parser.add_argument(
        "--report",
        action="store_true",
        help="at the end, print launches, device time and plans by call site to standard error",
    )
    parser.add_argument(
        "--report-json", metavar="FILE", help="write the report as JSON; - is standard output"
    )
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="print each decision to standard error"
    )
    parser.add_argument(
        "-m", dest="is_module", action="store_true", help="run a module, as python -m"
    )
    parser.add_argument(
        "command_line", nargs=argparse.PARSER, metavar="script", help="and its arguments"
    )


def run(options: argparse.Namespace) -> int:
    command_line = options.command_line[options.command_line[0] == "--" :]
    script = command_line[0]
    if not options.is_module and not os.path.exists(script):
        raise ArgumentError(f"there is no script {script}")
    json_paths = [report.checked_destination(options.report_json)] if options.report_json else []
    session = Session(
        options.strategy, options.device, options.shuffle, options.report or bool(json_paths)
    )
    # Exit handlers run last first, so these follow the script's threads and its own handlers.
    atexit.register(session.close)
    if session.recorder:
        atexit.register(_report, session.recorder, options.report, json_paths, os.getpid())
    if options.verbose:
        _print_decisions()

    sys.argv = command_line
    sys.path[0] = os.getcwd() if options.is_module else os.path.dirname(os.path.realpath(script))
    try:
        _run_as_main(script, options.is_module)
    except SystemExit as stop:
        if stop.code:
            _show_sizes(session)
        raise
    except Exception as error:
        # As Python would show it, without the frames that started the script.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        if frames is None and isinstance(error, ImportError | OSError):
            raise ArgumentError(f"cannot run {script}: {error}") from None
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        _show_sizes(session)
        return 1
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
        exec(compile(Path(path).read_bytes(), path, "exec"), vars(main))


def _print_decisions() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("clsize: %(message)s"))
    logger = logging.getLogger("clsize")
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    logger.propagate = False


def _show_sizes(session: Session) -> None:
    sizes = session.shuffler.sizes_used() if session.shuffler else []
    if session.shuffler and sizes:
        heading = f"clsize: --shuffle {session.shuffler.seed} gave these local sizes"
        print(heading, *sizes, sep="\n  ", file=sys.stderr)


def _report(recorder: Recorder, as_text: bool, json_paths: list[Path | None], process: int) -> None:
    if os.getpid() != process:  # A forked child runs its parent's exit handlers too.
        return
    document = recorder.document()
    if as_text:
        print(f"\n{report.as_text(document)}", file=sys.stderr)
    for path in json_paths:
        report.write_json(document, path)
