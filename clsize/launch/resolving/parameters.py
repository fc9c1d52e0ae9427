"""What a compiled kernel is proven to do with each parameter."""

import functools

import pyopencl as cl

from clsize.analysis.includes import Snapshot
from clsize.analysis.parameters import Use, parameter_uses
from clsize.launch.capture.sources import ProgramText, is_what_was_built
from clsize.launch.resolving.inspection import ask_device


def uses_of(kernel: cl.Kernel, device: cl.Device, text: ProgramText | None) -> list[Use]:
    """One for each parameter; where nothing is proven, one that is right for any."""
    from clsize.analysis.reach import Reach
    from clsize.analysis.traits import examine

    unknown = [Use()] * kernel.num_args
    if text is None:
        return unknown

    def read(reach: Reach) -> tuple[list[Use], Snapshot]:
        return parameter_uses(reach), reach.syntax.includes

    ask = functools.partial(ask_device, kernel.context, device, text.options)
    found = examine(text.text, text.options, kernel.function_name, ask, device.address_bits, read)
    if found is None or len(found[0]) != len(unknown):
        return unknown
    return found[0] if is_what_was_built(kernel, text, found[1]) else unknown
