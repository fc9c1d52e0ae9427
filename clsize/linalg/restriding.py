"""Other views of an operand's memory, alike for NumPy and PyOpenCL arrays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from pyopencl.array import Array

from clsize.compute.operands import Operand, restrided


def rearranged(x: Operand, axes: Sequence[int | None]) -> Operand:
    """`x` with its axes in this order. None adds an axis of length 1."""
    shape = tuple(1 if axis is None else x.shape[axis] for axis in axes)
    strides = tuple(0 if axis is None else x.strides[axis] for axis in axes)
    return restrided(x, shape, strides)


def diagonals(x: Operand, offset: int) -> Operand:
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
