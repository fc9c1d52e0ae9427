"""Traces and norms, which are reductions of clsize.ops."""

import operator
from functools import cache
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clsize import ops
from clsize.compute.foreign import Queue
from clsize.compute.functions import traced
from clsize.compute.plans import Planner
from clsize.compute.tuned import TunedDevice
from clsize.graph.nodes import Node
from clsize.graph.tracing import add_node, new
from clsize.graph.values import Number, Value
from clsize.graph.views import diagonals, is_dense, rearranged, restrided
from clsize.linalg.blueprints import Blueprint, Problem, Routine, grid, planned_group, worker_count
from clsize.linalg.layouts import as_single
from clsize.linalg.nodes import Batch
from clsize.linalg.operands import FLOAT64, matrices, working_type
from clsize.linalg.svd import svdvals
from clsize.model import ArgumentError, ArgumentTypeError, KernelType, Shape, ceil_div
from clsize.ops.arguments import Axes, as_axes, many_axes
from clsize.ops.custom import Elementwise, Reduction
from clsize.ops.dtypes import DType, part_of
from clsize.ops.memory_order import order_of_ufunc
from clsize.planning.strategies import Strategy
from clsize.source.files import read_source

# The functions of kernels/linalg/norms.h: combination, its identity, term and finish.
_REDUCTIONS: dict[float | str, tuple[str, float, str, str]] = {
    2: ("length_of(a, b)", 0, "size_of(x)", "a"),
    "squares": ("add(a, b)", 0, "square(x)", "sqrt(a)"),
    1: ("add(a, b)", 0, "size_of(x)", "a"),
    0: ("add(a, b)", 0, "size_of(x) != 0", "a"),
    inf: ("larger(a, b)", 0, "size_of(x)", "a"),
    -inf: ("smaller(a, b)", inf, "size_of(x)", "a"),
}
_SPECTRAL_NORMS: dict[Any, float] = {2: inf, -2: -inf, "nuc": 1}  # of the singular values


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
    return _trace(offset, dtype, x, queue=queue, strategy=strategy)


@traced("linalg.trace", options=2)
def _trace(offset: int, dtype: Any, x: Value) -> Any:
    rows, columns = matrices(x, "x").shape[-2:]
    return ops.sum(diagonals(x, min(max(offset, -rows), columns)), -1, dtype)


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
    return _norm(ord, as_axes(axis), keepdims, x, queue=queue, strategy=strategy)


@traced("linalg.norm", options=3)
def _norm(ord: Any, axis: Axes, keepdims: bool, x: Any) -> Any:
    dtype, rank = working_type(x=x), x.ndim
    axes = many_axes(axis, rank)
    if isinstance(axis, tuple):
        axes = tuple(each % rank for each in axis)  # rows, then columns
    if len(axes) not in (1, 2) and (ord is not None or axis is not None):
        raise ArgumentError(
            f"a norm is over one axis or two, not {len(axes)} of x {x.shape}; "
            "for a stack of matrices, pass axis=(-2, -1)"
        )
    _check_order(ord, len(axes))
    if x.dtype != dtype or isinstance(x, Number) or not x._layout.is_plain:
        x = ops.copy(x, dtype=dtype)
    if ord is None or ord in ("fro", "f"):
        return _vector_norm(x, 2, axes, keepdims)
    if len(axes) == 1:
        return _vector_norm(x, float(ord), axes, keepdims)

    others = [each for each in range(rank) if each not in axes]
    x = rearranged(x, [*others, *axes])
    if ord in _SPECTRAL_NORMS:
        lines, order = svdvals(x), _SPECTRAL_NORMS[ord]
    else:
        lines = _vector_norm(x, 1, (-2 if ord in (1, -1) else -1,), False)
        order = inf if float(ord) > 0 else -inf
    if not keepdims:
        return _vector_norm(lines, order, (-1,), False)
    places = [others.index(each) if each in others else None for each in range(rank)]
    places[axes[0]] = len(others)
    return _vector_norm(rearranged(lines, places), order, axes[:1], True)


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


