"""Cholesky factorisation."""

from typing import Any

from clsize.compute.foreign import Queue
from clsize.compute.functions import traced
from clsize.compute.tuned import TunedDevice
from clsize.graph.values import Value
from clsize.linalg.blueprints import Blueprint, Problem, grid, planned_group, worker_count
from clsize.linalg.factor_plans import Factorisation, plan_factorisation
from clsize.linalg.layouts import transposed
from clsize.linalg.nodes import Batch
from clsize.linalg.operands import square_matrices
from clsize.model import KernelType, ceil_div, round_up
from clsize.planning.strategies import Strategy

# From these bytes on, too few matrices fit in local memory to keep a compute unit busy. Panels
# start to pay later if rows do not fill whole sectors of memory.
_LARGE_MATRIX, _LARGE_RAGGED_MATRIX = 32 << 10, 44 << 10
_SECTOR = 32
_CACHE_LINE = 128
_WARP = 32
_MOST_ROWS = 4  # of a panel, for one work-item
# Of a group's entries in one column. A wider group takes so many registers that only two fit in a
# compute unit: float64 of order 241 takes an H200 1,143 us, and 614 in groups of half the size.
_MOST_COLUMN_BYTES = 1536


def plan_cholesky(device: TunedDevice, problem: Problem) -> Blueprint:
    n, row_bytes = problem.sizes[0], problem.sizes[0] * problem.itemsize
    large = _LARGE_RAGGED_MATRIX if row_bytes % _SECTOR else _LARGE_MATRIX
    is_large = n * row_bytes >= min(large, 0.9 * device.local_words(1))
    in_panels = is_large and not (device.is_vector_cpu or problem.redoes)
    return (in_panels and _plan_panels(device, problem)) or plan_factorisation(device, problem)


def _plan_panels(device: TunedDevice, problem: Problem) -> Blueprint | None:
    """kernels/linalg/cholesky_panels.cl, or None where a panel's rows do not fit in a group."""
    n, family = problem.sizes[0], "cholesky_panels"
    figures = device.figures_for(family, n)
    step, panel = figures.tile[0], max(figures.tile[1], _CACHE_LINE // problem.itemsize)
    while panel > step and (n + panel) * (panel + 1) > device.local_words(problem.itemsize):
        panel //= 2
    wanted = min(figures.group, round_up(n, _WARP))
    if wanted * problem.itemsize > _MOST_COLUMN_BYTES:
        wanted = min(wanted, ceil_div(figures.group, 2))
    group = planned_group(device, problem, KernelType.COMPUTE_BOUND, problem.count * wanted, wanted)
    fits = (n + panel) * (panel + 1) <= device.local_words(problem.itemsize)
    if not fits or group < max(panel, n / _MOST_ROWS):
        return None
    matrix_bytes = n * n * problem.itemsize
    groups = worker_count(device, problem.count, problem.budget // matrix_bytes)
    rounds = ceil_div(problem.count, groups)
    defines: dict[str, object] = {"N": n, "TEAM": group, "PANEL": panel, "STEP": step}
    return Blueprint(
        *(family, family, defines, grid(groups, group, group), rounds, groups * matrix_bytes),
        loop_turns=rounds * n * n * (4 / group + _MOST_ROWS / panel / step),
    )


CHOLESKY = Factorisation(
    "cholesky",
    plan=plan_cholesky,
    failure=lambda k, sizes: f"is not positive definite, from its leading {k} x {k} block on",
    doubts="fF",
    file="cholesky",
    family="cholesky",
    rows_family="cholesky_rows",
    workspace=lambda m, n, k: (n, n, 0),
)


def cholesky(
    a: Any,
    /,
    *,
    upper: bool = False,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The lower triangular L with a = L Lᴴ, from the lower triangle of each matrix.

    Args:
        upper: Read the upper triangles, and return Lᴴ.

    Raises:
        LinAlgError: A matrix is not positive definite. A status of k > 0 says that its leading k x
            k block is not.
    """
    return _cholesky(upper, return_status, a, queue=queue, strategy=strategy)


@traced("linalg.cholesky", options=2)
def _cholesky(upper: bool, return_status: bool, a: Value) -> Any:
    n, form = square_matrices(a).shape[-1], transposed if upper else None
    batch = Batch(CHOLESKY, return_status, a=a)
    batch.take("a", a, form)
    factor = batch.make("factor", n, n, form=form)
    batch.run(n, n, 0)
    return batch.outcome(factor)
