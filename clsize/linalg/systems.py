"""The launcher that all solvers of square systems share."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import pyopencl as cl

from clsize.compute.operands import Operand
from clsize.compute.views import View
from clsize.linalg.building import Options
from clsize.linalg.errors import singular
from clsize.linalg.factor_plans import plan_factorisation
from clsize.linalg.launching import BatchCall
from clsize.linalg.layouts import as_column, as_row, transposed
from clsize.linalg.operands import common_batch, right_sides, working_type
from clsize.model import ArgumentError, Shape
from clsize.planning.strategies import Strategy

_FEWEST_COLUMNS = 4


def widest_right_side(order: int) -> int:
    """Past this, columns go to other workers, for whom factorising again costs a third at most."""
    return max(order, _FEWEST_COLUMNS)


def is_transposing(trans: Any) -> bool:
    """SciPy's `trans`."""
    if not isinstance(trans, Integral | str) or trans not in (0, 1, 2, "N", "T", "C"):
        raise ArgumentError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    return trans not in (0, "N")


def solve_systems(
    operation: str,
    a: Operand,
    b: Any,
    return_status: bool,
    queue: cl.CommandQueue | None,
    strategy: Strategy | None,
    *,
    pivots: Operand | None = None,
    transpose: bool = False,
    options: Options = (),
) -> Any:
    b, batch = right_sides(b, a)
    if pivots is not None:
        batch = common_batch(lu=a.shape[:-2], pivots=pivots.shape[:-1], b=b.shape[:-2])
    n, shape = a.shape[-1], b.shape[-2:]
    with BatchCall(queue, strategy, batch, working_type(a=a, b=b), a, b, pivots) as call:
        if 0 in batch or 0 in shape:
            return call.trivially(call.filled(0, *shape), return_status)
        stacks = {"a": transposed(call.take(a)) if transpose else call.take(a)}
        if pivots is not None:
            stacks["pivots"] = as_row(call.take(pivots, pivots.dtype.newbyteorder("=")))
        right = call.take(b)
        x, solution = call.make(*shape)
        stacks["b"] = as_column(right) if len(shape) == 1 else right
        stacks["x"] = as_column(solution) if len(shape) == 1 else solution
        stacks["status"] = call.watch(return_status, singular)

        def run(columns: int, parts: dict[str, View], batch: Shape) -> None:
            call.run(plan_factorisation, operation, (n, n, columns), parts, options, batch)

        call.run_in_slices(run, stacks, ("b", "x"), widest_right_side(n))
    return call.outcome(x)
