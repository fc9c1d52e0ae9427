"""numpy.lib.stride_tricks: views whose elements overlap."""

from typing import Any

import numpy as np

from clsize.array.conversion import as_integers, as_shape, not_scalar
from clsize.array.wrapping import as_array
from clsize.graph.layouts import c_strides, layout_of
from clsize.graph.values import byte_bounds
from clsize.graph.views import view, with_layout
from clsize.model import ArgumentError

__all__ = ["as_strided", "sliding_window_view"]


def sliding_window_view(
    x: Any, window_shape: Any, axis: Any = None, *, subok: bool = False, writeable: bool = False
) -> Any:
    """A view with a further axis for each windowed one, as in NumPy."""
    axes = None if axis is None else as_integers(axis, "axis")
    return view(as_array(x), _windows, as_shape(window_shape), axes, bool(writeable))


def _windows(model: Any, shape: Any, axes: Any, writeable: bool) -> Any:
    return np.lib.stride_tricks.sliding_window_view(model, shape, axes, writeable=writeable)


def as_strided(
    x: Any, shape: Any = None, strides: Any = None, subok: bool = False, writeable: bool = True
) -> Any:
    """A view with any shape, and strides in bytes, within the memory that `x` lies in."""
    x = not_scalar(as_array(x))
    shape = x.shape if shape is None else as_shape(shape)
    if strides is None:
        strides = c_strides(shape, x.itemsize) if x.flags.c_contiguous else x.strides
    layout = layout_of(shape, as_integers(strides, "strides"), x.dtype, x._offset)
    if len(layout.strides) != len(shape) or not layout.is_plain:
        raise ArgumentError(f"the strides {strides} must be whole elements, one for each axis")
    if layout.size:
        x._memory.settle("as_strided checks its bounds")
        first, end = (x._offset + each for each in byte_bounds(layout))
        if first < 0 or not x.size or end > x._memory.buffer.size:
            raise ArgumentError("this shape and these strides reach outside the array's memory")
    return with_layout(x, layout, 0, writeable)
