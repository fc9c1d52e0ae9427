"""The keys under which a device's tunings are stored."""

import pyopencl as cl

from clsize.tuning.entries import BUILT_IN, Program


def program_key(device: cl.Device, source: str, options: str = "") -> Program:
    """The count of units is part of the name, as a CPU or a card can be given out in shares.

    Emulation replaces this function, so look it up on the module at each call.
    """
    name = f"{device.name.strip()}, {device.max_compute_units} units"
    driver = f"{device.platform.name.strip()} {device.driver_version.strip()}"
    return Program(name, driver, source, options)


def built_in_key(device: cl.Device) -> Program:
    return program_key(device, BUILT_IN)
