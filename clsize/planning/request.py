"""What a caller asks the planner for."""

from typing import Any, NamedTuple

from clsize.model import (
    COVERAGES,
    ArgumentError,
    Coverage,
    KernelType,
    LaunchError,
    Limits,
    Shape,
    as_shape,
)
from clsize.planning.strategies import Strategy, checked_strategy


class Request(NamedTuple):
    extents: Shape
    offset: Shape
    """Zeros for any offset that cannot affect the plan; see `needs_own_plan`."""
    strategy: Strategy = "auto"
    kernel_type: KernelType | None = None
    coverage: Coverage = "exact"
    layout: tuple[Shape, Shape] | None = None
    """The contiguous axes of reads and of writes, where only the arguments reveal them."""


def needs_own_plan(limits: Limits, extents: Shape, offset: Shape) -> bool:
    """Whether the offset is wrong, or so large that it could make a plan for the range illegal."""
    if len(offset) != len(extents) or min(offset) < 0:
        return True
    return max(offset) + max(extents) > limits.max_global_offset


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
