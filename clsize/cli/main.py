"""Parses the command line and reports errors."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

import clsize
from clsize.cli.scripts import INTERRUPTED

COMMANDS = ("cache", "demo", "devices", "doctor", "explain", "run", "tune")
_EPILOG = """examples:
  clsize demo
  clsize explain 1920x1080 filters.cl blur
  clsize run --report script.py

exit codes: 0 for success, 1 for a failed check or device, 2 for bad input;
`clsize run` ends with the script's own. `clsize COMMAND --help` says more."""
_PIPE_CLOSED = 141  # as a shell reports that signal


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Loading only the requested command keeps `clsize run` from slowing a short script.
    parser = _parser([name for name in arguments[:1] if name in COMMANDS] or COMMANDS)
    is_script = list(arguments[:1]) == ["run"]  # The script owns its arguments and output.
    options = (
        _command("run").parse(parser, arguments) if is_script else parser.parse_args(arguments)
    )
    if options.command is None:
        parser.print_help(sys.stderr)
        return 2
    if not is_script and isinstance(sys.stdout, io.TextIOWrapper):
        # Names of devices, kernels and files need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = int(_command(options.command).run(options))
        if not is_script:
            sys.stdout.flush()
        return code
    except clsize.Error as error:
        print(f"clsize {options.command}: {error}", file=sys.stderr)
        return 2 if isinstance(error, ValueError | TypeError) else 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        _flush_or_drop_output()
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        print(f"clsize {options.command}: {error}", file=sys.stderr)
        return 1


def _flush_or_drop_output() -> None:
    """Python flushes once more on exit, and would print that failure too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _command(name: str) -> ModuleType:
    return import_module(f"clsize.cli.{name}")


def _parser(names: Sequence[str]) -> argparse.ArgumentParser:
    # With abbreviations, an option meant for a script could be refused as ambiguous.
    parser = argparse.ArgumentParser(
        prog="clsize",
        description=clsize.__doc__,
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"clsize {clsize.__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    for name in names:
        module = _command(name)
        summary, _, details = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=details,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
    return parser
