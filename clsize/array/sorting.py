"""Sorts and partitions along an axis, and the search of a sorted array."""

from functools import partial
from math import inf, prod
from typing import Any

import numpy as np

from clsize.array import host
from clsize.array.conversion import alike, in_type
from clsize.array.devices import narrowed
from clsize.array.float64_keys import float64_keys, would_lose_digits
from clsize.array.host_sorts import sort_on_host
from clsize.array.indexing import take
from clsize.array.offsets import INDEX
from clsize.array.shapes import dense, moveaxis, reshape
from clsize.array.sort_plans import Sort, lane_count, longest_in_lanes, order_defines, plan_sort
from clsize.array.walks import add_tasks, has_few_items
from clsize.compute.functions import traced
from clsize.compute.plans import Planner, Start
from clsize.compute.programs import KernelSource
from clsize.compute.targets import target_of
from clsize.graph.nodes import Node
from clsize.graph.tracing import add_node, new
from clsize.graph.values import V, Value
from clsize.model import ArgumentError, ArgumentTypeError, NoKernelError, ceil_div
from clsize.ops.arguments import as_axis, one_axis
from clsize.ops.memory_order import order_of_copy

_CPU_SEARCHES = 8
_LONGEST_CPU_PARTITION = 256


def argsort(
    x: V, /, axis: int | None = -1, *, descending: bool = False, stable: bool | None = True
) -> Any:
    """The indices that sort each line along `axis`, or the flattened array.

    Equal elements keep their order whatever `stable` says. Complex numbers go by their real parts
    first. A NaN, or a complex number that has one, counts as greater than all others.
    """
    x = x if x.ndim else reshape(x, 1)
    return sort_along(Sort(bool(descending), gives_values=False), *_with_axis(x, axis))[0]


def sort(
    x: V, /, axis: int | None = -1, *, descending: bool = False, stable: bool | None = True
) -> Any:
    """A copy in the order that `argsort` gives."""
    return sort_along(Sort(bool(descending), gives_indices=False), *_with_axis(x, axis))[0]


def partition(x: V, /, kth: Any, axis: int | None = -1) -> Any:
    """A copy in which the places `kth` hold what `sort` puts there, with nothing greater before
    them and nothing less after. As in NumPy, the order is otherwise open."""
    _check_partition(kth, *_with_axis(x, axis))
    return sort(x, axis)


def argpartition(x: V, /, kth: Any, axis: int | None = -1) -> Any:
    """Indices that `partition` each line along `axis`."""
    _check_partition(kth, *_with_axis(x if x.ndim else reshape(x, 1), axis))
    return argsort(x, axis)


def _check_partition(kth: Any, axis: int, x: Value) -> None:
    places, length = np.asarray(kth), x.shape[axis]
    if places.dtype.kind == "b" or places.ndim > 1:
        raise ArgumentError(f"kth must be an integer or a list of them, not {kth!r}")
    if places.dtype.kind not in "iu":
        raise ArgumentTypeError(f"kth must be integers, not {places.dtype}")
    if x.size and ((places < -length) | (places >= length)).any():
        raise ArgumentError(f"kth={places} is out of bounds for an axis of length {length}")
    if _suits_host(x, axis, _LONGEST_CPU_PARTITION):
        raise NoKernelError("NumPy partitions long rows faster than a CPU's kernel sorts them")


def _with_axis(x: V, axis: int | None) -> tuple[int, V]:
    x = reshape(x, -1) if axis is None else x
    return one_axis(as_axis(axis or 0), x.ndim), x


def sort_along(sort: Sort, axis: int, x: Value) -> Any:
    """The outputs that `sort` names."""
    if _suits_host(x, axis):
        return host.run(type(x), "sort", partial(sort_on_host, sort, axis), [x], {})
    return add_sort(sort, axis, x)


def _suits_host(x: Value, axis: int, longest: float = inf) -> bool:
    """Whether NumPy can work where `x` lies, and its rows are too long or too few for lanes."""
    target, length = target_of(x._queue), x.shape[axis]
    if not (target.takes_small_calls and x.size) or target.backlog.is_held():
        return False
    is_long = length > min(longest, longest_in_lanes(target, x.dtype))
    return is_long or 2 * x.size < length * lane_count(target, x.dtype)


@traced("array.sort", options=2)
def add_sort(sort: Sort, axis: int, x: Value) -> tuple[Any, ...]:
    """As in NumPy, the values lie in memory as `x` does, and the indices in C order."""
    results = [new(x.shape, x.dtype, order_of_copy(x))] if sort.gives_values else []
    results += [new(x.shape, INDEX)] if sort.gives_indices else []
    if x.size:
        lines, *outputs = (moveaxis(each, axis, -1) for each in (x, *results))
        add_node("opaque", sort, [lines], outputs, plan_sort)
    return tuple(results)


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
