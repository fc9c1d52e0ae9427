"""Tridiagonal systems."""

from typing import Any

from clsize.compute.foreign import Queue
from clsize.compute.functions import traced
from clsize.compute.tuned import TunedDevice
from clsize.graph.values import Value
from clsize.linalg.blueprints import (
    Blueprint,
    Problem,
    Routine,
    grid,
    planned_group,
    worker_count,
)
from clsize.linalg.errors import singular
from clsize.linalg.layouts import as_row
from clsize.linalg.nodes import Batch
from clsize.linalg.operands import common_batch, vectors, working_type
from clsize.model import ArgumentError, KernelType, ceil_div, power_of_two_below
from clsize.planning.strategies import Strategy

_WORDS_A_ROW = 3
_LARGEST_ORDER = 2**31 - 1  # a status names a row


def plan_tridiagonal(device: TunedDevice, problem: Problem) -> Blueprint:
    """The one size is the order of a system."""
    (n,) = problem.sizes
    figures = device.figures_for("tridiagonal", n)
    system_bytes = _WORDS_A_ROW * n * problem.itemsize
    lanes = min(
        problem.lanes(device, figures),
        power_of_two_below(problem.budget // (device.limits.compute_units * system_bytes)),
    )
    most = problem.budget // (lanes * system_bytes)
    workers, fits = worker_count(device, ceil_div(problem.count, lanes), most), most // 2
    group = planned_group(device, problem, KernelType.TASK_BASED, workers, figures.group, fits)
    launch = grid(workers, group)
    defines: dict[str, object] = {
        "LANES": lanes,
        "STEP": figures.unroll,
        "INTERLEAVED": not device.is_vector_cpu,
    }
    workspace_bytes = launch.global_size[0] * lanes * system_bytes
    turns = ceil_div(problem.count, launch.global_size[0]) * (2 * n / figures.unroll + 4)
    return Blueprint("tridiagonal", "tridiagonal", defines, launch, 1, workspace_bytes, (n,), turns)


SOLVE_TRIDIAGONAL = Routine("solve_tridiagonal", plan_tridiagonal, singular)


def solve_tridiagonal(
    lower: Any,
    diagonal: Any,
    upper: Any,
    b: Any,
    *,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The x with T x = b, with partial pivoting, so T need not be diagonally dominant.

    Args:
        lower: The entries below the diagonal, (..., n - 1). All leading axes broadcast.
        diagonal: The diagonal, (..., n).
        upper: The entries above it, (..., n - 1).
        b: The right-hand sides, (..., n).

    Raises:
        LinAlgError: A matrix is singular. A status of k > 0 says that pivot k - 1 is zero.
    """
    return _solve_tridiagonal(
        return_status, lower, diagonal, upper, b, queue=queue, strategy=strategy
    )


@traced("linalg.solve_tridiagonal", options=1)
def _solve_tridiagonal(return_status: bool, *operands: Value) -> Any:
    names = "lower", "diagonal", "upper", "b"
    lines = {name: vectors(x, name) for name, x in zip(names, operands, strict=True)}
    n = lines["diagonal"].shape[-1]
    if n > _LARGEST_ORDER:
        raise ArgumentError(f"a system has {n:,} rows, but the limit is {_LARGEST_ORDER:,}")
    for name, length in (("lower", max(n - 1, 0)), ("upper", max(n - 1, 0)), ("b", n)):
        if lines[name].shape[-1] != length:
            raise ArgumentError(
                f"beside a diagonal of {n}, the last axis of {name} must be {length}, "
                f"but its shape is {lines[name].shape}"
            )
    shape = common_batch(**{name: line.shape[:-1] for name, line in lines.items()})
    dtype = working_type(**{name: line for name, line in lines.items() if line.size or n != 1})
    batch = Batch(SOLVE_TRIDIAGONAL, return_status, shape=shape, dtype=dtype)
    for name, line in lines.items():
        batch.take(name, line, as_row)
    x = batch.make("x", n)
    batch.run(n)
    return batch.outcome(x)
