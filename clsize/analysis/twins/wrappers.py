"""How a twin's one real launch covers the user's range.

A wrapper names the user's axes X, Y and Z, from the most contiguous in memory to the least.
"""

from dataclasses import dataclass
from math import prod

from clsize.model import (
    Launch,
    Limits,
    Shape,
    ceil_div,
    largest_group_on_stack,
    power_of_two_below,
    power_of_two_over,
    round_up,
)

_BLOCKS_A_UNIT = 32
_MOST_BLOCK_ITEMS = 2**14
_LINE_ITEMS = 16


@dataclass(frozen=True)
class Blocks:
    """Each real work-item loops over a block of the range. See kernels/twin_blocks.h."""

    order: Shape
    """The user's axis for each of X, Y and Z that the range has."""
    compute_units: int
    width: int = _MOST_BLOCK_ITEMS
    """The longest row of a block."""
    vector_items: int = 0
    """How many work-items to vectorise together; 0 leaves it to the compiler."""
    unrolled_size: int = 6500
    """The most operations that a loop of the kernel is unrolled into."""

    header = "twin_blocks.h"

    @property
    def key(self) -> str:
        return f"blocks{self.width}-{self.vector_items}"

    @property
    def summary(self) -> str:
        return f"each work-item loops over a block, along axis {self.order[0]}"

    def block(self, extents: Shape) -> Shape:
        """Its lengths along X, Y and Z."""
        room = min(ceil_div(prod(extents), self.compute_units * _BLOCKS_A_UNIT), _MOST_BLOCK_ITEMS)
        lengths: list[int] = []
        for axis in self.order:
            extent = max(extents[axis], 1)
            longest = max(room if lengths else min(room, self.width), 1)
            length = ceil_div(extent, ceil_div(extent, longest))
            if not lengths and length > _LINE_ITEMS:
                length = min(round_up(length, _LINE_ITEMS), extent)
            lengths.append(length)
            room //= length
        return (*lengths, 1, 1)[:3]

    def stretches(self, extents: Shape, interior: int) -> tuple[int, int]:
        """The number of blocks in a row, and how many of its `interior` items each one runs."""
        count = ceil_div(extents[self.order[0]], self.block(extents)[0])
        length = interior // count
        # Long stretches start on cache lines, at the price of a longer remainder in the last.
        is_long = count > 1 and length >= _LINE_ITEMS * count
        return count, length - length % _LINE_ITEMS if is_long else length

    def launch(self, extents: Shape, limits: Limits) -> Launch:
        pairs = zip(self.order, self.block(extents), strict=False)
        counts = tuple(ceil_div(extents[axis], length) for axis, length in pairs)
        return Launch(counts, (1,) * len(counts), (0,) * len(counts))


@dataclass(frozen=True)
class Groups:
    """The shape that a launch's groups should have, where the limits allow."""

    width: int
    items: int
    private_bytes: int
    """The stack that one copy of the kernel needs."""

    def cover(self, counts: list[int], copies: int, limits: Limits) -> tuple[Shape, Shape]:
        """A padded range and its local size, for work-items with `copies` of the kernel."""
        fits_stack = largest_group_on_stack(limits, copies * self.private_bytes)
        room = power_of_two_below(min(self.items, fits_stack))
        sizes: list[int] = []
        for axis, count in enumerate(counts):
            longest = self.width if axis == 0 and len(counts) > 1 else room
            most = power_of_two_below(min(longest, room, limits.axis_limit(axis)))
            sizes.append(min(power_of_two_over(count), most))
            room //= sizes[-1]
        return tuple(map(round_up, counts, sizes)), tuple(sizes)


@dataclass(frozen=True)
class Guarded:
    """The user's own launch, padded. See kernels/twin_guarded.h."""

    order: Shape
    groups: Groups

    unrolled_size = 2000
    header = "twin_guarded.h"

    @property
    def key(self) -> str:
        return f"guarded{self.groups.width}"

    @property
    def summary(self) -> str:
        return f"the range is padded, with groups along axis {self.order[0]}"

    def launch(self, extents: Shape, limits: Limits) -> Launch:
        sizes = self.groups.cover([extents[axis] for axis in self.order], 1, limits)
        return Launch(*sizes, (0,) * len(extents))


@dataclass(frozen=True)
class Lanes:
    """Neighbouring real work-items run neighbours along X. See kernels/twin_lanes.h."""

    order: Shape
    groups: Groups
    items: int
    """How many of the user's work-items each runs."""
    spacing: int
    """How far apart those are along X; 0 if they are in consecutive rows."""

    unrolled_size = 2000
    header = "twin_lanes.h"

    @property
    def key(self) -> str:
        return f"lanes{self.groups.width}-{self.items}"

    @property
    def summary(self) -> str:
        several = f"each work-item runs {self.items}, and " * (self.items > 1)
        return f"{several}groups lie along axis {self.order[0]}"

    def launch(self, extents: Shape, limits: Limits) -> Launch:
        counts = [extents[axis] for axis in self.order]
        if self.spacing:
            counts[0] = ceil_div(counts[0], self.spacing * self.items) * self.spacing
        elif self.items > 1:
            counts[1] = ceil_div(counts[1], self.items)
        return Launch(*self.groups.cover(counts, self.items + 1, limits), (0,) * len(counts))


Wrapper = Blocks | Guarded | Lanes
