"""Other views of an array's memory. NumPy works out their layouts, and names what is wrong."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import Any, TypeVar

import numpy as np
from numpy.lib.stride_tricks import as_strided

from clsize.graph.layouts import Axis, Layout, c_strides, layout_of, merge_axes
from clsize.graph.values import Access, V, assemble
from clsize.model import ArgumentError, Shape

_CACHED_VIEWS = 16384
_NOTHING = np.empty(1, np.dtype([]))  # its elements have no bytes, so no view of it reads memory

_AnyArray = TypeVar("_AnyArray", bound=Any)


def with_layout(x: V, layout: Layout, moved: int = 0, is_writable: bool = True) -> V:
    """A view that starts `moved` bytes further on."""
    access = x._access
    if not is_writable or (access and layout.shape):
        access = Access.READ_ONLY
    return assemble(type(x), x._queue, x._memory, layout, x._offset + moved, access)


def with_access(result: V, access: Access) -> V:
    """Say whether a new result with no axes is a scalar, as is the default, or an array."""
    if not result._layout.shape:
        result._access, result._host = access, None
    return result


def restrided(x: _AnyArray, shape: Shape, strides: Shape) -> _AnyArray:
    """From the same first element. Strides count bytes, and must stay within `x`.

    It takes a NumPy array too, so that a call's checks also serve one that must go in pieces.
    """
    if isinstance(x, np.ndarray):
        return as_strided(x, shape, strides)  # type: ignore[return-value]
    return with_layout(x, layout_of(shape, strides, x.dtype, x._offset))


def rearranged(x: _AnyArray, axes: Sequence[int | None]) -> _AnyArray:
    """`x` with its axes in this order. None adds an axis of length 1."""
    shape = tuple(1 if axis is None else x.shape[axis] for axis in axes)
    strides = tuple(0 if axis is None else x.strides[axis] for axis in axes)
    return restrided(x, shape, strides)


def view(x: V, function: Callable[..., Any], *args: Any) -> V:
    """The view that `function(x, *args)` is in NumPy. The arguments must be hashable."""
    return with_layout(x, *_viewed(x._layout, function, *args))


@lru_cache(_CACHED_VIEWS, typed=True)
def _viewed(layout: Layout, function: Callable[..., Any], *args: Any) -> tuple[Layout, int, bool]:
    model = as_strided(_NOTHING, layout.shape, layout.strides)
    result = function(model, *args)
    moved = result.ctypes.data - model.ctypes.data if result.size else 0
    own = layout_of(result.shape, result.strides, layout.dtype, layout.phase + moved)
    return own, moved, result.flags.writeable


def sliced(x: V, axis: int, start: int | None, stop: int | None) -> V:
    return view(x, _slice, axis % x.ndim, start, stop)


def _slice(model: Any, axis: int, start: int | None, stop: int | None) -> Any:
    return model[(*[slice(None)] * axis, slice(start, stop))]


def diagonals(x: V, offset: int = 0) -> V:
    """Each matrix's diagonal, or the one `offset` places above it, as a writable view."""
    return with_layout(x, *_viewed(x._layout, np.diagonal, offset, -2, -1)[:2])


def is_dense(layout: Layout) -> bool:
    """Whether the elements lie one after another in C order."""
    return not layout.size or all(x.strides == (layout.dtype.itemsize,) for x in _merged(layout))


@lru_cache(_CACHED_VIEWS)
def reshaped(layout: Layout, shape: Shape) -> Layout | None:
    """The same elements in C order in another shape, which may hold a -1. None if no view can."""
    known, itemsize = prod(extent for extent in shape if extent != -1), layout.dtype.itemsize
    if shape.count(-1) == 1 and known > 0:
        shape = tuple(layout.size // known if extent == -1 else extent for extent in shape)
    if prod(shape) != layout.size or min(shape, default=0) < 0:
        raise ArgumentError(f"cannot reshape an array of shape {layout.shape} into shape {shape}")
    if layout.size <= 1:
        return layout_of(shape, c_strides(shape, itemsize), layout.dtype, layout.phase)
    axes, strides = iter(_merged(layout)), []
    left, stride = 1, itemsize
    for extent in reversed(shape):
        if left == 1 and extent > 1:
            left, (stride,), _ = next(axes)
        if left % extent:
            return None
        strides.append(stride)
        left, stride = left // extent, stride * extent
    return layout_of(shape, tuple(strides[::-1]), layout.dtype, layout.phase)


def _merged(layout: Layout) -> list[Axis]:
    return merge_axes(map(Axis, layout.shape[::-1], zip(layout.strides[::-1])))
