"""The standard's sorting functions, and the search of a sorted array."""

from typing import Any

import numpy as np

from clsize import ops
from clsize.array.array_object import Array
from clsize.array.conversion import allocate, as_array, as_arrays, asarray
from clsize.array.devices import narrowed
from clsize.array.float64_keys import float64_keys, would_lose_digits
from clsize.array.indexing import along_axis, take
from clsize.array.launching import ArrayCall
from clsize.array.manipulation import moveaxis, reshape
from clsize.array.offsets import INDEX, scaled
from clsize.array.views import dense
from clsize.compute.operation import replayed
from clsize.compute.programs import KernelSource
from clsize.model import ArgumentError, ArgumentTypeError, ceil_div
from clsize.ops.arguments import as_axis, one_axis

_RUN = 16
_CPU_CHUNK, _GPU_CHUNK = 4096, 8

_SORT_RUNS, _MERGE_RUNS, _SEARCH = (
    KernelSource("array/sorting.cl", name, signature, {"RUN": _RUN})
    for name, signature in (
        ("sort_runs", "*q * qq iii"),
        ("merge_runs", "** qqqq"),
        ("search", "*qq *qq * iii"),
    )
)


def argsort(
    x: Any, /, axis: int | None = -1, *, descending: bool = False, stable: bool | None = True
) -> Array:
    """The indices that sort each line along `axis`, or the flattened array.

    Equal elements keep their order whatever `stable` says. NaN counts as the greatest, and complex
    numbers go by their real parts first.
    """
    return _argsort(*_with_axis(x, axis), bool(descending))


def sort(
    x: Any, /, axis: int | None = -1, *, descending: bool = False, stable: bool | None = True
) -> Array:
    """A copy in the order that `argsort` gives."""
    return _sort(*_with_axis(x, axis), bool(descending))


def _with_axis(x: Any, axis: int | None) -> tuple[Array, int]:
    x = reshape(x, -1) if axis is None else as_array(x)
    return x, one_axis(as_axis(axis or 0), x.ndim)


@replayed()
def _sort(x: Array, axis: int, descending: bool) -> Array:
    return in_order(x, _argsort(x, axis, descending), axis)


def in_order(x: Array, order: Array, axis: int = 0) -> Array:
    """As `take_along_axis`, for indices that need no check."""
    return along_axis(x, scaled(order, x, axis), axis)


@replayed()
def _argsort(x: Array, axis: int, descending: bool) -> Array:
    if x.dtype.kind == "c":
        order = _argsort(x.imag, axis, descending)
        return in_order(order, _argsort(in_order(x.real, order, axis), axis, descending), axis)
    if not x.size:
        return allocate(x.device, x.shape, INDEX)
    lines = dense(moveaxis(x, axis, -1))
    length = x.shape[axis]
    rows = x.size // length
    entries = [allocate(x.device, (*lines.shape, 2), INDEX) for _ in range(1 + (length > _RUN))]
    with ArrayCall(lines, *entries) as call:
        own = call.views[0]
        launch = call.grid_for(_SORT_RUNS, rows * ceil_div(length, _RUN), _RUN * x.size)
        how = x.itemsize, ord(x.dtype.kind), descending
        call.run(
            _SORT_RUNS, launch, (own.buffer, own.offset, entries[0]._buffer, rows, length, *how)
        )
        width = _RUN
        while width < length:
            chunk = min(2 * width, _CPU_CHUNK if call.has_few_items else _GPU_CHUNK)
            launch = call.grid_for(_MERGE_RUNS, rows * ceil_div(length, chunk), x.size)
            buffers = [each._buffer for each in entries]
            call.run(_MERGE_RUNS, launch, (*buffers, rows, length, width, chunk))
            entries, width = entries[::-1], 2 * width
    return ops.copy(moveaxis(entries[0][..., 1], -1, axis), "C")


def searchsorted(x1: Any, x2: Any, /, side: str = "left", sorter: Any = None) -> Array:
    """Where each element of `x2` would go in the ascending vector `x1`.

    Args:
        side: "left" puts an element before its equals, and "right" after them.
        sorter: The indices that sort `x1`, if it is not in order itself.
    """
    if would_lose_digits((x1, x2)):
        x1, x2 = map(float64_keys, (x1, x2))
    x1, x2 = as_arrays((x1, x2))
    if side not in ("left", "right"):
        raise ArgumentError(f"side must be 'left' or 'right', not {side!r}")
    if x1.ndim != 1:
        raise ArgumentError(f"x1 must have one axis, but has shape {x1.shape}")
    if "c" in (x1.dtype.kind, x2.dtype.kind):
        raise ArgumentTypeError("searchsorted does not take complex numbers")
    return _searchsorted(x1 if sorter is None else take(x1, sorter), x2, side == "right")


@replayed()
def _searchsorted(x1: Array, x2: Array, goes_right: bool) -> Array:
    dtype = narrowed(np.result_type(x1.dtype, x2.dtype), x1.device)
    places = allocate(x1.device, x2.shape, INDEX)
    with ArrayCall(dense(asarray(x1, dtype)), dense(asarray(x2, dtype)), places) as call:
        if places.size:
            line, wanted, _ = call.views
            launch = call.grid_for(_SEARCH, x2.size, x2.size * x1.size.bit_length())
            args = (line.buffer, line.offset, x1.size, wanted.buffer, wanted.offset, x2.size)
            how = dtype.itemsize, ord(dtype.kind), goes_right
            call.run(_SEARCH, launch, (*args, places._buffer, *how))
    return places
