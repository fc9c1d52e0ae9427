"""Whole powers and exponentials of matrices."""

import operator
from typing import Any

from clsize import ops
from clsize.compute.foreign import Queue
from clsize.compute.functions import traced
from clsize.graph.values import Value
from clsize.linalg.factor_plans import Factorisation, spare_matrix
from clsize.linalg.lu import inv
from clsize.linalg.matmul import MATMUL, matmul
from clsize.linalg.nodes import Batch
from clsize.linalg.operands import check_numeric, square_matrices
from clsize.model import ArgumentTypeError
from clsize.ops.dtypes import supported
from clsize.planning.strategies import Strategy

EXPM = Factorisation(
    "expm",
    file="expm",
    family="expm",
    workspace=lambda m, n, k: (n, n, 4 * spare_matrix(n, n) + n),
    turns_per_product=2,
)


def expm(A: Any, *, queue: Queue = None, strategy: Strategy | None = None) -> Any:
    """The exponential of each matrix. It is NaN for one that is not finite.

    Args:
        A: Square matrices (..., n, n) of order 256 or less, as a PyOpenCL or NumPy array.
    """
    return _expm(A, queue=queue, strategy=strategy)


def matrix_power(
    a: Any,
    n: int,
    *,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """Each matrix to the power n, by repeated squaring. Integers stay integers unless n < 0.

    Args:
        a: Square matrices (..., m, m). For a negative power, m must be 256 or less.
        n: Any whole number.

    Raises:
        LinAlgError: n is negative and a matrix is singular. The status is that of `inv`.
    """
    try:
        n = operator.index(n)
    except TypeError:
        raise ArgumentTypeError(f"the exponent must be a whole number, not {n!r}") from None
    return _matrix_power(n, return_status, a, queue=queue, strategy=strategy)


@traced("linalg.expm")
def _expm(a: Value) -> Any:
    n, batch = square_matrices(a, "A").shape[-1], Batch(EXPM, A=a)
    batch.take("a", a)
    result = batch.make("result", n, n)
    batch.run(n, n, 0)
    return result


@traced("linalg.matrix_power", options=2)
def _matrix_power(n: int, return_status: bool, a: Value) -> Any:
    check_numeric(square_matrices(a, any_size=True), "a")
    if n < 0:
        inverse = inv(a, return_status=return_status)
        return (_power(inverse[0], -n), inverse[1]) if return_status else _power(inverse, -n)
    batch = Batch(MATMUL, return_status, dtype=supported(a.dtype), a=a)
    if n == 0:
        return batch.outcome(batch.identities(a.shape[-1]))
    return batch.outcome(ops.copy(a) if n == 1 else _power(a, n))


def _power(a: Value, n: int) -> Value:
    result = a
    for bit in f"{n:b}"[1:]:
        result = matmul(result, result)
        if bit == "1":
            result = matmul(result, a)
    return result
