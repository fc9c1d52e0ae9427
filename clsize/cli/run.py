"""Run an unmodified Python script and choose each local size that it leaves as None.

The script's exit code is kept. Options after the script's name go to the script.

examples:
  clsize run denoise.py input.tif --sigma 2
  clsize run --report denoise.py input.tif
  clsize run --device amd-gcn-gfx90c --shuffle 1 denoise.py input.tif
  clsize run --strategy rusticl -m mypackage.train
"""

import argparse
import atexit
import json
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from clsize.cli import report
from clsize.cli.scripts import run_script
from clsize.cli.table import printable
from clsize.diagnostics.recording import Recorder
from clsize.diagnostics.session import Session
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
        "--override-local",
        action="store_true",
        help="also replace explicit local sizes, for kernels proven not to see their groups",
    )
    parser.add_argument(
        "--device",
        "--clsize-device",
        metavar="ID",
        help="check launches against a device's limits: one from `clsize devices --profiles`, or "
        "a file written by `clsize devices --json`",
    )
    parser.add_argument(
        "--shuffle",
        "--clsize-shuffle",
        type=int,
        metavar="SEED",
        help="replace None by varied legal sizes, the same for the same seed",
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


def parse(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> argparse.Namespace:
    """As in pytest, `--clsize` may stand alone. The script gets its arguments as they were."""
    options = parser.parse_args(
        [
            "--clsize=auto" if argument == "--clsize" and following not in STRATEGIES else argument
            for argument, following in zip_longest(arguments, arguments[1:])
        ]
    )
    count = len(options.command_line) - (options.command_line[0] == "--")
    options.command_line = list(arguments[-count:])
    return options


def run(options: argparse.Namespace) -> int:
    script = options.command_line[0]
    if not options.is_module and not os.path.exists(script):
        raise ArgumentError(f"there is no script {script}")
    destination = _checked_destination(options.report_json, script)
    is_recorded = options.report or destination is not None
    session = Session(
        options.strategy, options.device, options.shuffle, is_recorded, options.override_local
    )
    # Exit handlers run in reverse order, so these follow the script's threads and its own handlers.
    atexit.register(session.close)
    if session.recorder:
        atexit.register(_report, session.recorder, options.report, destination, os.getpid())
    if options.verbose:
        _print_decisions()
    try:
        code = run_script(options.command_line, options.is_module)
    except SystemExit as stop:
        if stop.code:
            _show_sizes(session)
        raise
    if code:
        _show_sizes(session)
    return code


def _checked_destination(name: str | None, script: str) -> str | None:
    """Opens the file now, so that a bad path fails before the script has run."""
    if name is None or name == "-":
        return name
    path = Path(name).absolute()
    if path.suffix == ".py" or os.path.realpath(path) == os.path.realpath(script):
        raise ArgumentError(f"the report would overwrite {name}; write --report-json FILE.json")
    is_new = not os.path.lexists(path)
    try:
        path.open("a").close()
    except OSError as error:
        raise ArgumentError(f"cannot write the report to {name!r}: {error.strerror}") from None
    if is_new:
        path.unlink()
    return str(path)


def _print_decisions() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("clsize: %(message)s"))
    logger = logging.getLogger("clsize")
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    logger.propagate = False


def _show_sizes(session: Session) -> None:
    if session.shuffler and (sizes := session.shuffler.sizes_used()):
        heading = f"clsize: --shuffle {session.shuffler.seed} gave these local sizes"
        _print_error("\n  ".join([heading, *map(printable, sizes)]))


def _report(recorder: Recorder, as_text: bool, destination: str | None, process: int) -> None:
    if os.getpid() != process:  # A forked child runs its parent's exit handlers too.
        return
    document = recorder.document()
    if as_text:
        _print_error(f"\n{report.as_text(document)}")
    if destination is None:
        return
    # By descriptor, as the script may have replaced or closed sys.stdout.
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    is_file = destination != "-"
    try:
        with open(destination if is_file else 1, "w", encoding="ascii", closefd=is_file) as file:
            print(json.dumps(document, indent=2), file=file)
    except BrokenPipeError:
        pass
    except OSError as error:
        _print_error(f"clsize run: cannot write the report to {destination!r}: {error.strerror}")


def _print_error(text: str) -> None:
    """On the process's own standard error, wherever the script has pointed sys.stderr."""
    with suppress(OSError, ValueError):
        print(text, file=sys.__stderr__, flush=True)
