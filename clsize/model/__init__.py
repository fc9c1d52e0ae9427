"""The values that every layer shares, the errors, and the one legality check."""

from clsize.model.devices import DeviceDescription, Limits, Quirk, largest_group_on_stack
from clsize.model.errors import (
    ArgumentError,
    ArgumentTypeError,
    DeviceError,
    Error,
    LaunchError,
    NoKernelError,
    raise_if_from_signal,
)
from clsize.model.kernels import KernelTraits, KernelType, Observes
from clsize.model.legality import check_launch
from clsize.model.plans import COVERAGES, Coverage, Launch, Plan
from clsize.model.sizes import (
    Shape,
    as_count,
    as_shape,
    ceil_div,
    divisors,
    format_shape,
    power_of_two_below,
    power_of_two_over,
    round_up,
)

__all__ = [
    "COVERAGES",
    "ArgumentError",
    "ArgumentTypeError",
    "Coverage",
    "DeviceDescription",
    "DeviceError",
    "Error",
    "KernelTraits",
    "KernelType",
    "Launch",
    "LaunchError",
    "Limits",
    "NoKernelError",
    "Observes",
    "Plan",
    "Quirk",
    "Shape",
    "as_count",
    "as_shape",
    "ceil_div",
    "check_launch",
    "divisors",
    "format_shape",
    "largest_group_on_stack",
    "power_of_two_below",
    "power_of_two_over",
    "raise_if_from_signal",
    "round_up",
]
