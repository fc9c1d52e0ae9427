"""Transposed copies."""

from typing import Any

from clsize.compute.foreign import Queue
from clsize.compute.functions import traced
from clsize.compute.tuned import TunedDevice
from clsize.graph.values import Value
from clsize.linalg.blueprints import (
    UNSIGNED,
    Blueprint,
    Problem,
    Routine,
    grid,
    planned_group,
    worker_count,
)
from clsize.linalg.nodes import Batch
from clsize.linalg.operands import FLOAT32, matrices
from clsize.model import ArgumentTypeError, KernelType, ceil_div
from clsize.planning.strategies import Strategy

_ITEMS = UNSIGNED | {16: "Pair"}


def plan_transpose(device: TunedDevice, problem: Problem) -> Blueprint:
    """The sizes are the rows and columns of the input, and the bytes of an entry."""
    m, n, itemsize = problem.sizes
    figures = device.figures_for("transpose", max(m, n))
    area = min(figures.tile[0] * figures.tile[1], device.local_words(itemsize) // 2)
    columns = min(n, max(figures.tile[1], area // m))
    rows = min(m, max(1, area // columns))
    together = max(1, area // (rows * columns))
    jobs = ceil_div(problem.count, together) * ceil_div(m, rows) * ceil_div(n, columns)
    groups = worker_count(device, jobs)
    kernel_type = KernelType.MEMORY_BOUND
    group = planned_group(device, problem, kernel_type, groups * figures.group, figures.group, area)
    defines: dict[str, object] = {
        "ITEM": _ITEMS[itemsize],
        "MATRICES": together,
        "TILE_ROWS": rows,
        "TILE_COLUMNS": columns,
    }
    launch, rounds = grid(groups, group, group), ceil_div(jobs, groups)
    return Blueprint("transpose", "transpose", defines, launch, rounds, 0, (m, n))


TRANSPOSE = Routine("transpose", plan_transpose)


def matrix_transpose(x: Any, /, *, queue: Queue = None, strategy: Strategy | None = None) -> Any:
    """Each matrix transposed, in a new C-ordered array of any numeric type."""
    return _transpose(x, queue=queue, strategy=strategy)


@traced("linalg.matrix_transpose")
def _transpose(x: Value) -> Any:
    dtype = matrices(x, "x").dtype.newbyteorder("=")
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise ArgumentTypeError(f"x has type {x.dtype}, which OpenCL has no match for")
    m, n = x.shape[-2:]
    batch = Batch(TRANSPOSE, dtype=FLOAT32, a=x)
    batch.take("a", x, dtype=dtype)
    result = batch.make("b", n, m, dtype=dtype)
    batch.run(m, n, dtype.itemsize)
    return result
