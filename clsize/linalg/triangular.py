"""Solvers that take a factorisation already made, with SciPy's names."""

from dataclasses import replace
from typing import Any

import numpy as np

from clsize.compute.foreign import Queue, is_on_device
from clsize.compute.functions import traced
from clsize.graph.values import Value
from clsize.linalg.errors import singular
from clsize.linalg.factor_plans import Factorisation
from clsize.linalg.operands import square_matrices, vectors
from clsize.linalg.systems import is_conjugating, is_transposing, solve_systems
from clsize.model import ArgumentError, ArgumentTypeError
from clsize.ops.dtypes import c_name
from clsize.planning.strategies import Strategy

SOLVE_TRIANGULAR = Factorisation(
    "solve_triangular",
    failure=singular,
    file="triangular",
    family="elimination",
    workspace=lambda m, n, k: (n, n + k, 0),
)
CHO_SOLVE = replace(SOLVE_TRIANGULAR, kernel="cho_solve")
LU_SOLVE = replace(SOLVE_TRIANGULAR, kernel="lu_solve")


def solve_triangular(
    a: Any,
    b: Any,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    *,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The x with a x = b, for triangular matrices.

    Args:
        trans: Solve with the transposes if 1 or "T", and with their conjugates if 2 or "C".
        lower: Read the lower triangle of `a`, rather than the upper.
        unit_diagonal: Take the diagonal to be all ones.

    Raises:
        LinAlgError: A matrix is singular. A status of k > 0 says that pivot k - 1 is zero.
    """
    transpose = is_transposing(trans)
    how = transpose, is_conjugating(trans), bool(lower) != transpose, bool(unit_diagonal)
    return _solve_triangular(*how, return_status, a, b, queue=queue, strategy=strategy)


@traced("linalg.solve_triangular", options=5)
def _solve_triangular(
    transpose: bool, conjugate: bool, lower: bool, unit: bool, return_status: bool, a: Any, b: Any
) -> Any:
    return solve_systems(
        *(SOLVE_TRIANGULAR, square_matrices(a), b, return_status),
        transpose=transpose,
        conjugate=conjugate,
        options=(("IS_LOWER", lower), ("IS_UNIT", unit)),
    )


def cho_solve(
    factor: Any,
    b: Any,
    *,
    upper: bool = False,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The x with a x = b, given the Cholesky factor of `a`.

    Args:
        factor: What `cholesky(a, upper=upper)` returns, or SciPy's pair (factor, lower).
        upper: Whether the factor is upper triangular. A pair says so itself.

    Raises:
        LinAlgError: A matrix is singular. A status of k > 0 says that pivot k - 1 is zero.
    """
    if _is_pair(factor):
        factor, lower = factor
        upper = not _all_lower(lower)
    return _cho_solve(upper, return_status, factor, b, queue=queue, strategy=strategy)


@traced("linalg.cho_solve", options=2)
def _cho_solve(upper: bool, return_status: bool, factor: Value, b: Value) -> Any:
    square_matrices(factor, "the factor")
    return solve_systems(CHO_SOLVE, factor, b, return_status, transpose=upper, conjugate=upper)


def _is_pair(factor: Any) -> bool:
    """SciPy gives a tuple with a flag for one matrix, and a list with an array of them for a stack.

    Two rows, or two matrices, have as many axes as each other.
    """
    if not isinstance(factor, tuple | list) or len(factor) != 2:
        return False
    first, second = (part if is_on_device(part) else np.asarray(part) for part in factor)
    return second.dtype.kind in "biu" and len(second.shape) <= len(first.shape) - 2


def _all_lower(flags: Any) -> bool:
    if is_on_device(flags):
        raise ArgumentTypeError("the pair's `lower` must be a bool or a NumPy array of them")
    if np.any(flags) and not np.all(flags):
        raise ArgumentError("the factors must be all lower or all upper")
    return bool(np.all(flags))


def lu_solve(
    lu_and_piv: tuple[Any, Any],
    b: Any,
    trans: int | str = 0,
    *,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The x with a x = b, given the LU factorisation of `a`.

    Args:
        lu_and_piv: What `lu_factor(a)` returns.
        trans: Solve with the transposes if 1 or "T", and with their conjugates if 2 or "C".

    Raises:
        LinAlgError: Pivot k - 1 is zero (a status of k), or `piv` is out of range (-1).
    """
    if not isinstance(lu_and_piv, tuple | list) or len(lu_and_piv) != 2:
        raise ArgumentTypeError("lu_solve takes the pair (lu, piv) that lu_factor returns")
    how = is_transposing(trans), is_conjugating(trans), return_status
    return _lu_solve(*how, *lu_and_piv, b, queue=queue, strategy=strategy)


@traced("linalg.lu_solve", options=3)
def _lu_solve(
    transpose: bool, conjugate: bool, return_status: bool, lu: Value, pivots: Value, b: Value
) -> Any:
    lu, pivots = square_matrices(lu, "lu"), vectors(pivots, "piv")
    if pivots.dtype.kind not in "iu":
        raise ArgumentTypeError(f"piv must hold integers, not {pivots.dtype}")
    if pivots.shape[-1] != lu.shape[-1]:
        raise ArgumentError(f"piv {pivots.shape} must have an entry for each row of lu {lu.shape}")
    # Narrowing the pivots could wrap one that is out of range into a row.
    pivot_type = c_name(pivots.dtype.newbyteorder("="))
    options = (("IS_TRANSPOSED", transpose), ("PIVOT", pivot_type))
    return solve_systems(
        LU_SOLVE, lu, b, return_status, pivots=pivots, conjugate=conjugate, options=options
    )
