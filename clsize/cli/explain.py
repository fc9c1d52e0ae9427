"""Show what each strategy picks for a range, and why.

examples:
  clsize explain 1000003
  clsize explain 1920x1080 filters.cl blur -D RADIUS=3
"""

import argparse
import re
import unicodedata
import warnings
from pathlib import Path

import pyopencl as cl

import clsize
from clsize.analysis.preprocessor import code_only
from clsize.model import (
    COVERAGES,
    ArgumentError,
    KernelTraits,
    KernelType,
    Observes,
    Shape,
    as_shape,
    format_shape,
)
from clsize.planning.planner import make_plan
from clsize.planning.request import checked_request
from clsize.planning.strategies import STRATEGIES

_KERNEL_TYPES = [member.value for member in KernelType]
# Until it has timed some launches, "adaptive" is "auto".
_EXPLAINED = [strategy for strategy in STRATEGIES if strategy != "adaptive"]
# What PoCL, rusticl and NVIDIA call the source in their logs.
_SOURCE_IN_LOG = re.compile(r"\S*tempfile\S*\.cl(?=:\d)|\binput\.cl(?=:\d)|<kernel>(?=:\d)")
_SUPPOSED_KERNELS = (
    KernelTraits(observes=Observes.GLOBAL_IDS, evidence="if the kernel sees only global ids"),
    KernelTraits(observes=Observes.GROUPS, evidence="if it reads group or local ids"),
    KernelTraits(observes=Observes.COOPERATION, evidence="if it has barriers or local memory"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("range", help="the global size, as 1000003, 1920x1080 or 1920,1080")
    parser.add_argument("file", nargs="?", type=Path, help="an OpenCL C file")
    parser.add_argument("kernel", nargs="?", help="a kernel in it (default: each one)")
    parser.add_argument("-D", action="append", default=[], metavar="NAME=VALUE", help="a macro")
    parser.add_argument("-I", action="append", default=[], metavar="FOLDER", help="for includes")
    parser.add_argument(
        "--kernel-type",
        choices=_KERNEL_TYPES,
        metavar="TYPE",
        help=f"one of {', '.join(_KERNEL_TYPES)}",
    )
    parser.add_argument(
        "--coverage",
        choices=COVERAGES,
        default="exact",
        help="what you vouch for: nothing, a bounds check, or a loop over the grid",
    )


def run(options: argparse.Namespace) -> int:
    extents = parse_range(options.range)
    choices = {"kernel_type": options.kernel_type, "coverage": options.coverage}
    queue = clsize.create_queue()
    kernels = _kernels(queue, options) if options.file else []
    print(f"{format_shape(extents)} on {queue.device.name.strip()}")
    for kernel in kernels:
        print(f"\nkernel {kernel.function_name}")
        for strategy in _EXPLAINED:
            print(clsize.plan(queue, kernel, extents, strategy=strategy, **choices))
    if not kernels:
        limits = clsize.limits_of(queue.device)
        for strategy in _EXPLAINED:
            request = checked_request(extents, strategy=strategy, **choices)
            for traits in _SUPPOSED_KERNELS if strategy == "auto" else _SUPPOSED_KERNELS[:1]:
                print(make_plan(limits, traits, request))
    return 0


def parse_range(text: str) -> Shape:
    bare = text.strip("()[] ,")
    parts = [part.strip() for part in re.split("[xX*\N{MULTIPLICATION SIGN},]", bare)]
    mixes_separators = 0 < bare.count(",") < len(parts) - 1
    if mixes_separators or ("," in bare and any(re.fullmatch(r"0\d\d", part) for part in parts)):
        raise ArgumentError(f"commas separate axes, so write {text!r} without thousands separators")
    try:
        sizes = [int(part) for part in parts]
    except ValueError:
        raise ArgumentError(
            f"the range {text!r} must be whole numbers, such as 1000003 or 1920x1080"
        ) from None
    return as_shape(sizes)


def _kernels(queue: cl.CommandQueue, options: argparse.Namespace) -> list[cl.Kernel]:
    path: Path = options.file
    flags = [f"-D{macro}" for macro in options.D]
    try:
        source = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ArgumentError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise ArgumentError(f"{path} is not UTF-8 text ({error}); save it as UTF-8") from None
    if "\0" in source:  # The driver would silently stop reading there.
        raise ArgumentError(f"{path} holds a NUL character; save it as plain UTF-8 text")
    if not source.strip():
        raise ArgumentError(f"{path} is empty")
    for folder in [path.parent, *options.I] if "include" in source else []:
        if '"' in str(folder):
            raise ArgumentError(f"OpenCL's options cannot hold the quote in the folder {folder}")
        flags += ["-I", f'"{folder}"' if " " in str(folder) else str(folder)]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            program = cl.Program(queue.context, source).build(flags)
    except cl.Error as error:
        raise ArgumentError(_build_failure(path, source, str(error))) from None
    names = [name for name in program.kernel_names.split(";") if name]
    if not names or options.kernel not in [*names, None]:
        wanted = f"kernel {options.kernel!r}" if options.kernel else "kernel"
        raise ArgumentError(f"{path} has no {wanted}; it has: {', '.join(names) or 'none'}")
    return [cl.Kernel(program, name) for name in names if options.kernel in (name, None)]


def _build_failure(path: Path, source: str, message: str) -> str:
    """The compiler's log, with the user's own name for the file."""
    log = re.search(r"Build on .*?:\n\n(.+?)(\n\(options:|\Z)", message, re.DOTALL)
    details = (log and log[1].strip()) or message
    lines = [f"{path} does not build:", _SOURCE_IN_LOG.sub(lambda _: str(path), details)]
    # Often invisible, as in code copied from a web page.
    stray = next((letter for letter in code_only(source) if not letter.isascii()), None)
    if stray:
        name = f"U+{ord(stray):04X} {unicodedata.name(stray, '')}".strip()
        lines.append(f"Outside comments and strings, the file holds {name}, which is not ASCII.")
    return "\n".join(lines)
