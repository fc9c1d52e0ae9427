"""Plans made as for another device, and run on the one at hand."""

from contextlib import contextmanager
from dataclasses import replace

from clsize.compute.targets import target_of
from clsize.device.queues import default_queue
from clsize.tables import cpu, gpu
from clsize.tables.records import Tuning

VARIANTS = ("default", "general", "specialised", "gpu", "single")

_FAMILIES = ("map", "reduce", "scan")


def disguised(device, variant):
    """A target's device, changed so that it takes other kernels.

    "general" and "specialised" use those kernels of a CPU, at any size; "gpu" uses a GPU's; and
    "single" is this device without double precision.
    """
    if variant == "default":
        return device
    if variant == "single":
        return replace(device, has_float64=False)
    if variant == "gpu":
        tunings = dict.fromkeys(_FAMILIES, Tuning(32, 16, 2))
        figures = replace(gpu.TABLE.ops, small_elements=0, **tunings)
        return replace(device, ops=figures, limits=replace(device.limits, device_type="gpu"))
    width = max(device.vector_bytes, 32)
    tunings = dict.fromkeys(_FAMILIES, Tuning(1, width, 2))
    small = 2**30 if variant == "general" else 0
    figures = replace(cpu.TABLE.ops, small_elements=small, item_bytes=4096, **tunings)
    return replace(device, ops=figures, vector_bytes=width)


@contextmanager
def planned_as(variant):
    """Disguise the default queue's device."""
    target = target_of(default_queue())
    own = target.device
    target.plan_for(disguised(own, variant))
    try:
        yield
    finally:
        target.plan_for(own)


def forget_plans():
    """Drop all that the default queue remembers of earlier calls, except built kernels."""
    target = target_of(default_queue())
    target.plan_for(target.device)
