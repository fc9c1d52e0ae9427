"""Puts stages together in kernels. A stage joins those that it depends on wherever it can."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from clsize.fusion.aliasing import overlap
from clsize.fusion.domains import Domain, domain_of
from clsize.fusion.expressions import Stage
from clsize.fusion.limits import FusionLimits
from clsize.graph.nodes import View

_MOST_STAGES = 96
_SHORTEST_RUN = 24
_NEIGHBOURS = 2  # the latest groups, which a stage may join though it uses nothing of theirs


@dataclass(eq=False)
class Group:
    stages: list[Stage]
    domain: Domain | None
    """None for a stage that runs on its eager kernel."""
    cut: str | None
    """Why it is not part of an earlier group."""
    ancestors: set[Group] = field(default_factory=set)
    """All that must run before it."""


class UnfitError(Exception):
    """A stage cannot be a kernel even alone, so its nest must be eager."""

    def __init__(self, stage: Stage, obstacle: str) -> None:
        self.stage, self.obstacle = stage, obstacle


def groups_of(stages: Sequence[Stage], limits: FusionLimits) -> list[Group]:
    """In an order in which they can run."""
    groups: list[Group] = []
    group_of: dict[Stage, Group] = {}
    accesses: defaultdict[int, list[tuple[View, bool, Stage]]] = defaultdict(list)
    for run in _runs(stages, limits):
        own = [(view, False, stage) for stage in run for view in stage.reads]
        own += [(view, True, stage) for stage in run for view in stage.nest.writes]
        needed = {
            group_of[other]
            for view, writes, _ in own
            for other_view, other_writes, other in accesses[view.slot]
            if (writes or other_writes) and overlap(view, other_view)
        }
        ancestors = needed.union(*(group.ancestors for group in needed))
        group = Group(run, None, run[0].nest.obstacle, ancestors)
        if not group.cut:
            _join(group, [each for each in groups if each in needed], groups, limits)
        groups.append(group)
        group_of |= dict.fromkeys(group.stages, group)
        for access in own:
            accesses[access[0].slot].append(access)
    # A group has more ancestors than any of them has.
    return sorted(groups, key=lambda x: (len(x.ancestors), x.stages[0].nest.time))


def _runs(stages: Sequence[Stage], limits: FusionLimits) -> Iterator[list[Stage]]:
    """Single stages, or many of one shape that fit in a kernel.

    A group is checked whole whenever it grows, so a long formula must not grow by single stages.
    """
    for shape, alike in groupby(stages, lambda x: x.nest.is_pointwise and x.nest.shape):
        rest = [*alike]
        while rest:
            count = len(rest) if shape else 1
            while count >= _SHORTEST_RUN and isinstance(domain_of(rest[:count], limits), str):
                count = count * 2 // 3
            if count >= _SHORTEST_RUN:
                yield rest[:count]
            else:
                count = _SHORTEST_RUN
                yield from ([stage] for stage in rest[:count])
            del rest[:count]


def _join(new: Group, needed: list[Group], groups: list[Group], limits: FusionLimits) -> None:
    """`new` takes in as many of the other groups as it can."""
    alone = domain_of(new.stages, limits)
    if isinstance(alone, str):
        raise UnfitError(new.stages[0], alone)
    new.domain = alone
    for other in reversed(needed):
        new.cut = _absorb(new, other, groups, limits) or new.cut
    if len(new.stages) == 1:
        for other in [x for x in groups if x.domain and x not in needed][: -_NEIGHBOURS - 1 : -1]:
            if _absorb(new, other, groups, limits, keeps_domain=True) is None:
                break


def _absorb(
    new: Group, other: Group, groups: list[Group], limits: FusionLimits, keeps_domain: bool = False
) -> str | None:
    """Returns why not, or None."""
    if other.domain is None:
        return "it follows an eager kernel"
    if any(other in between.ancestors for between in new.ancestors):
        return "another kernel must run in between"
    stages = sorted(other.stages + new.stages, key=lambda stage: stage.nest.time)
    if len(stages) > _MOST_STAGES:
        return "the kernel would be slow to build"
    domain = domain_of(stages, limits)
    if isinstance(domain, str):
        return "it needs a whole sum" if any(x.nest.is_split for x in other.stages) else domain
    if keeps_domain and (domain.extents != other.domain.extents or not domain.extents):
        return "its loops have other lengths"
    if keeps_domain and len({domain.innermost(stage) for stage in stages}) > 1:
        return "it would walk across its rows"
    if any(new in between.ancestors for between in other.ancestors):
        return "another kernel must run in between"
    groups.remove(other)
    new.stages, new.domain, new.cut = stages, domain, other.cut
    new.ancestors = (new.ancestors | other.ancestors) - {other, new}
    for later in groups:
        if other in later.ancestors or new in later.ancestors:
            later.ancestors = (later.ancestors - {other}) | {new} | new.ancestors
    return None
