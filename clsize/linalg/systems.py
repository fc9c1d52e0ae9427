"""The launcher that all solvers of square systems share."""

from numbers import Integral
from typing import Any

from clsize.compute.operands import Operand, Queue
from clsize.linalg.blueprints import Routine
from clsize.linalg.building import Options
from clsize.linalg.launching import BatchCall
from clsize.linalg.layouts import as_column, as_row, transposed
from clsize.linalg.operands import common_batch, right_sides, working_type
from clsize.model import ArgumentError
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


def is_conjugating(trans: Any) -> bool:
    return trans in (2, "C")


def solve_systems(
    routine: Routine,
    a: Operand,
    b: Any,
    return_status: bool,
    queue: Queue,
    strategy: Strategy | None,
    *,
    pivots: Operand | None = None,
    transpose: bool = False,
    conjugate: bool = False,
    options: Options = (),
) -> Any:
    b, batch = right_sides(b, a)
    if pivots is not None:
        batch = common_batch(lu=a.shape[:-2], pivots=pivots.shape[:-1], b=b.shape[:-2])
    n, dtype, form = a.shape[-1], working_type(a=a, b=b), as_column if len(b.shape) == 1 else None
    with BatchCall(
        routine, queue, strategy, return_status, batch=batch, dtype=dtype, a=a, b=b, pivots=pivots
    ) as call:
        call.take("a", a, transposed if transpose else None)
        if pivots is not None:
            call.take("pivots", pivots, as_row, pivots.dtype.newbyteorder("="))
        call.take("b", b, form)
        x = call.make("x", *b.shape[-2:], form=form)
        options += call.conjugating(conjugate)
        call.run_in_slices(lambda width: (n, n, width), ("b", "x"), widest_right_side(n), options)
    return call.outcome(x)
