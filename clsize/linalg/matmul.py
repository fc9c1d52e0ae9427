"""Products of matrices and vectors."""

from functools import cache
from math import prod
from typing import Any

import numpy as np

from clsize import ops
from clsize.compute.operands import Operand, Queue, check_out, overlaps, rearranged, restrided
from clsize.compute.operation import built_in
from clsize.compute.views import is_addressable
from clsize.linalg.blueprints import Problem, Routine
from clsize.linalg.launching import BatchCall, unwrapped
from clsize.linalg.layouts import as_column, as_row
from clsize.linalg.operands import check_numeric, common_batch, matrices, vectors
from clsize.linalg.product_plans import plan_matmul, plan_product
from clsize.model import ArgumentError, ArgumentTypeError
from clsize.ops.custom import Reduction
from clsize.ops.dtypes import supported
from clsize.planning.strategies import Strategy

MATMUL = Routine("matmul", plan_matmul)


@built_in()
def matmul(
    x1: Any, x2: Any, /, out: Any = None, *, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The product `x1 @ x2`. The leading axes broadcast, and views are not copied.

    The type is NumPy's: integers wrap around, and booleans take `and` and `or`.

    Args:
        x1: Matrices (..., m, k), or one vector (k,).
        x2: Matrices (..., k, n), or one vector (k,).
    """
    a, b = vectors(x1, "x1"), vectors(x2, "x2")
    return _multiply(a, b, len(a.shape) == 1, len(b.shape) == 1, out, queue, strategy)


@built_in()
def matvec(
    x1: Any, x2: Any, /, out: Any = None, *, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """Each matrix times its vector. The leading axes broadcast.

    Args:
        x1: Matrices (..., m, n).
        x2: Vectors (..., n).
    """
    return _multiply(matrices(x1, "x1"), vectors(x2, "x2"), False, True, out, queue, strategy)


def _multiply(
    a: Operand, b: Operand, a_is_row: bool, b_is_column: bool, out: Any, queue: Queue, strategy: Any
) -> Any:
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
    if out is not None:
        check_out(out, (*batch, *shape))
        if not np.can_cast(dtype, supported(out.dtype, "the type of out"), "same_kind"):
            raise ArgumentTypeError(f"out has type {out.dtype}, which cannot hold {dtype} products")
    call = BatchCall(MATMUL, queue, strategy, batch=batch, dtype=dtype, a=a, b=b, out=out)
    problem = Problem(MATMUL, (m, n, k), dtype.itemsize, prod(batch), kind=dtype.kind)
    room = min(2 * (a.size + b.size), call.target.max_allocation // dtype.itemsize)
    split = plan_product(call.target.device, problem, room)
    how: dict[str, Any] = {"queue": call.queue, "strategy": strategy}
    if split is None:
        rows, columns = _lined_up(a, b, a_is_row, b_is_column)
        if a.dtype.kind == "c":
            return _complex_dot()(rows, columns, axis=-1, out=out, **how)
        return ops.vecdot(rows, columns, dtype=dtype, out=out, **how)
    if split.terms < k:
        return _sum_of_pieces(a, b, split.terms, out, how)
    if out is not None and not _is_writable_in_place(out, dtype, a, b):
        product = _multiply(a, b, a_is_row, b_is_column, None, call.queue, strategy)
        return ops.copy(product, out=out, queue=call.queue)
    with call:
        call.take("a", a, as_row if a_is_row else None)
        call.take("b", b, as_column if b_is_column else None)
        form = as_column if b_is_column and not a_is_row else None
        result = call.make("c", *shape, form=form, out=out)
        if split.rows < m:
            call.run_in_slices(lambda height: (height, n, k), ("a", "c"), split.rows, by_rows=True)
        else:
            call.run_in_slices(lambda width: (m, width, k), ("b", "c"), split.columns)
    return unwrapped(result) if out is None else out


def _sum_of_pieces(a: Operand, b: Operand, length: int, out: Any, how: dict[str, Any]) -> Any:
    """The product of two stacks of matrices, from those of runs of `length` terms of each sum."""
    pieces, rest = divmod(a.shape[-1], length)

    def cut(x: Operand, axis: int) -> Operand:
        sides = (x.shape[-2], length) if axis == -1 else (length, x.shape[-1])
        strides = (*x.strides[:-2], length * x.strides[axis], *x.strides[-2:])
        return restrided(x, (*x.shape[:-2], pieces, *sides), strides)

    parts = matmul(cut(a, -1), cut(b, -2), **how)
    total = ops.sum(parts, -3, parts.dtype, **how)
    if rest:
        return ops.add(total, matmul(a[..., -rest:], b[..., -rest:, :], **how), out=out, **how)
    return total if out is None else ops.copy(total, out=out, **how)


def _lined_up(a: Operand, b: Operand, a_is_row: bool, b_is_column: bool) -> tuple[Operand, Operand]:
    """Views whose dot products along the last axis are the product, as a reduction takes them."""
    a_axes: list[int | None] = list(range(len(a.shape)))
    b_axes: list[int | None] = list(range(len(b.shape)))
    if not b_is_column:
        b_axes[-2:] = b_axes[-1], b_axes[-2]
        a_axes.insert(-1, None)
    if not a_is_row:
        b_axes.insert(-1 if b_is_column else -2, None)
    return rearranged(a, a_axes), rearranged(b, b_axes)


def _is_writable_in_place(out: Operand, dtype: np.dtype[Any], a: Operand, b: Operand) -> bool:
    return out.dtype == dtype and is_addressable(out) and not (overlaps(out, a) or overlaps(out, b))


def _product_type(a: Operand, b: Operand) -> np.dtype[Any]:
    check_numeric(a, "x1")
    check_numeric(b, "x2")
    return supported(np.result_type(a.dtype, b.dtype))


@cache
def _complex_dot() -> Reduction:
    """`ops.vecdot` would conjugate its first operand."""
    term = "(R)(u.x * v.x - u.y * v.y, u.x * v.y + u.y * v.x)"
    return ops.reduction("a + b", 0, term=term, arguments="u, v")
