"""LU factorisation with partial pivoting, and the solutions, inverses and determinants by it."""

from dataclasses import replace
from typing import Any, NamedTuple

from clsize.compute.foreign import Queue
from clsize.compute.functions import traced
from clsize.graph.values import Value
from clsize.linalg.blueprints import Routine
from clsize.linalg.errors import singular
from clsize.linalg.factor_plans import Factorisation
from clsize.linalg.nodes import Batch
from clsize.linalg.operands import INT32, square_matrices
from clsize.linalg.systems import solve_systems
from clsize.planning.strategies import Strategy

LU_FACTOR = Factorisation(
    "lu_factor",
    failure=singular,
    file="lu",
    family="elimination",
    rows_family="lu_rows",
    workspace=lambda m, n, k: (n, n + k, n),
)
SOLVE = replace(
    LU_FACTOR, kernel="solve", rows_family="solve_rows", rows_take_right_sides=True, doubts="fdFD"
)
INV = replace(LU_FACTOR, kernel="inv", doubts="fdFD")
DET = replace(LU_FACTOR, kernel="det", failure=None)
SLOGDET = replace(DET, kernel="slogdet")


class LUResult(NamedTuple):
    lu: Any
    piv: Any


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


def lu_factor(
    a: Any, *, return_status: bool = False, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The LU factorisation of each matrix, with partial pivoting.

    Returns:
        (lu, piv) as in SciPy: U over a unit L, and row i was swapped with row piv[i].

    Raises:
        LinAlgError: A matrix is singular. A status of k > 0 says that pivot k - 1 is zero.
    """
    return _lu_factor(return_status, a, queue=queue, strategy=strategy)


def solve(
    a: Any,
    b: Any,
    *,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The x with a x = b, by elimination with partial pivoting.

    Raises:
        LinAlgError: A matrix is singular. A status of k > 0 says that pivot k - 1 is zero.
    """
    return _solve(return_status, a, b, queue=queue, strategy=strategy)


def inv(
    a: Any, *, return_status: bool = False, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The inverse of each matrix.

    Raises:
        LinAlgError: A matrix is singular. A status of k > 0 says that pivot k - 1 is zero.
    """
    return inverses(INV, return_status, a, queue=queue, strategy=strategy)


def det(a: Any, *, queue: Queue = None, strategy: Strategy | None = None) -> Any:
    """The determinant of each matrix: 0 for a singular one, which is no error."""
    return _det(a, queue=queue, strategy=strategy)


def slogdet(a: Any, *, queue: Queue = None, strategy: Strategy | None = None) -> SlogdetResult:
    """The sign and the logarithm of the size of each determinant: (0, -inf) if it is 0.

    A complex sign has modulus 1.
    """
    result: SlogdetResult = _slogdet(a, queue=queue, strategy=strategy)
    return result


@traced("linalg.lu_factor", options=1)
def _lu_factor(return_status: bool, a: Value) -> Any:
    n, batch = square_matrices(a).shape[-1], Batch(LU_FACTOR, return_status, a=a)
    batch.take("a", a)
    lu, piv = batch.make("lu", n, n), batch.make("pivots", n, dtype=INT32)
    batch.run(n, n, 0)
    return batch.outcome(LUResult(lu, piv))


@traced("linalg.solve", options=1)
def _solve(return_status: bool, a: Value, b: Value) -> Any:
    return solve_systems(SOLVE, square_matrices(a), b, return_status)


@traced("linalg.inv", options=2)
def inverses(routine: Routine, return_status: bool, a: Value) -> Any:
    n, batch = square_matrices(a).shape[-1], Batch(routine, return_status, a=a)
    batch.take("a", a)
    x = batch.make("x", n, n)
    batch.run(n, n, n)
    return batch.outcome(x)


@traced("linalg.det")
def _det(a: Value) -> Any:
    return _determinant(DET, a, {"value": 1})[0]


@traced("linalg.slogdet")
def _slogdet(a: Value) -> SlogdetResult:
    return SlogdetResult(*_determinant(SLOGDET, a, {"signs": 1, "logarithms": 0}))


def _determinant(routine: Routine, a: Value, of_empty: dict[str, int]) -> list[Any]:
    """`of_empty` names the kernel's outputs, and gives their values for a 0 x 0 matrix."""
    n, batch = square_matrices(a).shape[-1], Batch(routine, a=a)
    types = {name: batch.real if name == "logarithms" else batch.dtype for name in of_empty}
    if not a.size:
        return [batch.filled(x, dtype=types[name]) for name, x in of_empty.items()]
    batch.take("a", a)
    results = [batch.make(name, dtype=types[name]) for name in of_empty]
    batch.run(n, n, 0)
    return results
