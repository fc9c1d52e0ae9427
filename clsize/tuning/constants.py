"""Which of a kernel's integer arguments stay the same for long enough to build a twin on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from clsize.tuning import figures

Arguments = Mapping[int, bytes]


class ArgumentHistory:
    """An argument may take a few values in turn, such as an axis. One with more is a variable."""

    def __init__(self) -> None:
        self._values: defaultdict[int, set[bytes]] = defaultdict(set)

    def constants(self, launches: Sequence[Arguments], indices: Iterable[int]) -> dict[int, bytes]:
        """Of the last of these consecutive launches. A lone launch is taken at its word."""
        found = {}
        for index in indices:
            counts, seen = Counter(each[index] for each in launches), self._values[index]
            if len(seen) <= figures.MOST_VALUES_OF_A_CONSTANT:
                seen.update(counts)
            repeats = counts[launches[-1][index]] >= min(len(launches), 2)
            if repeats and len(seen) <= figures.MOST_VALUES_OF_A_CONSTANT:
                found[index] = launches[-1][index]
        return found
