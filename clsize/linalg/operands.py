"""Checks of shapes and types, made before anything is launched."""

from typing import Any

import numpy as np

from clsize.compute.foreign import as_operand
from clsize.graph.values import Value
from clsize.linalg.errors import LinAlgError
from clsize.model import ArgumentError, ArgumentTypeError, NoKernelError, Shape
from clsize.ops.arguments import broadcast

LARGEST_ORDER = 256
"""Of a matrix to factorise, or the smaller side of one that is not square."""
LARGEST_SIDE = 65_536
LARGEST_AREA = 1 << 22

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
INT32 = np.dtype(np.int32)


class TooLargeError(ArgumentError, NoKernelError):
    """A matrix is beyond the limits above."""


def check_numeric(operand: Value, name: str) -> None:
    dtype = operand.dtype
    if dtype.char not in "fdFD" and dtype.kind not in "biu":
        raise ArgumentTypeError(
            f"{name} has type {dtype}, but clsize.linalg computes in float32 and float64, real or "
            "complex"
        )


def working_type(**operands: Value) -> np.dtype[Any]:
    """As in numpy.linalg: single precision if all operands are, and complex if any is."""
    for name, operand in operands.items():
        check_numeric(operand, name)
    codes = {operand.dtype.char for operand in operands.values()}
    part = FLOAT32 if codes <= {"f", "F"} else FLOAT64
    return complex_type(part) if codes & {"F", "D"} else part


def complex_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(dtype.char.upper())


def matrices(operand: Value, name: str = "a") -> Value:
    if operand.ndim < 2:
        raise LinAlgError(
            f"{name} must be a matrix or a stack of them, but has shape {operand.shape}"
        )
    return operand


def factorisable(operand: Value, name: str = "a") -> Value:
    rows, columns = matrices(operand, name).shape[-2:]
    check_size(rows, columns, name)
    return operand


def vectors(operand: Value, name: str) -> Value:
    if not operand.shape:
        raise ArgumentError(f"{name} must have at least one axis, but is a single number")
    return operand


def square_matrices(operand: Value, name: str = "a", any_size: bool = False) -> Value:
    rows, columns = matrices(operand, name).shape[-2:]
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
    raise TooLargeError(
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


def solution_batch(a: Value, b: Value) -> Shape:
    """The batch of a x = b. As in NumPy 2, only a 1-D b is a vector."""
    vectors(b, "b")
    rows = b.shape[-2] if len(b.shape) > 1 else b.shape[0]
    try:
        if rows != a.shape[-2]:
            raise ArgumentError(
                f"b {b.shape} has {rows} rows, but the matrices {a.shape} have {a.shape[-2]}"
            )
        return common_batch(a=a.shape[:-2], b=b.shape[:-2])
    except ArgumentError as error:
        if b.shape != a.shape[:-1]:
            raise
        raise ArgumentError(f"{error}; pass a stack of vectors as b[..., None]") from None


def tolerance(value: Any, name: str) -> tuple[float | None, tuple[Any, ...]]:
    """One number for all matrices; or else None, and an operand with a number for each."""
    operand = as_operand(value, name)
    if np.dtype(getattr(operand, "dtype", type(operand))).kind not in "iuf":
        raise ArgumentTypeError(f"{name} must be a real number or an array of them, not {value!r}")
    if isinstance(operand, np.ndarray) or np.isscalar(operand):
        if np.isnan(operand).any():
            raise ArgumentError(f"{name} must not be NaN")
        if not np.ndim(operand):
            return float(operand), ()  # type: ignore[arg-type]
    return None, (operand,)
