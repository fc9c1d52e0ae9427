"""A sparse matrix times a batch of dense vectors."""

from typing import Any

from clsize.compute.foreign import Queue, choose_queue, is_on_device
from clsize.compute.functions import traced
from clsize.compute.tuned import TunedDevice
from clsize.graph.values import Value
from clsize.linalg.blueprints import (
    Blueprint,
    Problem,
    Routine,
    grid,
    planned_group,
    planned_teams,
    worker_count,
)
from clsize.linalg.csr import CsrMatrix, csr_parts
from clsize.linalg.layouts import as_row
from clsize.linalg.nodes import Batch
from clsize.linalg.operands import vectors
from clsize.model import ArgumentError, KernelType, ceil_div, power_of_two_below
from clsize.planning.strategies import Strategy
from clsize.tables.records import Figures

_INDICES = {4: "int", 8: "long"}
_FEWEST_LANES = 4
_FEWEST_USES = 2  # of an entry of a vector, for its copy into a lane to pay


def plan_sparse(device: TunedDevice, problem: Problem) -> Blueprint:
    """The sizes are the matrix's rows, columns and stored entries, and the bytes of an index."""
    rows, columns, stored, _ = problem.sizes
    figures = device.figures_for("sparse", ceil_div(stored, rows))
    cores = device.limits.compute_units
    lanes = min(
        problem.lanes(device, figures),
        power_of_two_below(problem.count // cores),
        power_of_two_below(problem.budget // (cores * columns * problem.itemsize)),
    )
    if lanes >= _FEWEST_LANES and stored >= _FEWEST_USES * columns:
        return _plan_lanes(device, problem, figures, lanes)
    return _plan_rows(device, problem, figures)


def _plan_lanes(device: TunedDevice, problem: Problem, figures: Figures, lanes: int) -> Blueprint:
    rows, columns, _, index_bytes = problem.sizes
    packs, bytes_each = ceil_div(problem.count, lanes), columns * lanes * problem.itemsize
    workers = worker_count(device, packs, problem.budget // bytes_each)
    group = planned_group(device, problem, KernelType.SPARSE, workers, figures.group, workers)
    defines: dict[str, object] = {"INDEX": _INDICES[index_bytes], "LANES": lanes}
    launch, rounds = grid(workers, group), ceil_div(packs, workers)
    workspace = workers * bytes_each
    return Blueprint("sparse_lanes", "sparse", defines, launch, rounds, workspace, (rows, columns))


def _plan_rows(device: TunedDevice, problem: Problem, figures: Figures) -> Blueprint:
    rows, columns, stored, index_bytes = problem.sizes
    together = min(figures.unroll, power_of_two_below(problem.count))
    jobs = ceil_div(problem.count, together) * rows
    workers = worker_count(device, jobs)
    fits = device.local_words(problem.itemsize) // together
    group, team = planned_teams(device, problem, KernelType.SPARSE, workers, figures, fits)
    defines: dict[str, object] = {
        "INDEX": _INDICES[index_bytes],
        "VECTORS": together,
        "TEAM": team,
        "X_IN_ROWS": problem.layouts[3].column == 1,
    }
    launch, rounds = grid(workers, group, team), ceil_div(jobs, workers)
    turns = min(columns, stored) / team + 256
    return Blueprint("sparse", "sparse", defines, launch, rounds, 0, (rows,), turns)


SPARSE_MATVEC = Routine("sparse_matvec", plan_sparse)


def sparse_matvec(
    a: Any, x: Any, /, *, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The product `a @ v` for each vector v along the last axis of `x`.

    Args:
        a: A `CsrMatrix`, or any SciPy sparse matrix or array with two axes.
        x: Vectors (..., n). The result is on the device if they are.
    """
    shape, parts = csr_parts(a)
    if isinstance(a, CsrMatrix):
        has_queue = queue is not None or is_on_device(x)
        queue = choose_queue(queue, (x,)) if has_queue else a.queue
        if queue.context != a.queue.context:
            raise ArgumentError("the CsrMatrix belongs to another context than the queue")
    return _sparse_matvec(*shape, *parts, x, queue=queue, strategy=strategy)


@traced("linalg.sparse_matvec", options=2)
def _sparse_matvec(
    rows: int, columns: int, starts: Value, indices: Value, values: Value, x: Value
) -> Any:
    vectors(x, "x")
    if x.shape[-1] != columns:
        raise ArgumentError(
            f"a has {columns} columns, but the vectors along the last axis of x {x.shape} have "
            f"{x.shape[-1]} entries"
        )
    batch = Batch(SPARSE_MATVEC, shape=x.shape[:-1], a=values, x=x)
    if not (x.size and values.size):
        return batch.filled(0, rows)
    batch.take("starts", starts, as_row, starts.dtype)
    batch.take("indices", indices, as_row, indices.dtype)
    batch.take("values", values, as_row)
    batch.take("x", x, as_row)
    y = batch.make("y", rows)
    batch.run(rows, columns, values.size, indices.dtype.itemsize)
    return y
