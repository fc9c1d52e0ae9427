"""From strided views of stacks of matrices to the few numbers by which kernels address them."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import product
from typing import NamedTuple

from clsize.graph.layouts import Axis, merge_axes
from clsize.graph.nodes import View
from clsize.model import Shape, ceil_div

MOST_AXES = 4
"""The batch axes that one launch can walk."""


class Kind(IntEnum):
    """As in kernels/linalg/stack.h."""

    STRIDED = 0
    DENSE = 1
    TRANSPOSED = 2


class Stack(NamedTuple):
    """One stack in one launch. Strides count elements; those of the batch go fastest first."""

    kind: Kind
    offset: int
    row: int
    column: int
    batch: Shape


def lay_out(
    batch: Shape, views: Sequence[View], is_open: bool = False
) -> tuple[Shape, list[tuple[Stack, ...]]]:
    """The extents of a launch's batch axes, fastest first, and the layouts of each launch.

    Every view ends in two matrix axes, and its other axes broadcast to `batch`. Axes are merged
    where all views allow; if too many remain, the shortest are walked by launching again.
    With `is_open`, the layouts also hold for other lengths of the batch's first axis.
    """
    unmerged = [_batch_axis(views, n, back) for back, n in enumerate(reversed(batch), start=3)]
    if is_open:
        unmerged[-1] = unmerged[-1]._replace(is_batch=True)
    axes = merge_axes(unmerged) or [Axis(1, (0,) * len(views))]
    longest = sorted(range(len(axes)), key=lambda axis: -axes[axis][0])
    inner = [axes[axis] for axis in sorted(longest[:MOST_AXES])]
    outer = [axes[axis] for axis in longest[MOST_AXES:]]
    extents = tuple(extent for extent, _, _ in inner)
    launches = []
    for index in product(*(range(extent) for extent, _, _ in outer)):
        layouts = []
        for place, view in enumerate(views):
            shift = sum(i * strides[place] for i, (_, strides, _) in zip(index, outer, strict=True))
            own = tuple(strides[place] for _, strides, _ in inner)
            row, column = view.strides[-2:]
            layouts.append(Stack(_kind(view, extents, own), view.offset + shift, row, column, own))
        launches.append(tuple(layouts))
    return extents, launches


def _batch_axis(views: Sequence[View], extent: int, back: int) -> Axis:
    """The axis `back` places from the end of each view, with a stride of 0 where it broadcasts."""
    strides = (
        v.strides[-back] if len(v.shape) >= back and v.shape[-back] > 1 else 0 for v in views
    )
    return Axis(extent, tuple(strides))


def _kind(view: View, extents: Shape, strides: Shape) -> Kind:
    (rows, columns), (row, column) = view.shape[-2:], view.strides[-2:]
    size = rows * columns
    for extent, stride in zip(extents, strides, strict=True):
        if extent > 1 and stride != size:
            return Kind.STRIDED
        size *= extent
    if (rows == 1 or row == columns) and (columns == 1 or column == 1):
        return Kind.DENSE
    return Kind.TRANSPOSED if (row, column) == (1, rows) else Kind.STRIDED


def transposed(view: View) -> View:
    slot, offset, (*batch, rows, columns), (*strides, row, column), dtype = view
    return View(slot, offset, (*batch, columns, rows), (*strides, column, row), dtype)


def with_unit_axis(view: View, followed_by: int) -> View:
    """With a new axis of length 1, in front of that many of the last axes."""
    slot, offset, shape, strides, dtype = view
    at = len(shape) - followed_by
    shape, strides = (*shape[:at], 1, *shape[at:]), (*strides[:at], 0, *strides[at:])
    return View(slot, offset, shape, strides, dtype)


def as_column(vectors: View) -> View:
    return with_unit_axis(vectors, 0)


def as_row(vectors: View) -> View:
    return with_unit_axis(vectors, 1)


def as_single(numbers: View) -> View:
    return as_column(as_column(numbers))


class Slices(NamedTuple):
    """`pieces` adjacent runs of `width` columns, which become the fastest axis of the batch."""

    start: int
    pieces: int
    width: int

    def cut(self, view: View) -> View:
        slot, offset, (*batch, rows, _), (*strides, row, column), dtype = view
        shape, steps = (self.pieces, rows, self.width), (self.width * column, row, column)
        offset += self.start * column
        return View(slot, offset, (*batch, *shape), (*strides, *steps), dtype)


def slice_columns(columns: int, widest: int) -> Iterator[Slices]:
    """Covers the columns with runs of one width. A last run may overlap the one before."""
    fewest = ceil_div(columns, widest)
    even = ceil_div(columns, fewest)
    width = next((w for w in range(even, even // 2, -1) if columns % w == 0), even)
    yield Slices(0, columns // width, width)
    if columns % width:
        yield Slices(columns - width, 1, width)
