"""Other views of an array's memory. NumPy works out their layouts, and names what is wrong."""

from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from clsize import ops
from clsize.array.array_object import Array
from clsize.compute.arrays import Access, Geometry, assemble, geometry_of
from clsize.compute.views import Axis, c_strides, merge_axes
from clsize.model import ArgumentError, Shape

_CACHED_VIEWS = 4096
_NOTHING = np.empty(1, np.dtype([]))  # its elements have no bytes, so no view of it reads memory


def with_geometry(x: Array, at: Geometry, is_writable: bool = True) -> Array:
    access = x._access
    if not is_writable or (access and at.shape):
        access = Access.READ_ONLY
    return assemble(Array, x._queue, x._buffer, x._events, at, access)


def with_access(result: Array, access: Access) -> Array:
    """Say whether a new result with no axes is a scalar, as is the default, or an array."""
    if not result.shape:
        result._access = access
    return result


def copied(x: Array, order: str = "K", **options: Any) -> Array:
    """A copy that can be written to, also of a scalar."""
    return with_access(ops.copy(x, order, **options), Access.WRITABLE)


def not_scalar(x: Array) -> Array:
    """NumPy makes a new array of a scalar before it takes a view of it."""
    return copied(x) if x._access is Access.SCALAR else x


def restrided(x: Array, shape: Shape, strides: Shape) -> Array:
    """From the same first element. Strides count bytes, and must stay within `x`."""
    return with_geometry(x, geometry_of(shape, strides, x.dtype, x._geometry.offset))


def view(x: Array, function: Callable[..., Any], *args: Any) -> Array:
    """The view that `function(x, *args)` is in NumPy. The arguments must be hashable."""
    return with_geometry(x, *_viewed(x._geometry, function, *args))


@lru_cache(_CACHED_VIEWS, typed=True)
def _viewed(at: Geometry, function: Callable[..., Any], *args: Any) -> tuple[Geometry, bool]:
    model = as_strided(_NOTHING, at.shape, at.strides)
    result = function(model, *args)
    moved = result.ctypes.data - model.ctypes.data if result.size else 0
    place = geometry_of(result.shape, result.strides, at.dtype, at.offset + moved)
    return place, result.flags.writeable


def writable_diagonal(x: Array, k: int) -> Array:
    """Of a new matrix."""
    diagonal = view(x, np.diagonal, k)
    diagonal._access = Access.WRITABLE
    return diagonal


def sliced(x: Array, axis: int, start: int | None, stop: int | None) -> Array:
    """`axis` must not be negative."""
    return view(x, _slice, axis, start, stop)


def _slice(model: Any, axis: int, start: int | None, stop: int | None) -> Any:
    return model[(*[slice(None)] * axis, slice(start, stop))]


def dense(x: Array) -> Array:
    """`x` if its elements lie one after another in C order, else such a copy."""
    axes = _merged(x._geometry)
    return (
        x if not x.size or all(axis.strides == (x.itemsize,) for axis in axes) else copied(x, "C")
    )


@lru_cache(_CACHED_VIEWS)
def reshaped(at: Geometry, shape: Shape) -> Geometry | None:
    """The same elements in C order in another shape, which may hold a -1. None if no view can."""
    known = prod(extent for extent in shape if extent != -1)
    if shape.count(-1) == 1 and known > 0:
        shape = tuple(at.size // known if extent == -1 else extent for extent in shape)
    if prod(shape) != at.size or min(shape, default=0) < 0:
        raise ArgumentError(f"cannot reshape an array of shape {at.shape} into shape {shape}")
    if at.size <= 1:
        return geometry_of(shape, c_strides(shape, at.dtype.itemsize), at.dtype, at.offset)
    axes, strides = iter(_merged(at)), []
    left, stride = 1, at.dtype.itemsize
    for extent in reversed(shape):
        if left == 1 and extent > 1:
            left, (stride,) = next(axes)
        if left % extent:
            return None
        strides.append(stride)
        left, stride = left // extent, stride * extent
    return geometry_of(shape, tuple(strides[::-1]), at.dtype, at.offset)


def _merged(at: Geometry) -> list[Axis]:
    return merge_axes(map(Axis, at.shape[::-1], zip(at.strides[::-1])))


def axis_order(*arrays: Array) -> list[int]:
    """The axes of a result that is made of these arrays, outermost first, as NumPy orders them.

    An axis moves outwards only past those on which every array that has both takes smaller steps.
    """
    order: list[int] = []
    for axis in range(arrays[0].ndim):
        place = len(order)
        for k in reversed(range(len(order))):
            votes = {
                abs(x.strides[axis]) > abs(x.strides[order[k]])
                for x in arrays
                if x.shape[axis] != 1 != x.shape[order[k]]
            }
            if False in votes:
                break
            place = k if votes else place
        order.insert(place, axis)
    return order
