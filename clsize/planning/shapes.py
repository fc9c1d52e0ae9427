"""Local sizes worth considering for a range, and the launches that each leads to."""

import itertools
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from math import prod

from clsize.model import Launch, Limits, Shape, divisors, round_up

Box = tuple[Shape, Shape]
"""The extents and the offset of a part of a range."""


def largest_divisor(extent: int, at_most: int) -> int:
    return divisors(extent, at_most)[-1]


def powers_of_two(at_most: int) -> list[int]:
    return [1 << exponent for exponent in range(at_most.bit_length())]


def useful_divisors(extent: int, at_most: int) -> list[int]:
    """A representative few of the divisors: mainly the largest below each power of two."""
    every = divisors(extent, at_most)
    below = {every[bisect_right(every, size) - 1] for size in powers_of_two(at_most)}
    return sorted(below | {size for size in every if size.bit_count() == 1} | {every[-1]})


def combinations(sizes_by_axis: Sequence[Sequence[int]], budget: int) -> list[Shape]:
    """Every shape of these sizes with at most `budget` items, except the very small ones."""
    shapes: list[tuple[Shape, int]] = [((), 1)]
    for sizes in sizes_by_axis:
        shapes = [
            ((*shape, size), items * size)
            for shape, items in shapes
            for size in sizes
            if items * size <= budget
        ]
    least = min(max(items for _, items in shapes) // 8, 16)
    return [shape for shape, items in shapes if items >= least]


def divisor_shapes(limits: Limits, extents: Shape, budget: int) -> list[Shape]:
    return combinations(
        [
            useful_divisors(extent, min(budget, limits.axis_limit(axis)))
            for axis, extent in enumerate(extents)
        ],
        budget,
    )


def largest_divisor_shape(limits: Limits, extents: Shape, budget: int) -> Shape:
    """The largest group of at most `budget` that divides the range; on a tie, the widest."""
    every = [divisors(e, min(budget, limits.axis_limit(axis))) for axis, e in enumerate(extents)]
    return max(combinations(every, budget), key=lambda shape: (prod(shape), shape))


def drivers_shape(limits: Limits, extents: Shape) -> Shape:
    """A guess at the driver's own choice: the largest divisors, from axis 0 on."""
    room, sizes = max(limits.max_work_group_size, limits.driver_row_limit), []
    for extent, most in zip(extents, limits.max_work_item_sizes, strict=False):
        sizes.append(largest_divisor(extent, min(room, most)))
        room //= sizes[-1]
    return tuple(sizes)


def whole(extents: Shape, local_size: Shape | None) -> Launch:
    return Launch(extents, local_size, (0,) * len(extents))


def padded(extents: Shape, local_size: Shape) -> Launch:
    return whole(tuple(map(round_up, extents, local_size)), local_size)


def split(extents: Shape, local_size: Shape) -> Iterator[Box]:
    """The aligned bulk, then the edges. They are disjoint, and together they are the range."""
    spans = []
    for extent, size in zip(extents, local_size, strict=True):
        bulk = extent - extent % size
        spans.append([span for span in ((bulk, 0), (extent - bulk, bulk)) if span[0]])
    for box in itertools.product(*spans):
        yield tuple(length for length, _ in box), tuple(start for _, start in box)
