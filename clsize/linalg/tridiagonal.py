"""Tridiagonal systems."""

from __future__ import annotations

from typing import Any

import pyopencl as cl

from clsize.linalg import tuned
from clsize.linalg.blueprints import (
    WORKSPACE_BUDGET,
    Blueprint,
    Hardware,
    Problem,
    grid,
    planned_group,
    worker_count,
)
from clsize.linalg.errors import singular
from clsize.linalg.launching import BatchCall
from clsize.linalg.layouts import as_row
from clsize.linalg.operands import common_batch, vectors, working_type
from clsize.linalg.replay import replayed
from clsize.model import ArgumentError, KernelType, ceil_div, power_of_two_below
from clsize.planning.strategies import Strategy

_WORDS_A_ROW = 3
_LARGEST_ORDER = 2**31 - 1  # a status names a row


def plan_tridiagonal(hardware: Hardware, problem: Problem) -> Blueprint:
    """The one size is the order of a system."""
    (n,) = problem.sizes
    figures = tuned.figures_for(hardware, "tridiagonal", n)
    system_bytes = _WORDS_A_ROW * n * problem.itemsize
    lanes = min(
        hardware.lanes(problem.itemsize, figures.registers),
        power_of_two_below(WORKSPACE_BUDGET // (hardware.limits.compute_units * system_bytes)),
    )
    workers = worker_count(hardware, ceil_div(problem.count, lanes), lanes * system_bytes)
    fits = WORKSPACE_BUDGET // (2 * lanes * system_bytes)
    group = planned_group(hardware, problem, KernelType.TASK_BASED, workers, figures.group, fits)
    launch = grid(workers, group)
    defines: dict[str, object] = {
        "LANES": lanes,
        "STEP": figures.unroll,
        "INTERLEAVED": not hardware.is_cpu,
    }
    workspace_bytes = launch.global_size[0] * lanes * system_bytes
    return Blueprint(
        "tridiagonal", defines, KernelType.TASK_BASED, launch, 1, workspace_bytes, (n,)
    )


@replayed
def solve_tridiagonal(
    lower: Any,
    diagonal: Any,
    upper: Any,
    b: Any,
    *,
    return_status: bool = False,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """x with T x = b, with partial pivoting, so T need not be diagonally dominant.

    `diagonal` and `b` are (..., n), `lower` and `upper` are (..., n - 1), and the leading axes
    broadcast. A status of k > 0 says that pivot k - 1 is zero.
    """
    given = {"lower": lower, "diagonal": diagonal, "upper": upper, "b": b}
    lines = {name: vectors(value, name) for name, value in given.items()}
    n = lines["diagonal"].shape[-1]
    if n > _LARGEST_ORDER:
        raise ArgumentError(f"a system has {n:,} rows, but the limit is {_LARGEST_ORDER:,}")
    for name, length in (("lower", max(n - 1, 0)), ("upper", max(n - 1, 0)), ("b", n)):
        if lines[name].shape[-1] != length:
            raise ArgumentError(
                f"beside a diagonal of {n}, the last axis of {name} must be {length}, "
                f"but its shape is {lines[name].shape}"
            )
    batch = common_batch(**{name: line.shape[:-1] for name, line in lines.items()})
    dtype = working_type(**{name: line for name, line in lines.items() if line.size or n != 1})
    with BatchCall(queue, strategy, batch, dtype, *lines.values()) as call:
        if 0 in batch or not n:
            return call.trivially(call.filled(0, n), return_status)
        stacks = {name: as_row(call.take(line)) for name, line in lines.items()}
        x, solution = call.make(n)
        stacks["x"], stacks["status"] = as_row(solution), call.watch(return_status, singular)
        call.run(plan_tridiagonal, "solve_tridiagonal", (n,), stacks)
    return call.outcome(x)
