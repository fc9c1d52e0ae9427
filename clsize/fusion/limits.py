"""How much one fused kernel may hold on a device."""

from typing import NamedTuple

from clsize.compute.tuned import TunedDevice
from clsize.model import Quirk

LONGEST_INNER_AXIS = 64
"""A longer axis is no loop of fixed length in a work-item, unless it is a row that is reduced."""


class FusionLimits(NamedTuple):
    vector_bytes: int
    """Of a CPU's vectors. It is 0 where a work-item is one lane, and inner loops are unrolled."""
    private_bytes: int
    """Of one lane."""
    code_size: int
    """Roughly in instructions, which is what a build's time grows with."""
    largest_solve: int
    largest_spectrum: int
    """These two are orders of matrices."""
    longest_row: int
    """Of a reduction along rows that a lane does alone, so that what follows can be fused too."""
    argument_bytes: int
    compute_units: int
    has_long_loops: bool = True
    changing: frozenset[int] = frozenset()
    """Lengths that must stay out of the text, as other trips of the loop have others."""

    @property
    def most_numbers(self) -> int:
        """A kernel with more reads them from a buffer, not from its arguments."""
        return self.argument_bytes // 32


def limits_for(device: TunedDevice, argument_bytes: int) -> FusionLimits:
    units = device.limits.compute_units
    if device.is_vector_cpu:
        return FusionLimits(device.vector_bytes, 16 << 10, 4000, 8, 4, 1024, argument_bytes, units)
    has_long_loops = Quirk.ENDS_LONG_LOOPS not in device.quirks
    return FusionLimits(0, 2 << 10, 6000, 8, 4, 0, argument_bytes, units, has_long_loops)
