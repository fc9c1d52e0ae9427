"""What the built-in operations keep for each queue: its device, memory, kernels and plans."""

import os
from collections.abc import Callable, Hashable
from dataclasses import replace
from math import prod
from typing import Any, TypeVar

import numpy as np
import pyopencl as cl

from clsize.compute.backlog import Backlog
from clsize.compute.flags import FailureFlags
from clsize.compute.pool import BufferPool
from clsize.compute.programs import Kernel, KernelSource, programs_of
from clsize.compute.tuned import TunedDevice, with_figures
from clsize.device.bounded import BoundedDict
from clsize.device.description import describe
from clsize.device.state import part_of
from clsize.device.store_keys import built_in_key
from clsize.model import ArgumentError, DeviceError, Launch, Quirk
from clsize.tuning import location

_POOL_SHARE = 8  # the pool holds at most one part in this many of the device's memory
_CACHED_CALLS = 8192  # about 4 KB each; a loop over a triangle has new shapes in every trip
_CACHED_SEGMENTS = 128

_Planned = TypeVar("_Planned")


class NoFloat64Error(DeviceError, TypeError):
    """The device has no double precision."""


class AllocationError(DeviceError, MemoryError):
    """An array is larger than the device can hold in one buffer."""


class Target:
    """It lives on the queue object, so it must not refer back to the queue."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        device, self.context = queue.device, queue.context
        entries = location.load(built_in_key(device)) if location.has_store() else ()
        oldest_first = tuple(sorted(entries, key=lambda entry: entry.measured_at))
        described = with_figures(describe(device), oldest_first)
        self.shares_host_memory = described.limits.device_type == "cpu"
        # llvmpipe works on copies, and a driver with a second device moves buffers between them.
        self.works_in_host_memory = (
            self.shares_host_memory
            and Quirk.ENDS_LONG_LOOPS not in described.quirks
            and all(each.type == device.type for each in self.context.devices)
        )
        self.max_allocation = device.max_mem_alloc_size
        self.max_argument_bytes = device.max_parameter_size
        self.in_order = not (
            queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
        )
        capacity = device.global_mem_size // _POOL_SHARE
        self.home = object()
        """Stands for the queue in the memory that only it has used, if it is in order."""
        self.backlog, home = Backlog(), self.home if self.in_order else None
        self.pool = BufferPool(self.context, self.backlog, self.max_allocation, capacity, home)
        # PyOpenCL records no event for a read, so only a queue's order can protect a pooled result
        # that is dropped while a kernel still reads it.
        self.take_result = self.pool.take if self.in_order else self.pool.take_unpooled
        self.small_launches = 0
        """Of `clsize.array`, since its last large call."""
        self.flags = FailureFlags(self.context)
        self.programs = programs_of(self.context, device)
        self.plan_for(described)

    def plan_for(self, device: TunedDevice) -> None:
        """Drop all plans, and make later ones for `device`."""
        self.device = device
        is_allowed = self.works_in_host_memory and self.in_order and host_mode() == "auto"
        self.takes_small_calls = is_allowed and device.has_float64
        """Whether `clsize.array` gives NumPy the calls that are too small to repay a launch."""
        self.plans: BoundedDict[Hashable, Any] = BoundedDict(_CACHED_CALLS)
        self.batch_classes: BoundedDict[Hashable, Any] = BoundedDict(_CACHED_CALLS)
        self.graphs: BoundedDict[Hashable, Any] = BoundedDict(_CACHED_CALLS)
        self.segments: BoundedDict[Hashable, Any] = BoundedDict(_CACHED_SEGMENTS)
        """These two are for `jit`."""

    def build_to_fit(
        self, plan: Callable[[TunedDevice], tuple[KernelSource, Launch, _Planned]]
    ) -> tuple[Kernel, _Planned]:
        """The kernel that `plan` names, and the rest of what it planned.

        A kernel's own group limit is known only once it is built. If the launch is over that
        limit, it is planned again under it.
        """
        device = self.device
        while True:
            source, launch, planned = plan(device)
            kernel = self.programs.kernel(source)
            allowed = kernel.limits.max_work_group_size
            if prod(launch.local_size or ()) <= allowed:
                return kernel, planned
            device = replace(device, limits=replace(device.limits, max_work_group_size=allowed))

    def check_size(self, nbytes: int) -> None:
        if nbytes > self.max_allocation:
            raise AllocationError(
                f"an array of {nbytes:,} bytes is over the {self.max_allocation:,} that "
                f"{self.device.name!r} allows in one buffer"
            )

    def check_dtype(self, dtype: np.dtype[Any]) -> None:
        """Raise unless the device can compute in `dtype`."""
        if dtype.char in "dD" and not self.device.has_float64:
            raise NoFloat64Error(
                f"{dtype.name} needs double precision, which the device {self.device.name!r} "
                f"lacks; use {'float32' if dtype.char == 'd' else 'complex64'}"
            )


def host_mode() -> str:
    mode = os.environ.get("CLSIZE_HOST", "").strip().lower() or "auto"
    if mode not in ("auto", "never"):
        raise ArgumentError(f"CLSIZE_HOST is {mode!r}; choose from auto, never")
    return mode


def target_of(queue: cl.CommandQueue) -> Target:
    try:  # every small call comes here
        return queue._clsize.parts[Target]  # type: ignore[attr-defined,no-any-return]
    except (AttributeError, KeyError):
        return part_of(queue, Target)
