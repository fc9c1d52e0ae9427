"""Strided views of buffers and of host memory."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import gcd
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from clsize.model import Shape


class View(NamedTuple):
    """An array as a kernel sees it. `offset` and `strides` count elements; strides may be < 0."""

    buffer: Any
    offset: int
    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]


class Axis(NamedTuple):
    """One axis of an index space that several operands share."""

    extent: int
    strides: Shape
    """One for each operand."""

    def in_steps_of(self, step: int) -> Axis:
        return Axis(self.extent // step, tuple(stride * step for stride in self.strides))


def merge_axes(axes: Iterable[Axis]) -> list[Axis]:
    """The fewest axes that visit the same elements in the same order. Both go innermost first."""
    merged: list[Axis] = []
    for axis in axes:
        if merged and axis.strides == tuple(s * merged[-1].extent for s in merged[-1].strides):
            merged[-1] = Axis(merged[-1].extent * axis.extent, merged[-1].strides)
        elif axis.extent != 1:
            merged.append(axis)
    return merged


def c_strides(shape: Sequence[int], unit: int = 1) -> Shape:
    strides = []
    for extent in reversed(shape):
        strides.append(unit)
        unit *= extent or 1
    return tuple(reversed(strides))


def reach(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and highest index of a view that is not empty, from its first element."""
    lowest = highest = 0
    for extent, stride in zip(shape, strides, strict=True):
        if stride < 0:
            lowest += (extent - 1) * stride
        else:
            highest += (extent - 1) * stride
    return lowest, highest


def is_addressable(array: Any) -> bool:
    """Whether a kernel can index this NumPy or PyOpenCL array as plain elements."""
    size = array.dtype.itemsize
    if not array.dtype.isnative:
        return False
    if not isinstance(array, np.ndarray):
        misaligned = array.offset % size
    elif array.dtype.kind == "c":  # OpenCL aligns a pair to its size, NumPy to half that
        misaligned = array.ctypes.data % size
    else:
        misaligned = not array.flags.aligned
    if misaligned:
        return False
    return gcd(size, *array.strides) == size or not any(
        stride % size for n, stride in zip(array.shape, array.strides, strict=True) if n > 1
    )


def host_span(array: NDArray[Any]) -> tuple[NDArray[Any], int, Shape]:
    """The memory from an addressable array's lowest element to its highest, as one axis, with
    the array's offset and strides in it."""
    size = array.itemsize
    strides = tuple([stride // size for stride in array.strides])
    if array.flags.c_contiguous:
        return array.reshape(-1), 0, strides
    lowest, highest = reach(array.shape, strides)
    rising = array[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in strides)]
    return as_strided(rising, (highest - lowest + 1,), (size,)), -lowest, strides
