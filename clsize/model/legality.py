"""The one check that every launch of a plan passes."""

from math import prod

from clsize.model.devices import Limits
from clsize.model.errors import LaunchError
from clsize.model.plans import Launch
from clsize.model.sizes import Shape, divisors


def check_launch(limits: Limits, launch: Launch, required_size: Shape | None = None) -> None:
    """Raise LaunchError, naming the cause, unless the device can run `launch`."""
    global_size, local_size, offset = launch
    if len(offset) != len(global_size):
        raise LaunchError(f"the offset {offset} and the range {global_size} differ in axes")
    last_id = max(start + extent for start, extent in zip(offset, global_size, strict=True))
    if max(last_id, prod(global_size)) >> limits.address_bits:
        raise LaunchError(
            f"the range {global_size} at offset {offset} is too large for a device with "
            f"{limits.address_bits} address bits"
        )
    if max(offset) > limits.max_global_offset:
        raise LaunchError(
            f"the offset {offset} is above {limits.max_global_offset}, the largest for which "
            "this device gives right ids"
        )
    if local_size is not None:
        _check_local_size(limits, global_size, local_size, required_size)


def _check_local_size(
    limits: Limits, global_size: Shape, local_size: Shape, required_size: Shape | None
) -> None:
    if len(local_size) != len(global_size):
        raise LaunchError(f"the local size {local_size} and the range {global_size} differ in axes")
    if required_size and (*local_size, 1, 1)[:3] != required_size:
        raise LaunchError(
            f"the kernel requires the local size {required_size}, not {local_size} "
            f"(the range is {global_size})"
        )
    if max(global_size) > limits.max_global_size:
        raise LaunchError(
            f"the range {global_size} has over {limits.max_global_size} work-items on one axis, "
            "which this device refuses"
        )
    subject = "the required local size" if required_size else "the local size"
    for axis, (extent, size) in enumerate(zip(global_size, local_size, strict=True)):
        limit = limits.axis_limit(axis)
        if not 1 <= size <= limit:
            raise LaunchError(
                f"{subject} {required_size or local_size} is {size} on axis {axis}, "
                f"where the limit is {limit}"
            )
        if extent % size and not limits.non_uniform_groups:
            advice = "" if required_size else f"; {_nearest_divisors(extent, size, limit)}"
            raise LaunchError(
                f"{subject} {required_size or local_size} does not divide the range "
                f"{global_size} on axis {axis}{advice}"
            )
    if prod(local_size) > limits.max_work_group_size:
        raise LaunchError(
            f"{subject} {local_size} makes groups of {prod(local_size)}, "
            f"but the limit is {limits.max_work_group_size}"
        )


def _nearest_divisors(extent: int, size: int, limit: int) -> str:
    legal = divisors(extent, limit)
    below = max(d for d in legal if d < size)
    above = min((d for d in legal if d > size), default=None)
    if above is None:
        return f"the nearest legal size there is {below}"
    return f"the nearest legal sizes there are {below} and {above}"
