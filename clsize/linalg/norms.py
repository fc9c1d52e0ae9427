"""Traces and norms, which are reductions of clsize.ops."""

import operator
from functools import cache
from math import inf, prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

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
    if order in _REDUCTIONS and not (order == 2 and _sums_squares(x, axes, how["queue"])):
        return _reduction(order, real, is_complex)(x, **over)

    # A first pass finds the scale of each vector, and a second sums powers relative to that.
    first = "squares" if order == 2 else inf if order > 0 else -inf
    sizes = _reduction(first, real, is_complex)(x, axis=axes, keepdims=True, **how)
    kept = [i for i in range(len(x.shape)) if keepdims or i not in [a % len(x.shape) for a in axes]]
    shaped = rearranged(as_operand(sizes), kept)
    if order == 2 and isinstance(shaped, np.ndarray) and _is_in_range(shaped):
        return unwrapped(shaped)  # on the host, it costs no wait to see that one pass was enough
    add_powers, take_root = _second_pass(order == 2, real, is_complex)
    return take_root(add_powers(x, sizes, order, **over), shaped, order, **how)


def _sums_squares(x: Operand, axes: Shape, queue: Queue) -> bool:
    """A root for each element is cheap only on a GPU, or beside the loop over a short vector."""
    is_long = prod(x.shape[axis] for axis in axes) > _SHORT
    return is_long and target_of(choose_queue(queue, (x,))).device.is_vector_cpu


def _is_in_range(lengths: NDArray[Any]) -> bool:
    """Whether no square that matters to these can have overflowed or vanished."""
    limits = np.finfo(lengths.dtype)
    return bool(((lengths > np.sqrt(limits.tiny) / limits.eps) & (lengths < inf)).all())


def _source(real: DType, is_complex: bool) -> dict[str, Any]:
    macros = f"#define NORM_DOUBLE {real == FLOAT64:d}\n#define NORM_COMPLEX {is_complex:d}\n"
    return {"dtype": real, "preamble": macros + read_source("linalg/norms.h")}


@cache
def _reduction(order: float | str, real: DType, is_complex: bool) -> Reduction:
    combine, identity, term, finish = _REDUCTIONS[order]
    return ops.reduction(combine, identity, term=term, finish=finish, **_source(real, is_complex))


@cache
def _second_pass(is_square: bool, real: DType, is_complex: bool) -> tuple[Reduction, Elementwise]:
    if is_square:
        term, root = "square(x * scale_for(real_part(size)))", "unscaled_root(sum, size)"
    else:
        term = "relative_power(size_of(x), real_part(size), real_part(p))"
        root = "from_powers(sum, size, p)"
    source = _source(real, is_complex)
    return (
        ops.reduction("add(a, b)", 0, term=term, arguments="x, size, p", **source),
        ops.elementwise(root, "sum, size, p", **_source(real, False)),
    )
