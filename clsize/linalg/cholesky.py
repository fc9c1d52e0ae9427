"""Cholesky factorisation."""

from typing import Any

from clsize.compute.operands import Queue
from clsize.compute.operation import built_in
from clsize.linalg.factor_plans import Factorisation
from clsize.linalg.launching import BatchCall
from clsize.linalg.layouts import transposed
from clsize.linalg.operands import square_matrices
from clsize.planning.strategies import Strategy

CHOLESKY = Factorisation(
    "cholesky",
    failure=lambda k, sizes: f"is not positive definite, from its leading {k} x {k} block on",
    file="cholesky",
    family="cholesky",
    rows_family="cholesky_rows",
    workspace=lambda m, n, k: (n, n, 0),
    is_triangular=True,
)


@built_in()
def cholesky(
    a: Any,
    /,
    *,
    upper: bool = False,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The lower triangular L with a = L Lᴴ, from the lower triangle of each matrix.

    Args:
        upper: Read the upper triangles, and return Lᴴ.

    Raises:
        LinAlgError: A matrix is not positive definite. A status of k > 0 says that its leading k x
            k block is not.
    """
    a = square_matrices(a)
    n, form = a.shape[-1], transposed if upper else None
    with BatchCall(CHOLESKY, queue, strategy, return_status, a=a) as call:
        call.take("a", a, form)
        factor = call.make("factor", n, n, form=form)
        call.run(n, n, 0)
    return call.outcome(factor)
