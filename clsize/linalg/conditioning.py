"""Ranks and condition numbers."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from clsize import ops
from clsize.compute.operands import Operand, Queue, as_operand, rearranged, restrided
from clsize.compute.operation import built_in
from clsize.linalg.errors import LinAlgError
from clsize.linalg.lu import INV, inverses
from clsize.linalg.norms import check_matrix_order, norm
from clsize.linalg.operands import (
    factorisable,
    per_matrix,
    square_matrices,
    working_type,
)
from clsize.linalg.svd import SVDVALS_FOR_RANK, matrices_for_svd, singular_values
from clsize.model import ArgumentError
from clsize.ops.custom import Elementwise, Reduction
from clsize.ops.dtypes import part_of
from clsize.planning.strategies import Strategy

_INV = replace(INV, redoes_without_waiting=True)


@built_in()
def matrix_rank(
    A: Any,
    tol: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = None,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """How many singular values of each matrix are above a tolerance.

    Args:
        A: Matrices (..., m, n), whose shorter side is 256 or less. One vector counts as a row.
        tol: The tolerance: a number, or an array that broadcasts with the batch.
        hermitian: The matrices are symmetric or Hermitian. Only their lower triangles are read.
        rtol: The same, relative to the largest singular value. The default is max(m, n) times the
            type's epsilon.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its status is 1, its rank 0.
    """
    if tol is not None and rtol is not None:
        raise ArgumentError("give tol or rtol, but not both")
    a = as_operand(A, "A")
    if len(a.shape) < 2:  # as in NumPy, only a vector of zeros has rank 0
        a, tol, hermitian = _largest_entry(a, queue, strategy), 0, False
    a, options = matrices_for_svd(a, "A", hermitian)
    real = part_of(working_type(A=a))
    if tol is None and rtol is None:
        rtol = max(a.shape[-2:]) * np.finfo(real).eps
    bound, _ = per_matrix(rtol, "rtol", a) if tol is None else per_matrix(tol, "tol", a)
    if not isinstance(bound, float):
        bound = rearranged(bound, [*range(len(bound.shape)), None])
        bound = bound.astype(real) if isinstance(bound, np.ndarray) else bound
    found = singular_values(SVDVALS_FOR_RANK, a, options, return_status, queue, strategy, "A")
    s, status = found if return_status else (found, None)
    largest = restrided(s, s.shape, (*s.strides[:-1], 0)) if tol is None else 1
    rank = _count_above()(s, bound, largest, axis=-1, queue=queue, strategy=strategy)
    return (rank, status) if return_status else rank


@built_in()
def cond(x: Any, p: Any = None, *, queue: Queue = None, strategy: Strategy | None = None) -> Any:
    """The condition number of each matrix, which is infinite if it is singular.

    Args:
        x: Matrices (..., m, n), whose shorter side is 256 or less.
        p: A matrix norm, as in `norm`. None means 2. All but 2 and -2 need square matrices.

    Raises:
        LinAlgError: The matrices have no entries, or `p` is 2 or -2 and one is not finite.
    """
    p = 2 if p is None else p
    check_matrix_order(p)
    x = factorisable(x, "x") if p in (2, -2) else square_matrices(x, "x")
    how: dict[str, Any] = {"queue": queue, "strategy": strategy}
    if 0 in x.shape[-2:]:
        raise LinAlgError(f"x {x.shape} has no entries, and so no condition number")
    if p in (2, -2):
        s = singular_values(SVDVALS_FOR_RANK, x, (), False, queue, strategy, "x")
        ends = s[..., 0], s[..., -1]
        return _ratio()(*(ends if p == 2 else ends[::-1]), **how)
    inverse = inverses(_INV, x, True, queue, strategy)[0]
    return _product()(norm(x, p, (-2, -1), **how), norm(inverse, p, (-2, -1), **how), **how)


def _largest_entry(vector: Operand, queue: Queue, strategy: Strategy | None) -> Any:
    """As a 1 x 1 matrix."""
    row = rearranged(vector, [None, 0 if vector.shape else None])
    return norm(row, np.inf, -1, True, queue=queue, strategy=strategy)


@cache
def _count_above() -> Reduction:
    term, arguments = "s > bound * scale", "s, bound, scale"
    return ops.reduction("a + b", 0, term=term, arguments=arguments, dtype=np.intp)


@cache
def _ratio() -> Elementwise:
    return ops.elementwise("a == 0 && b == 0 ? INFINITY : a / b", "a, b")


@cache
def _product() -> Elementwise:
    """The inverse of a singular matrix is NaN."""
    return ops.elementwise("a == a && a * b != a * b ? INFINITY : a * b", "a, b")
