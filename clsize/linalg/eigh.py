"""Eigenvalues and eigenvectors of symmetric matrices, and singular values."""

from dataclasses import replace
from typing import Any, NamedTuple

from clsize.compute.operands import Queue
from clsize.compute.operation import built_in
from clsize.linalg.blueprints import Routine
from clsize.linalg.factor_plans import Factorisation, singular_value_order
from clsize.linalg.launching import BatchCall
from clsize.linalg.layouts import transposed
from clsize.linalg.operands import check_size, matrices, square_matrices
from clsize.model import ArgumentError
from clsize.planning.strategies import Strategy

EIGH = Factorisation(
    "eigh",
    failure=lambda *_: "did not converge: it holds NaN or an infinity, or its values overflow",
    file="eigh",
    family="reflection",
    workspace=lambda m, n, k: (n + 1, n + 1, 3 * n),
    is_blocked=False,
    idle_columns=1,
    turns_per_product=3,
    sweeps=6,
)
EIGVALSH = replace(EIGH, kernel="eigvalsh")
SVDVALS = replace(
    EIGH,
    kernel="svdvals",
    workspace=lambda m, n, k: (m, n, 4 * n),
    order=singular_value_order,
    sweeps=16,
)


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


@built_in()
def eigh(
    a: Any,
    UPLO: str = "L",
    *,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The eigenvalues and eigenvectors of symmetric matrices.

    Returns:
        (eigenvalues, eigenvectors): the first ascending, the second as unit columns.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its status is 1.
    """
    return _decompose(EIGH, a, UPLO, return_status, queue, strategy)


@built_in()
def eigvalsh(
    a: Any,
    UPLO: str = "L",
    *,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The eigenvalues of symmetric matrices, ascending.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its status is 1.
    """
    return _decompose(EIGVALSH, a, UPLO, return_status, queue, strategy)


@built_in()
def svdvals(
    x: Any, /, *, return_status: bool = False, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The singular values of each matrix, descending.

    Args:
        x: Matrices (..., m, n), whose shorter side is 256 or less.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its status is 1.
    """
    x = matrices(x, "x")
    check_size(x.shape[-2], x.shape[-1], "x")
    n, m = sorted(x.shape[-2:])
    with BatchCall(SVDVALS, queue, strategy, return_status, batch=x.shape[:-2], x=x) as call:
        call.take("a", x, None if x.shape[-1] == n else transposed)  # the kernel takes tall ones
        s = call.make("values", n)
        call.run(m, n, 0)
    return call.outcome(s)


def _decompose(
    routine: Routine, a: Any, triangle: str, return_status: bool, queue: Queue, strategy: Any
) -> Any:
    if triangle not in ("L", "U", "l", "u"):
        raise ArgumentError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    a = square_matrices(a)
    n = a.shape[-1]
    with BatchCall(routine, queue, strategy, return_status, a=a) as call:
        call.take("a", a, None if triangle in "Ll" else transposed)
        result = call.make("values", n)
        if routine is EIGH:
            result = EighResult(result, call.make("vectors", n, n))
        call.run(n, n, 0)
    return call.outcome(result)