def _vector_norm(x: Value, order: float, axes: Shape, keepdims: bool) -> Any:
    if order == -inf and any(x.shape[axis] == 0 for axis in axes):
        raise ArgumentError("a norm of negative order has no value for an empty vector or matrix")
    real, is_complex = part_of(working_type(x=x)), x.dtype.kind == "c"
    over: dict[str, Any] = {"axis": axes, "keepdims": keepdims}
    if order == 2 and axes and x.size:
        reduced = [axis % x.ndim for axis in axes]
        kept = [k for k in range(x.ndim) if keepdims or k not in reduced]
        in_memory = [kept.index(k) for k in order_of_ufunc(x.shape, [x]) if k in kept]
        norms = new(tuple(1 if k in reduced else x.shape[k] for k in kept), real, in_memory)
        add_node("norm", tuple(reduced), [x], [norms], _plan_lengths)
        return norms
    if order in _REDUCTIONS:
        return _reduction(order, real, is_complex)(x, **over)

    # A first pass finds the entry that weighs most, and a second sums powers relative to that.
    first = _reduction(inf if order > 0 else -inf, real, is_complex)
    leaders = first(x, axis=axes, keepdims=True)
    kept = [i for i in range(len(x.shape)) if keepdims or i not in [a % len(x.shape) for a in axes]]
    add_powers, take_root = _powers(real, is_complex)
    sums = add_powers(x, leaders, order, **over)
    return take_root(sums, rearranged(leaders, kept), order)


def _plan_rescaling(device: TunedDevice, problem: Problem) -> Blueprint:
    workers = worker_count(device, problem.count)
    launch = grid(workers, planned_group(device, problem, KernelType.TASK_BASED, workers, 1))
    rounds = ceil_div(problem.count, workers)
    plain, norms = (layout.kind.name for layout in problem.layouts[1:])
    defines: dict[str, object] = {"LAYOUT_plain": plain, "LAYOUT_norms": norms}
    return Blueprint("rescale_norms", "", defines, launch, rounds, arguments=problem.sizes)


RESCALE_NORMS = Routine("rescale_norms", _plan_rescaling)


def _plan_lengths(node: Node, planner: Planner) -> None:
    """The 2-norms over the axes that are the node's operation."""
    (x, norms), axes, rank = (
        map(planner.value, node.views),
        node.operation,
        len(node.views[0].shape),
    )
    how: dict[str, Any] = {"axis": axes, "keepdims": norms.ndim == rank}
    if not planner.device.is_vector_cpu:  # a root for each element is cheap only on a GPU
        _reduction(2, norms.dtype, x.dtype.kind == "c")(x, out=norms, **how)
        return
    # The squares may overflow or vanish. A second kernel mends the norms for which they did.
    plain = _reduction("squares", norms.dtype, x.dtype.kind == "c")(x, **how)
    if len(axes) > 2:  # so all of them
        in_memory = rearranged(x, sorted(range(rank), key=lambda axis: -x.strides[axis]))
        x = x if is_dense(in_memory._layout) else ops.copy(x, "C")
        x = restrided(x, (1, x.size), (0, x.itemsize))
    else:
        lines = sorted(axes, key=lambda axis: -abs(x.strides[axis]))
        others = [
            None if i in lines else i for i in range(rank) if how["keepdims"] or i not in lines
        ]
        x = rearranged(x, [*others, *[None, *lines][-2:]])
    batch = Batch(RESCALE_NORMS, shape=plain.shape, x=x)
    batch.take("x", x)
    batch.take("plain", plain, as_single, batch.real)
    batch.make("norms", dtype=batch.real, out=norms)
    batch.run(*x.shape[-2:])


def _source(real: DType, is_complex: bool) -> dict[str, Any]:
    macros = f"#define NORM_DOUBLE {real == FLOAT64:d}\n#define NORM_COMPLEX {is_complex:d}\n"
    return {"dtype": real, "preamble": macros + read_source("linalg/norms.h")}


@cache
def _reduction(order: float | str, real: DType, is_complex: bool) -> Reduction:
    combine, identity, term, finish = _REDUCTIONS[order]
    return ops.reduction(combine, identity, term=term, finish=finish, **_source(real, is_complex))


@cache
def _powers(real: DType, is_complex: bool) -> tuple[Reduction, Elementwise]:
    term = "relative_power(size_of(x), real_part(leader), real_part(p))"
    source = _source(real, is_complex)
    return (
        ops.reduction("add(a, b)", 0, term=term, arguments="x, leader, p", **source),
        ops.elementwise("from_powers(sum, leader, p)", "sum, leader, p", **_source(real, False)),
    )
