"""The rule of cubek: fold a group count that outgrows one axis into the next."""

from collections.abc import Iterable

from clsize.model import LaunchError, as_count, as_shape, ceil_div

__all__ = ["spread"]


def spread(max_group_counts: Iterable[int], groups: int) -> tuple[int, int, int]:
    """Group counts for three axes. Their product can exceed `groups`, so kernels must check.

    Args:
        max_group_counts: The most groups on each axis, as in `Limits`.
        groups: The number of groups needed.

    Raises:
        ValueError, TypeError: A count is invalid, or the groups do not fit in three axes.
    """
    limits = (*as_shape(max_group_counts, "max_group_counts", 1), 1, 1)[:3]
    counts = [as_count(groups, "groups"), 1, 1]
    for axis in (0, 1):
        while counts[axis] > limits[axis]:
            counts[axis] = ceil_div(counts[axis], 2)
            counts[axis + 1] *= 2
    x, y, z = counts
    if z > limits[2]:
        raise LaunchError(f"{groups} groups cannot be spread over a grid of at most {limits}")
    return x, y, z
