"""The standard's sorting functions, and the search of a sorted array."""

from typing import Any

import numpy as np

from clsize import ops
from clsize.array.array_object import Array
from clsize.array.conversion import allocate, as_array, as_arrays, asarray
from clsize.array.creation import empty_like
from clsize.array.devices import narrowed
from clsize.array.float64_keys import float64_keys, would_lose_digits
from clsize.array.indexing import take
from clsize.array.launching import ArrayCall
from clsize.array.manipulation import moveaxis, reshape
from clsize.array.offsets import INDEX
from clsize.array.views import dense
from clsize.compute.operation import replayed
from clsize.compute.programs import KernelSource
from clsize.model import ArgumentError, ceil_div
from clsize.ops.arguments import as_axis, one_axis
from clsize.ops.dtypes import DType, c_name, part_of

_RUN = 16
_CPU_CHUNK, _GPU_CHUNK = 4096, 8

_SIGNATURES = {"sort_runs": "*q ** qq", "merge_runs": "** ** qqqq", "search": "*qq *qq * i"}


def _source(kernel: str, dtype: DType, descending: bool = False) -> KernelSource:
    part = c_name(np.dtype(f"u{part_of(dtype).itemsize}"))
    defines = {
        "PART": part,
        "ELEMENT": f"{part}2" if dtype.kind == "c" else part,
        "KIND": f"'{dtype.kind}'",
        "DESCENDING": descending,
        "RUN": _RUN,
    }
    return KernelSource("array/sorting.cl", kernel, _SIGNATURES[kernel], defines)


def argsort(
    x: Any, /, axis: int | None = -1, *, descending: bool = False, stable: bool | None = True
) -> Array:
    """The indices that sort each line along `axis`, or the flattened array.

    Equal elements keep their order whatever `stable` says. Complex numbers go by their real parts
    first. A NaN, or a complex number that has one, counts as greater than all others.
    """
    x = as_array(x)
    return _argsort(*_with_axis(x if x.ndim else reshape(x, 1), axis), bool(descending))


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
    moved = moveaxis(x, axis, -1)
    lines = dense(moved)
    result = moveaxis(sort_lines(lines, descending, with_indices=False)[0], -1, axis)
    # The result lies in memory as `x` does.
    return result if lines is moved else ops.fill(empty_like(x), result)


@replayed()
def _argsort(x: Array, axis: int, descending: bool) -> Array:
    _, indices = sort_lines(dense(moveaxis(x, axis, -1)), descending, with_indices=True)
    return dense(moveaxis(indices, -1, axis))


@replayed()
def sort_lines(lines: Array, descending: bool, with_indices: bool) -> tuple[Array, ...]:
    """A dense array sorted along its last axis, and if wanted the index of each element in it."""
    types = (lines.dtype, INDEX) if with_indices else (lines.dtype,)
    current = [allocate(lines.device, lines.shape, dtype) for dtype in types]
    if not lines.size:
        return tuple(current)
    length = lines.shape[-1]
    rows = lines.size // length
    spare = [allocate(lines.device, lines.shape, dtype) for dtype in types if length > _RUN]
    sort_runs, merge_runs = (
        _source(k, lines.dtype, descending) for k in ("sort_runs", "merge_runs")
    )
    with ArrayCall(lines, *current, *spare) as call:
        own = call.views[0]
        launch = call.grid_for(sort_runs, rows * ceil_div(length, _RUN), _RUN * lines.size)
        call.run(sort_runs, launch, (own.buffer, own.offset, *_buffers(current), rows, length))
        width = _RUN
        while width < length:
            chunk = min(2 * width, _CPU_CHUNK if call.has_few_items else _GPU_CHUNK)
            launch = call.grid_for(merge_runs, rows * ceil_div(length, chunk), lines.size)
            buffers = (*_buffers(current), *_buffers(spare))
            call.run(merge_runs, launch, (*buffers, rows, length, width, chunk))
            current, spare, width = spare, current, 2 * width
    return tuple(current)


def _buffers(arrays: list[Array]) -> tuple[Any, Any]:
    """Those of the elements and of the indices, which may be missing."""
    return arrays[0]._buffer, arrays[1]._buffer if len(arrays) > 1 else None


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
    if sorter is not None:
        if np.shape(sorter) != x1.shape:
            raise ArgumentError(f"sorter has shape {np.shape(sorter)}, but x1 has {x1.shape}")
        x1 = take(x1, sorter)
    return _searchsorted(x1, x2, side == "right")


@replayed()
def _searchsorted(x1: Array, x2: Array, goes_right: bool) -> Array:
    common = np.result_type(x1.dtype, x2.dtype)
    dtype = narrowed(common, x1.device)
    if dtype != common and dtype.kind == "f":  # uint64 with signed integers, and no float64
        x1, x2, dtype = float64_keys(x1), float64_keys(x2), INDEX
    search = _source("search", dtype)
    places = allocate(x1.device, x2.shape, INDEX)
    with ArrayCall(dense(asarray(x1, dtype)), dense(asarray(x2, dtype)), places) as call:
        if places.size:
            line, wanted, _ = call.views
            launch = call.grid_for(search, x2.size, x2.size * x1.size.bit_length())
            args = (line.buffer, line.offset, x1.size, wanted.buffer, wanted.offset, x2.size)
            call.run(search, launch, (*args, places._buffer, goes_right))
    return places
