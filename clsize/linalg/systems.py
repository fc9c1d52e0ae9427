"""The node that all solvers of square systems share."""

from numbers import Integral
from typing import Any

from clsize.graph.values import Value
from clsize.linalg.blueprints import Options, Routine
from clsize.linalg.layouts import as_column, as_row, transposed
from clsize.linalg.nodes import Batch
from clsize.linalg.operands import common_batch, solution_batch
from clsize.linalg.planning import Slicing
from clsize.model import ArgumentError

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
    a: Value,
    b: Value,
    return_status: bool,
    *,
    pivots: Value | None = None,
    transpose: bool = False,
    conjugate: bool = False,
    options: Options = (),
) -> Any:
    shape = solution_batch(a, b)
    if pivots is not None:
        shape = common_batch(lu=a.shape[:-2], pivots=pivots.shape[:-1], b=b.shape[:-2])
    n, (form, k) = a.shape[-1], (as_column, 1) if b.ndim == 1 else (None, b.shape[-1])
    batch = Batch(routine, return_status, shape=shape, a=a, b=b)
    batch.take("a", a, transposed if transpose else None)
    if pivots is not None:
        batch.take("pivots", pivots, as_row, pivots.dtype.newbyteorder("="))
    batch.take("b", b, form)
    x = batch.make("x", *b.shape[-2:], form=form)
    options += batch.conjugating(conjugate)
    batch.run(n, n, k, options=options, slicing=Slicing(("b", "x"), widest_right_side(n), 2))
    return batch.outcome(x)
