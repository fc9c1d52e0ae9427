"""Ranks and condition numbers."""

from dataclasses import replace
from functools import cache
from operator import getitem
from typing import Any

import numpy as np

from clsize import ops
from clsize.compute.foreign import Queue
from clsize.compute.functions import traced
from clsize.graph.values import Number, Value
from clsize.graph.views import rearranged, restrided, view
from clsize.linalg.errors import LinAlgError
from clsize.linalg.lu import INV, inverses
from clsize.linalg.norms import check_matrix_order, norm
from clsize.linalg.operands import (
    common_batch,
    factorisable,
    square_matrices,
    tolerance,
    working_type,
)
from clsize.linalg.svd import SVDVALS_FOR_RANK, singular_values, svd_options
from clsize.model import ArgumentError
from clsize.ops.custom import Elementwise, Reduction
from clsize.ops.dtypes import part_of
from clsize.planning.strategies import Strategy

_INV = replace(INV, redoes_without_waiting=True)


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
    name, given = ("rtol", rtol) if tol is None else ("tol", tol)
    bound, bounds = (None, ()) if given is None else tolerance(given, name)
    return _matrix_rank(
        name, bound, hermitian, return_status, A, *bounds, queue=queue, strategy=strategy
    )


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
    return _cond(p, x, queue=queue, strategy=strategy)


@traced("linalg.matrix_rank", options=4)
def _matrix_rank(
    name: str, bound: Any, hermitian: bool, return_status: bool, a: Value, bounds: Any = None
) -> Any:
    if a.ndim < 2:  # as in NumPy, only a vector of zeros has rank 0
        a, name, bound, bounds, hermitian = _largest_entry(a), "tol", 0, None, False
    options, real = svd_options(a, "A", hermitian), part_of(working_type(A=a))
    if bounds is not None:
        common_batch(**{"a": a.shape[:-2], name: bounds.shape})
        bound = rearranged(bounds, [*range(bounds.ndim), None])
    elif bound is None:
        bound = max(a.shape[-2:]) * float(np.finfo(real).eps)
    found = singular_values(SVDVALS_FOR_RANK, a, options, return_status, "A")
    s, status = found if return_status else (found, None)
    largest = restrided(s, s.shape, (*s.strides[:-1], 0)) if name == "rtol" else 1
    rank = _count_above()(s, bound, largest, axis=-1)
    return (rank, status) if return_status else rank


@traced("linalg.cond", options=1)
def _cond(p: Any, x: Value) -> Any:
    (factorisable if p in (2, -2) else square_matrices)(x, "x")
    if 0 in x.shape[-2:]:
        raise LinAlgError(f"x {x.shape} has no entries, and so no condition number")
    if p in (2, -2):
        s = singular_values(SVDVALS_FOR_RANK, x, (), False, "x")
        ends = [view(s, getitem, (..., k)) for k in (0, -1)]
        return _ratio()(*(ends if p == 2 else ends[::-1]))
    inverse = inverses(_INV, True, x)[0]
    return _product()(norm(x, p, (-2, -1)), norm(inverse, p, (-2, -1)))


def _largest_entry(vector: Any) -> Any:
    """As a 1 x 1 matrix."""
    vector = ops.copy(vector) if isinstance(vector, Number) else vector
    return norm(rearranged(vector, [None, 0 if vector.shape else None]), np.inf, -1, True)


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
