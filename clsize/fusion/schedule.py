"""From the calls that a function made to the kernels that compute the same."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple

from clsize.compute.tuned import TunedDevice
from clsize.fusion.frames import Frame, Numbers, Pointer, Trips
from clsize.fusion.kernels import FLAG_SLOT, FusedKernel, kernel_of
from clsize.fusion.limits import FusionLimits
from clsize.fusion.programs import Program, sections_in
from clsize.fusion.repetitions import repetition_of
from clsize.fusion.sections import Renumbering, Unit, renumbered, size_of, units_of, with_operands
from clsize.graph.nodes import Node
from clsize.source.library import Library

_MINOR_SHARE, _LARGEST_MINOR = 256, 4096
_FREQUENT = 16  # calls from one place in the program, which are then fused at any size
_FEWEST_TRIPS = 2
_MOST_SHAPES = 3  # of one loop's trips, for each to have kernels of its own


class Entry(NamedTuple):
    """One item of a schedule."""

    work: Node | FusedKernel
    sites: tuple[Hashable, ...]
    reason: str | None
    trips: int = 1


class NumberTable(NamedTuple):
    """The argument for a buffer of the caller's numbers at these positions."""

    positions: tuple[int, ...]


class Schedule(NamedTuple):
    entries: list[Entry]
    sizes: list[int | None]
    """The program's, and then those of further slots."""


def schedule_of(
    program: Program, device: TunedDevice, limits: FusionLimits, fuses_doubts: bool = True
) -> Schedule:
    """Without `fuses_doubts`, the factorisations that may need a second launch stay eager."""
    return _Scheduler(program, device, limits, fuses_doubts).schedule()


class _Section(NamedTuple):
    number: int
    nodes: tuple[Node, ...]
    renumbering: Renumbering
    sites: list[Hashable]
    """That of each node."""


