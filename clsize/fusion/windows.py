"""The private arrays of a kernel. A *window* holds what one lane touches of one slot."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from clsize.fusion.aliasing import inner_part, is_anywhere
from clsize.fusion.domains import Domain
from clsize.fusion.expressions import Stage
from clsize.graph.nodes import View
from clsize.model import Shape

_FEWEST_REPEATS = 3  # of a run, for a loop


class Runs(NamedTuple):
    """`count` runs of `length` adjacent elements, `gap` apart in memory and end to end here."""

    offset: int
    place: int
    length: int
    count: int = 1  # type: ignore[assignment]
    gap: int = 0


@dataclass(eq=False)
class Window:
    slot: int
    strides: Shape
    """On the domain's axes."""
    dtype: np.dtype[Any]
    loaded: set[int] = field(default_factory=set)
    """The offsets that are read before the kernel writes them."""
    written: set[int] = field(default_factory=set)
    is_stored: bool = False

    @property
    def offsets(self) -> list[int]:
        """Those of its elements, in order."""
        return sorted(self.loaded | self.written)

    def places(self, view: View, axes: Shape) -> Any:
        """An array, by the view's inner indices, of where its elements are in the window."""
        return np.searchsorted(self.offsets, offsets_of(view, axes))

    def runs(self, offsets: Collection[int]) -> Iterator[Runs]:
        chosen = [(offset, place) for place, offset in enumerate(self.offsets) if offset in offsets]
        adjacent = groupby(enumerate(chosen), lambda pair: pair[1][0] - pair[0])
        runs = [Runs(*pairs[0][1], len(pairs)) for pairs in ([*each] for _, each in adjacent)]
        while runs:
            first, count = runs[0], 1
            gap = runs[1].offset - first.offset if len(runs) > 1 else 0
            while count < len(runs) and runs[count] == Runs(
                first.offset + count * gap, first.place + count * first.length, first.length
            ):
                count += 1
            count = count if count >= _FEWEST_REPEATS else 1
            yield first._replace(count=count, gap=gap * (count > 1))
            del runs[:count]


Windows = dict[tuple[int, Shape, np.dtype[Any]], Window]


def offsets_of(view: View, axes: Shape) -> Any:
    steps = zip(inner_part(view, axes).shape, view.strides, strict=True)
    grids = np.ix_(*(np.arange(extent) * stride for extent, stride in steps))
    return sum(grids, np.asarray(view.offset))


def windows_of(domain: Domain, needed: Collection[int], is_shared: Any) -> Windows:
    """`needed` are the slots that are used after the kernel.

    `is_shared` says of some strides whether all lanes then read the same element. That needs no
    window, unless the kernel writes it.
    """
    windows: Windows = {}

    def window_of(stage: Stage, view: View) -> Window:
        key = view.slot, domain.strides(stage, view), view.dtype
        return windows.get(key) or windows.setdefault(key, Window(*key))

    for stage, axes in domain.axes.items():
        for view in stage.reads:
            if not is_anywhere(view):
                window = window_of(stage, view)
                window.loaded |= {*offsets_of(view, axes).ravel().tolist()} - window.written
        for view in () if stage.nest.is_split else stage.nest.writes:
            window = window_of(stage, view)
            window.written.update(offsets_of(view, axes).ravel().tolist())
            window.is_stored = view.slot in needed
    return {key: x for key, x in windows.items() if x.written or not is_shared(x.strides)}
