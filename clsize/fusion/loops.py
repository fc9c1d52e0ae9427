"""Finds a program's loops again in the sequence of its calls."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate

_FEWEST_TRIPS = 2
_LARGEST_UNROLLED = 32  # nodes in all the trips of a loop
_LARGEST_SECTION = 2048
_PERIODS_TRIED = 8


def sections_of(
    sites: Sequence[Hashable], sizes: Sequence[int], live: Sequence[int]
) -> Iterator[range]:
    """Ranges of calls, each to be fused alone. `sites` says where each call is in the program.

    Each trip of a long loop is one, so that all have the same kernels. `sizes` counts nodes,
    and `live` the bytes that would have to be stored if a section ended before each call.
    """
    before = [0, *accumulate(sizes)]
    places: defaultdict[Hashable, list[int]] = defaultdict(list)
    ranks = []
    for place, site in enumerate(sites):
        ranks.append(len(places[site]))
        places[site].append(place)

    def loop_at(start: int, end: int) -> tuple[int, int]:
        """The period and the trips of the loop that covers most."""
        best = 1, 1
        for again in places[sites[start]][ranks[start] + 1 :][:_PERIODS_TRIED]:
            period, stop = again - start, again
            if period % best[0] == 0 and period < best[0] * best[1]:
                continue
            while stop < end and sites[stop] == sites[stop - period]:
                stop += 1
            trips = (stop - start) // period
            if trips >= _FEWEST_TRIPS and period * trips > best[0] * best[1]:
                best = period, trips
        return best

    def best_start(start: int, period: int, end: int) -> int:
        """After a first trip that is unlike the rest, the likeness starts in the middle of one."""
        second = range(start + period, start + 2 * period)
        least = min(second, key=live.__getitem__)
        is_better = 2 * live[least] < live[second[0]] and loop_at(least - period, end)[1] > 1
        return least - period if is_better else start

    def within(first: int, end: int) -> Iterator[range]:
        start = first
        while start < end:
            period, trips = loop_at(start, end)
            stop = start + period * trips
            if trips > 1 and before[stop] - before[start] > _LARGEST_UNROLLED:
                if (better := best_start(start, period, end)) > start:
                    start = better
                    continue
                if first < start:
                    yield range(first, start)
                for trip in range(start, stop, period):
                    yield from within(trip, trip + period)
                first = start = stop
            else:
                start += 1
                if before[start] - before[first] >= _LARGEST_SECTION or start == end:
                    yield range(first, start)
                    first = start

    return within(0, len(sites))
