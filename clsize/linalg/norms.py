"""Traces and norms, which are reductions of clsize.ops."""

import operator
from functools import cache
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from pyopencl.array import Array

from clsize import ops
from clsize.compute.operands import Operand, Queue, as_operand, rearranged, restrided
from clsize.compute.operation import built_in
from clsize.compute.programs import read_source
from clsize.linalg.eigh import svdvals
from clsize.linalg.operands import matrices, working_type
from clsize.model import ArgumentError, ArgumentTypeError, Shape
from clsize.ops.arguments import as_axes, many_axes
from clsize.ops.custom import Elementwise, Reduction
from clsize.planning.strategies import Strategy

# The functions of kernels/linalg/norms.h: combination, its identity, term and finish.
_VECTOR_NORMS: dict[float, tuple[str, float, str, str]] = {
    2: ("add(a, b)", 0, "square(x)", "sqrt(a)"),
    1: ("add(a, b)", 0, "fabs(x)", "a"),
    0: ("add(a, b)", 0, "is_nonzero(x)", "a"),
    inf: ("larger(a, b)", 0, "fabs(x)", "a"),
    -inf: ("smaller(a, b)", inf, "fabs(x)", "a"),
}
_SPECTRAL_NORMS: dict[Any, float] = {2: inf, -2: -inf, "nuc": 1}  # of the singular values


@built_in()
def trace(
    x: Any,
    /,
    *,
    offset: int = 0,
    dtype: DTypeLike | None = None,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The sum of the diagonal of each matrix in the last two axes.

    Args:
        offset: How many places above the main diagonal to sum; below it if negative.
    """
    try:
        offset = operator.index(offset)
    except TypeError:
        raise ArgumentTypeError(f"offset must be a whole number, not {offset!r}") from None
    return ops.sum(_diagonals(matrices(x, "x"), offset), -1, dtype, queue=queue, strategy=strategy)


@built_in()
def norm(
    x: Any,
    ord: float | str | None = None,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    *,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The norms of vectors or of matrices, as `numpy.linalg.norm` defines them.

    Args:
        ord: For vectors any number; for matrices "fro", "nuc", or 1, 2, inf and their negatives.
            None is the root of the sum of squares.
        axis: One axis for vectors, or those of rows and columns for matrices. None takes them all.
    """
    x = as_operand(x, "x")
    dtype, rank = working_type(x=x), len(x.shape)
    axis = as_axes(axis)
    axes = many_axes(axis, rank)
    if isinstance(axis, tuple):
        axes = tuple(each % rank for each in axis)  # rows, then columns
    if len(axes) not in (1, 2) and (ord is not None or axis is not None):
        raise ArgumentError(
            f"a norm is over one axis or two, not {len(axes)} of x {x.shape}; "
            "for a stack of matrices, pass axis=(-2, -1)"
        )
    _check_order(ord, len(axes))
    how: dict[str, Any] = {"queue": queue, "strategy": strategy}
    if x.dtype.kind != "f":
        x = ops.copy(x, dtype=dtype, **how)
    if ord is None or ord in ("fro", "f"):
        return _vector_norm(x, 2, axes, keepdims, how)
    if len(axes) == 1:
        return _vector_norm(x, float(ord), axes, keepdims, how)

    others = [each for each in range(rank) if each not in axes]
    x = rearranged(x, [*others, *axes])
    if ord in _SPECTRAL_NORMS:
        lines, order = svdvals(x, return_status=True, **how)[0], _SPECTRAL_NORMS[ord]
    else:
        lines = _vector_norm(x, 1, (-2 if ord in (1, -1) else -1,), False, how)
        order = inf if float(ord) > 0 else -inf
    if not keepdims:
        return _vector_norm(lines, order, (-1,), False, how)
    places = [others.index(each) if each in others else None for each in range(rank)]
    places[axes[0]] = len(others)
    return _vector_norm(rearranged(lines, places), order, axes[:1], True, how)


def _diagonals(x: Operand, offset: int) -> Operand:
    """Each matrix's diagonal, or the one `offset` places above it."""
    (rows, columns), (row, column) = x.shape[-2:], x.strides[-2:]
    down, across = min(max(-offset, 0), rows), min(max(offset, 0), columns)
    if not isinstance(x, Array):
        return np.diagonal(x[..., down:, across:], 0, -2, -1)
    shape = (*x.shape[:-2], min(rows - down, columns - across))
    view = restrided(x, shape, (*x.strides[:-2], row + column))
    assert isinstance(view, Array)
    view.offset += down * row + across * column
    return view


def _check_order(order: Any, axes: int) -> None:
    if order is None:
        return
    if axes == 1 and not (isinstance(order, Real) and not np.isnan(float(order))):
        raise ArgumentError(f"the order of a vector norm must be a number, not {order!r}")
    known = (1, -1, 2, -2, inf, -inf, "fro", "f", "nuc")
    if axes == 2 and not (isinstance(order, Real | str) and order in known):
        raise ArgumentError(
            f"unknown matrix norm {order!r}; choose from 'fro', 'nuc', 1, 2, inf or their negatives"
        )


def _vector_norm(x: Operand, order: float, axes: Shape, keepdims: bool, how: dict[str, Any]) -> Any:
    if order == -inf and any(x.shape[axis] == 0 for axis in axes):
        raise ArgumentError("a norm of negative order has no value for an empty vector or matrix")
    if order in _VECTOR_NORMS:
        return _reduction(order)(x, axis=axes, keepdims=keepdims, **how)
    add_powers, power = _powers()
    return power(add_powers(x, order, axis=axes, keepdims=keepdims, **how), 1 / order, **how)


@cache
def _reduction(order: float) -> Reduction:
    combine, identity, term, finish = _VECTOR_NORMS[order]
    preamble = read_source("linalg/norms.h")
    return ops.reduction(combine, identity, term=term, finish=finish, preamble=preamble)


@cache
def _powers() -> tuple[Reduction, Elementwise]:
    preamble = read_source("linalg/norms.h")
    return (
        ops.reduction("add(a, b)", 0, term="power(x, p)", arguments="x, p", preamble=preamble),
        ops.elementwise("power(x, p)", "x, p", preamble=preamble),
    )
