"""Parses the command line and reports errors."""

import argparse
import sys
from collections.abc import Sequence

import clsize
from clsize.cli import demo, devices, doctor, explain, run

_COMMANDS = {"demo": demo, "devices": devices, "doctor": doctor, "explain": explain, "run": run}


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit codes: 0 for success, 1 for a failed check or device, 2 for bad input."""
    parser = argparse.ArgumentParser(prog="clsize", description=clsize.__doc__)
    parser.add_argument("--version", action="version", version=f"clsize {clsize.__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    for name, module in _COMMANDS.items():
        summary, _, details = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=details,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
    options = parser.parse_args(arguments)
    try:
        return int(_COMMANDS[options.command].run(options))
    except clsize.Error as error:
        print(f"clsize {options.command}: {error}", file=sys.stderr)
        return 2 if isinstance(error, ValueError | TypeError) else 1
