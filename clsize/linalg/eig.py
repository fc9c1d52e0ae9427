"""Eigenvalues and eigenvectors of general matrices."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from clsize.compute.foreign import Queue
from clsize.compute.functions import traced
from clsize.graph.values import Value
from clsize.linalg.blueprints import Routine
from clsize.linalg.errors import unconverged
from clsize.linalg.factor_plans import Factorisation, spare_matrix
from clsize.linalg.nodes import Batch
from clsize.linalg.operands import complex_type, square_matrices
from clsize.planning.strategies import Strategy

EIG = Factorisation(
    "eig",
    failure=unconverged,
    file="eig",
    family="eig",
    workspace=lambda m, n, k: (n, n, 4 * n + spare_matrix(n, n)),
    is_blocked=False,
    is_staged=False,
    turns_per_product=6,
    sweeps=40,
)
EIGVALS = replace(EIG, kernel="eigvals", workspace=lambda m, n, k: (n, n, n))


class EigResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


def eig(
    a: Any, *, return_status: bool = False, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The eigenvalues and right eigenvectors of each matrix, in no particular order.

    Returns:
        (eigenvalues, eigenvectors), both always complex. The vectors are unit columns whose largest
        entry is real. Those of a real matrix are exactly real, or come in exactly conjugate pairs.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its status is 1.
    """
    return _eig(return_status, a, queue=queue, strategy=strategy)


def eigvals(
    a: Any, *, return_status: bool = False, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The eigenvalues of each matrix, in no particular order, and always as complex numbers.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its status is 1.
    """
    return _eigvals(return_status, a, queue=queue, strategy=strategy)


def _decompose(routine: Routine, return_status: bool, a: Value) -> Any:
    n, batch = square_matrices(a).shape[-1], Batch(routine, return_status, a=a)
    batch.take("a", a)
    result = batch.make("values", n, dtype=complex_type(batch.dtype))
    if routine is EIG:
        result = EigResult(result, batch.make("vectors", n, n, dtype=result.dtype))
    batch.run(n, n, 0)
    return batch.outcome(result)


_eig = traced("linalg.eig", options=1)(partial(_decompose, EIG))
_eigvals = traced("linalg.eigvals", options=1)(partial(_decompose, EIGVALS))
