"""Functions beyond the standard that few NumPy scripts do without."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clsize import ops
from clsize.array import contraction, elementwise, products
from clsize.array.array_object import Array
from clsize.array.conversion import allocate_like, copied
from clsize.array.creation import eye, zeros
from clsize.array.devices import Device, narrowed
from clsize.array.shapes import dense, diagonal, moveaxis, reshape
from clsize.array.wrapping import as_array, as_arrays, asarray, on_pair
from clsize.compute.functions import traced
from clsize.graph.values import Access
from clsize.graph.views import diagonals, with_access
from clsize.model import ArgumentError, NoKernelError
from clsize.ops.arguments import as_axis, broadcast

__all__ = [
    "allclose", "angle", "array", "array_equal", "asanyarray", "ascontiguousarray",
    "asfortranarray", "copy", "cross", "diag", "dot", "einsum", "identity", "isclose", "matmul",
    "outer", "tensordot", "trace", "vecdot",
]  # fmt: skip

_NUMBERS = (int, float, complex)

dot = on_pair(contraction.dot)
matmul = on_pair(products.matmul)
tensordot = on_pair(contraction.tensordot)
vecdot = on_pair(products.vecdot)


def array(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    order: str | None = None,
    ndmin: int = 0,
    device: Device = None,
    copy: bool | None = True,
) -> Array:
    """As `asarray`, but a copy by default, with at least `ndmin` axes."""
    x = asarray(obj, dtype, order=order, device=device, copy=copy)
    return x if x.ndim >= ndmin else reshape(x, (1,) * (ndmin - x.ndim) + x.shape)


def asanyarray(obj: Any, /, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """As `asarray`, but a masked array or a matrix stays one."""
    return asarray(obj, dtype, device=device)


def copy(x: Any, /, order: str = "K") -> Array:
    """A dense copy, in "C" or "F" order, or in that of `x` for "K"."""
    return copied(as_array(x), order)


def ascontiguousarray(x: Any, /, dtype: DTypeLike | None = None) -> Array:
    """`x` if it is dense and in C order, as most kernels of your own expect; else such a copy."""
    x = asarray(x, dtype)
    return dense(x) if x.ndim else reshape(x, 1)


def asfortranarray(x: Any, /, dtype: DTypeLike | None = None) -> Array:
    """`x` if it is dense and in Fortran order; else such a copy."""
    return array(x, dtype, order="F", ndmin=1, copy=None)


def diag(x: Any, /, k: int = 0) -> Array:
    """A view of a matrix's diagonal `k`, or a new matrix that has a vector there."""
    x = as_array(x)
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise ArgumentError(f"x must be a vector or a matrix, but has shape {x.shape}")
    result = zeros((x.size + abs(k),) * 2, x.dtype, device=x.device)
    ops.fill(diagonals(result, as_axis(k)), x)
    return result


def identity(n: int, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """The identity matrix of order `n`."""
    return eye(n, dtype=dtype, device=device)


def trace(
    x: Any, /, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
) -> Array:
    """The sums of the diagonals that `diagonal` gives."""
    return as_array(x).trace(offset, axis1, axis2, dtype)


def einsum(
    subscripts: str, /, *operands: Any, dtype: DTypeLike | None = None, optimize: Any = False
) -> Array:
    """A sum of products in Einstein's notation, as `numpy.einsum`.

    Args:
        subscripts: Such as "nij,njk->nik". An ellipsis stands for axes that broadcast.
        operands: An array for each term.
        dtype: The type to compute in. The default is the operands' common type.
        optimize: Ignored. Operands are always joined in pairs, the smallest result first.

    Raises:
        ValueError: The subscripts are malformed, or do not fit the operands' shapes.
    """
    if not isinstance(subscripts, str):
        raise NoKernelError(f"subscripts must be a string, not {type(subscripts).__name__}")
    if not operands:
        raise ArgumentError("einsum needs at least one operand")
    result: Array = contraction.contract(subscripts, dtype, *as_arrays(operands))
    return with_access(result, Access.SCALAR)


def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    """The cross products of vectors of three elements along `axis`. The other axes broadcast."""
    x1, x2 = as_arrays((x1, x2))
    return _cross(as_axis(axis), x1, x2)


@traced("array.cross", options=1)
def _cross(axis: int, x1: Array, x2: Array) -> Array:
    a, b = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    if (a.shape[-1], b.shape[-1]) != (3, 3):
        error = _PlaneVectorsError if {a.shape[-1], b.shape[-1]} <= {2, 3} else ArgumentError
        raise error(f"x1 {x1.shape} and x2 {x2.shape} must have length 3 on axis {axis}")
    dtype = narrowed(np.result_type(a.dtype, b.dtype), a.device)
    result = allocate_like(a, broadcast(a.shape, b.shape), dtype)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        elementwise.subtract(a[..., j] * b[..., k], a[..., k] * b[..., j], result[..., i])
    return moveaxis(result, -1, axis)


class _PlaneVectorsError(ArgumentError, NoKernelError):
    """`numpy.cross` takes vectors of two elements, and `numpy.linalg.cross` does not."""


def outer(x1: Any, x2: Any, /) -> Array:
    """The matrix of the products of each element of `x1` with each of `x2`."""
    x1, x2 = as_arrays((x1, x2))
    return elementwise.multiply(reshape(x1, (x1.size, 1)), reshape(x2, -1))


def angle(x: Any, /) -> Array:
    """The argument of each complex number, in radians."""
    x = as_array(x)
    return elementwise.atan2(x.imag, x.real)


def array_equal(x1: Any, x2: Any, /) -> bool:
    """Wait for the arrays, and say whether they have the same shape and elements."""
    x1, x2 = as_arrays((x1, x2))
    return x1.shape == x2.shape and bool(ops.all(x1 == x2))


def isclose(
    x1: Any, x2: Any, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    """Whether each pair is equal, or finite and at most `atol + rtol * abs(x2)` apart."""
    arrays = as_arrays((x1, x2))
    # Python's numbers stay as they are, so that they give way in promotion.
    a = x1 if type(x1) in _NUMBERS and type(x2) not in _NUMBERS else arrays[0]
    b = x2 if type(x2) in _NUMBERS else arrays[1]
    inexact = b if arrays[1].dtype.kind in "fc" else b * 1.0
    distance = abs(a - inexact)
    if np.result_type(*(x.dtype for x in arrays)).kind in "iu" and distance.dtype == np.float32:
        # There is no float64, so integers are subtracted before they lose digits.
        larger, smaller = elementwise.maximum(*arrays), elementwise.minimum(*arrays)
        distance = (larger - smaller).astype(f"u{larger.itemsize}") * 1.0
    close = (distance <= atol + rtol * abs(inexact)) & (abs(inexact) < np.inf) | (a == b)
    return close | (a != a) & (b != b) if equal_nan else close


def allclose(
    x1: Any, x2: Any, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Wait for the arrays, and say whether `isclose` holds everywhere."""
    return bool(ops.all(isclose(x1, x2, rtol, atol, equal_nan)))
