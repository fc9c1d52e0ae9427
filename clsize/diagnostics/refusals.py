"""Layers around the hook that refuse the launches which another device would."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import Any

import pyopencl as cl

from clsize.device.description import limits_of, quirks_of
from clsize.device.driver import IllegalLaunchError
from clsize.device.private import work_group_info
from clsize.diagnostics.launches import as_launch
from clsize.diagnostics.profiles import DeviceProfile
from clsize.diagnostics.sites import call_site
from clsize.launch.hook import Enqueue
from clsize.launch.resolving.inspection import declared_traits
from clsize.model import Launch, LaunchError, Limits, Quirk, Shape, check_launch
from clsize.planning.shapes import largest_divisor_shape

_STATUS = cl.status_code


class RefusedLaunchError(IllegalLaunchError):
    """The emulated device would refuse this launch."""


def locating_errors(profile: DeviceProfile, resolve: Enqueue) -> Enqueue:
    """The planner sees the emulated limits, so it may refuse a launch before `refusing` does."""

    def enqueue_nd_range_kernel(*args: Any, **kwargs: Any) -> cl.Event:
        __tracebackhide__ = True
        try:
            return resolve(*args, **kwargs)
        except RefusedLaunchError as error:
            raise error.with_traceback(None) from None
        except IllegalLaunchError as error:
            raise _refusal(profile, str(error), error.code) from None

    return enqueue_nd_range_kernel


def refusing(profile: DeviceProfile, enqueue: Enqueue) -> Enqueue:
    limits = replace(profile.limits(), max_global_offset=2**64)

    def as_the_device_would(
        queue: Any,
        kernel: Any,
        global_size: Any,
        local_size: Any,
        offset: Any = None,
        wait_for: Any = None,
        g_times_l: bool = False,
        allow_empty_ndrange: bool = False,
    ) -> cl.Event:
        __tracebackhide__ = True
        global_size, local_size, offset = (
            tuple(sizes) if isinstance(sizes, Iterator) else sizes
            for sizes in (global_size, local_size, offset)
        )
        launch = as_launch(global_size, local_size, offset, g_times_l)
        if launch and isinstance(queue, cl.CommandQueue) and isinstance(kernel, cl.Kernel):
            if launch.local_size is None:
                local_size = _drivers_choice(queue.device, kernel, launch.global_size)
                g_times_l = False
                launch = launch._replace(local_size=local_size)
            _check(profile, limits, queue.device, kernel, launch)
        return enqueue(
            queue, kernel, global_size, local_size, offset, wait_for, g_times_l, allow_empty_ndrange
        )

    return as_the_device_would


def _drivers_choice(device: cl.Device, kernel: cl.Kernel, extents: Shape) -> Shape:
    """Left to itself, the real driver would pick by its own limits."""
    required = declared_traits(kernel, device).required_size
    if required:
        return required[: len(extents)]
    return _largest_group(limits_of(device, kernel), extents)


@functools.lru_cache(maxsize=1024)
def _largest_group(limits: Limits, extents: Shape) -> Shape:
    return largest_divisor_shape(limits, extents, limits.max_work_group_size)


def _check(
    profile: DeviceProfile, limits: Limits, device: cl.Device, kernel: cl.Kernel, launch: Launch
) -> None:
    """Only the limits. Whether the size divides the range is left to the real driver."""
    __tracebackhide__ = True
    extents, size, offset = launch
    assert size is not None
    fits_group = prod(size) <= limits.max_work_group_size
    checks = (
        (Launch(extents, None, offset), _STATUS.INVALID_GLOBAL_WORK_SIZE),
        (
            Launch(size, size, (0,) * len(size)),
            _STATUS.INVALID_WORK_ITEM_SIZE if fits_group else _STATUS.INVALID_WORK_GROUP_SIZE,
        ),
    )
    for part, code in checks:
        try:
            check_launch(limits, part)
        except LaunchError as error:
            raise _refusal(profile, f"kernel {kernel.function_name!r}: {error}", code) from None
    used = _local_bytes(kernel, device)
    if profile.local_mem_size and used > profile.local_mem_size:
        fault = f"it uses {used} bytes of local memory, but the limit is {profile.local_mem_size}"
        raise _refusal(
            profile, f"kernel {kernel.function_name!r}: {fault}", _STATUS.OUT_OF_RESOURCES
        )


def _local_bytes(kernel: cl.Kernel, device: cl.Device) -> int:
    stated: int = work_group_info(kernel, cl.kernel_work_group_info.LOCAL_MEM_SIZE, device)
    counts_twice = Quirk.COUNTS_LOCAL_MEMORY_TWICE in quirks_of(device)
    return stated // 2 if counts_twice else stated


def _refusal(profile: DeviceProfile, fault: str, code: Any) -> RefusedLaunchError:
    error = RefusedLaunchError(f"{call_site()}: {profile} would refuse {fault}")
    error.code = code
    return error
