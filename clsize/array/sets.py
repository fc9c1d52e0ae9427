"""The functions whose results have shapes that depend on values. Each waits for its input."""

from typing import Any, NamedTuple

import numpy as np

from clsize import ops
from clsize.array import elementwise
from clsize.array.array_object import Array
from clsize.array.conversion import allocate, as_array, as_shape, asarray
from clsize.array.creation import full, ones
from clsize.array.indexing import along_axis
from clsize.array.manipulation import broadcast_to, concat, expand_dims, reshape
from clsize.array.offsets import INDEX, counted, scaled, scatter, where_true
from clsize.array.sorting import searchsorted, sort_lines
from clsize.array.statistics import diff
from clsize.array.views import dense, restrided, with_access
from clsize.compute.arrays import Access
from clsize.model import ArgumentError, ArgumentTypeError
from clsize.ops.arguments import as_axis, one_axis


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def nonzero(x: Any, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero, in C order."""
    x = as_array(x)
    if not x.ndim:
        raise ArgumentError("an array with no axes has no indices")
    units = [tuple(int(k == axis) for k in range(x.ndim)) for axis in range(x.ndim)]
    return tuple(where_true(x if x.dtype.kind == "b" else elementwise.not_equal(x, 0), *units))


def where(condition: Any, x1: Any = None, x2: Any = None, /) -> Any:
    """`x1` where `condition` is not zero, and `x2` elsewhere. All three broadcast.

    With only the condition it is `nonzero`, as in NumPy. Otherwise it does not wait.
    """
    if (x1 is None) != (x2 is None):
        raise ArgumentError("give both x1 and x2, or neither")
    if x1 is None:
        return nonzero(condition)
    return with_access(elementwise.where(condition, x1, x2), Access.WRITABLE)


def repeat(x: Any, repeats: Any, /, axis: int | None = None) -> Array:
    """Each element along `axis`, or of the flattened array, `repeats` times over.

    `repeats` is one number, which needs no wait, or an integer array with one for each element.
    """
    x = reshape(x, -1) if axis is None else as_array(x)
    axis = one_axis(as_axis(axis or 0), x.ndim)
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if isinstance(repeats, (int, np.integer)):
        (count,) = as_shape(repeats)
        spread = broadcast_to(expand_dims(x, axis + 1), (*before, length, count, *after))
        return reshape(spread, (*before, length * count, *after), copy=True)
    counts = asarray(repeats, device=x.device)
    if counts.dtype.kind not in "biu" and counts.size:
        raise ArgumentTypeError(f"repeats must be integers, not {counts.dtype}")
    counts = broadcast_to(asarray(counts, INDEX), (length,))
    ends = ops.cumsum(counts)
    if length and min(int(ops.min(counts)), int(ops.min(ends))) < 0:
        raise ArgumentError("repeats must not be negative, and their sum must fit 64 bits")
    sources = searchsorted(ends, counted(x.device, int(ends[-1]) if length else 0), side="right")
    offsets = reshape(scaled(sources, x, axis), (sources.size, *[1] * len(after)))
    return along_axis(x, offsets, axis)


class _Runs:
    """The runs of equal elements in the sorted, flattened array."""

    def __init__(self, x: Any, with_order: bool, equal_nan: bool = False) -> None:
        """`first` and `inverse` need `with_order`."""
        self.x = x = as_array(x)
        ordered, *order = sort_lines(dense(reshape(x, -1)), False, with_order)
        if with_order:
            (self.order,) = order
        self.is_first = ones(x.size, bool, device=x.device)
        elementwise.not_equal(ordered[1:], ordered[:-1], self.is_first[1:])
        if equal_nan and x.dtype.kind in "fc":
            is_number = ordered == ordered
            self.is_first[1:] &= is_number[1:] | is_number[:-1]
        (self.starts,) = nonzero(self.is_first)
        self.values = along_axis(ordered, self.starts, 0)

    def first(self) -> Array:
        return along_axis(self.order, self.starts, 0)

    def counts(self) -> Array:
        return diff(concat((self.starts, full(1, self.x.size, device=self.x.device))))

    def inverse(self) -> Array:
        inverse = allocate(self.x.device, self.x.shape, INDEX)
        scatter(
            restrided(inverse, self.order.shape, (0,)), self.order, ops.cumsum(self.is_first) - 1
        )
        return inverse


def unique(
    x: Any, /, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    """As NumPy's: the different elements, and the chosen parts of `unique_all`. NaNs are one."""
    runs = _Runs(x, bool(return_index or return_inverse), equal_nan=True)
    parts = (return_index, runs.first), (return_inverse, runs.inverse), (return_counts, runs.counts)
    chosen = [part() for is_wanted, part in parts if is_wanted]
    return (runs.values, *chosen) if chosen else runs.values


def unique_values(x: Any, /) -> Array:
    """The different elements, in ascending order. No NaN equals another."""
    return _Runs(x, with_order=False).values


def unique_counts(x: Any, /) -> UniqueCountsResult:
    """The `unique_values`, and how often each occurs."""
    runs = _Runs(x, with_order=False)
    return UniqueCountsResult(runs.values, runs.counts())


def unique_inverse(x: Any, /) -> UniqueInverseResult:
    """The `unique_values`, and for each element of `x` its index among them."""
    runs = _Runs(x, with_order=True)
    return UniqueInverseResult(runs.values, runs.inverse())


def unique_all(x: Any, /) -> UniqueAllResult:
    """The `unique_values`, where each first occurs in C order, the inverse and the counts."""
    runs = _Runs(x, with_order=True)
    return UniqueAllResult(runs.values, runs.first(), runs.inverse(), runs.counts())
