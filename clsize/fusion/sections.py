"""Fuses one section of a graph. It is renumbered first, so that like sections are equal."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

from clsize.fusion.domains import Domain
from clsize.fusion.grouping import Group, UnfitError, groups_of
from clsize.fusion.inlining import stages_of
from clsize.fusion.limits import FusionLimits
from clsize.fusion.nests import nest_of
from clsize.graph.nodes import Node, View
from clsize.graph.values import Number

_MOST_COPIES = (
    16  # more are likely to be one for each trip of a loop, which must not be in the text
)


class Renumbering(NamedTuple):
    """From a section's own numbers to the graph's."""

    slots: Sequence[int]
    starts: Sequence[int]
    """The bytes to add to the offsets in each slot."""
    positions: Sequence[int]

    def restored(self, x: Any) -> Any:
        if isinstance(x, View):
            offset = x.offset + self.starts[x.slot] // x.dtype.itemsize
            return View(self.slots[x.slot], offset, *x[2:])
        if isinstance(x, Number) and x.position is not None:
            return x._replace(position=self.positions[x.position])
        return x


def with_operands(node: Node, change: Callable[[Any], Any]) -> Node:
    inputs, outputs = tuple(map(change, node.inputs)), tuple(map(change, node.outputs))
    return node._replace(inputs=inputs, outputs=outputs)


def renumbered(nodes: Sequence[Node]) -> tuple[tuple[Node, ...], Renumbering]:
    """Slots and numbers count from 0 in the order of their use, and offsets from the first's."""
    firsts: dict[int, int] = {}
    widths: dict[int, int] = {}
    for node in nodes:
        for view in node.views:
            firsts.setdefault(view.slot, view.offset * view.dtype.itemsize)
            widths[view.slot] = max(widths.get(view.slot, 1), view.dtype.itemsize)
    starts = {slot: first - first % widths[slot] for slot, first in firsts.items()}
    slots = {slot: k for k, slot in enumerate(starts)}
    positions: dict[int, int] = {}

    def own(x: View | Number) -> View | Number:
        if isinstance(x, View):
            return View(slots[x.slot], x.offset - starts[x.slot] // x.dtype.itemsize, *x[2:])
        if x.position is None:
            return x
        return x._replace(position=positions.setdefault(x.position, len(positions)))

    changed = tuple([with_operands(node, own) for node in nodes])
    return changed, Renumbering([*starts], [*starts.values()], [*positions])


@dataclass(eq=False)
class Unit:
    """What becomes one kernel: a node on its eager one, or a group."""

    members: list[int]
    """The places of its nodes in the section."""
    reason: str | None
    """Why it is eager, or not part of an earlier kernel."""
    domain: Domain | None = None
    needed: Collection[int] = ()
    """The slots that it must store."""


def units_of(
    nodes: Sequence[Node],
    needed: Collection[int],
    limits: FusionLimits,
    obstacles: Sequence[str | None],
) -> list[Unit]:
    """`needed` are the slots that are used after the section. A node with an obstacle is eager."""
    obstacles = [*obstacles]
    while True:
        nests = [nest_of(node, k, limits, obstacles[k]) for k, node in enumerate(nodes)]
        try:
            groups = groups_of(stages_of(nests, needed), limits)
        except UnfitError as error:
            obstacles[error.stage.nest.time] = error.obstacle
        else:
            return [unit for group in groups for unit in _units(group, groups, needed)]


def _units(group: Group, groups: Sequence[Group], needed: Collection[int]) -> list[Unit]:
    stages = group.stages
    members = sorted({nest.time for stage in stages for nest in stage.members})
    if group.domain is None or len(members) == 1:
        return [Unit(members, group.cut)]
    is_copying = len(members) == len(stages) and all(_is_copy(x.nest.node) for x in stages)
    if is_copying and (len(stages) > _MOST_COPIES or not any(x.reads for x in stages)):
        return [Unit([member], "there is only copying to fuse") for member in members]
    others = (stage for other in groups if other is not group for stage in other.stages)
    read = {view.slot for stage in others for view in stage.reads}
    return [Unit(members, group.cut, group.domain, read | {*needed})]


def _is_copy(node: Node) -> bool:
    return node.kind == "map" and node.operation.operation.expression == "identity"


def size_of(node: Node) -> int:
    return max(prod(view.shape) for view in node.views)
