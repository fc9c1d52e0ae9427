"""Finds the loops that several stages can share. A point of that *domain* is one lane's work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import permutations
from math import inf, prod
from typing import NamedTuple

from clsize.fusion.aliasing import crosses, inner_part, is_anywhere, overlap
from clsize.fusion.expressions import Stage
from clsize.fusion.limits import FusionLimits
from clsize.fusion.nests import Nest
from clsize.graph.layouts import Axis, merge_axes
from clsize.graph.nodes import View
from clsize.graph.values import Number
from clsize.model import Shape

_SHORTEST_ROW = 32  # along which a CPU's vectors run, if they could run along another axis
_MOST_INNER = 2048
_MOST_ORDERS = 24
_SPARE_ARGUMENTS = 24


class Domain(NamedTuple):
    extents: Shape
    axes: dict[Stage, Shape]
    """Which of its axes each stage has on the domain's. It loops over the others itself."""

    @property
    def numbers(self) -> frozenset[Number]:
        return frozenset().union(*(stage.numbers for stage in self.axes))

    def strides(self, stage: Stage, view: View) -> Shape:
        return tuple([view.strides[axis] for axis in self.axes[stage]])

    def innermost(self, stage: Stage) -> int:
        """The axis along which the stage's largest operand has its nearest elements."""
        view = max((*stage.nest.writes, *stage.reads), key=_count_of)
        steps = [abs(stride) or inf for stride in self.strides(stage, view)]
        return steps.index(min(steps))

    def merged(self, columns: Sequence[Shape]) -> list[Axis]:
        """The fewest axes for these operands' strides, from the one with the smallest steps."""
        axes = [Axis(n, tuple(x[k] for x in columns)) for k, n in enumerate(self.extents)][::-1]
        return merge_axes(sorted(axes, key=lambda axis: sum(map(abs, axis.strides))))


def _count_of(view: View) -> int:
    return (
        0
        if is_anywhere(view)
        else prod(n for n, step in zip(view.shape, view.strides, strict=True) if step)
    )


def domain_of(stages: Sequence[Stage], limits: FusionLimits) -> Domain | str:
    """The largest domain on which the stages, in this order, can be one kernel; or why none is."""
    reference = min(stages, key=lambda stage: len(_free_axes(stage)))
    axes, nest = _free_axes(reference), reference.nest
    rows = {stage.nest.shape[axis] for stage in stages for axis in stage.nest.inner}
    short = sorted(
        (k for k in axes if k not in _long(nest, rows)), key=lambda k: (nest.shape[k], -k)
    )
    found: Domain | None = None
    for dropped in range(len(short) + 1):
        domain = _placed(
            stages, rows, tuple(nest.shape[k] for k in axes if k not in short[:dropped])
        )
        obstacle = domain if isinstance(domain, str) else _excess(domain, limits)
        if obstacle is None and isinstance(domain, Domain):
            found = domain
            if not (limits.vector_bytes and _has_short_rows(domain)):
                break
    return found or str(obstacle)


def _long(nest: Nest, rows: set[int]) -> Shape:
    """A long row need not be in the domain if one of the stages loops over such rows anyway."""
    last = len(nest.shape) - 1
    is_row = len(nest.long) > 1 and nest.shape[last] in rows and last not in nest.reduced
    return tuple(axis for axis in nest.long if not (is_row and axis == last))


def _free_axes(stage: Stage) -> list[int]:
    nest = stage.nest
    return [k for k, extent in enumerate(nest.shape) if extent > 1 and k not in nest.inner]


def _placed(stages: Sequence[Stage], rows: set[int], extents: Shape) -> Domain | str:
    domain = Domain(extents, {})
    earlier: defaultdict[int, list[tuple[View, Shape, Stage | None]]] = defaultdict(list)
    split: set[Shape] = set()
    for stage in stages:
        nest, obstacle = stage.nest, "its loops have other lengths"
        accesses = [*((x, None) for x in stage.reads), *((x, stage) for x in nest.writes)]
        for axes in _placements(nest.shape, tuple(_free_axes(stage)), _long(nest, rows), extents):
            reduced = tuple(k for k, axis in enumerate(axes) if axis in nest.reduced)
            if reduced and split - {reduced}:
                obstacle = "it reduces another axis"
                continue
            obstacle = "it uses elements of other work-items"
            if not any(
                _conflict(view, axes, writer, *other)
                for view, writer in accesses
                for other in earlier[view.slot]
            ):
                break
        else:
            return obstacle
        domain.axes[stage] = axes
        split |= {reduced} - {()}
        for view, writer in accesses:
            earlier[view.slot].append((view, axes, writer))
    return domain


@lru_cache(4096)
def _placements(shape: Shape, free: Shape, long: Shape, extents: Shape) -> list[Shape]:
    fitting = [axis for axis in free if shape[axis] in extents][:6]
    return [
        axes
        for axes in permutations(fitting, len(extents))
        if tuple(shape[axis] for axis in axes) == extents and {*long} <= {*axes}
    ][:_MOST_ORDERS]


def _conflict(
    view: View,
    axes: Shape,
    writer: Stage | None,
    other: View,
    its_axes: Shape,
    its_writer: Stage | None,
) -> bool:
    """A split reduction's result is written only after the kernel."""
    writers = [stage for stage in (writer, its_writer) if stage]
    if any(stage.nest.is_split for stage in writers):
        return overlap(view, other)
    return bool(writers) and crosses(view, axes, other, its_axes)


def _accesses(domain: Domain) -> Iterator[tuple[Stage, View]]:
    for stage in domain.axes:
        yield from ((stage, x) for x in (*stage.reads, *stage.nest.writes) if not is_anywhere(x))


def _has_short_rows(domain: Domain) -> bool:
    axes = domain.merged([*{domain.strides(*each) for each in _accesses(domain)}])
    return len(axes) > 1 and axes[0].extent < _SHORTEST_ROW


def _excess(domain: Domain, limits: FusionLimits) -> str | None:
    code = arguments = 0
    for stage, axes in domain.axes.items():
        inner = prod(n for k, n in enumerate(stage.nest.shape) if k not in axes)
        if inner > _MOST_INNER:
            return "one work-item would have too much to do"
        code += stage.cost * (1 if limits.vector_bytes else inner)
    private: defaultdict[tuple[int, Shape], dict[int, int]] = defaultdict(dict)
    for stage, view in _accesses(domain):
        strides, inner_view = domain.strides(stage, view), inner_part(view, domain.axes[stage])
        count = prod(n for n, step in zip(inner_view.shape, view.strides, strict=True) if step)
        is_private = any(strides) or view in stage.nest.writes
        sizes = private[view.slot, strides]
        sizes[view.offset] = max(
            sizes.get(view.offset, 0), count * view.dtype.itemsize * is_private
        )
    inside = {*domain.axes}
    intermediates = {x.slot for each in inside if each.readers <= inside for x in each.nest.writes}
    arguments += sum(sum(map(bool, strides)) for strides in {x for _, x in private})
    for (slot, _), sizes in private.items():
        arguments += 0 if slot in intermediates else 1 + len(sizes)
    arguments += min(len(domain.numbers), limits.most_numbers)
    arguments += sum(4 * stage.lookups for stage in domain.axes)
    if code > limits.code_size:
        return "the kernel would be slow to build"
    if sum(sum(sizes.values()) for sizes in private.values()) > limits.private_bytes:
        return "private memory would spill"
    if 8 * (arguments + _SPARE_ARGUMENTS) > limits.argument_bytes:
        return "the kernel would have too many arguments"
    return None
