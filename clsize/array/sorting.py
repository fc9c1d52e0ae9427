"""The standard's sorting functions, and the search of a sorted array."""

from math import prod
from typing import Any

import numpy as np

from clsize import ops
from clsize.array.conversion import alike, in_type
from clsize.array.devices import narrowed
from clsize.array.float64_keys import float64_keys, would_lose_digits
from clsize.array.indexing import take
from clsize.array.offsets import INDEX
from clsize.array.shapes import dense, moveaxis, reshape
from clsize.array.walks import add_tasks, has_few_items
from clsize.compute.functions import traced
from clsize.compute.plans import Planner, Start
from clsize.compute.programs import KernelSource
from clsize.graph.nodes import Node
from clsize.graph.tracing import add_node, new
from clsize.graph.values import V, Value
from clsize.model import ArgumentError, ceil_div
from clsize.ops.arguments import as_axis, one_axis
from clsize.ops.dtypes import DType, c_name, part_of
from clsize.ops.memory_order import order_of_copy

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
    x: V, /, axis: int | None = -1, *, descending: bool = False, stable: bool | None = True
) -> Any:
    """The indices that sort each line along `axis`, or the flattened array.

    Equal elements keep their order whatever `stable` says. Complex numbers go by their real parts
    first. A NaN, or a complex number that has one, counts as greater than all others.
    """
    return _argsort(bool(descending), *_with_axis(x if x.ndim else reshape(x, 1), axis))


def sort(
    x: V, /, axis: int | None = -1, *, descending: bool = False, stable: bool | None = True
) -> Any:
    """A copy in the order that `argsort` gives."""
    return _sort(bool(descending), *_with_axis(x, axis))


def _with_axis(x: V, axis: int | None) -> tuple[int, V]:
    x = reshape(x, -1) if axis is None else x
    return one_axis(as_axis(axis or 0), x.ndim), x


@traced("array.sort", options=2)
def _sort(descending: bool, axis: int, x: Value) -> Any:
    moved = moveaxis(x, axis, -1)
    lines = dense(moved)
    result = moveaxis(sort_lines(descending, False, lines)[0], -1, axis)
    # The result lies in memory as `x` does.
    return result if lines is moved else ops.fill(new(x.shape, x.dtype, order_of_copy(x)), result)


@traced("array.argsort", options=2)
def _argsort(descending: bool, axis: int, x: Value) -> Any:
    _, indices = sort_lines(descending, True, dense(moveaxis(x, axis, -1)))
    return dense(moveaxis(indices, -1, axis))


@traced("array.sort", options=2)
def sort_lines(descending: bool, with_indices: bool, lines: Value) -> tuple[Any, ...]:
    """A dense array sorted along its last axis, and if wanted the index of each element in it."""
    types = (lines.dtype, INDEX) if with_indices else (lines.dtype,)
    results = [new(lines.shape, dtype) for dtype in types]
    if lines.size:
        add_node("opaque", descending, [lines], results, _plan_sort)
    return tuple(results)


def _plan_sort(node: Node, planner: Planner) -> None:
    """Runs are sorted, then merged to and fro so that the last merge writes the results."""
    lines, *results = node.views
    length, size = lines.shape[-1], prod(lines.shape)
    rows, widths = (
        size // length,
        [_RUN << k for k in range((ceil_div(length, _RUN) - 1).bit_length())],
    )
    spares = [planner.temporary(size * x.dtype.itemsize) for x in results]
    current, spare = ([*each, None][:2] for each in (results, spares))
    if len(widths) % 2:
        current, spare = spare, current
    sort_runs, merge_runs = (
        _source(name, lines.dtype, node.operation) for name in ("sort_runs", "merge_runs")
    )
    args: Any = lines, Start(lines), *current, rows, length
    add_tasks(planner, sort_runs, rows * ceil_div(length, _RUN), _RUN * size, args)
    for width in widths:
        chunk = min(2 * width, _CPU_CHUNK if has_few_items(planner.target) else _GPU_CHUNK)
        args = *current, *spare, rows, length, width, chunk
        add_tasks(planner, merge_runs, rows * ceil_div(length, chunk), size, args)
        current, spare = spare, current


def searchsorted(x1: Any, x2: Any, /, side: str = "left", sorter: Any = None) -> Any:
    """Where each element of `x2` would go in the ascending vector `x1`.

    Args:
        side: "left" puts an element before its equals, and "right" after them.
        sorter: The indices that sort `x1`, if it is not in order itself.
    """
    if would_lose_digits((x1, x2)):
        x1, x2 = map(float64_keys, (x1, x2))
    x1, x2 = alike((x1, x2))
    if side not in ("left", "right"):
        raise ArgumentError(f"side must be 'left' or 'right', not {side!r}")
    if x1.ndim != 1:
        raise ArgumentError(f"x1 must have one axis, but has shape {x1.shape}")
    if sorter is not None:
        if np.shape(sorter) != x1.shape:
            raise ArgumentError(f"sorter has shape {np.shape(sorter)}, but x1 has {x1.shape}")
        x1 = take(x1, sorter)
    return _searchsorted(side == "right", x1, x2)


@traced("array.searchsorted", options=1)
def _searchsorted(goes_right: bool, x1: Value, x2: Value) -> Any:
    common = np.result_type(x1.dtype, x2.dtype)
    dtype = narrowed(common, x1._queue)
    if dtype != common and dtype.kind == "f":  # uint64 with signed integers, and no float64
        x1, x2, dtype = float64_keys(x1), float64_keys(x2), INDEX
    places = new(x2.shape, INDEX)
    if places.size:
        inputs = [dense(in_type(x, dtype)) for x in (x1, x2)]
        add_node("opaque", goes_right, inputs, [places], _plan_search)
    return places


def _plan_search(node: Node, planner: Planner) -> None:
    line, wanted, places = node.views
    (length,), count = line.shape, prod(wanted.shape)
    args = line, Start(line), length, wanted, Start(wanted), count, places, node.operation
    add_tasks(planner, _source("search", line.dtype), count, count * length.bit_length(), args)
