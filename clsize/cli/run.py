"""Run an unmodified Python script with every null local size resolved.

The script's exit code is kept. Options after the script's name go to the script.

examples:
  clsize run denoise.py input.tif --sigma 2
  clsize run --strategy rusticl -m mypackage.train
"""

import argparse
import os
import runpy
import sys

import clsize
from clsize.model import ArgumentError
from clsize.planning.strategies import STRATEGIES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--strategy", choices=STRATEGIES, default="auto")
    parser.add_argument(
        "-m", dest="is_module", action="store_true", help="run a module, as python -m"
    )
    parser.add_argument("command_line", nargs=argparse.PARSER, metavar="script")


def run(options: argparse.Namespace) -> int:
    script = options.command_line[0]
    if not options.is_module and not os.path.exists(script):
        raise ArgumentError(f"there is no script {script}")
    # Never undone: the script's threads and exit handlers may launch after it returns.
    clsize.install(options.strategy)
    sys.argv = options.command_line
    sys.path[0] = os.getcwd() if options.is_module else os.path.dirname(os.path.realpath(script))
    try:
        if options.is_module:
            runpy.run_module(script, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(script, run_name="__main__")
    except Exception as error:
        # As Python would show it, without the frames that started the script.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals["__name__"] in (__name__, "runpy"):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0
