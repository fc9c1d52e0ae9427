"""Counts and shapes: their arithmetic, and checking those that users pass."""

import operator
from math import isqrt
from typing import Any

from clsize.model.errors import ArgumentTypeError, LaunchError

Shape = tuple[int, ...]


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def divisors(extent: int, limit: int) -> list[int]:
    """The divisors of a positive `extent` that are at most `limit`, in rising order."""
    small = [d for d in range(1, min(limit, isqrt(extent)) + 1) if extent % d == 0]
    return small + [extent // d for d in reversed(small) if d < extent // d <= limit]


def power_of_two_below(value: int) -> int:
    """The largest power of two that is no larger than `value`, and at least 1."""
    return 1 << max(value.bit_length() - 1, 0)


def power_of_two_over(value: int) -> int:
    """The smallest power of two that is no smaller than `value`."""
    return 1 << (max(value, 1) - 1).bit_length()


def as_count(value: Any, what: str, minimum: int = 0) -> int:
    """`value` as a plain integer of at least `minimum`; errors call it `what`."""
    try:
        count = operator.index(value)
    except TypeError:
        raise ArgumentTypeError(f"{what} must be a whole number, not {value!r}") from None
    if count < minimum:
        bound = f"be at least {minimum}" if minimum else "not be negative"
        raise LaunchError(f"{what} must {bound}, but is {count}")
    return count


def as_shape(sizes: Any, what: str = "the range", minimum: int = 0) -> Shape:
    """One to three counts, from any iterable, as a tuple of plain integers."""
    try:
        entries = tuple(sizes)
    except TypeError:
        raise ArgumentTypeError(
            f"{what} must be a sequence of whole numbers such as (1024,), not {sizes!r}"
        ) from None
    if not 1 <= len(entries) <= 3:
        raise LaunchError(f"{what} has {len(entries)} axes; OpenCL allows 1 to 3")
    return tuple(
        as_count(entry, f"axis {axis} of {what}", minimum) for axis, entry in enumerate(entries)
    )


def format_shape(shape: Shape) -> str:
    return " x ".join(str(size) for size in shape)
