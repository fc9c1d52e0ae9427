"""The splits of zyx, which generate candidates for a search."""

from collections.abc import Iterable
from math import prod

from clsize.model import LaunchError, Limits, Shape, as_count, as_shape

__all__ = ["local_splits", "loop_splits", "split_strides"]


def local_splits(
    limits: Limits, global_size: Iterable[int], local_size: Iterable[int] | None = None
) -> list[tuple[int, int]]:
    """Each (axis, factor) to which a local size of 1 can be raised and still divide the range.

    Args:
        limits: The device's or kernel's `Limits`.
        global_size: The range, of one to three axes.
        local_size: The local size so far; by default, 1 on every axis.

    Raises:
        ValueError, TypeError: A size is invalid, or the two differ in their number of axes.
    """
    extents = as_shape(global_size)
    sizes = (1,) * len(extents) if local_size is None else as_shape(local_size, "the local size", 1)
    if len(sizes) != len(extents):
        raise LaunchError(f"the local size {sizes} and the range {extents} differ in axes")
    room = limits.max_work_group_size // prod(sizes)
    return [
        (axis, factor)
        for axis, extent in enumerate(extents)
        if sizes[axis] == 1
        for factor in (64, 32, 16, 8, 4, 2)
        if extent % factor == 0 and factor <= min(room, limits.axis_limit(axis))
    ]


def loop_splits(length: int) -> list[int]:
    """The unroll factors to try for a loop of `length` iterations, most promising first.

    A loop shorter than 16 has none. A negative length raises `ValueError`.
    """
    length = as_count(length, "length")
    return [factor for factor in (8, 16, 4, 2) if length >= 16 and length % factor == 0]


def split_strides(factors: Iterable[int]) -> Shape:
    """The stride of each index when one index is split by `factors`, outermost first.

    For example, (2, 3, 4) gives (12, 4, 1). A factor below 1 raises `ValueError`.
    """
    counts = [as_count(factor, "a factor", 1) for factor in factors]
    return tuple(prod(counts[index + 1 :]) for index in range(len(counts)))
