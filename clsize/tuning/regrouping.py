"""Safely finding out whether a kernel that sees its groups can run with another local size.

Such a kernel may index a buffer by group or by local id, and then more groups, or larger ones,
overrun it. So each way of changing the group is first tried by the smallest step, on buffers with
that much room to spare. Larger steps follow only where that one changed nothing.
"""

from collections.abc import Callable, Iterable
from math import ceil, prod

from clsize.model import Shape
from clsize.tuning.figures import LARGEST_PROBE_STEP

_Direction = tuple[int, bool]
"""An axis, and whether groups grow along it."""


class Regrouping:
    def __init__(self, default: Shape, shapes: Iterable[Shape]) -> None:
        self._default = default
        self._probes: dict[_Direction, Shape] = {}
        shapes = sorted(shapes, key=self._step)
        for shape in shapes:
            if self._step(shape) <= LARGEST_PROBE_STEP:
                for direction in self._directions(shape):
                    self._probes.setdefault(direction, shape)
        every = {direction for shape in shapes for direction in self._directions(shape)}
        self._has_all_probes = bool(every) and every == self._probes.keys()
        self.headroom = max(map(self._step, self._probes.values()), default=1)
        """How many times their size the buffers must be."""

    def is_safe(self, shape: Shape, gives_same_output: Callable[[Shape], bool]) -> bool:
        return self._step(shape) <= self.headroom or all(
            direction in self._probes and gives_same_output(self._probes[direction])
            for direction in self._directions(shape)
        )

    def is_free(self, gives_same_output: Callable[[Shape], bool]) -> bool:
        """Whether any size at all is safe, as it must be for the driver to choose."""
        return self._has_all_probes and all(map(gives_same_output, self._probes.values()))

    def _directions(self, shape: Shape) -> list[_Direction]:
        pairs = enumerate(zip(shape, self._default, strict=True))
        return [(axis, new > old) for axis, (new, old) in pairs if new != old]

    def _step(self, shape: Shape) -> int:
        """The most by which an index made of group ids, or of local ids, can grow."""
        ratios = [new / old for new, old in zip(shape, self._default, strict=True)]
        return ceil(max(prod(max(r, 1) for r in ratios), prod(max(1 / r, 1) for r in ratios)))
