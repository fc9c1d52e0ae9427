"""A range's recent launches, and the facts about them that last long enough to build on."""

import struct
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from clsize.device.buffers import Handle
from clsize.device.routes import Offset
from clsize.launch.capture.kernel_state import Arguments
from clsize.launch.twins.assumptions import Assumptions
from clsize.model import Shape
from clsize.tuning import figures

if TYPE_CHECKING:
    from clsize.analysis.twins import Facts, Outline


class SeenLaunch(NamedTuple):
    arguments: Arguments
    offset: Offset

    @property
    def values(self) -> Hashable:
        """All but its buffers."""
        pairs = self.arguments.items()
        return self.offset, frozenset(pair for pair in pairs if not isinstance(pair[1], Handle))


class History:
    """An argument may take a few values in turn, such as an axis. One with more is a variable."""

    def __init__(self) -> None:
        self.launches: deque[SeenLaunch] = deque(maxlen=figures.LAUNCHES_WATCHED)
        """The latest that no case covered."""
        self._values: defaultdict[Hashable, set[Hashable]] = defaultdict(set)

    def conclusive(self) -> list[SeenLaunch]:
        """The launches that show which arguments are constant.

        They are those whose values have come twice, or all once the history is full.
        """
        launches = list(self.launches)
        if len(launches) == self.launches.maxlen:
            return launches
        counts = Counter(each.values for each in launches)
        return [each for each in launches if counts[each.values] > 1]

    def facts(
        self, outline: "Outline", extents: Shape, launch: SeenLaunch, among: list[SeenLaunch]
    ) -> "Facts | None":
        """None if the offset is a variable. All the integers of a lone launch count as constant."""
        from clsize.analysis.twins import Facts

        if not self._is_constant("offset", launch.offset, [each.offset for each in among]):
            return None
        constants = tuple(
            (index, struct.unpack(f"={code}", launch.arguments[index])[0])
            for index, code in outline.integers.items()
            if self._is_constant(index, launch.arguments[index], [a[index] for a, _ in among])
        )
        facts = Facts(extents, launch.offset or (0,) * len(extents), constants, unaliased=True)
        return facts._replace(unaliased=Assumptions(outline, facts).hold(*launch))

    def _is_constant(self, name: Hashable, value: Hashable, recent: Iterable[Hashable]) -> bool:
        counts, seen = Counter(recent), self._values[name]
        if len(seen) <= figures.MOST_VALUES_OF_A_CONSTANT:
            seen.update(counts)
        repeats = counts[value] >= min(counts.total(), 2)
        return repeats and len(seen) <= figures.MOST_VALUES_OF_A_CONSTANT
