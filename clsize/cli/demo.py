"""Time ordinary kernels under plain PyOpenCL and under clsize, and check the results.

The exit code is 1 if any result is wrong.

examples:
  clsize demo
  PYOPENCL_CTX=0:1 clsize demo
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from numpy.typing import NDArray

import clsize
from clsize.cli.table import format_table
from clsize.device.driver import shipped_source
from clsize.model import Shape

_ITEMS = 8_000_009
_FRAME = (1920, 1080)
_IMAGE = (2003, 1999)
_BATCH = (4001, 1024)
_SECONDS_A_CASE = 0.5


class Case(NamedTuple):
    title: str
    kernel: str
    extents: Shape
    inputs: list[Any]
    expected: NDArray[np.float32]
    replacement: Callable[..., object] | None = None
    """One of clsize's own operations, to run in place of the kernel."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """This command has none."""


def run(options: argparse.Namespace) -> int:
    queue = clsize.create_queue()
    print(f"{queue.device.name.strip()} ({queue.device.platform.name})\n", flush=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)
        program = cl.Program(queue.context, shipped_source("demo.cl").decode()).build()
    rows = [_compare(queue, cl.Kernel(program, case.kernel), case) for case in _cases(queue)]
    print(format_table(("job", "driver", "clsize", "speed-up", "result"), rows))
    return 0 if all(row[-1] == "correct" for row in rows) else 1


def _cases(queue: cl.CommandQueue) -> list[Case]:
    # Small whole numbers, so that every order of summing gives the same bits.
    x, y = np.random.default_rng(0).integers(0, 100, (2, _ITEMS)).astype(np.float32)
    a, b = cla.to_device(queue, x), cla.to_device(queue, y)
    image, other = (values[: np.prod(_IMAGE)].reshape(_IMAGE) for values in (x, y))
    batch = x[: np.prod(_BATCH)].reshape(_BATCH)
    size = "{:,} x {:,}".format
    frame = np.pad(x[: np.prod(_FRAME)].reshape(_FRAME[::-1]), 2, "edge")
    windows = np.lib.stride_tricks.sliding_window_view(frame, (5, 5))
    filtered = np.einsum("yxij,ij->yx", windows, y[:25].reshape(5, 5))
    return [
        Case(
            f"5 x 5 filter, {size(*_FRAME)}",
            "filter",
            _FRAME,
            [a.data, b.data, *map(np.int32, (*_FRAME, 2))],
            filtered,
        ),
        Case(f"triad, {_ITEMS:,} items", "triad", (_ITEMS,), [a.data, b.data], x + 2 * y),
        Case(f"add images, {size(*_IMAGE)}", "add_images", _IMAGE, [a.data, b.data], image + other),
        Case(f"transpose, {size(*_IMAGE)}", "transpose", _IMAGE, [a.data], image.T),
        Case(
            f"row sums, {size(*_BATCH)} (ops.sum)",
            "row_sums",
            _BATCH[:1],
            [a.data, np.int32(_BATCH[1])],
            batch.sum(axis=1),
            partial(clsize.ops.sum, a[: batch.size].reshape(_BATCH), axis=-1),
        ),
    ]


def _compare(queue: cl.CommandQueue, kernel: cl.Kernel, case: Case) -> tuple[str, ...]:
    plain = cl.CommandQueue(queue.context, queue.device)
    outputs = [cla.to_device(on, np.full(case.expected.shape, -1, "f")) for on in (plain, queue)]
    queue.finish()  # A blocking write may not have reached other queues yet.
    launch: Callable[..., object] = kernel
    calls: list[Callable[[], object]] = [
        partial(launch, on, case.extents, None, out.data, *case.inputs)
        for on, out in zip((plain, queue), outputs, strict=True)
    ]
    if case.replacement:
        calls[1] = partial(case.replacement, out=outputs[1])
    else:
        clsize.plan(queue, kernel, case.extents, args=[outputs[1].data, *case.inputs])

    def seconds(index: int) -> float:
        start = time.perf_counter()
        calls[index]()
        (plain, queue)[index].finish()
        return time.perf_counter() - start

    seconds(0), seconds(1)
    rounds: list[tuple[float, float]] = []
    while len(rounds) < 3 or (len(rounds) < 50 and sum(map(sum, rounds)) < _SECONDS_A_CASE):
        rounds.append((seconds(0), seconds(1)))
    by_driver, by_clsize = map(median, zip(*rounds, strict=True))
    is_right = all(np.array_equal(out.get(), case.expected) for out in outputs)
    return (
        case.title,
        f"{by_driver * 1e3:.3f} ms",
        f"{by_clsize * 1e3:.3f} ms",
        f"{by_driver / by_clsize:.1f}x",
        "correct" if is_right else "WRONG",
    )
