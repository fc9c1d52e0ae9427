"""What a compiled kernel is proven to do with each parameter, and the outline of its twins."""

import functools
from typing import TYPE_CHECKING, NamedTuple

import pyopencl as cl

from clsize.analysis.includes import Snapshot
from clsize.analysis.parameters import Use, parameter_uses
from clsize.launch.capture.sources import ProgramText, is_what_was_built
from clsize.launch.resolving.inspection import ask_device

if TYPE_CHECKING:
    from clsize.analysis.twins import Outline


class Details(NamedTuple):
    uses: list[Use]
    """One for each parameter; where nothing is proven, one that is right for any."""
    outline: "Outline | None" = None
    """None unless it is of the very text that was compiled."""


def details_of(kernel: cl.Kernel, device: cl.Device, text: ProgramText | None) -> Details:
    from clsize.analysis.reach import Reach
    from clsize.analysis.traits import examine
    from clsize.analysis.twins import outline

    unknown = Details([Use()] * kernel.num_args)
    if text is None:
        return unknown

    def read(reach: Reach) -> tuple[Details, Snapshot]:
        return Details(parameter_uses(reach), outline(reach)), reach.syntax.includes

    ask = functools.partial(ask_device, kernel.context, device, text.options)
    found = examine(text.text, text.options, kernel.function_name, ask, device.address_bits, read)
    if found is None or len(found[0].uses) != kernel.num_args:
        return unknown
    return found[0] if is_what_was_built(kernel, text, found[1]) else unknown