class _Scheduler:
    def __init__(
        self, program: Program, device: TunedDevice, limits: FusionLimits, fuses_doubts: bool
    ) -> None:
        self._program, self._device, self._limits = program, device, limits
        self._fuses_doubts = fuses_doubts
        self._sizes = [*program.sizes]
        sizes = (size_of(node) for call in program.calls for node in call.nodes)
        self._largest = max(sizes, default=0)
        self._visits = Counter(call.site for call in program.calls)
        self._sections: list[_Section] = []
        self._uses: dict[int, list[int]] = {}
        for k, own in enumerate(sections_in(program)):
            nodes, renumbering = renumbered([node for call in own for node in call.nodes])
            self._sections.append(
                _Section(k, nodes, renumbering, [x.site for x in own for _ in x.nodes])
            )
            for slot in renumbering.slots:
                self._uses.setdefault(slot, []).append(k)
        self._units: dict[Hashable, list[Unit]] = {}
        self._kernels: dict[Unit, tuple[FusedKernel, list[int]]] = {}

    def schedule(self) -> Schedule:
        entries: list[Entry] = []
        changing = _changing_extents(self._sections)
        for nodes, alike in groupby(self._sections, lambda section: section.nodes):
            # The last trip of a loop stores all that the others do, so as to have their kernels.
            trips = [*alike]
            needed = frozenset().union(*map(self._needed_after, trips))
            if (nodes, needed) not in self._units:
                limits = self._limits._replace(changing=changing.get(nodes, frozenset()))
                obstacles = [*map(self._obstacle, nodes, trips[0].sites)]
                self._units[nodes, needed] = units_of(nodes, needed, limits, obstacles)
            entries += self._entries(self._units[nodes, needed], trips)
        return Schedule(entries, self._sizes)

    def _outlasts(self, slot: int) -> bool:
        return self._program.sizes[slot] is None or slot in self._program.escaping

    def _needed_after(self, section: _Section) -> list[int]:
        slots = enumerate(section.renumbering.slots)
        return [
            k for k, slot in slots if self._outlasts(slot) or self._uses[slot][-1] > section.number
        ]

    def _obstacle(self, node: Node, site: Hashable) -> str | None:
        if node.kind == "factorise" and "doubts" in node.operation.names and not self._fuses_doubts:
            return "some matrices had to be redone in double precision"
        # A CPU takes as long to build a kernel as to launch a general one 50,000 times.
        is_minor = size_of(node) <= min(self._largest // _MINOR_SHARE, _LARGEST_MINOR)
        is_minor &= self._visits[site] < _FREQUENT
        if is_minor and self._limits.vector_bytes and len(node.views) > 1:
            return "its arrays are too small to repay a build"
        return None

    def _frame(self, unit: Unit) -> Frame:
        assert unit.domain is not None
        return Frame(unit.domain, unit.needed, self._limits, Library(self._device))

    def _entries(self, units: list[Unit], trips: list[_Section]) -> Iterator[Entry]:
        is_one_kernel = len(units) == 1 and units[0].domain is not None
        # The first trip may start from other places than the rest.
        for first in (0, 1) if is_one_kernel else ():
            if len(trips) - first >= _FEWEST_TRIPS and (
                loop := self._loop(units[0], trips[first:])
            ):
                yield from self._entries(units, trips[:first])
                yield loop
                return
        for section in trips:
            for unit in units:
                yield from self._entry(unit, section)

    def _entry(self, unit: Unit, section: _Section) -> Iterator[Entry]:
        sites, renumbering = tuple(section.sites[k] for k in unit.members), section.renumbering
        if unit.domain is None:
            yield Entry(
                with_operands(section.nodes[unit.members[0]], renumbering.restored),
                sites,
                unit.reason,
            )
            return
        if unit not in self._kernels:
            sizes: list[int] = []

            def new_slot(nbytes: int) -> int:
                sizes.append(nbytes)
                return len(renumbering.slots) + len(sizes) - 1

            self._kernels[unit] = kernel_of(self._frame(unit), new_slot), sizes
        kernel, sizes = self._kernels[unit]
        extra = range(len(self._sizes), len(self._sizes) + len(sizes))
        self._sizes += sizes
        slots, starts = [*renumbering.slots, *extra], [*renumbering.starts, *[0] * len(sizes)]
        renumbering = Renumbering(slots, starts, renumbering.positions)
        arguments = tuple(map(partial(_restored, [renumbering]), kernel.arguments))
        yield Entry(kernel._replace(arguments=arguments), sites, unit.reason)
        for node in kernel.sequels:
            yield Entry(
                with_operands(node, renumbering.restored), (), "it adds up the parts of a sum"
            )

    def _loop(self, unit: Unit, trips: list[_Section]) -> Entry | None:
        def is_brief(slot: int, trip: int) -> bool:
            first, uses = trips[trip].number, self._uses[slot]
            return not self._outlasts(slot) and first <= uses[0] and uses[-1] <= first + 1

        frame, renumberings = self._frame(unit), [trip.renumbering for trip in trips]
        frame.repetition = repetition = repetition_of(frame, renumberings, is_brief)
        if repetition is None:
            return None
        # A result that is new in each trip goes where the last trip's would.
        first, last = renumberings[0], renumberings[-1]
        chosen = [
            first if k in repetition.carried or slot == last.slots[k] else last
            for k, slot in enumerate(first.slots)
        ]
        slots, starts = ([x[field][k] for k, x in enumerate(chosen)] for field in (0, 1))
        renumberings[0] = Renumbering(slots, starts, first.positions)
        kernel = kernel_of(frame, lambda nbytes: 0)
        arguments = tuple(map(partial(_restored, renumberings), kernel.arguments))
        sites = tuple(trips[0].sites[k] for k in unit.members)
        return Entry(kernel._replace(arguments=arguments), sites, unit.reason, len(trips))


def _changing_extents(sections: Sequence[_Section]) -> dict[Hashable, frozenset[int]]:
    """For the trips of a loop whose shapes keep changing: the lengths that not all trips have."""
    loops: defaultdict[Hashable, dict[Hashable, frozenset[int]]] = defaultdict(dict)
    for section in sections:
        trips = loops[tuple(section.sites)]
        if section.nodes not in trips:
            shapes = (x.shape for node in section.nodes for x in node.views)
            trips[section.nodes] = frozenset(chain(*shapes)) - {1}
    changing: dict[Hashable, frozenset[int]] = {}
    for trips in loops.values():
        if len({*trips.values()}) > _MOST_SHAPES:
            fixed = frozenset.intersection(*trips.values())
            changing |= {nodes: extents - fixed for nodes, extents in trips.items()}
    return changing


def _restored(trips: Sequence[Renumbering], argument: Any) -> Any:
    if isinstance(argument, Pointer):
        return argument if argument.slot == FLAG_SLOT else Pointer(trips[0].slots[argument.slot])
    if isinstance(argument, Trips):
        return NumberTable(tuple(trip.restored(argument.number).position for trip in trips))
    if isinstance(argument, Numbers):
        return NumberTable(tuple(trips[0].restored(x).position for x in argument.numbers))
    return trips[0].restored(argument)
