"""Traces and norms, which are reductions of clsize.ops."""

import operator
from functools import cache
from math import inf, prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clsize import ops
from clsize.compute.operands import Operand, Queue, as_operand, choose_queue, rearranged
from clsize.compute.operation import built_in
from clsize.compute.programs import read_source
from clsize.compute.targets import target_of
from clsize.linalg.launching import unwrapped
from clsize.linalg.operands import FLOAT64, diagonals, matrices, working_type
from clsize.linalg.svd import svdvals
from clsize.model import ArgumentError, ArgumentTypeError, Shape
from clsize.ops.arguments import as_axes, many_axes
from clsize.ops.custom import Elementwise, Reduction
from clsize.ops.dtypes import DType, part_of
from clsize.planning.strategies import Strategy

# The functions of kernels/linalg/norms.h: combination, its identity, term and finish.
_REDUCTIONS: dict[float | str, tuple[str, float, str, str]] = {
    2: ("length_of(a, b)", 0, "size_of(x)", "a"),
    "squares": ("add(a, b)", 0, "square(x)", "sqrt(a)"),
    1: ("add(a, b)", 0, "size_of(x)", "a"),
    0: ("add(a, b)", 0, "size_of(x) != 0", "a"),
    inf: ("larger(a, b)", 0, "size_of(x)", "a"),
    -inf: ("smaller(a, b)", inf, "size_of(x)", "a"),
}
_SHORT = 16  # elements, up to which a CPU spends longer on its loop than on the roots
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
    return ops.sum(diagonals(matrices(x, "x"), offset), -1, dtype, queue=queue, strategy=strategy)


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

    No norm overflows or vanishes on its way to a result that the type can hold.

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
    if x.dtype.kind not in "fc":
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


def _check_order(order: Any, axes: int) -> None:
    if order is None:
        return
    if axes == 1 and not (isinstance(order, Real) and not np.isnan(float(order))):
        raise ArgumentError(f"the order of a vector norm must be a number, not {order!r}")
    if axes == 2:
        check_matrix_order(order)


def check_matrix_order(order: Any) -> None:
    known = (1, -1, 2, -2, inf, -inf, "fro", "f", "nuc")
    if not (isinstance(order, Real | str) and order in known):
        raise ArgumentError(
            f"unknown matrix norm {order!r}; choose from 'fro', 'nuc', 1, 2, inf or their negatives"
        )


def _vector_norm(x: Operand, order: float, axes: Shape, keepdims: bool, how: dict[str, Any]) -> Any:
    if order == -inf and any(x.shape[axis] == 0 for axis in axes):
        raise ArgumentError("a norm of negative order has no value for an empty vector or matrix")
    real, is_complex = part_of(working_type(x=x)), x.dtype.kind == "c"
    over: dict[str, Any] = {"axis": axes, "keepdims": keepdims, **how}
    if order == 2 and _sums_squares(x, axes, how["queue"]):
        lengths = _reduction("squares", FLOAT64, is_complex)(x, **over)
        return unwrapped(ops.copy(lengths, dtype=real, **how))
    if order in _REDUCTIONS:
        return _reduction(order, real, is_complex)(x, **over)
    leaders = _reduction(inf if order > 0 else -inf, real, is_complex)(
        x, axis=axes, keepdims=True, **how
    )
    sums = _sum_of_powers(real, is_complex)(x, leaders, order, **over)
    if not keepdims:
        reduced = [axis % len(x.shape) for axis in axes]
        leaders = rearranged(
            as_operand(leaders), [i for i in range(len(x.shape)) if i not in reduced]
        )
    return _root_of_powers(real)(sums, leaders, order, **how)


def _sums_squares(x: Operand, axes: Shape, queue: Queue) -> bool:
    """In float64, single-precision squares cannot overflow, and a CPU need not take many roots."""
    device = target_of(choose_queue(queue, (x,))).device
    is_long = prod(x.shape[axis] for axis in axes) > _SHORT
    return x.dtype.char in "fF" and is_long and device.is_vector_cpu and device.has_float64


def _source(real: DType, is_complex: bool) -> dict[str, Any]:
    macros = f"#define NORM_DOUBLE {real == FLOAT64:d}\n#define NORM_COMPLEX {is_complex:d}\n"
    return {"dtype": real, "preamble": macros + read_source("linalg/norms.h")}


@cache
def _reduction(order: float | str, real: DType, is_complex: bool) -> Reduction:
    combine, identity, term, finish = _REDUCTIONS[order]
    return ops.reduction(combine, identity, term=term, finish=finish, **_source(real, is_complex))


@cache
def _sum_of_powers(real: DType, is_complex: bool) -> Reduction:
    term = f"relative_power(size_of(x), size_of(leader), p{'.x' if is_complex else ''})"
    source = _source(real, is_complex)
    return ops.reduction("add(a, b)", 0, term=term, arguments="x, leader, p", **source)


@cache
def _root_of_powers(real: DType) -> Elementwise:
    return ops.elementwise("from_powers(sum, leader, p)", "sum, leader, p", **_source(real, False))
