"""Eigenvalues and eigenvectors of symmetric matrices, and singular values.

A status of 1 says that the matrix holds NaN or an infinity, or that the iteration gave up.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import pyopencl as cl

from clsize.linalg.factor_plans import plan_factorisation
from clsize.linalg.launching import BatchCall
from clsize.linalg.layouts import as_row, transposed
from clsize.linalg.operands import check_size, matrices, square_matrices, working_type
from clsize.linalg.replay import replayed
from clsize.model import ArgumentError
from clsize.planning.strategies import Strategy


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


@replayed
def eigh(
    a: Any,
    UPLO: str = "L",
    *,
    return_status: bool = False,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """Ascending eigenvalues, and unit eigenvectors as columns, from the triangle `UPLO`."""
    return _decompose("eigh", a, UPLO, return_status, queue, strategy)


@replayed
def eigvalsh(
    a: Any,
    UPLO: str = "L",
    *,
    return_status: bool = False,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """Ascending eigenvalues of symmetric matrices, from the triangle `UPLO`."""
    return _decompose("eigvalsh", a, UPLO, return_status, queue, strategy)


@replayed
def svdvals(
    x: Any,
    /,
    *,
    return_status: bool = False,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """The singular values of each matrix, descending."""
    x = matrices(x, "x")
    check_size(x.shape[-2], x.shape[-1], "x")
    n, m = sorted(x.shape[-2:])
    with BatchCall(queue, strategy, x.shape[:-2], working_type(x=x), x) as call:
        if not x.size:
            return call.trivially(call.filled(0, n), return_status)
        tall = call.take(x) if x.shape[-1] == n else transposed(call.take(x))
        s, values = call.make(n)
        status = call.watch(return_status, _not_converged)
        stacks = {"a": tall, "values": as_row(values), "status": status}
        call.run(plan_factorisation, "svdvals", (m, n, 0), stacks)
    return call.outcome(s)


def _decompose(
    operation: str,
    a: Any,
    triangle: str,
    return_status: bool,
    queue: cl.CommandQueue | None,
    strategy: Strategy | None,
) -> Any:
    if triangle not in ("L", "U", "l", "u"):
        raise ArgumentError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    a = square_matrices(a)
    n = a.shape[-1]
    with BatchCall(queue, strategy, a.shape[:-2], working_type(a=a), a) as call:
        source = call.take(a) if triangle in "Ll" else transposed(call.take(a))
        result, values = call.make(n)
        stacks = {"a": source, "values": as_row(values)}
        if operation == "eigh":
            eigenvectors, stacks["vectors"] = call.make(n, n)
            result = EighResult(result, eigenvectors)
        if not a.size:
            return call.trivially(result, return_status)
        stacks["status"] = call.watch(return_status, _not_converged)
        call.run(plan_factorisation, operation, (n, n, 0), stacks)
    return call.outcome(result)


def _not_converged(status: int) -> str:
    return "did not converge: it holds NaN or an infinity, or its values overflow"
