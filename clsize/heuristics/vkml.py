"""The rule of vkml: start from the fewest groups, and shrink one axis at a time until it fits."""

from bisect import bisect_left
from collections.abc import Iterable
from math import isqrt, prod

from clsize.model import Limits, Shape, as_shape, ceil_div, round_up

__all__ = ["local_size"]


def local_size(limits: Limits, global_size: Iterable[int]) -> Shape:
    """A local size within the limits that needs little padding. It need not divide the range.

    Args:
        limits: The device's or kernel's `Limits`.
        global_size: The range, of one to three axes.

    Raises:
        ValueError, TypeError: The range is not one to three non-negative integers.
    """
    extents = [max(extent, 1) for extent in as_shape(global_size)]
    budget = limits.max_work_group_size
    start = [_even_size(extent, limits.axis_limit(axis)) for axis, extent in enumerate(extents)]
    sizes = _skip_ahead(extents, start, budget)

    def rank(axis: int) -> tuple[int, int, int]:
        proposal = sizes.copy()
        proposal[axis] = _even_size(extents[axis], sizes[axis] - 1)
        waste = sum(map(round_up, extents, proposal))
        return prod(proposal), waste, proposal[axis]

    while prod(sizes) > budget:
        axis = min((axis for axis, size in enumerate(sizes) if size > 1), key=rank)
        smaller = _even_size(extents[axis], sizes[axis] - 1)
        if smaller == sizes[axis] - 1:
            # Every later step of this axis cuts a larger share, so it wins until the end.
            others = prod(sizes) // sizes[axis]
            smaller = _even_size(extents[axis], max(1, budget // others))
        sizes[axis] = smaller
    return tuple(sizes)


def _even_size(extent: int, at_most: int) -> int:
    """The size that the fewest groups of `at_most` need when they share the extent evenly."""
    return ceil_div(extent, ceil_div(extent, at_most))


def _skip_ahead(extents: list[int], sizes: list[int], budget: int) -> list[int]:
    """Sizes that the rule reaches shortly before it ends, computed without the earlier steps.

    The rule always takes the step that cuts the largest share of a size. So for any t it passes
    through the state in which each axis has stepped for as long as its steps cut over 1 / t.
    """

    def state(t: int) -> list[int]:
        return [_step_while(extent, size, t) for extent, size in zip(extents, sizes, strict=True)]

    first_that_fits = bisect_left(
        range(max(sizes) + 1), True, key=lambda t: prod(state(t)) <= budget
    )
    return state(max(first_that_fits - 1, 0))


def _step_while(extent: int, size: int, t: int) -> int:
    """An axis's size after shrinking it for as long as each step cuts more than 1 / t of it."""

    def may_stop(groups: int) -> bool:
        # One more group cuts over extent / (groups * (groups + 1)) - 1 items.
        return (extent - groups * (groups + 1)) * t <= (extent + groups) * (groups + 1)

    groups = bisect_left(range(isqrt(extent) + 1), True, lo=1, key=may_stop)
    size = min(size, ceil_div(extent, groups))
    while size >= t and size > 1:
        smaller = _even_size(extent, size - 1)
        if (size - smaller) * t <= size:
            return size
        size = smaller
    return 1
