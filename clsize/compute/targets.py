"""What the built-in operations need to know about a queue, asked of the driver once."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyopencl as cl

from clsize.compute.pool import BufferPool
from clsize.device.description import limits_of
from clsize.device.store_keys import built_in_key
from clsize.model import ArgumentTypeError, DeviceError
from clsize.tuning import location
from clsize.tuning.entries import Entry

_POOL_SHARE = 8  # idle blocks hold at most this fraction of the device's memory


class Target:
    """One queue's device and pool. It lives on the queue object and must not refer back to it."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        device = queue.device
        self.context = queue.context
        self.device = device
        self.key = (self.context.int_ptr, device.int_ptr)
        """Names the context and device for as long as something holds them."""
        self.limits = limits_of(device)
        self.is_cpu = self.limits.device_type == "cpu"
        self.is_nvidia = "cl_nv_device_attribute_query" in device.extensions
        """NVIDIA's own compiler, which accepts inline PTX."""
        self.has_float64 = "cl_khr_fp64" in device.extensions
        self.vector_bytes = 4 * max(1, device.native_vector_width_float)
        self.max_allocation = device.max_mem_alloc_size
        self.in_order = not (
            queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
        )
        self.pool = BufferPool(
            self.context, self.max_allocation, device.global_mem_size // _POOL_SHARE
        )
        self.entries: tuple[Entry, ...] | None = None
        self.shelf: Any = None
        """The kernels built so far; see clsize.compute.programs."""
        self.ops_memory: Any = None
        """What clsize.ops remembers about this queue; see clsize.ops.tuning."""

    def check_dtype(self, dtype: np.dtype[Any]) -> None:
        """Raise unless the device can compute in `dtype`."""
        if dtype.char in "dD" and not self.has_float64:
            raise NoFloat64Error(
                f"{dtype.name} needs double precision, which the device {self.device.name!r} "
                f"lacks; use {'float32' if dtype.char == 'd' else 'complex64'}"
            )


class NoFloat64Error(DeviceError, TypeError):
    """The device has no double precision."""


def target_of(queue: cl.CommandQueue) -> Target:
    try:
        target: Target = queue._clsize_target  # type: ignore[attr-defined]
    except AttributeError:
        if not isinstance(queue, cl.CommandQueue):
            raise ArgumentTypeError(
                f"queue must be a pyopencl.CommandQueue, not {type(queue).__name__}"
            ) from None
        target = queue._clsize_target = Target(queue)  # type: ignore[attr-defined]
    return target


def built_in_entries(target: Target) -> tuple[Entry, ...]:
    """What `clsize tune` found for the built-in operations, oldest first. Read once a queue."""
    if target.entries is None:
        recalled = location.load(built_in_key(target.device)) if location.has_store() else ()
        target.entries = tuple(sorted(recalled, key=lambda entry: entry.measured_at))
    return target.entries
