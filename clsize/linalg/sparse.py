"""A sparse matrix times a batch of dense vectors."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray
from pyopencl.array import to_device

from clsize.linalg import tuned
from clsize.linalg.blueprints import (
    WORKSPACE_BUDGET,
    Blueprint,
    Hardware,
    Problem,
    grid,
    planned_group,
    power_of_two_within,
    whole_teams,
    worker_count,
)
from clsize.linalg.launching import BatchCall
from clsize.linalg.layouts import as_row
from clsize.linalg.operands import INT32, vectors, working_type
from clsize.linalg.tuned import Figures
from clsize.model import ArgumentError, ArgumentTypeError, KernelType, ceil_div
from clsize.planning.strategies import Strategy
from clsize.runtime.arrays import Operand, choose_queue
from clsize.runtime.targets import target_of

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
        power_of_two_within(problem.count // cores),
        power_of_two_within(WORKSPACE_BUDGET // (cores * columns * problem.itemsize)),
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
    together = min(figures.unroll, power_of_two_within(problem.count))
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


class CsrMatrix:
    """A SciPy sparse matrix, checked and copied to a device once, for many `sparse_matvec`s."""

    def __init__(self, matrix: Any, *, queue: cl.CommandQueue | None = None) -> None:
        shape, (starts, indices, values) = _checked_csr(matrix)
        self.shape: tuple[int, int] = shape
        self.dtype = working_type(a=values)
        self.queue = choose_queue(queue, ())
        target_of(self.queue).check_dtype(self.dtype)
        self._parts = tuple(
            to_device(self.queue, np.ascontiguousarray(part))
            for part in (starts, indices, values.astype(self.dtype, copy=False))
        )

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<CsrMatrix of {rows} x {columns} {self.dtype}, {self._parts[2].size} stored>"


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
    parts: tuple[Operand, ...]
    if isinstance(a, CsrMatrix):
        (rows, columns), parts = a.shape, a._parts
    else:
        (rows, columns), parts = _checked_csr(a)
    starts, indices, values = parts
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


def _checked_csr(matrix: Any) -> tuple[tuple[int, int], tuple[NDArray[Any], ...]]:
    """The shape, and the row starts, columns and values. The kernel trusts what passes here."""
    if not hasattr(matrix, "tocsr"):
        raise ArgumentTypeError(
            f"expected a SciPy sparse matrix or array, not {type(matrix).__name__}"
        )
    if len(matrix.shape) != 2:
        raise ArgumentError(f"the sparse matrix must have two axes, but is {matrix.shape}")
    matrix = matrix.tocsr()
    (rows, columns), starts = matrix.shape, matrix.indptr
    stored = min(len(matrix.indices), len(matrix.data))
    if len(starts) != rows + 1 or starts[0] or starts[-1] > stored or (np.diff(starts) < 0).any():
        raise ArgumentError("the sparse matrix is damaged: indptr does not mark off its rows")
    indices, values = matrix.indices[: starts[-1]], matrix.data[: starts[-1]]
    if indices.size and not 0 <= indices.min() <= indices.max() < columns:
        raise ArgumentError(f"the sparse matrix is damaged: an index is outside 0 to {columns - 1}")
    index_type = INT32 if starts.dtype == indices.dtype == INT32 else np.dtype(np.int64)
    starts, indices = (part.astype(index_type, copy=False) for part in (starts, indices))
    return (rows, columns), (starts, indices, values)
