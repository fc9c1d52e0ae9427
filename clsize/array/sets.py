"""The functions whose results have shapes that depend on values. Each waits for its input."""

from typing import Any, NamedTuple

from clsize import ops
from clsize.array import indexing, ufuncs
from clsize.array.array_object import Array
from clsize.array.conversion import allocate_like
from clsize.array.creation import full, ones
from clsize.array.indexing import along_axis
from clsize.array.manipulation import concat
from clsize.array.offsets import INDEX, scatter
from clsize.array.shapes import ravel
from clsize.array.sort_plans import Sort
from clsize.array.sorting import sort_along
from clsize.array.statistics import diff
from clsize.array.wrapping import as_array
from clsize.graph.values import Access
from clsize.graph.views import restrided, with_access
from clsize.model import ArgumentError, NoKernelError

__all__ = [
    "nonzero", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values", "where",
]  # fmt: skip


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
    return indexing.nonzero(as_array(x))


def where(condition: Any, x1: Any = None, x2: Any = None, /) -> Any:
    """`x1` where `condition` is not zero, and `x2` elsewhere. All three broadcast.

    With only the condition it is `nonzero`, as in NumPy. Otherwise it does not wait.
    """
    if (x1 is None) != (x2 is None):
        raise _OneChoiceError("give both x1 and x2, or neither")
    if x1 is None:
        return nonzero(condition)
    if Array not in (type(x1), type(x2)):
        condition = as_array(condition)
    return with_access(ufuncs.where(condition, x1, x2), Access.WRITABLE)


class _OneChoiceError(ArgumentError, NoKernelError):
    """The other choice is missing, or is None, which NumPy takes as an object."""


class _Runs:
    """The runs of equal elements in the sorted, flattened array."""

    def __init__(self, x: Any, with_order: bool, equal_nan: bool = False) -> None:
        """`first` and `inverse` need `with_order`."""
        self.x = x = as_array(x)
        ordered, *order = sort_along(Sort(gives_indices=with_order), 0, ravel(x))
        if with_order:
            (self.order,) = order
        self.is_first = ones(x.size, bool, device=x.device)
        ufuncs.compare("not_equal", ordered[1:], ordered[:-1], self.is_first[1:])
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
        inverse = allocate_like(self.x, self.x.shape, INDEX)
        places = restrided(inverse, self.order.shape, (0,))
        scatter(inverse, places, self.order, ops.cumsum(self.is_first) - 1)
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
