"""Refuses the launches which another device would."""

import functools
from dataclasses import replace
from math import prod

import pyopencl as cl

from clsize.device.description import limits_of, quirks_of
from clsize.device.driver import IllegalLaunchError, launch_errors
from clsize.device.observing import Submission
from clsize.device.private import work_group_info
from clsize.device.routes import DirectRoute
from clsize.diagnostics.profiles import DeviceProfile
from clsize.diagnostics.sites import call_site
from clsize.launch.resolving.inspection import declared_traits
from clsize.model import Launch, LaunchError, Limits, Plan, Quirk, Shape, check_launch
from clsize.planning.shapes import largest_divisor_shape

_STATUS = cl.status_code


def hold_to(profile: DeviceProfile, launch: Submission) -> None:
    """Raise as the device would, and choose as its driver might where the local size is None."""
    kernel, device = launch.kernel, launch.queue.device
    route = launch.route
    parts = route.launches()
    if parts and parts[0].local_size is None:
        parts = (parts[0]._replace(local_size=_drivers_choice(device, kernel, parts[0][0])),)
        launch.route = DirectRoute(Plan(parts, route.plan.reason), None)
    limits = _limits(profile)
    for extents, size, offset in parts:
        assert size is not None
        with launch_errors(kernel, _STATUS.INVALID_GLOBAL_WORK_SIZE):
            check_launch(limits, Launch(extents, None, offset))
        # Only the limits. Whether the size divides the range is left to the real driver.
        fits = prod(size) <= limits.max_work_group_size
        code = _STATUS.INVALID_WORK_ITEM_SIZE if fits else _STATUS.INVALID_WORK_GROUP_SIZE
        with launch_errors(kernel, code):
            check_launch(limits, Launch(size, size, (0,) * len(size)))
    if parts and (most := profile.local_mem_size) and (used := _local_bytes(kernel, device)) > most:
        with launch_errors(kernel, _STATUS.OUT_OF_RESOURCES):
            raise LaunchError(f"it uses {used} bytes of local memory, but the limit is {most}")


def located(profile: DeviceProfile, error: IllegalLaunchError) -> IllegalLaunchError:
    return IllegalLaunchError(f"{call_site()}: {profile} would refuse {error}", error.code)


@functools.cache
def _limits(profile: DeviceProfile) -> Limits:
    return replace(profile.limits(), max_global_offset=2**64)


def _drivers_choice(device: cl.Device, kernel: cl.Kernel, extents: Shape) -> Shape:
    """Left to itself, the real driver would pick by its own limits."""
    required = declared_traits(kernel, device).required_size
    if required:
        return required[: len(extents)]
    return _largest_group(limits_of(device, kernel), extents)


@functools.lru_cache(maxsize=1024)
def _largest_group(limits: Limits, extents: Shape) -> Shape:
    return largest_divisor_shape(limits, extents, limits.max_work_group_size)


def _local_bytes(kernel: cl.Kernel, device: cl.Device) -> int:
    stated: int = work_group_info(kernel, cl.kernel_work_group_info.LOCAL_MEM_SIZE, device)
    counts_twice = Quirk.COUNTS_LOCAL_MEMORY_TWICE in quirks_of(device)
    return stated // 2 if counts_twice else stated
