"""Decides which nests are dead, which are computed where they are read, and which are stored.

Stored nests run in their order and at their own places in memory, so a load finds what the eager
program would. The only danger is a load that is put off past a store, and that is checked last.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from math import prod
from typing import NamedTuple

from clsize.fusion.aliasing import Index, anywhere, identity_index, index_in, overlap, through
from clsize.fusion.expressions import INDEX, Expression, Stage
from clsize.fusion.nests import Nest, broadcast, whole_numbers
from clsize.graph.nodes import View
from clsize.graph.values import Number
from clsize.model import Shape

_MOST_REPEATED = 8  # instructions that are computed again rather than stored
_MOST_BROADCAST = 2
_LARGEST_EXPRESSION = 150
_MOST_LEAVES = 24


class _Source(NamedTuple):
    """Where a nest's operand comes from."""

    view: View
    part: int | None
    writers: list[Nest]
    """The earlier nests whose results it may hold."""
    place: Index | None
    """Where it is in the only writer, if that is pointwise and has all of it."""


def stages_of(nests: Sequence[Nest], needed: Collection[int]) -> list[Stage]:
    """`needed` are the slots that are used after these nests."""
    sources = _sources(nests)
    stored = _stored(nests, sources, needed)
    while True:
        builders = [_Builder(nest, sources, stored) for nest in nests if nest in stored]
        stores: defaultdict[int, list[tuple[Nest, View]]] = defaultdict(list)
        for builder in builders:
            for view in builder.nest.writes:
                stores[view.slot].append((builder.nest, view))
        too_late = {nest for builder in builders for nest in builder.spoiled_by(stores)}
        if not too_late:
            return _with_readers([builder.stage() for builder in builders], needed)
        stored |= too_late


def _with_readers(stages: list[Stage], needed: Collection[int]) -> list[Stage]:
    readers: defaultdict[int, set[Stage | None]] = defaultdict(set, {x: {None} for x in needed})
    for stage in stages:
        for view in stage.reads:
            readers[view.slot].add(stage)
    for stage in stages:
        stage.readers.update(*(readers[view.slot] for view in stage.nest.writes))
    return stages


def _sources(nests: Sequence[Nest]) -> dict[Nest, list[_Source | None]]:
    """None stands for a number."""
    complex_slots = {x.slot for nest in nests for x in nest.node.views if x.dtype.kind == "c"}
    writes: defaultdict[int, list[tuple[Nest, View]]] = defaultdict(list)

    def source_of(read: View) -> _Source:
        view, part = whole_numbers(read, complex_slots)
        writers: list[Nest] = []
        for nest, written in reversed(writes[view.slot]):
            if overlap(view, written):
                writers.append(nest)
                if (index := index_in(view, written)) is not None:
                    is_inlinable = len(writers) == 1 and nest.is_pointwise
                    return _Source(view, part, writers, index if is_inlinable else None)
        return _Source(view, part, writers, None)

    sources = {}
    for nest in nests:
        sources[nest] = [source_of(x) if isinstance(x, View) else None for x in nest.reads]
        for view in nest.writes:
            writes[view.slot].append((nest, view))
    return sources


def _stored(
    nests: Sequence[Nest], sources: dict[Nest, list[_Source | None]], needed: Collection[int]
) -> set[Nest]:
    stored: set[Nest] = set()
    uses: defaultdict[Nest, set[tuple[Nest, View]]] = defaultdict(set)
    later: defaultdict[int, list[View]] = defaultdict(list)
    for nest in reversed(nests):
        lasting = (x for x in nest.writes if x.slot in needed)
        if nest.may_fail or any(
            all(index_in(x, y) is None for y in later[x.slot]) for x in lasting
        ):
            stored.add(nest)
        for view in nest.writes:
            later[view.slot].append(view)
        if nest in stored or nest in uses:
            for source in filter(None, sources[nest]):
                if source.place is None or nest.obstacle:
                    stored.update(source.writers)
                else:
                    uses[source.writers[0]].add((nest, source.view))

    sizes: dict[Nest, tuple[int, int]] = {}  # the instructions and leaves of those to be inlined
    for nest in nests:
        if nest in uses and nest not in stored:
            parts = [x and x.place is not None and sizes.get(x.writers[0]) for x in sources[nest]]
            cost = nest.cost + sum(part[0] if part else 1 for part in parts)
            leaves = sum(part[1] if part else 1 for part in parts)
            is_repeated = any(_repeats(view) for _, view in uses[nest])
            if (
                cost * (len(uses[nest]) - 1) > _MOST_REPEATED
                or (is_repeated and cost > _MOST_BROADCAST)
                or cost > _LARGEST_EXPRESSION
                or leaves > _MOST_LEAVES
            ):
                stored.add(nest)
            else:
                sizes[nest] = cost, leaves
    return stored


def _repeats(view: View) -> bool:
    return prod(n for n, stride in zip(view.shape, view.strides, strict=True) if not stride) > 1


