"""Launching without asking for an event, which PyOpenCL cannot do.

On NVIDIA's driver the event is most of a launch's host time, and on an in-order queue only the
last part of a plan needs one.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import pyopencl as cl

from clsize.model import Shape


@functools.cache
def _entry_point() -> Any:
    try:
        # Through PyOpenCL's module, so that it is the same loader that PyOpenCL is linked to.
        function = ctypes.CDLL(cl._cl.__file__).clEnqueueNDRangeKernel
    except (AttributeError, OSError):
        return None
    pointer, count = ctypes.c_void_p, ctypes.c_uint32
    function.argtypes = [
        pointer,
        pointer,
        count,
        pointer,
        pointer,
        pointer,
        count,
        pointer,
        pointer,
    ]
    return function


def pays_on(device: cl.Device) -> bool:
    return "NVIDIA" in device.vendor and _entry_point() is not None


def may_replace(enqueue: object) -> bool:
    """False when someone else has hooked PyOpenCL's launches and expects to see them all."""
    return type(enqueue).__module__ == "nanobind"


def launcher(
    global_size: Shape, local_size: Shape | None, offset: Shape | None
) -> Callable[[int, int], bool]:
    """A function of a queue's and a kernel's handles. When it returns False, nothing has run."""
    enqueue, axes = _entry_point(), len(global_size)
    arrays = [
        sizes and (ctypes.c_size_t * axes)(*sizes) for sizes in (offset, global_size, local_size)
    ]
    return lambda queue, kernel: bool(enqueue(queue, kernel, axes, *arrays, 0, None, None) == 0)
