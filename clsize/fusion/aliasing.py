"""Which elements two views of one slot share."""

from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from clsize.graph.layouts import reach
from clsize.graph.nodes import View
from clsize.model import Shape

Index = tuple[tuple[int, Shape], ...]
"""For each axis of one view, its index as a constant and a factor for each axis of another."""

_CACHED = 1 << 14
_MOST_WORK = 2000  # for NumPy's exact test; a harder case counts as an overlap
_ORIGIN = 1 << 50
_EVERYTHING = 1 << 48


def anywhere(slot: int) -> View:
    """Stands for an access whose places depend on values."""
    return View(slot, -_EVERYTHING, (2 * _EVERYTHING,), (1,), np.dtype(np.uint8))


def is_anywhere(view: View) -> bool:
    return view.offset == -_EVERYTHING


def overlap(a: View, b: View) -> bool:
    return a.slot == b.slot and (a == b or _overlap(a, b))


@lru_cache(_CACHED)
def _overlap(a: View, b: View) -> bool:
    if 0 in a.shape or 0 in b.shape:
        return False
    (low_a, end_a), (low_b, end_b) = _bounds(a), _bounds(b)
    if end_a <= low_b or end_b <= low_a:
        return False
    try:
        return bool(np.shares_memory(_model(a), _model(b), _MOST_WORK))  # type: ignore[arg-type]
    except (np.exceptions.TooHardError, OverflowError, ValueError):
        return True


def _bounds(view: View) -> tuple[int, int]:
    (lowest, highest), size = reach(view.shape, view.strides), view.dtype.itemsize
    return (view.offset + lowest) * size, (view.offset + highest + 1) * size


def _model(view: View) -> Any:
    """An array at a made-up address, whose elements nothing reads."""
    size, axes = view.dtype.itemsize, [x for x in zip(view.shape, view.strides) if x[1]]  # noqa: B905
    interface = {
        "version": 3,
        "typestr": f"|V{size}",
        "data": (_ORIGIN + view.offset * size, True),
        "shape": tuple(extent for extent, _ in axes),
        "strides": tuple(stride * size for _, stride in axes),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def inner_part(view: View, axes: Shape) -> View:
    """What one point of a domain on these axes sees of a view."""
    shape = tuple(1 if k in axes else extent for k, extent in enumerate(view.shape))
    return view._replace(shape=shape)


@lru_cache(_CACHED)
def crosses(a: View, axes_a: Shape, b: View, axes_b: Shape) -> bool:
    """Whether different points of a domain share an element. It lies on these axes of each view."""
    if not overlap(a, b):
        return False
    if is_anywhere(a) or is_anywhere(b) or a.dtype != b.dtype:
        return True
    domain = [(a.shape[k], a.strides[k]) for k in axes_a]
    if [stride for _, stride in domain] != [b.strides[k] for k in axes_b]:
        return True
    own, other = inner_part(a, axes_a), inner_part(b, axes_b)
    for k, (extent, stride) in enumerate(domain):
        # All differences between two points that first differ on this axis.
        rest = domain[k + 1 :]
        lowest = own.offset - sum((n - 1) * step for n, step in rest)
        shape = (*own.shape, extent - 1, *(2 * n - 1 for n, _ in rest))
        for step in (stride, -stride):
            strides = (*own.strides, step, *(each for _, each in rest))
            if overlap(View(a.slot, lowest + step, shape, strides, a.dtype), other):
                return True
    return False


@lru_cache(_CACHED)
def index_in(read: View, written: View) -> Index | None:
    """Where each element of `read` is in `written`. None unless all are, in an affine way."""
    if read.slot != written.slot or read.dtype != written.dtype or is_anywhere(written):
        return None
    if 0 in written.shape:
        return None
    order = [k for k, extent in enumerate(written.shape) if extent > 1]
    order.sort(key=lambda k: -abs(written.strides[k]))
    if not all(written.strides[k] for k in order):
        return None
    rest = [read.offset - written.offset - reach(written.shape, written.strides)[0]]
    rest += [stride * (extent > 1) for extent, stride in zip(read.shape, read.strides, strict=True)]
    index: list[tuple[int, Shape]] = [(0, (0,) * len(read.shape))] * len(written.shape)
    for k in order:
        step, last = abs(written.strides[k]), written.shape[k] - 1
        start, *factors = digits = [abs(x) // step * (1 if x > 0 else -1) for x in rest]
        rest = [x - digit * step for x, digit in zip(rest, digits, strict=True)]
        lowest, highest = reach(read.shape, factors)
        if start + lowest < 0 or start + highest > last:
            return None
        is_forward = written.strides[k] > 0
        index[k] = (
            (start, tuple(factors)) if is_forward else (last - start, tuple(-x for x in factors))
        )
    return None if any(rest) else tuple(index)


def identity_index(rank: int) -> Index:
    return tuple((0, tuple(int(j == k) for j in range(rank))) for k in range(rank))


def through(offset: int, strides: Shape, index: Index, rank: int) -> tuple[int, Shape]:
    """An affine function of one view's axes, as one of the `rank` axes that `index` maps there."""
    pairs = [*zip(strides, index, strict=True)]
    offset += sum(stride * start for stride, (start, _) in pairs)
    return offset, tuple(sum(s * factors[j] for s, (_, factors) in pairs) for j in range(rank))
