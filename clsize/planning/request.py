"""What a caller asks the planner for."""

from typing import Any, NamedTuple

from clsize.model import (
    COVERAGES,
    ArgumentError,
    Coverage,
    KernelType,
    LaunchError,
    Shape,
    as_shape,
)
from clsize.planning.strategies import Strategy, checked_strategy

_SMALL_OFFSET = 2**30


class Request(NamedTuple):
    extents: Shape
    offset: Shape
    strategy: Strategy = "auto"
    kernel_type: KernelType | None = None
    coverage: Coverage = "exact"
    layout: tuple[Shape, Shape] | None = None
    """The contiguous axes of reads and of writes, where only the arguments reveal them."""

    def without_small_offset(self) -> "Request":
        """A small offset affects only a twin, so launches at many offsets can share one plan."""
        if max(*self.offset, *self.extents) < _SMALL_OFFSET:
            return self._replace(offset=(0,) * len(self.extents))
        return self


def checked_request(
    global_size: Any,
    offset: Any = None,
    strategy: Strategy | None = None,
    kernel_type: KernelType | str | None = None,
    coverage: Coverage = "exact",
) -> Request:
    """A request from what users pass: lists, arrays, NumPy integers and names."""
    extents = as_shape(global_size)
    if coverage not in COVERAGES:
        raise ArgumentError(f"unknown coverage {coverage!r}; choose from {', '.join(COVERAGES)}")
    offset = (0,) * len(extents) if offset is None else as_shape(offset, "the offset")
    if len(offset) != len(extents):
        raise LaunchError(f"the offset {offset} and the range {extents} differ in axes")
    return Request(
        extents,
        offset,
        checked_strategy(strategy),
        None if kernel_type is None else KernelType(kernel_type),
        coverage,
    )
