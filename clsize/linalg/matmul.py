"""Products of matrices and vectors."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyopencl as cl

from clsize import ops
from clsize.compute.operands import Operand, check_out, overlaps
from clsize.compute.views import View, is_addressable
from clsize.linalg import tuned
from clsize.linalg.launching import BatchCall, unwrapped
from clsize.linalg.layouts import as_column, as_row, as_single, transposed
from clsize.linalg.operands import FLOAT32, FLOAT64, common_batch, is_float32, matrices, vectors
from clsize.linalg.product_plans import plan_matmul
from clsize.linalg.replay import replayed
from clsize.linalg.restriding import rearranged
from clsize.model import ArgumentError, ArgumentTypeError, Shape
from clsize.ops.dtypes import supported
from clsize.planning.strategies import Strategy

_FEW_ENTRIES = 64
_LONG_SUM = 4096


@replayed
def matmul(
    x1: Any,
    x2: Any,
    /,
    out: Any = None,
    *,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """x1 @ x2, with NumPy's broadcasting and its meaning for 1-D operands. Views are not copied."""
    a, b = vectors(x1, "x1"), vectors(x2, "x2")
    return _multiply(a, b, len(a.shape) == 1, len(b.shape) == 1, out, queue, strategy)


@replayed
def matvec(
    x1: Any,
    x2: Any,
    /,
    out: Any = None,
    *,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """Matrices (..., m, n) times vectors (..., n), whose leading axes broadcast."""
    return _multiply(matrices(x1, "x1"), vectors(x2, "x2"), False, True, out, queue, strategy)


def _multiply(
    a: Operand,
    b: Operand,
    a_is_row: bool,
    b_is_column: bool,
    out: Any,
    queue: cl.CommandQueue | None,
    strategy: Strategy | None,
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
    call = BatchCall(queue, strategy, batch, dtype, a, b, out)
    small = int(tuned.largest_size(call.hardware, "matmul_small"))
    if not k or (k > small and (1 in (m, n) or (m * n <= _FEW_ENTRIES and k >= _LONG_SUM))):
        rows, columns = _lined_up(a, b, a_is_row, b_is_column)
        return ops.vecdot(rows, columns, out, dtype=dtype, queue=call.queue, strategy=strategy)
    if out is not None and not _is_writable_in_place(out, dtype, a, b):
        product = _multiply(a, b, a_is_row, b_is_column, None, call.queue, strategy)
        return ops.copy(product, out=out, queue=call.queue)
    with call:
        left, right = call.take(a), call.take(b)
        result, view = call.make(*shape) if out is None else (out, call.write(out))
        left = as_row(left) if a_is_row else left
        right = as_column(right) if b_is_column else right
        if len(shape) < 2:
            view = as_single(view) if not shape else as_row(view) if a_is_row else as_column(view)
        if result.size:
            _launch(call, left, right, view, small)
    return unwrapped(result) if out is None else out


def _launch(call: BatchCall, a: View, b: View, c: View, small: int) -> None:
    """A product that is long on one side only is cut into a batch of small ones."""
    (m, k), n = a.shape[-2:], b.shape[-1]
    if k > small or (m <= small) == (n <= small):
        call.run(plan_matmul, "matmul", (m, n, k), {"a": a, "b": b, "c": c})
    elif n > small:

        def run_columns(width: int, parts: dict[str, View], batch: Shape) -> None:
            call.run(plan_matmul, "matmul", (m, width, k), parts, (), batch)

        call.run_in_slices(run_columns, {"a": a, "b": b, "c": c}, ("b", "c"), small)
    else:

        def run_rows(height: int, parts: dict[str, View], batch: Shape) -> None:
            upright = {name: transposed(view) for name, view in parts.items()}
            call.run(plan_matmul, "matmul", (height, n, k), upright, (), batch)

        turned = {"a": transposed(a), "b": transposed(b), "c": transposed(c)}
        call.run_in_slices(run_rows, turned, ("a", "c"), small)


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
    if is_float32(a, "x1") & is_float32(b, "x2"):
        return FLOAT32
    if "f" not in (a.dtype.kind, b.dtype.kind):
        raise ArgumentTypeError(
            f"x1 and x2 have types {a.dtype} and {b.dtype}, whose product NumPy computes exactly; "
            "clsize.linalg computes in floating point, so convert one to float32 or float64"
        )
    return FLOAT32 if np.result_type(a.dtype, b.dtype) == FLOAT32 else FLOAT64
