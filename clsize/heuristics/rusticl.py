"""The rule of Mesa's rusticl driver: each axis takes the gcd of its extent and the room left."""

from collections.abc import Iterable
from math import gcd, prod

from clsize.model import Limits, Shape, as_shape

__all__ = ["local_size"]


def local_size(limits: Limits, global_size: Iterable[int]) -> Shape:
    """A legal local size that divides the range, as a tuple with one entry for each axis.

    Args:
        limits: The device's or kernel's `Limits`.
        global_size: The range, of one to three axes.

    Raises:
        ValueError, TypeError: The range is not one to three non-negative integers.
    """
    given = as_shape(global_size)
    extents = [max(extent, 1) for extent in (*given, 1, 1)[:3]]
    budget = limits.max_work_group_size
    sizes = []
    for extent, axis_limit in zip(extents, limits.max_work_item_sizes, strict=True):
        sizes.append(gcd(min(budget, axis_limit), extent))
        budget //= sizes[-1]

    total = prod(sizes)
    if budget != 1 and total < limits.subgroup_size:
        for axis, extent in enumerate(extents):
            # The original omits the second test and can exceed the axis limit.
            if extent // sizes[axis] * total < budget and extent <= limits.axis_limit(axis):
                sizes[axis] = extent
                break
    return tuple(sizes[: len(given)])
