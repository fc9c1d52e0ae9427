"""Eigenvalues and eigenvectors of symmetric or Hermitian matrices."""

from dataclasses import replace
from typing import Any, NamedTuple

from clsize.compute.operands import Queue
from clsize.compute.operation import built_in
from clsize.linalg.blueprints import Routine
from clsize.linalg.errors import unconverged
from clsize.linalg.factor_plans import Factorisation
from clsize.linalg.launching import BatchCall
from clsize.linalg.layouts import transposed
from clsize.linalg.operands import square_matrices
from clsize.model import ArgumentError
from clsize.planning.strategies import Strategy

EIGH = Factorisation(
    "eigh",
    failure=unconverged,
    file="eigh",
    family="reflection",
    workspace=lambda m, n, k: (n, n + 1, 4 * n),
    is_blocked=False,
    idle_columns=1,
    turns_per_product=3,
    sweeps=6,
)
EIGVALSH = replace(EIGH, kernel="eigvalsh")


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
    """The eigenvalues and eigenvectors of symmetric or Hermitian matrices.

    Returns:
        (eigenvalues, eigenvectors): the first real and ascending, the second as unit columns.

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
    """The eigenvalues of symmetric or Hermitian matrices, ascending.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its status is 1.
    """
    return _decompose(EIGVALSH, a, UPLO, return_status, queue, strategy)


def _decompose(
    routine: Routine, a: Any, triangle: str, return_status: bool, queue: Queue, strategy: Any
) -> Any:
    if triangle not in ("L", "U", "l", "u"):
        raise ArgumentError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    a = square_matrices(a)
    n = a.shape[-1]
    with BatchCall(routine, queue, strategy, return_status, a=a) as call:
        call.take("a", a, None if triangle in "Ll" else transposed)
        result = call.make("values", n, dtype=call.real)
        if routine is EIGH:
            result = EighResult(result, call.make("vectors", n, n))
        call.run(n, n, 0, options=call.conjugating(triangle in "Uu"))
    return call.outcome(result)
