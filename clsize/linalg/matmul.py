"""Products of matrices and vectors."""

from functools import cache
from typing import Any

import numpy as np

from clsize import ops
from clsize.compute.operands import Operand, Queue, check_out, overlaps, rearranged
from clsize.compute.operation import built_in
from clsize.compute.views import is_addressable
from clsize.linalg.blueprints import Routine
from clsize.linalg.launching import BatchCall, unwrapped
from clsize.linalg.layouts import as_column, as_row
from clsize.linalg.operands import check_numeric, common_batch, matrices, vectors
from clsize.linalg.product_plans import plan_matmul
from clsize.model import ArgumentError, ArgumentTypeError
from clsize.ops.custom import Reduction
from clsize.ops.dtypes import supported
from clsize.planning.strategies import Strategy

MATMUL = Routine("matmul", plan_matmul)

_FEW_ENTRIES = 64
_LONG_SUM = 4096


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
    small = int(call.target.device.largest_size("matmul_small"))
    if not k or (k > small and (1 in (m, n) or (m * n <= _FEW_ENTRIES and k >= _LONG_SUM))):
        rows, columns = _lined_up(a, b, a_is_row, b_is_column)
        how: dict[str, Any] = {"out": out, "queue": call.queue, "strategy": strategy}
        if a.dtype.kind == "c":
            return _complex_dot()(rows, columns, axis=-1, **how)
        return ops.vecdot(rows, columns, dtype=dtype, **how)
    if out is not None and not _is_writable_in_place(out, dtype, a, b):
        product = _multiply(a, b, a_is_row, b_is_column, None, call.queue, strategy)
        return ops.copy(product, out=out, queue=call.queue)
    with call:
        call.take("a", a, as_row if a_is_row else None)
        call.take("b", b, as_column if b_is_column else None)
        form = as_column if b_is_column and not a_is_row else None
        result = call.make("c", *shape, form=form, out=out)
        # A product that is long on one side only is cut into a batch of small ones.
        if k > small or (m <= small) == (n <= small):
            call.run(m, n, k)
        elif n > small:
            call.run_in_slices(lambda width: (m, width, k), ("b", "c"), small)
        else:
            call.run_in_slices(lambda height: (height, n, k), ("a", "c"), small, by_rows=True)
    return unwrapped(result) if out is None else out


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
