"""Transposed copies."""

from __future__ import annotations

from typing import Any

import pyopencl as cl

from clsize.linalg import tuned
from clsize.linalg.blueprints import (
    Blueprint,
    Hardware,
    Problem,
    grid,
    planned_group,
    worker_count,
)
from clsize.linalg.launching import BatchCall
from clsize.linalg.operands import FLOAT32, matrices
from clsize.linalg.replay import replayed
from clsize.model import ArgumentTypeError, KernelType, ceil_div
from clsize.planning.strategies import Strategy

_ITEMS = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong", 16: "Pair"}


def plan_transpose(hardware: Hardware, problem: Problem) -> Blueprint:
    """The sizes are the rows and columns of the input, and the bytes of an entry."""
    m, n, itemsize = problem.sizes
    figures = tuned.figures_for(hardware, "transpose", max(m, n))
    area = min(figures.tile[0] * figures.tile[1], hardware.local_words(itemsize) // 2)
    columns = min(n, max(figures.tile[1], area // m))
    rows = min(m, max(1, area // columns))
    together = max(1, area // (rows * columns))
    jobs = ceil_div(problem.count, together) * ceil_div(m, rows) * ceil_div(n, columns)
    groups = worker_count(hardware, jobs)
    kernel_type = KernelType.MEMORY_BOUND
    group = planned_group(
        hardware, problem, kernel_type, groups * figures.group, figures.group, area
    )
    defines: dict[str, object] = {
        "ITEM": _ITEMS[itemsize],
        "MATRICES": together,
        "TILE_ROWS": rows,
        "TILE_COLUMNS": columns,
    }
    launch = grid(groups, group, group)
    return Blueprint("transpose", defines, kernel_type, launch, ceil_div(jobs, groups), 0, (m, n))


@replayed
def matrix_transpose(
    x: Any, /, *, queue: cl.CommandQueue | None = None, strategy: Strategy | None = None
) -> Any:
    """Each matrix transposed, in a new C-ordered array of any numeric type."""
    x = matrices(x, "x")
    dtype = x.dtype.newbyteorder("=")
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise ArgumentTypeError(f"x has type {x.dtype}, which OpenCL has no match for")
    m, n = x.shape[-2:]
    with BatchCall(queue, strategy, x.shape[:-2], FLOAT32, x) as call:
        source = call.take(x, dtype)
        result, view = call.make(n, m, dtype=dtype)
        if x.size:
            call.run(plan_transpose, "transpose", (m, n, dtype.itemsize), {"a": source, "b": view})
    return result
