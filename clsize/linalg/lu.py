"""LU factorisation with partial pivoting, and the solutions, inverses and determinants by it.

A status of k > 0 says that pivot k - 1 is exactly zero, which is LAPACK's test of singularity.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import pyopencl as cl

from clsize.linalg.errors import singular
from clsize.linalg.factor_plans import plan_factorisation
from clsize.linalg.launching import BatchCall, unwrapped
from clsize.linalg.layouts import as_row, as_single
from clsize.linalg.operands import INT32, square_matrices, working_type
from clsize.linalg.replay import replayed
from clsize.linalg.systems import solve_systems
from clsize.planning.strategies import Strategy


class LUResult(NamedTuple):
    lu: Any
    piv: Any


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


@replayed
def lu_factor(
    a: Any,
    *,
    return_status: bool = False,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """(lu, piv) as SciPy has them: U over a unit L, and row i was swapped with row piv[i]."""
    a = square_matrices(a)
    n = a.shape[-1]
    with BatchCall(queue, strategy, a.shape[:-2], working_type(a=a), a) as call:
        if not a.size:
            empty = LUResult(call.filled(0, n, n), call.filled(0, n, dtype=INT32))
            return call.trivially(empty, return_status)
        source = call.take(a)
        (lu, factors), (piv, pivots) = call.make(n, n), call.make(n, dtype=INT32)
        status = call.watch(return_status, singular)
        stacks = {"a": source, "lu": factors, "pivots": as_row(pivots), "status": status}
        call.run(plan_factorisation, "lu_factor", (n, n, 0), stacks)
    return call.outcome(LUResult(lu, piv))


@replayed
def solve(
    a: Any,
    b: Any,
    *,
    return_status: bool = False,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """x with a x = b. `b` is one vector (n,) or a stack of matrices (..., n, k)."""
    return solve_systems("solve", square_matrices(a), b, return_status, queue, strategy)


@replayed
def inv(
    a: Any,
    *,
    return_status: bool = False,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """The inverse of each matrix."""
    a = square_matrices(a)
    n = a.shape[-1]
    with BatchCall(queue, strategy, a.shape[:-2], working_type(a=a), a) as call:
        if not a.size:
            return call.trivially(call.filled(0, n, n), return_status)
        source = call.take(a)
        x, inverse = call.make(n, n)
        stacks = {"a": source, "x": inverse, "status": call.watch(return_status, singular)}
        call.run(plan_factorisation, "inv", (n, n, n), stacks)
    return call.outcome(x)


@replayed
def det(a: Any, *, queue: cl.CommandQueue | None = None, strategy: Strategy | None = None) -> Any:
    """The determinant of each matrix: 0 for a singular one, which is no error."""
    return _determinant("det", a, {"value": 1}, queue, strategy)[0]


@replayed
def slogdet(
    a: Any, *, queue: cl.CommandQueue | None = None, strategy: Strategy | None = None
) -> SlogdetResult:
    """The sign and the logarithm of the size of each determinant: (0, -inf) if it is 0."""
    parts = _determinant("slogdet", a, {"signs": 1, "logarithms": 0}, queue, strategy)
    return SlogdetResult(*parts)


def _determinant(
    operation: str,
    a: Any,
    of_empty: dict[str, int],
    queue: cl.CommandQueue | None,
    strategy: Strategy | None,
) -> list[Any]:
    """`of_empty` names the kernel's outputs, and gives their values for a 0 x 0 matrix."""
    a = square_matrices(a)
    n = a.shape[-1]
    with BatchCall(queue, strategy, a.shape[:-2], working_type(a=a), a) as call:
        if not a.size:
            return [unwrapped(call.filled(value)) for value in of_empty.values()]
        results, stacks = [], {"a": call.take(a)}
        for name in of_empty:
            result, view = call.make()
            results.append(result)
            stacks[name] = as_single(view)
        call.run(plan_factorisation, operation, (n, n, 0), stacks)
    return [unwrapped(result) for result in results]
