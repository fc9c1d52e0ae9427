"""The same elements in another shape or order. These return views wherever NumPy does."""

from typing import Any

import numpy as np

from clsize.array.conversion import as_integers, as_shape, copied, not_scalar
from clsize.graph.layouts import layout_of
from clsize.graph.values import Access, V
from clsize.graph.views import is_dense, reshaped, view, with_access, with_layout
from clsize.model import ArgumentError, NoKernelError, Shape
from clsize.ops.arguments import as_axis


def reshape(x: V, /, shape: Any, *, order: str = "C", copy: bool | None = None) -> V:
    """The same elements, in C or F order, in another `shape`, one of whose lengths may be -1.

    It is a view where one is possible. `copy=True` always copies, and with `copy=False` a
    ValueError takes the place of a copy.
    """
    shape = as_integers(shape, "a shape")
    if _is_fortran(order):
        return permute_dims(reshape(permute_dims(x), shape[::-1], copy=copy))
    x = not_scalar(x) if shape else x
    layout = reshaped(x._layout, shape)
    if layout is not None and not copy:
        return with_layout(x, layout)
    if copy is False:
        raise ArgumentError(f"this view of shape {x.shape} takes the shape {shape} only by a copy")
    return reshape(copied(x, "C"), shape)


def dense(x: V) -> V:
    """`x` if its elements lie one after another in C order, else such a copy."""
    return x if is_dense(x._layout) else copied(x, "C")


def ravel(x: V, /, *, order: str = "C") -> V:
    """The elements in C or F order along one axis; a view if they already lie so."""
    return reshape(dense(permute_dims(x) if _is_fortran(order) else x), -1)


def _is_fortran(order: str | None) -> bool:
    if order not in ("C", "F", None):
        raise NoKernelError(f"the device takes the orders 'C' and 'F', not {order!r}")
    return order == "F"


def reinterpreted(x: V, dtype: np.dtype[Any]) -> V:
    """A view of the same bytes as another type. If its size differs, so does the last axis."""
    shape, strides, size = x.shape, x.strides, dtype.itemsize
    if size != x.itemsize:
        is_gapless = shape and (shape[-1] < 2 or not x.size or strides[-1] == x.itemsize)
        if not is_gapless or shape[-1] * x.itemsize % size:
            raise ArgumentError(f"the last axis must be contiguous, and hold whole {dtype} numbers")
        shape, strides = (*shape[:-1], shape[-1] * x.itemsize // size), (*strides[:-1], size)
    layout = layout_of(shape, strides, dtype, x._offset)
    if not layout.is_plain:
        raise ArgumentError(f"this view is not aligned for {dtype}; copy it first")
    return with_layout(x, layout)


def broadcast_to(x: V, /, shape: Any) -> V:
    """A read-only view in which `x` is repeated to fill `shape`."""
    return view(x, np.broadcast_to, as_shape(shape))


def expand_dims(x: V, /, axis: int | Shape = 0) -> V:
    """A view with a new axis of length 1 at each of these places."""
    return view(not_scalar(x), np.expand_dims, as_integers(axis, "axis"))


def squeeze(x: V, /, axis: int | Shape | None = None) -> V:
    """A view without these axes, which must have length 1; or without all that have."""
    return view(x, np.squeeze, _optional_axes(axis))


def flip(x: V, /, axis: int | Shape | None = None) -> V:
    """A view that runs backwards along these axes, or along all."""
    if x.ndim or axis:
        return view(x, np.flip, _optional_axes(axis))
    return with_access(copied(x), Access.SCALAR)


def permute_dims(x: V, /, axes: Shape | None = None) -> V:
    """A view with the axes in this order, or reversed."""
    return view(x, np.transpose, _optional_axes(axes))


def moveaxis(x: V, source: int | Shape, destination: int | Shape, /) -> V:
    """A view with the `source` axes at the places in `destination`."""
    return view(
        x, np.moveaxis, as_integers(source, "source"), as_integers(destination, "destination")
    )


def swapaxes(x: V, /, axis1: int, axis2: int) -> V:
    """A view with two axes exchanged."""
    return view(x, np.swapaxes, as_axis(axis1), as_axis(axis2))


def matrix_transpose(x: V, /) -> V:
    """A view with the last two axes exchanged."""
    return view(x, np.matrix_transpose)


def diagonal(x: V, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> V:
    """A read-only view of the diagonals of two axes, as a new last axis."""
    return view(x, np.diagonal, *map(as_axis, (offset, axis1, axis2)))


def _optional_axes(axes: Any) -> Shape | None:
    return None if axes is None else as_integers(axes, "axes")
