"""Eigenvalues and eigenvectors of general matrices."""

from dataclasses import replace
from typing import Any, NamedTuple

from clsize.compute.operands import Queue
from clsize.compute.operation import built_in
from clsize.linalg.blueprints import Routine
from clsize.linalg.errors import unconverged
from clsize.linalg.factor_plans import Factorisation, spare_matrix
from clsize.linalg.launching import BatchCall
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


@built_in()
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
    return _decompose(EIG, a, return_status, queue, strategy)


@built_in()
def eigvals(
    a: Any, *, return_status: bool = False, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The eigenvalues of each matrix, in no particular order, and always as complex numbers.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its status is 1.
    """
    return _decompose(EIGVALS, a, return_status, queue, strategy)


def _decompose(
    routine: Routine, a: Any, return_status: bool, queue: Queue, strategy: Strategy | None
) -> Any:
    a = square_matrices(a)
    n = a.shape[-1]
    with BatchCall(routine, queue, strategy, return_status, a=a) as call:
        call.take("a", a)
        result = call.make("values", n, dtype=complex_type(call.dtype))
        if routine is EIG:
            result = EigResult(result, call.make("vectors", n, n, dtype=result.dtype))
        call.run(n, n, 0)
    return call.outcome(result)
