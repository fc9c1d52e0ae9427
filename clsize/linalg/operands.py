"""Checks of shapes and types, made before anything is launched."""

from typing import Any

import numpy as np
from pyopencl.array import Array

from clsize.compute.operands import Operand, as_operand, restrided
from clsize.linalg.errors import LinAlgError
from clsize.model import ArgumentError, ArgumentTypeError, Shape
from clsize.ops.arguments import broadcast

LARGEST_ORDER = 256
"""Of a matrix to factorise, or the smaller side of one that is not square."""
LARGEST_SIDE = 65_536
LARGEST_AREA = 1 << 22

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
INT32 = np.dtype(np.int32)


def check_numeric(operand: Operand, name: str) -> None:
    dtype = operand.dtype
    if dtype.char not in "fdFD" and dtype.kind not in "biu":
        raise ArgumentTypeError(
            f"{name} has type {dtype}, but clsize.linalg computes in float32 and float64, real or "
            "complex"
        )


def working_type(**operands: Operand) -> np.dtype[Any]:
    """As in numpy.linalg: single precision if all operands are, and complex if any is."""
    for name, operand in operands.items():
        check_numeric(operand, name)
    codes = {operand.dtype.char for operand in operands.values()}
    part = FLOAT32 if codes <= {"f", "F"} else FLOAT64
    return complex_type(part) if codes & {"F", "D"} else part


def complex_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(dtype.char.upper())


def matrices(value: Any, name: str = "a") -> Operand:
    operand = as_operand(value, name)
    if len(operand.shape) < 2:
        found = f"is a {type(value).__name__}" if operand.dtype == object else ""
        raise LinAlgError(
            f"{name} must be a dense matrix or a stack of them, but "
            + (found or f"has shape {operand.shape}")
        )
    return operand


def factorisable(value: Any, name: str = "a") -> Operand:
    operand = matrices(value, name)
    check_size(operand.shape[-2], operand.shape[-1], name)
    return operand


def vectors(value: Any, name: str) -> Operand:
    operand = as_operand(value, name)
    if not operand.shape:
        raise ArgumentError(f"{name} must have at least one axis, but is a single number")
    return operand


def square_matrices(value: Any, name: str = "a", any_size: bool = False) -> Operand:
    operand = matrices(value, name)
    rows, columns = operand.shape[-2:]
    if rows != columns:
        raise LinAlgError(f"the last two axes of {name} must be equal, but it is {operand.shape}")
    if not any_size:
        check_size(rows, columns, name)
    return operand


def check_size(rows: int, columns: int, name: str, whole: bool = False) -> None:
    """With `whole`, the matrix is one to be made rather than factorised."""
    if min(rows, columns) > LARGEST_ORDER and not whole:
        limit = f"an order of {LARGEST_ORDER}"
    elif max(rows, columns) > LARGEST_SIDE:
        limit = f"{LARGEST_SIDE:,} rows or columns"
    elif rows * columns > LARGEST_AREA:
        limit = f"{LARGEST_AREA:,} entries a matrix"
    else:
        return
    raise ArgumentError(
        f"{name} is {rows} x {columns}, but clsize.linalg is for small matrices and stops at "
        f"{limit}; use numpy.linalg"
    )


def common_batch(**batches: Shape) -> Shape:
    """The operands' leading axes, broadcast together."""
    first, *others = batches.values()
    if all(other == first for other in others):
        return first
    try:
        return broadcast(*batches.values())
    except ArgumentError:
        shapes = ", ".join(f"{name} has {batch}" for name, batch in batches.items())
        raise ArgumentError(f"the batch axes do not broadcast: {shapes}") from None


def right_sides(value: Any, a: Operand) -> tuple[Operand, Shape]:
    """b of a x = b, and the batch. As in NumPy 2, only a 1-D b is a vector."""
    b = vectors(value, "b")
    rows = b.shape[-2] if len(b.shape) > 1 else b.shape[0]
    try:
        if rows != a.shape[-2]:
            raise ArgumentError(
                f"b {b.shape} has {rows} rows, but the matrices {a.shape} have {a.shape[-2]}"
            )
        return b, common_batch(a=a.shape[:-2], b=b.shape[:-2])
    except ArgumentError as error:
        if b.shape != a.shape[:-1]:
            raise
        raise ArgumentError(f"{error}; pass a stack of vectors as b[..., None]") from None


def diagonals(x: Operand, offset: int = 0) -> Operand:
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


def per_matrix(value: Any, name: str, a: Operand) -> tuple[Any, Shape]:
    """A tolerance as a float, or as an array with a number for each matrix; and the batch."""
    operand = as_operand(value, name)
    if operand.dtype.kind not in "iuf":
        raise ArgumentTypeError(f"{name} must be a real number or an array of them, not {value!r}")
    if isinstance(operand, np.ndarray):
        if np.isnan(operand).any():
            raise ArgumentError(f"{name} must not be NaN")
        if not operand.shape:
            return float(operand), a.shape[:-2]
    return operand, common_batch(**{"a": a.shape[:-2], name: operand.shape})
