"""Cholesky factorisation."""

from __future__ import annotations

from typing import Any

import pyopencl as cl

from clsize.linalg.factor_plans import plan_factorisation
from clsize.linalg.launching import BatchCall
from clsize.linalg.layouts import transposed
from clsize.linalg.operands import square_matrices, working_type
from clsize.linalg.replay import replayed
from clsize.planning.strategies import Strategy


@replayed
def cholesky(
    a: Any,
    /,
    *,
    upper: bool = False,
    return_status: bool = False,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """L with a = L Lᵀ, from the lower triangles of `a`; with `upper`, Lᵀ from the upper ones.

    A status of k > 0 says that the leading k x k block is not positive definite.
    """
    a = square_matrices(a)
    n = a.shape[-1]
    with BatchCall(queue, strategy, a.shape[:-2], working_type(a=a), a) as call:
        if not a.size:
            return call.trivially(call.filled(0, n, n), return_status)
        source = call.take(a)
        result, factor = call.make(n, n)
        if upper:
            source, factor = transposed(source), transposed(factor)
        stacks = {"a": source, "factor": factor, "status": call.watch(return_status, _indefinite)}
        call.run(plan_factorisation, "cholesky", (n, n, 0), stacks)
    return call.outcome(result)


def _indefinite(status: int) -> str:
    return f"is not positive definite, from its leading {status} x {status} block on"
