"""Checks of the arguments that the operations share, with NumPy's meanings."""

import operator
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import numpy as np

from clsize.model import ArgumentError, ArgumentTypeError, Error, Shape
from clsize.ops.dtypes import DType, supported

Axes = int | tuple[int, ...] | None


class AxisError(Error, np.exceptions.AxisError):
    """An axis that the array does not have."""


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
    return None if out is None else supported(out.dtype, "out's type")


def check_same_kind(result: DType, out: DType) -> None:
    if not np.can_cast(result, out, "same_kind"):
        raise ArgumentTypeError(f"out is {out}, which cannot hold a result of {result}")
