"""LU factorisation with partial pivoting, and the solutions, inverses and determinants by it."""

from dataclasses import replace
from typing import Any, NamedTuple

from clsize.compute.operands import Operand, Queue
from clsize.compute.operation import built_in
from clsize.linalg.blueprints import Routine
from clsize.linalg.errors import singular
from clsize.linalg.factor_plans import Factorisation
from clsize.linalg.launching import BatchCall, unwrapped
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


@built_in()
def lu_factor(
    a: Any, *, return_status: bool = False, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The LU factorisation of each matrix, with partial pivoting.

    Returns:
        (lu, piv) as in SciPy: U over a unit L, and row i was swapped with row piv[i].

    Raises:
        LinAlgError: A matrix is singular. A status of k > 0 says that pivot k - 1 is zero.
    """
    a = square_matrices(a)
    n = a.shape[-1]
    with BatchCall(LU_FACTOR, queue, strategy, return_status, a=a) as call:
        call.take("a", a)
        lu, piv = call.make("lu", n, n), call.make("pivots", n, dtype=INT32)
        call.run(n, n, 0)
    return call.outcome(LUResult(lu, piv))


@built_in()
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
    return solve_systems(SOLVE, square_matrices(a), b, return_status, queue, strategy)


@built_in()
def inv(
    a: Any, *, return_status: bool = False, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The inverse of each matrix.

    Raises:
        LinAlgError: A matrix is singular. A status of k > 0 says that pivot k - 1 is zero.
    """
    return inverses(INV, square_matrices(a), return_status, queue, strategy)


def inverses(
    routine: Routine, a: Operand, return_status: bool, queue: Queue, strategy: Strategy | None
) -> Any:
    n = a.shape[-1]
    with BatchCall(routine, queue, strategy, return_status, a=a) as call:
        call.take("a", a)
        x = call.make("x", n, n)
        call.run(n, n, n)
    return call.outcome(x)


@built_in()
def det(a: Any, *, queue: Queue = None, strategy: Strategy | None = None) -> Any:
    """The determinant of each matrix: 0 for a singular one, which is no error."""
    return _determinant(DET, a, {"value": 1}, queue, strategy)[0]


@built_in()
def slogdet(a: Any, *, queue: Queue = None, strategy: Strategy | None = None) -> SlogdetResult:
    """The sign and the logarithm of the size of each determinant: (0, -inf) if it is 0.

    A complex sign has modulus 1.
    """
    parts = _determinant(SLOGDET, a, {"signs": 1, "logarithms": 0}, queue, strategy)
    return SlogdetResult(*parts)


def _determinant(
    routine: Routine, a: Any, of_empty: dict[str, int], queue: Queue, strategy: Strategy | None
) -> list[Any]:
    """`of_empty` names the kernel's outputs, and gives their values for a 0 x 0 matrix."""
    a = square_matrices(a)
    n = a.shape[-1]
    with BatchCall(routine, queue, strategy, a=a) as call:
        types = {name: call.real if name == "logarithms" else call.dtype for name in of_empty}
        if not a.size:
            return [unwrapped(call.filled(x, dtype=types[name])) for name, x in of_empty.items()]
        call.take("a", a)
        results = [call.make(name, dtype=types[name]) for name in of_empty]
        call.run(n, n, 0)
    return [unwrapped(result) for result in results]
