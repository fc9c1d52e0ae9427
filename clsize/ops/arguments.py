"""Checks of the arguments that the operations share, with NumPy's meanings."""

import operator
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache, wraps
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np

from clsize.compute.operands import as_operand, check_out_type
from clsize.model import ArgumentError, ArgumentTypeError, Error, Shape
from clsize.ops.dtypes import DType

Axes = int | tuple[int, ...] | None

_CACHED_JOBS = 1024

_Checked = TypeVar("_Checked")


class AxisError(Error, np.exceptions.AxisError):
    """An axis that the array does not have."""


class RangeError(ArgumentError, OverflowError):
    """A Python number that does not fit the type it must take."""


def cached_check(check: Callable[..., _Checked]) -> Callable[..., _Checked]:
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


def as_axis(axis: Any, allowed: str = "a whole number") -> int:
    """A plain integer. Caches must not see 1.0 or True, which they would take for 1."""
    if type(axis) is int:
        return axis
    if not isinstance(axis, (bool, np.bool_)):
        with suppress(TypeError):
            return operator.index(axis)
    raise ArgumentTypeError(f"axis must be {allowed}, not {axis!r}")


def as_optional_axis(axis: Any) -> int | None:
    return None if axis is None else as_axis(axis, "None or a whole number")


def as_axes(axis: Any) -> Axes:
    if axis is None or type(axis) is int:
        return axis
    allowed = "None, a whole number or a tuple of them"
    if isinstance(axis, tuple):
        return tuple([as_axis(each, allowed) for each in axis])
    return as_axis(axis, allowed)


def one_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise AxisError(axis, rank)
    return axis % rank


def many_axes(axis: Axes, rank: int) -> Shape:
    if axis is None:
        return tuple(range(rank))
    if not isinstance(axis, tuple):
        # NumPy lets 0 and -1 name the axis that a 0-d array lacks.
        return (one_axis(axis, rank or 1),)[:rank]
    axes = sorted(one_axis(each, rank) for each in axis)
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


def shape_of_out(out: Any) -> Shape:
    return () if out is None else as_operand(out).shape


def check_same_kind(result: DType, out: DType) -> None:
    if not np.can_cast(result, out, "same_kind"):
        raise ArgumentTypeError(f"out is {out}, which cannot hold a result of {result}")


def constant(value: Any, dtype: DType) -> np.generic:
    try:
        return dtype.type(value)  # type: ignore[no-any-return]
    except (OverflowError, ValueError):
        raise RangeError(f"{value!r} does not fit {dtype}") from None
