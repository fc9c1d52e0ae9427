"""Checks of the arguments that the operations share, with NumPy's meanings."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np

from clsize.model import ArgumentError, ArgumentTypeError, Error, Shape
from clsize.ops.dtypes import DType
from clsize.runtime.arrays import check_out_type

_CACHED_JOBS = 1024

_Checked = TypeVar("_Checked")


class AxisError(Error, np.exceptions.AxisError):
    """An axis that the array does not have."""


class RangeError(ArgumentError, OverflowError):
    """A Python number that does not fit the type it must take."""


def remembered(check: Callable[..., _Checked]) -> Callable[..., _Checked]:
    """Cache a check. An argument that cannot be hashed goes through to be refused by name."""
    cached = lru_cache(_CACHED_JOBS, typed=True)(check)

    @wraps(check)
    def checked(*args: Hashable) -> _Checked:
        try:
            return cached(*args)
        except TypeError as error:
            if isinstance(error, Error):
                raise
        return check(*args)

    return checked


def one_axis(axis: Any, rank: int, allowed: str = "a whole number") -> int:
    try:
        if isinstance(axis, bool):
            raise TypeError
        number = operator.index(axis)
    except TypeError:
        raise ArgumentTypeError(f"axis must be {allowed}, not {axis!r}") from None
    if not -rank <= number < rank:
        raise AxisError(number, rank)
    return number % rank


def many_axes(axis: Any, rank: int) -> Shape:
    allowed = "None, a whole number or a tuple of them"
    if axis is None:
        return tuple(range(rank))
    if not isinstance(axis, tuple):
        # NumPy lets 0 and -1 name the axis that a 0-d array lacks.
        return (one_axis(axis, rank or 1, allowed),)[:rank]
    axes = sorted(one_axis(each, rank, allowed) for each in axis)
    if len(set(axes)) < len(axes):
        raise ArgumentError(f"axis {axis} names an axis twice")
    return tuple(axes)


def broadcast(*shapes: Shape) -> Shape:
    """As numpy.broadcast_shapes, which stops at 32 axes."""
    result: list[int] = []
    for extents in zip_longest(*map(reversed, shapes), fillvalue=1):
        stretched = set(extents) - {1} or {1}
        if len(stretched) > 1:
            listed = " and ".join(map(str, shapes))
            raise ArgumentError(f"the shapes {listed} cannot be broadcast together")
        result += stretched
    return tuple(reversed(result))


def dtype_of_out(out: Any) -> DType | None:
    if out is None:
        return None
    check_out_type(out)
    return out.dtype  # type: ignore[no-any-return]


def check_same_kind(result: DType, out: DType) -> None:
    if not np.can_cast(result, out, "same_kind"):
        raise ArgumentTypeError(f"out is {out}, which cannot hold a result of {result}")


def constant(value: Any, dtype: DType) -> np.generic:
    try:
        return dtype.type(value)  # type: ignore[no-any-return]
    except (OverflowError, ValueError):
        raise RangeError(f"{value!r} does not fit {dtype}") from None
