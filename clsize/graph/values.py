"""The operands of a call: arrays, and numbers that travel as kernel arguments."""

from __future__ import annotations

from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from clsize.graph.layouts import Layout, reach
from clsize.model import ArgumentError, ArgumentTypeError, Shape

PYTHON_NUMBERS = frozenset((int, float, complex))
NUMBERS = PYTHON_NUMBERS | {bool} | {np.dtype(code).type for code in "?bhilqBHILQfdFD"}


class RangeError(ArgumentError, OverflowError):
    """A Python number that does not fit the type it must take."""


class Access(IntEnum):
    WRITABLE = 0
    READ_ONLY = 1
    SCALAR = 2
    """It stands for one of NumPy's scalars, whose value never changes."""


class Value:
    """An array: a layout at an offset in some memory. It is the base of `clsize.array.Array`.

    The memory is a device's (`compute.memory.Memory`), or while a call is traced a `Slot` that
    stands for one. The underscores keep these names from the users of that class.
    """

    __slots__ = ("__weakref__", "_access", "_host", "_layout", "_memory", "_offset", "_queue")

    _needs_plain_order = False
    """Whether new results of this class must be in C or Fortran order."""

    _memory: Any
    _layout: Layout
    _offset: int
    """In bytes."""
    _queue: Any
    _access: Access
    _host: Any
    """None, but see `clsize.array.host_arrays`."""

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._layout.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._layout.dtype

    @property
    def strides(self) -> Shape:
        """The bytes from one element to the next along each axis."""
        return self._layout.strides

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._layout.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._layout.size

    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
        return self._layout.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes of all the elements."""
        return self._layout.size * self._layout.dtype.itemsize


V = TypeVar("V", bound=Value)


def assemble(
    kind: type[V],
    queue: Any,
    memory: Any,
    layout: Layout,
    offset: int = 0,
    access: Access = Access.WRITABLE,
) -> V:
    x = object.__new__(kind)
    x._queue = queue
    x._memory = memory
    x._layout = layout
    x._offset = offset
    x._access = access
    x._host = None
    return x


def check_writable(x: Value) -> None:
    if x._access is Access.SCALAR:
        raise ArgumentTypeError("a scalar cannot be written to; asarray makes an array of it")
    if x._access:
        raise ArgumentError("the array is read-only, as a diagonal or broadcast view is in NumPy")


def check_out(out: Any, shape: Shape) -> None:
    """Raise unless this array, of any kind, can take a result of this shape."""
    if out.shape != shape:
        raise ArgumentError(f"out has shape {out.shape}, but the result has shape {shape}")
    if out.size and any(n > 1 and not s for n, s in zip(shape, out.strides, strict=True)):
        raise ArgumentError("out is a broadcast view, whose elements share memory")


class Number(NamedTuple):
    """A number in a traced call. Its value is known only if the call's own code supplied it."""

    dtype: np.dtype[Any]
    python_type: type | None = None
    """That of a Python number, which gives way in promotion."""
    position: int | None = None
    """Among the numbers that the caller gave."""
    constant: Any = None

    shape: Shape = ()
    strides: Shape = ()
    ndim: int = 0

    @staticmethod
    def like(number: Any, position: int | None = None) -> Number:
        kind = type(number)
        constant = number if position is None else None
        return Number(np.dtype(kind), kind if kind in PYTHON_NUMBERS else None, position, constant)

    def astype(self, dtype: np.dtype[Any]) -> Number:
        if self.position is not None:
            return Number(dtype, None, self.position)
        return Number(dtype, constant=converted(self.constant, dtype.type))


def converted(number: Any, kind: Any) -> Any:
    """As this scalar type of NumPy's."""
    if isinstance(number, np.generic):
        return number if type(number) is kind else number.astype(kind)
    if kind is np.bool_ and type(number) is int:
        number = converted(number, np.int64)  # as NumPy's ufuncs do, so that a larger one raises
    try:
        return kind(number)
    except (OverflowError, ValueError):
        raise RangeError(f"{number!r} does not fit {np.dtype(kind)}") from None


class Overlap(IntEnum):
    NONE = 0
    SAME = 1
    """Each element of one is the element of the other with the same index."""
    OTHER = 2


def overlap(a: Value, b: Value) -> Overlap:
    """Whether two arrays may share memory, judged by their bounds.

    A memory's `location` is its allocation and its first byte there, or None for anywhere in it.
    """
    (root_a, start_a), (root_b, start_b) = a._memory.location, b._memory.location
    if root_a != root_b:
        return Overlap.NONE
    own, other = a._layout, b._layout
    if not (own.size and other.size):
        return Overlap.NONE
    if start_a is None or start_b is None:
        return Overlap.OTHER
    start_a, start_b = start_a + a._offset, start_b + b._offset
    is_alike = own.shape == other.shape and own.strides == other.strides
    if start_a == start_b and is_alike and own.dtype == other.dtype:
        return Overlap.SAME
    (low_a, end_a), (low_b, end_b) = byte_bounds(own), byte_bounds(other)
    meet = start_a + low_a < start_b + end_b and start_b + low_b < start_a + end_a
    return Overlap.OTHER if meet else Overlap.NONE


@lru_cache(4096)
def byte_bounds(layout: Layout) -> tuple[int, int]:
    """The first byte and the one past the last, from the first element. It must not be empty."""
    lowest, highest = reach(layout.shape, layout.strides)
    return lowest, highest + layout.dtype.itemsize
