"""The standard's sorting functions, and the search of a sorted array."""

from math import prod
from typing import Any

import numpy as np

from clsize.array.conversion import alike, in_type
from clsize.array.devices import narrowed
from clsize.array.float64_keys import float64_keys, would_lose_digits
from clsize.array.indexing import take
from clsize.array.offsets import INDEX
from clsize.array.shapes import dense, moveaxis, reshape
from clsize.array.sort_plans import Sort, order_defines, plan_sort
from clsize.array.walks import add_tasks, has_few_items
from clsize.compute.functions import traced
from clsize.compute.plans import Planner, Start
from clsize.compute.programs import KernelSource
from clsize.graph.nodes import Node
from clsize.graph.tracing import add_node, new
from clsize.graph.values import V, Value
from clsize.model import ArgumentError, ceil_div
from clsize.ops.arguments import as_axis, one_axis
from clsize.ops.memory_order import order_of_copy

_CPU_SEARCHES = 8


def argsort(
    x: V, /, axis: int | None = -1, *, descending: bool = False, stable: bool | None = True
) -> Any:
    """The indices that sort each line along `axis`, or the flattened array.

    Equal elements keep their order whatever `stable` says. Complex numbers go by their real parts
    first. A NaN, or a complex number that has one, counts as greater than all others.
    """
    return _sorted(
        Sort(bool(descending), False, True), *_with_axis(x if x.ndim else reshape(x, 1), axis)
    )[0]


def sort(
    x: V, /, axis: int | None = -1, *, descending: bool = False, stable: bool | None = True
) -> Any:
    """A copy in the order that `argsort` gives."""
    return _sorted(Sort(bool(descending), True, False), *_with_axis(x, axis))[0]


def _with_axis(x: V, axis: int | None) -> tuple[int, V]:
    x = reshape(x, -1) if axis is None else x
    return one_axis(as_axis(axis or 0), x.ndim), x


@traced("array.sort", options=2)
def _sorted(sort: Sort, axis: int, x: Value) -> tuple[Any, ...]:
    """As in NumPy, the values lie in memory as `x` does, and the indices in C order."""
    results = [new(x.shape, x.dtype, order_of_copy(x))] if sort.gives_values else []
    results += [new(x.shape, INDEX)] if sort.gives_indices else []
    if x.size:
        lines, *outputs = (moveaxis(each, axis, -1) for each in (x, *results))
        add_node("opaque", sort, [lines], outputs, plan_sort)
    return tuple(results)


def sort_lines(descending: bool, with_indices: bool, lines: Value) -> Any:
    return _sorted(Sort(descending, True, with_indices), lines.ndim - 1, lines)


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
    searches = _CPU_SEARCHES if has_few_items(planner.target) else 1
    defines = order_defines(line.dtype, planner.queue)
    defines |= {"GOES_RIGHT": node.operation, "SEARCHES": searches}
    source = KernelSource("array/search.cl", "search", "*qq *qq *", defines)
    args = line, Start(line), length, wanted, Start(wanted), count, places
    add_tasks(planner, source, ceil_div(count, searches), count * length.bit_length(), args)