class _Builder:
    """Makes the stage of one stored nest."""

    def __init__(
        self, nest: Nest, sources: dict[Nest, list[_Source | None]], stored: Collection[Nest]
    ) -> None:
        self.nest, self._sources, self._stored = nest, sources, stored
        self._known: dict[object, Expression] = {}
        self._members: dict[Nest, None] = {}
        self._loads: list[tuple[View, int, Nest]] = []
        """Each with its time in the eager program, and the stage's operand that it is part of."""
        self._cost = nest.cost
        self._operands: tuple[Expression, ...] = ()
        views = [x for x in nest.reads if isinstance(x, View)]
        if nest.obstacle:
            self._loads = [(view, nest.time, nest) for view in views]
        elif nest.is_pointwise:
            self._operands = (
                self._computed(nest, identity_index(len(nest.shape)), nest.shape, None),
            )
        else:
            self._operands = tuple(
                self._operand(nest, k, identity_index(len(x.shape)), x.shape, None)
                for k, x in enumerate(nest.reads)
            )

    def stage(self) -> Stage:
        reads = tuple({view: None for view, _, _ in self._loads})
        numbers = frozenset(x.detail for x in self._known.values() if x.kind == "number")
        lookups = sum(x.kind in ("count", "wrap", "gather") for x in {*self._known.values()})
        cost = self._cost + len(reads) + len(numbers) + lookups
        members = (*(x for x in self._members if x is not self.nest), self.nest)
        return Stage(self.nest, self._operands, reads, members, cost, numbers, lookups)

    def spoiled_by(self, stores: dict[int, list[tuple[Nest, View]]]) -> Iterator[Nest]:
        """The inlined operands that read what is overwritten before the stage is done."""
        own = self.nest
        for view, time, operand in self._loads:
            for nest, written in stores.get(view.slot, ()) if operand is not own else ():
                is_in_place = nest is own and own.is_pointwise and view == written
                if time < nest.time <= own.time and not is_in_place and overlap(view, written):
                    yield operand

    def _operand(
        self, nest: Nest, k: int, index: Index, shape: Shape, top: Nest | None
    ) -> Expression:
        """`index` maps the stage's axes, of this `shape`, to those of the operand's view."""
        source = self._sources[nest][k]
        if source is None:
            number: Number = nest.reads[k]  # type: ignore[assignment]
            return self._known.setdefault(number, Expression("number", number.dtype, number))
        if source.place is not None and source.writers[0] not in self._stored:
            own = tuple(through(*row, index, len(shape)) for row in source.place)
            value = self._computed(source.writers[0], own, shape, top or source.writers[0])
        else:
            view = _moved(source.view, index, shape)
            self._loads.append((view, nest.time, top or self.nest))
            value = self._known.setdefault(view, Expression("load", view.dtype, view))
        if source.part is None:
            return value
        return Expression("part", nest.reads[k].dtype, source.part, (value,))

    def _computed(self, nest: Nest, index: Index, shape: Shape, top: Nest | None) -> Expression:
        # Each operand of the stage keeps its own loads, so that each is checked for them.
        key = nest, index, shape, top
        if key in self._known:
            return self._known[key]
        node, dtype = nest.node, nest.writes[0].dtype
        if node.kind == "map":
            operation = node.operation.operation
            operands = tuple(
                self._operand(nest, k, index, shape, top).astype(operation.value)
                for k in range(len(nest.reads))
            )
            value = Expression("apply", operation.value, operation.expression, operands)
            value = value.astype(operation.result).astype(dtype)
        elif node.kind == "count":
            value = self._index_along(0, nest, index, shape)
        else:
            self._loads.append((anywhere(node.views[0].slot), nest.time, top or self.nest))
            start = _moved(broadcast(node.views[0], nest.shape), index, shape)
            offsets = (
                self._roll_offsets(nest, index, shape)
                if node.kind == "roll"
                else self._operand(nest, 1, index, shape, top)
            )
            value = Expression("gather", dtype, start, (offsets,))
        self._cost += nest.cost * (nest is not self.nest)
        self._members[nest] = None
        return self._known.setdefault(key, value)

    def _index_along(self, axis: int, nest: Nest, index: Index, shape: Shape) -> Expression:
        strides = tuple(int(k == axis) for k in range(len(nest.shape)))
        view = _moved(View(-1, 0, nest.shape, strides, INDEX), index, shape)
        return self._known.setdefault(view, Expression("count", INDEX, view))

    def _roll_offsets(self, nest: Nest, index: Index, shape: Shape) -> Expression:
        wraps = []
        for axis, steps in nest.node.operation:
            stride, place = (
                nest.node.views[0].strides[axis],
                self._index_along(axis, nest, index, shape),
            )
            detail = steps, (nest.shape[axis] - steps) * stride, -steps * stride
            wraps.append(
                self._known.setdefault((place, detail), Expression("wrap", INDEX, detail, (place,)))
            )
        return reduce(lambda *pair: Expression("apply", INDEX, "add", pair), wraps)


def _moved(view: View, index: Index, shape: Shape) -> View:
    offset, strides = through(view.offset, view.strides, index, len(shape))
    return View(view.slot, offset, shape, strides, view.dtype)
