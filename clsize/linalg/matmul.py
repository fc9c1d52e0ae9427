"""Products of matrices and vectors."""

from functools import cache
from math import prod
from typing import Any

import numpy as np

from clsize import ops
from clsize.compute.foreign import Queue
from clsize.compute.functions import traced
from clsize.compute.plans import Planner
from clsize.graph.nodes import Node
from clsize.graph.tracing import new, view_of
from clsize.graph.values import Value, check_out, overlap
from clsize.graph.views import rearranged, restrided, sliced
from clsize.linalg.blueprints import Problem, Routine
from clsize.linalg.layouts import as_column, as_row
from clsize.linalg.nodes import add_batched_node, in_type
from clsize.linalg.operands import check_numeric, common_batch, matrices, vectors
from clsize.linalg.planning import RoutineCall, Slicing, add_launches
from clsize.linalg.product_plans import plan_matmul, plan_product
from clsize.model import ArgumentError, ArgumentTypeError, Shape
from clsize.ops.custom import Reduction
from clsize.ops.dtypes import supported
from clsize.ops.nodes import plain
from clsize.planning.strategies import Strategy


class _Product(Routine):
    def work(self, sizes: Shape) -> float:
        return prod(sizes)


MATMUL = _Product("matmul", plan_matmul)


def matmul(
    x1: Any, x2: Any, /, out: Any = None, *, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The product `x1 @ x2`. The leading axes broadcast, and views are not copied.

    The type is NumPy's: integers wrap around, and booleans take `and` and `or`.

    Args:
        x1: Matrices (..., m, k), or one vector (k,).
        x2: Matrices (..., k, n), or one vector (k,).
    """
    return product(x1, x2, out=out, queue=queue, strategy=strategy)


def matvec(
    x1: Any, x2: Any, /, out: Any = None, *, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """Each matrix times its vector. The leading axes broadcast.

    Args:
        x1: Matrices (..., m, n).
        x2: Vectors (..., n).
    """
    return _matvec(x1, x2, out=out, queue=queue, strategy=strategy)


@traced("linalg.matmul")
def product(a: Value, b: Value, out: Value | None = None) -> Any:
    return _multiply(vectors(a, "x1"), vectors(b, "x2"), a.ndim == 1, b.ndim == 1, out)


@traced("linalg.matvec")
def _matvec(a: Value, b: Value, out: Value | None = None) -> Any:
    return _multiply(matrices(a, "x1"), vectors(b, "x2"), False, True, out)


def _multiply(a: Value, b: Value, a_is_row: bool, b_is_column: bool, out: Value | None) -> Any:
    m, k = (1, a.shape[-1]) if a_is_row else a.shape[-2:]
    inner, n = (b.shape[-1], 1) if b_is_column else b.shape[-2:]
    if inner != k:
        raise ArgumentError(
            f"x1 {a.shape} and x2 {b.shape} cannot be multiplied: their inner sizes are "
            f"{k} and {inner}"
        )
    batch = common_batch(x1=a.shape[:-2], x2=b.shape[: -1 if b_is_column else -2])
    shape = (m,) * (not a_is_row) + (n,) * (not b_is_column)
    dtype = _product_type(a, b)
    if a.ndim == b.ndim == 1 and out is None and dtype.kind in "fiu":
        return ops.vecdot(a, b, dtype=dtype)  # whose plan serves nearby lengths too
    if out is not None:
        check_out(out, (*batch, *shape))
        if not np.can_cast(dtype, supported(out.dtype, "the type of out"), "same_kind"):
            raise ArgumentTypeError(f"out has type {out.dtype}, which cannot hold {dtype} products")
        if out.dtype != dtype or not out._layout.is_plain or overlap(a, out) or overlap(b, out):
            return ops.copy(_multiply(a, b, a_is_row, b_is_column, None), out=out)
    result = new((*batch, *shape), dtype) if out is None else out
    if result.size:
        left, right, c = view_of(plain(a)), view_of(plain(b)), view_of(result)
        left, right = as_row(left) if a_is_row else left, as_column(right) if b_is_column else right
        c = as_column(c) if b_is_column else c
        add_batched_node("contract", dtype, [left, right], [as_row(c) if a_is_row else c], _plan)
    return result


def _plan(node: Node, planner: Planner) -> None:
    """The operation is the type to compute in."""
    dtype, (a, b, c) = node.operation, map(planner.value, node.views)
    if (
        c.shape[-1] == 1 < c.shape[-2]
        and a.strides[-2] == a.itemsize
        and planner.device.is_vector_cpu
    ):
        # Its vectors run along the rows of b.
        a, b, c = (rearranged(x, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2]) for x in (b, a, c))
    (*batch, m, n), k = c.shape, a.shape[-1]
    problem = Problem(MATMUL, (m, n, k), dtype.itemsize, prod(batch), kind=dtype.kind)
    room = min(2 * (a.size + b.size), planner.target.max_allocation // dtype.itemsize)
    split = plan_product(planner.device, problem, room, b.strides[-1] == b.itemsize)
    if split is None:
        _as_reduction(a, b, c)
    elif split.terms < k:
        _as_sum_of_pieces(a, b, c, split.terms)
    else:
        views = view_of(in_type(a, dtype)), view_of(in_type(b, dtype)), view_of(c)
        slicing = Slicing(("b", "c"), split.columns, 1)
        if split.rows < m:
            slicing = Slicing(("a", "c"), split.rows, 0, by_rows=True)
        call = RoutineCall(MATMUL, ("a", "b", "c"), dtype, (m, n, k), slicing=slicing)
        add_launches(call, dict(zip(call.names, views, strict=True)), planner)


def _as_reduction(a: Value, b: Value, c: Value) -> None:
    *a_batch, row, term = range(a.ndim)
    rows = rearranged(a, [*a_batch, row, None, term])
    *b_batch, term, column = range(b.ndim)
    columns = rearranged(b, [*b_batch, None, column, term])
    if a.dtype.kind == "c":
        _complex_dot()(rows, columns, axis=-1, out=c)
    else:
        ops.vecdot(rows, columns, dtype=c.dtype, out=c)


def _as_sum_of_pieces(a: Value, b: Value, c: Value, length: int) -> None:
    """From the products of runs of `length` terms of each sum."""
    pieces, rest = divmod(a.shape[-1], length)

    def cut(x: Value, axis: int) -> Value:
        sides = (x.shape[-2], length) if axis == -1 else (length, x.shape[-1])
        strides = (*x.strides[:-2], length * x.strides[axis], *x.strides[-2:])
        return restrided(x, (*x.shape[:-2], pieces, *sides), strides)

    ops.sum(product(cut(a, -1), cut(b, -2)), -3, c.dtype, out=c)
    if rest:
        ops.add(c, product(sliced(a, -1, -rest, None), sliced(b, -2, -rest, None)), out=c)


def _product_type(a: Value, b: Value) -> np.dtype[Any]:
    check_numeric(a, "x1")
    check_numeric(b, "x2")
    return supported(np.result_type(a.dtype, b.dtype))


@cache
def _complex_dot() -> Reduction:
    """`ops.vecdot` would conjugate its first operand."""
    term = "(R)(u.x * v.x - u.y * v.y, u.x * v.y + u.y * v.x)"
    return ops.reduction("a + b", 0, term=term, arguments="u, v")
