"""A launch, and the plan that covers a range with launches."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from clsize.model.sizes import Shape, format_shape

Coverage = Literal["exact", "padded", "grid_stride"]


COVERAGES = ("exact", "padded", "grid_stride")


class Launch(NamedTuple):
    """One call of clEnqueueNDRangeKernel.

    A `local_size` of None is the driver's choice. `offset` is added to the caller's global offset.
    """

    global_size: Shape
    local_size: Shape | None
    offset: Shape

    def moved_by(self, offset: Shape) -> Launch:
        """A copy with `offset` added to its own, axis by axis."""
        return self._replace(offset=tuple(map(operator.add, self.offset, offset)))


@dataclass(frozen=True)
class Plan:
    """How one range is run, as `clsize.plan` returns it. Printing it gives a summary.

    Attributes:
        launches: The bulk, then any edges. Together they hold each work-item once. A twin runs
            them all in one real launch, in groups of its own.
        reason: Why they were chosen, for people to read.
        needs_twin: Whether they run on a twin, which is a rebuild of the kernel.
    """

    launches: tuple[Launch, ...]
    reason: str
    needs_twin: bool = False

    def __str__(self) -> str:
        lines = [self.reason]
        for global_size, local_size, offset in self.launches:
            groups = format_shape(local_size) if local_size else "the driver's choice"
            place = f" at offset {offset}" if any(offset) else ""
            lines.append(f"  {format_shape(global_size)} in groups of {groups}{place}")
        return "\n".join(lines)
