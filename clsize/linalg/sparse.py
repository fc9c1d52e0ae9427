"""A sparse matrix times a batch of dense vectors."""

from __future__ import annotations

from typing import Any

import pyopencl as cl

from clsize.compute.operation import operation
from clsize.compute.targets import target_of
from clsize.linalg import tuned
from clsize.linalg.blueprints import (
    WORKSPACE_BUDGET,
    Blueprint,
    Hardware,
    Problem,
    grid,
    planned_group,
    whole_teams,
    worker_count,
)
from clsize.linalg.csr import CsrMatrix, csr_parts
from clsize.linalg.launching import BatchCall
from clsize.linalg.layouts import as_row
from clsize.linalg.operands import vectors, working_type
from clsize.linalg.tuned import Figures
from clsize.model import ArgumentError, KernelType, ceil_div, power_of_two_below
from clsize.planning.strategies import Strategy

_INDICES = {4: "int", 8: "long"}
_FEWEST_LANES = 4
_FEWEST_USES = 2  # of an entry of a vector, for its copy into a lane to pay


def plan_sparse(hardware: Hardware, problem: Problem) -> Blueprint:
    """The sizes are the matrix's rows, columns and stored entries, and the bytes of an index."""
    rows, columns, stored, _ = problem.sizes
    figures = tuned.figures_for(hardware, "sparse", ceil_div(stored, rows))
    cores = hardware.limits.compute_units
    lanes = min(
        hardware.lanes(problem.itemsize, figures.registers),
        power_of_two_below(problem.count // cores),
        power_of_two_below(WORKSPACE_BUDGET // (cores * columns * problem.itemsize)),
    )
    if lanes >= _FEWEST_LANES and stored >= _FEWEST_USES * columns:
        return _plan_lanes(hardware, problem, figures, lanes)
    return _plan_rows(hardware, problem, figures)


def _plan_lanes(hardware: Hardware, problem: Problem, figures: Figures, lanes: int) -> Blueprint:
    rows, columns, _, index_bytes = problem.sizes
    packs, bytes_each = ceil_div(problem.count, lanes), columns * lanes * problem.itemsize
    workers = worker_count(hardware, packs, bytes_each)
    group = planned_group(hardware, problem, KernelType.SPARSE, workers, figures.group, workers)
    defines: dict[str, object] = {"INDEX": _INDICES[index_bytes], "LANES": lanes}
    return Blueprint(
        "sparse_lanes",
        defines,
        KernelType.SPARSE,
        grid(workers, group),
        ceil_div(packs, workers),
        workers * bytes_each,
        (rows, columns),
    )


def _plan_rows(hardware: Hardware, problem: Problem, figures: Figures) -> Blueprint:
    rows, _, _, index_bytes = problem.sizes
    together = min(figures.unroll, power_of_two_below(problem.count))
    jobs = ceil_div(problem.count, together) * rows
    workers = worker_count(hardware, jobs)
    fits = hardware.local_words(problem.itemsize) // together
    group, team = whole_teams(
        planned_group(
            hardware, problem, KernelType.SPARSE, workers * figures.team, figures.group, fits
        ),
        figures.team,
    )
    defines: dict[str, object] = {
        "INDEX": _INDICES[index_bytes],
        "VECTORS": together,
        "TEAM": team,
        "X_IN_ROWS": problem.layouts[3].column == 1,
    }
    launch, rounds = grid(workers, group, team), ceil_div(jobs, workers)
    return Blueprint("sparse", defines, KernelType.SPARSE, launch, rounds, 0, (rows,))


@operation
def sparse_matvec(
    a: Any,
    x: Any,
    /,
    *,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """a @ v for each vector v along the last axis of `x`. The result is of the kind that `x` is.

    `a` is a `CsrMatrix` or any SciPy sparse matrix or array with two axes.
    """
    (rows, columns), (starts, indices, values) = csr_parts(a)
    x = vectors(x, "x")
    if x.shape[-1] != columns:
        raise ArgumentError(
            f"a has {columns} columns, but the vectors along the last axis of x {x.shape} have "
            f"{x.shape[-1]} entries"
        )
    if isinstance(a, CsrMatrix):
        queue = queue or getattr(x, "queue", None) or a.queue
        if target_of(queue).context != a.queue.context:
            raise ArgumentError("the CsrMatrix belongs to another context than the queue")
    with BatchCall(queue, strategy, x.shape[:-1], working_type(a=values, x=x), x) as call:
        if not (x.size and values.size):
            return call.filled(0, rows)
        y, products = call.make(rows)
        stacks = {
            "starts": as_row(call.read(starts)),
            "indices": as_row(call.read(indices)),
            "values": as_row(call.take(values)),
            "x": as_row(call.take(x)),
            "y": as_row(products),
        }
        sizes = (rows, columns, values.size, indices.dtype.itemsize)
        call.run(plan_sparse, "sparse_matvec", sizes, stacks)
    return y
