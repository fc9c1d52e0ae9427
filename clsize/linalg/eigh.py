"""Eigenvalues and eigenvectors of symmetric or Hermitian matrices."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from clsize.compute.foreign import Queue
from clsize.compute.functions import traced
from clsize.graph.values import Value
from clsize.linalg.blueprints import Routine
from clsize.linalg.errors import unconverged
from clsize.linalg.factor_plans import Factorisation
from clsize.linalg.layouts import transposed
from clsize.linalg.nodes import Batch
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
    return _eigh(UPLO, return_status, a, queue=queue, strategy=strategy)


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
    return _eigvalsh(UPLO, return_status, a, queue=queue, strategy=strategy)


def _decompose(routine: Routine, triangle: str, return_status: bool, a: Value) -> Any:
    if triangle not in ("L", "U", "l", "u"):
        raise ArgumentError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    n, batch = square_matrices(a).shape[-1], Batch(routine, return_status, a=a)
    batch.take("a", a, None if triangle in "Ll" else transposed)
    result = batch.make("values", n, dtype=batch.real)
    if routine is EIGH:
        result = EighResult(result, batch.make("vectors", n, n))
    batch.run(n, n, 0, options=batch.conjugating(triangle in "Uu"))
    return batch.outcome(result)


_eigh = traced("linalg.eigh", options=2)(partial(_decompose, EIGH))
_eigvalsh = traced("linalg.eigvalsh", options=2)(partial(_decompose, EIGVALSH))
