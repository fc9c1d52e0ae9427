"""Whole powers and exponentials of matrices."""

import operator
from typing import Any

from clsize import ops
from clsize.compute.operands import Queue
from clsize.compute.operation import built_in
from clsize.linalg.factor_plans import Factorisation, spare_matrix
from clsize.linalg.launching import BatchCall
from clsize.linalg.lu import inv
from clsize.linalg.matmul import MATMUL, matmul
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


@built_in()
def expm(A: Any, *, queue: Queue = None, strategy: Strategy | None = None) -> Any:
    """The exponential of each matrix. It is NaN for one that is not finite.

    Args:
        A: Square matrices (..., n, n) of order 256 or less, as a PyOpenCL or NumPy array.
    """
    a = square_matrices(A, "A")
    n = a.shape[-1]
    with BatchCall(EXPM, queue, strategy, batch=a.shape[:-2], A=a) as call:
        call.take("a", a)
        result = call.make("result", n, n)
        call.run(n, n, 0)
    return result


@built_in()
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
    a = square_matrices(a, any_size=True)
    check_numeric(a, "a")
    try:
        n = operator.index(n)
    except TypeError:
        raise ArgumentTypeError(f"the exponent must be a whole number, not {n!r}") from None
    how: dict[str, Any] = {"queue": queue, "strategy": strategy}
    if n < 0:
        inverse = inv(a, return_status=return_status, **how)
        if return_status:
            return _power(inverse[0], -n, how), inverse[1]
        return _power(inverse, -n, how)
    with BatchCall(MATMUL, queue, strategy, return_status, dtype=supported(a.dtype), a=a) as call:
        if n == 0:
            return call.without_failure(call.identities(a.shape[-1]))
        return call.without_failure(ops.copy(a, **how) if n == 1 else _power(a, n, how))


def _power(a: Any, n: int, how: dict[str, Any]) -> Any:
    result = a
    for bit in f"{n:b}"[1:]:
        result = matmul(result, result, **how)
        if bit == "1":
            result = matmul(result, a, **how)
    return result
