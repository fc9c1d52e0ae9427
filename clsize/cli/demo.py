"""Time kernels beside plain PyOpenCL and a fused job beside NumPy, and check the results.

The exit code is 1 if any result is wrong.

examples:
  clsize demo
  PYOPENCL_CTX=0:1 clsize demo
"""

import argparse
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from numpy.typing import NDArray

import clsize
import clsize.array as xp
from clsize.cli.table import format_table
from clsize.device.driver import shipped_source
from clsize.model import Shape

_ITEMS = 8_000_009
_FRAME = (1920, 1080)
_IMAGE = (2003, 1999)
_BATCH = (4001, 1024)
_FILTERS = 50_000
_SECONDS_A_CASE = 0.5

_Call = Callable[[], object]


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
    fused = _compare_fused(queue)
    print("", format_table(("job", "NumPy", "xp.jit", "speed-up", "result"), [fused]), sep="\n")
    return 0 if all(row[-1] == "correct" for row in (*rows, fused)) else 1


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
    calls: list[_Call] = [
        partial(launch, on, case.extents, None, out.data, *case.inputs)
        for on, out in zip((plain, queue), outputs, strict=True)
    ]
    if case.replacement:
        calls[1] = partial(case.replacement, out=outputs[1])
    else:
        clsize.plan(queue, kernel, case.extents, args=[outputs[1].data, *case.inputs])

    times = _median_times(calls, (plain.finish, queue.finish))
    is_right = all(np.array_equal(out.get(), case.expected) for out in outputs)
    return _row(case.title, times, is_right)


def _kalman_update(space: Any, state: Any, covariance: Any, sensor: Any, reading: Any) -> Any:
    projected = sensor @ covariance
    gain = space.linalg.solve(projected @ sensor.mT, projected).mT
    return state + gain @ (reading - sensor @ state), covariance - gain @ projected


def _compare_fused(queue: cl.CommandQueue) -> tuple[str, ...]:
    x = np.random.default_rng(0).random((_FILTERS, 4, 4), np.float32)
    inputs = (
        x[..., :1].copy(),
        x @ x.mT + np.eye(4, dtype="f"),
        np.eye(2, 4, dtype="f"),
        x[:, 2:, 3:],
    )
    calls = [
        partial(_kalman_update, np, *inputs),
        partial(xp.jit(_kalman_update), xp, *(xp.asarray(x, device=queue) for x in inputs)),
    ]
    pairs = zip(calls[0](), calls[1](), strict=True)
    is_right = all(np.allclose(expected, np.asarray(own), atol=1e-4) for expected, own in pairs)
    times = _median_times(calls, (queue.finish, queue.finish))
    return _row(f"update {_FILTERS:,} Kalman filters", times, is_right)


def _median_times(calls: Sequence[_Call], waits: Sequence[_Call]) -> list[float]:
    def one_round() -> list[float]:
        times = []
        for call, wait in zip(calls, waits, strict=True):
            start = time.perf_counter()
            call()
            wait()
            times.append(time.perf_counter() - start)
        return times

    one_round()
    rounds: list[list[float]] = []
    while len(rounds) < 3 or (len(rounds) < 50 and sum(map(sum, rounds)) < _SECONDS_A_CASE):
        rounds.append(one_round())
    return [*map(median, zip(*rounds, strict=True))]


def _row(title: str, times: Sequence[float], is_right: bool) -> tuple[str, ...]:
    cells = [f"{seconds * 1e3:.3f} ms" for seconds in times]
    return title, *cells, f"{times[0] / times[1]:.1f}x", "correct" if is_right else "WRONG"
