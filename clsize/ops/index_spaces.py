"""An operation's index space, with its axes put in memory order and merged where they can be."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

from clsize.graph.layouts import Axis, merge_axes
from clsize.graph.nodes import View
from clsize.graph.values import Number
from clsize.model import Shape
from clsize.ops.operations import Family, Job
from clsize.planning.strategies import Strategy

OUTPUT, POSITION = -2, -1
"""The operands are the inputs, then the output, then the element's position."""


class IndexSpace(NamedTuple):
    family: Family
    strategy: Strategy
    kept: tuple[Axis, ...]
    reduced: tuple[Axis, ...]
    """The axes that are reduced or scanned. Both lists are innermost first."""
    item_sizes: Shape
    """The bytes of an element of each operand; 0 for a constant and for the position."""
    starts: Shape
    lane_bytes: int
    """The widest type that is computed with, or 0 if there are no vectors of it."""
    state_bytes: int
    may_stream: bool
    """The output is not in the cache for another reason, such as being an input."""
    terms_use_position: bool = False

    @property
    def outputs(self) -> int:
        return extent_of(self.kept)

    @property
    def elements(self) -> int:
        return extent_of(self.kept) * extent_of(self.reduced)

    @property
    def input_bytes(self) -> int:
        return self.elements * max(*self.item_sizes[:OUTPUT], 1)

    @property
    def unit_axis(self) -> Axis:
        return Axis(1, (0,) * len(self.item_sizes))

    def gap(self, axis: Axis) -> int:
        """The bytes that the inputs move by in one step of `axis`."""
        return _gap(axis, self.item_sizes)

    def largest_index(self) -> int:
        axes = self.kept + self.reduced
        reaches = (
            sum(axis.extent * abs(axis.strides[operand]) for axis in axes)
            for operand in range(len(self.item_sizes))
        )
        return max(self.elements, self.outputs, *reaches)


def extent_of(axes: Iterable[Axis]) -> int:
    return prod(axis.extent for axis in axes)


def without(axes: Sequence[Axis], *chosen: Axis | None) -> tuple[Axis, ...]:
    """`axes` but for those very objects: two broadcast axes can be equal."""
    return tuple(axis for axis in axes if not any(axis is other for other in chosen))


def first_of(axes: Sequence[Axis], least_extent: int) -> Axis | None:
    return next((axis for axis in axes if axis.extent >= least_extent), None)


def longest(axes: Sequence[Axis], space: IndexSpace) -> Axis:
    return max(axes, key=lambda axis: axis.extent, default=space.unit_axis)


def arrange(
    axes: Iterable[Axis], item_sizes: Shape, *, by_output: bool = False, may_flip: bool = True
) -> tuple[tuple[Axis, ...], Shape]:
    """Fewer axes that visit the same elements, innermost first, and how far each start moves.

    Innermost means the smallest steps of the inputs, or of the output. An axis on which those
    run backwards is turned round.
    """
    shifts = [0] * len(item_sizes)
    turned = []
    for extent, strides, is_batch in axes:
        leading = strides[OUTPUT] if by_output else sum(strides[:OUTPUT])
        if may_flip and leading < 0 and extent:
            shifts = [shift + (extent - 1) * s for shift, s in zip(shifts, strides, strict=True)]
            strides = tuple(-stride for stride in strides)
        if extent != 1:
            turned.append(Axis(extent, strides, is_batch))
    if any(axis.extent == 0 for axis in turned):
        return (Axis(0, (0,) * len(item_sizes)),), (0,) * len(item_sizes)
    turned.reverse()  # so that ties fall in C order
    turned.sort(key=lambda axis: abs(axis.strides[OUTPUT]) if by_output else _gap(axis, item_sizes))
    return tuple(merge_axes(turned)), tuple(shifts)


def index_space_of(
    job: Job, operands: Sequence[View | Number], strategy: Strategy = "auto", is_batch: bool = False
) -> tuple[IndexSpace, Shape]:
    """The job's index space, and how far each operand's start must move to suit it.

    The last operand is the output. With `is_batch`, the job's first axis is marked as the batch.
    """
    rank = len(job.shape)
    columns, item_sizes, starts = [], [], []
    for number, x in enumerate(operands):
        spread = [stride if n > 1 else 0 for n, stride in zip(x.shape, x.strides, strict=True)]
        if number == len(operands) - 1 and len(x.shape) < rank:
            for axis in job.axes:
                spread.insert(axis, 0)
        columns.append([0] * (rank - len(spread)) + spread)
        item_sizes.append(x.dtype.itemsize if isinstance(x, View) else 0)
        starts.append(x.offset if isinstance(x, View) else 0)
    *read, written = (x.slot if isinstance(x, View) else None for x in operands)
    sizes = (*item_sizes, 0)
    axes = list(map(Axis, job.shape, zip(*columns, job.position_strides, strict=True)))
    if is_batch:
        axes[0] = axes[0]._replace(is_batch=True)
    kept, kept_shifts = arrange(
        (axis for number, axis in enumerate(axes) if number not in job.axes),
        sizes,
        by_output=job.family == "map",
    )
    # Scans, and ties between positions, depend on the direction.
    may_flip = job.family == "reduce" and not any(job.position_strides)
    reduced, reduced_shifts = arrange((axes[n] for n in job.axes), sizes, may_flip=may_flip)
    shifts = tuple(map(sum, zip(kept_shifts, reduced_shifts, strict=True)))
    space = IndexSpace(
        job.family,
        strategy,
        kept,
        reduced,
        sizes,
        tuple(map(sum, zip((*starts, 0), shifts, strict=True))),
        job.operation.lane_bytes([x.dtype for x in operands]),
        job.operation.state.itemsize,
        written not in read,
        job.operation.custom is not None and any(job.position_strides),
    )
    return space, shifts


def split_space(space: IndexSpace, splits: int) -> tuple[IndexSpace, IndexSpace]:
    """A reduction as two: one that writes a dense array of states a split, one that reads them."""
    writing, reading, dense = [], [], 1
    for extent, strides, _ in space.kept:
        writing.append(Axis(extent, (*strides[:OUTPUT], dense, 0)))
        reading.append(Axis(extent, (dense, strides[OUTPUT], 0)))
        dense *= extent
    sizes, starts, state = space.item_sizes, space.starts, space.state_bytes
    first = space._replace(
        kept=tuple(writing),
        item_sizes=(*sizes[:OUTPUT], state, 0),
        starts=(*starts[:OUTPUT], 0, 0),
        may_stream=False,
    )
    second = space._replace(
        kept=tuple(reading),
        reduced=(Axis(splits, (dense, 0, 0)),),
        item_sizes=(state, sizes[OUTPUT], 0),
        starts=(0, starts[OUTPUT], 0),
        lane_bytes=0,
    )
    return first, second


def _gap(axis: Axis, item_sizes: Shape) -> int:
    return sum(abs(s) * size for s, size in zip(axis.strides[:OUTPUT], item_sizes, strict=False))
