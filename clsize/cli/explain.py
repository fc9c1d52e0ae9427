"""Show what each strategy picks for a range, and why.

examples:
  clsize explain 1000003
  clsize explain 1920x1080 filters.cl blur -D RADIUS=3
  clsize explain 1920x1080 filters.cl blur --arg width=1920 --arg height=1080 --twin
"""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

import pyopencl as cl

import clsize
from clsize.cli import twins
from clsize.cli.kernel_files import build_kernels
from clsize.model import (
    COVERAGES,
    ArgumentError,
    KernelTraits,
    KernelType,
    LaunchError,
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
_KERNEL_KINDS = (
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
        "--arg",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an integer argument that stays the same, for the twin",
    )
    parser.add_argument(
        "--twin", action="store_true", help="print the source of the kernel's specialised twin"
    )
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
        help="padded if the kernel checks its bounds, grid_stride if it loops over the grid",
    )


def run(options: argparse.Namespace) -> int:
    extents = parse_range(options.range)
    if options.file and options.file.name.isdecimal() and not options.file.exists():
        raise ArgumentError(f"write the range as one word, as {options.range}x{options.file}")
    if (options.twin or options.arg) and not options.file:
        raise ArgumentError("--twin and --arg need a file of kernels")
    values = dict(map(twins.parse_argument, options.arg))
    choices = {"kernel_type": options.kernel_type, "coverage": options.coverage}
    queue = clsize.create_queue()
    kernels = options.file and build_kernels(
        queue.context, options.file, options.kernel, options.D, options.I
    )
    print(f"{format_shape(extents)} on {queue.device.name.strip()}")
    if kernels:
        described = twins.describe(queue, kernels, extents, values, options.twin)
        pairs = zip(kernels, described, strict=True)
        return max(_explain_kernel(queue, kernel, extents, choices, twin) for kernel, twin in pairs)
    limits = clsize.limits_of(queue.device)
    for strategy in _EXPLAINED:
        request = checked_request(extents, strategy=strategy, **choices)
        for traits in _KERNEL_KINDS if strategy == "auto" else _KERNEL_KINDS[:1]:
            print(make_plan(limits, traits, request))
    return 0


def _explain_kernel(
    queue: cl.CommandQueue, kernel: cl.Kernel, extents: Shape, choices: dict[str, Any], twin: str
) -> int:
    """The exit code. A kernel that cannot run the range is reported, and the rest still shown."""
    print(f"\nkernel {kernel.function_name}", flush=True)
    try:
        for strategy in _EXPLAINED:
            print(clsize.plan(queue, kernel, extents, strategy=strategy, **choices))
    except LaunchError as error:
        print(f"clsize explain: {error}", file=sys.stderr)
        return 2
    print(twin)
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
