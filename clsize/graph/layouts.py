"""Where an array's elements lie in memory, and the arithmetic of strides."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from clsize.model import Shape

ALIGNMENT = 16
"""Plans know each array's offset modulo this many elements."""

SMALLEST_BATCH = 17
"""A shorter first axis is planned for exactly: it is more often a matrix's side than a batch."""

_CACHED_LAYOUTS = 16384
_BATCH_BITS = 3


class Layout:
    """All that a plan may know of an array. Strides and `phase` count bytes.

    Make one with `layout_of`. Equal layouts are then one object, which is quick to hash.
    """

    __slots__ = ("dtype", "phase", "shape", "size", "strides")

    def __init__(self, shape: Shape, strides: Shape, dtype: np.dtype[Any], phase: int) -> None:
        self.shape, self.strides, self.dtype, self.phase = shape, strides, dtype, phase
        self.size = prod(shape)

    @property
    def is_plain(self) -> bool:
        """Whether a kernel can index it: by whole elements, in the host's byte order."""
        steps = [stride for n, stride in zip(self.shape, self.strides, strict=True) if n > 1]
        size = self.dtype.itemsize or 1
        return self.dtype.isnative and not any(each % size for each in (self.phase, *steps))

    def with_batch(self, batch: int) -> Layout:
        return interned((batch, *self.shape[1:]), self.strides, self.dtype, self.phase)

    def batch_class(self) -> Any:
        """What the layouts share that differ only a little in the length of the first axis."""
        shape = self.shape
        if not shape or shape[0] < SMALLEST_BATCH:
            return self
        return batch_capacity(shape[0]), shape[1:], self.strides, self.dtype, self.phase


interned = lru_cache(_CACHED_LAYOUTS)(Layout)


def layout_of(shape: Shape, strides: Shape, dtype: np.dtype[Any], offset: int = 0) -> Layout:
    return interned(shape, strides, dtype, offset % (ALIGNMENT * dtype.itemsize or 1))


def batch_capacity(batch: int) -> int:
    """The largest batch of this one's class, which is at most a quarter larger."""
    return ((batch - 1) | (1 << batch.bit_length() - _BATCH_BITS) - 1) + 1


class Axis(NamedTuple):
    """One axis of an index space that several operands share."""

    extent: int
    strides: Shape
    """One for each operand."""
    is_batch: bool = False
    """The extent is a multiple of a batch size that a plan leaves open."""

    def in_steps_of(self, step: int) -> Axis:
        return Axis(self.extent // step, tuple(each * step for each in self.strides), self.is_batch)


def merge_axes(axes: Iterable[Axis]) -> list[Axis]:
    """The fewest axes that visit the same elements in the same order. Both go innermost first."""
    merged: list[Axis] = []
    for axis in axes:
        if axis.extent == 1:
            continue
        inner = merged[-1] if merged and not merged[-1].is_batch else None
        if inner and axis.strides == tuple(stride * inner.extent for stride in inner.strides):
            merged[-1] = Axis(inner.extent * axis.extent, inner.strides, axis.is_batch)
        else:
            merged.append(axis)
    return merged


def c_strides(shape: Sequence[int], unit: int = 1) -> Shape:
    strides = []
    for extent in reversed(shape):
        strides.append(unit)
        unit *= extent or 1
    return tuple(reversed(strides))


def dense_strides(shape: Shape, order: Sequence[int] | None, unit: int = 1) -> Shape:
    """With the axes in this `order` in memory, outermost first. None is C order."""
    if order is None:
        return c_strides(shape, unit)
    by_axis = dict(zip(order, c_strides([shape[axis] for axis in order], unit), strict=True))
    return tuple(by_axis[axis] for axis in range(len(shape)))


def reach(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and highest index of a view that is not empty, from its first element."""
    lowest = highest = 0
    for extent, stride in zip(shape, strides, strict=True):
        if stride < 0:
            lowest += (extent - 1) * stride
        else:
            highest += (extent - 1) * stride
    return lowest, highest
