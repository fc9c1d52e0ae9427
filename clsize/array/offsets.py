"""Elements picked by arrays of offsets, which count elements and are always within bounds."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from clsize import ops
from clsize.array.conversion import allocate, allocate_like, download, in_type, like
from clsize.array.shapes import dense
from clsize.array.walks import add_walk, grid_for, has_few_items, walk_axes, walk_source
from clsize.compute.functions import traced
from clsize.compute.plans import Flag, Planner
from clsize.compute.targets import target_of
from clsize.graph.nodes import Node, View
from clsize.graph.tracing import add_node, new, view_of
from clsize.graph.values import V, Value, check_out, overlap
from clsize.graph.views import restrided, view
from clsize.model import ArgumentError, Error, Launch, Shape

INDEX = np.dtype(np.int64)

_MOST_COUNTS = 2**15


class BadIndexError(Error, IndexError):
    """An index that is out of range, or of the wrong kind."""


class IndexedAxis(NamedTuple):
    """The operation of a "locate" node."""

    extent: int
    stride: int
    number: int
    """What an error calls it."""
    is_unsigned: bool = False
    """The indices were. A huge uint64 is negative as an int64, but does not count from the end."""

    def error(self, indices: Any) -> BadIndexError | None:
        indices = indices.view(np.uint64) if self.is_unsigned else indices
        for index in (int(indices.min()), int(indices.max())) if indices.size else ():
            if not -self.extent <= index < self.extent:
                return BadIndexError(
                    f"index {index} is out of bounds for axis {self.number} with size {self.extent}"
                )
        return None


def located(indices: Any, x: V, axis: int, named_axis: int) -> V:
    """The offsets of these integer indices along an axis of `x`, or an IndexError.

    Indices on the device are checked there, which waits for them.
    """
    along = IndexedAxis(x.shape[axis], x.strides[axis] // x.itemsize, named_axis)
    if isinstance(indices, Value):
        offsets: V = _locate(along, indices)
        return offsets
    if error := along.error(indices):
        raise error
    return like(x, np.asarray(indices.astype(INDEX) % max(along.extent, 1) * along.stride))


@traced("array.locate", options=1)
def _locate(along: IndexedAxis, indices: Value) -> Value:
    offsets: Value = new(indices.shape, INDEX)
    if offsets.size:
        along = along._replace(is_unsigned=indices.dtype.kind == "u")
        add_node(
            "locate", along, [in_type(indices, INDEX)], [offsets], _plan_locate, (), _plan_error
        )
    return offsets


def _plan_locate(node: Node, planner: Planner) -> None:
    extent, stride, _, is_unsigned = node.operation
    args = (*node.views, Flag(), 0 if is_unsigned else -extent, extent, stride)
    add_walk(planner, "locate", "*** qqq", node.views, args)


def _plan_error(node: Node, planner: Planner) -> None:
    planner.fail(node.operation.error, node.views[0])


@traced("array.gather")
def gather(x: Value, offsets: Value) -> Value:
    """For each element of `x`, the one that lies its offset further on. They have one shape."""
    result: Value = new(x.shape, x.dtype)
    if result.size:
        add_node("gather", None, [x, offsets], [result], _plan_gather)
    return result


def _plan_gather(node: Node, planner: Planner) -> None:
    add_walk(planner, "gather", "*** i", node.views, (*node.views, node.views[0].dtype.itemsize))


def scatter(
    x: Value, places: Value, offsets: Value, values: Value, may_repeat: bool = False
) -> None:
    """The reverse of `gather`, where `places` is a view of `x`. Of repeats, the last stays."""
    check_out(x, x.shape)
    first = places._offset - x._offset
    _scatter(first, places.shape, places.strides, may_repeat, offsets, values, out=x)


@traced("array.scatter", options=4)
def _scatter(
    first: int,
    shape: Shape,
    strides: Shape,
    may_repeat: bool,
    offsets: Any,
    values: Any,
    out: Value,
) -> Value:
    if offsets.size:
        offsets, values = (ops.copy(x) if overlap(x, out) else x for x in (offsets, values))
        places = view_of(restrided(out, shape, strides))
        places = places._replace(offset=places.offset + first // out.itemsize)
        add_node("scatter", may_repeat, [offsets, values], [places], _plan_scatter)
    return out


def _plan_scatter(node: Node, planner: Planner) -> None:
    """On a CPU one work-item writes the values in order."""
    (offsets, values, places), is_cpu = node.views, has_few_items(planner.target)
    if node.operation and not is_cpu:
        offsets = _without_repeats(planner.value(offsets), planner)
    walked = places, offsets, values
    most = 1 if is_cpu else prod(places.shape)
    add_walk(planner, "scatter", "*** i", walked, (*walked, places.dtype.itemsize), most)


def _without_repeats(offsets: Value, planner: Planner) -> View:
    """With a mark that `scatter` skips in place of each offset that occurs again later."""
    shape = tuple(n if step else 1 for n, step in zip(offsets.shape, offsets.strides, strict=True))
    own = dense(restrided(offsets, shape, offsets.strides))
    if own.size >= 2**30:
        raise ArgumentError(f"an assignment takes fewer than 2**30 indices, not {own.size:,}")
    table, kept = ops.fill(new((2 * own.size,), np.dtype(np.int32)), -1), new(shape, INDEX)
    walked = view_of(own), view_of(kept)
    for name in ("find_last", "keep_last"):
        add_walk(planner, name, "***", walked, (*walked, view_of(table)))
    return view_of(view(kept, np.broadcast_to, offsets.shape))


def where_true(mask: V, *strides: Shape) -> list[V]:
    """For each set of strides, the offsets of the true elements in C order. It waits for `mask`."""
    bounds = np.zeros(1, INDEX)
    if mask.size:
        source = walk_source("count_true", "**", walk_axes(mask.shape, mask.strides))
        launch = grid_for(target_of(mask._queue), source, mask.size, mask.size, _MOST_COUNTS)
        # The total must come to the host, so each work-item's share comes with it.
        bounds = np.cumsum(np.append(0, download(_count_true(launch, mask))))
    results = [allocate_like(mask, (int(bounds[-1]),), INDEX) for _ in strides]
    for result, steps in zip(results, strides if bounds[-1] else (), strict=False):
        # One element stands for the list, so that its length is no part of the plan.
        _list_true(launch, steps, mask, bounds, out=restrided(result, (1,), (INDEX.itemsize,)))
    return results


@traced("array.nonzero", options=1)
def _count_true(launch: Launch, mask: Value) -> Value:
    def plan(node: Node, planner: Planner) -> None:
        add_walk(planner, "count_true", "**", node.views[:1], node.views, launch=launch)

    counts: Value = new((prod(launch.global_size),), INDEX)
    add_node("opaque", launch, [mask], [counts], plan)
    return counts


@traced("array.nonzero", options=2)
def _list_true(launch: Launch, steps: Shape, mask: Value, bounds: Value, out: Value) -> Value:
    def plan(node: Node, planner: Planner) -> None:
        walked = node.views[0], node.views[0]._replace(slot=-1, strides=steps)
        add_walk(planner, "list_true", "***", walked, node.views, launch=launch)

    add_node("opaque", (launch, steps), [mask, bounds], [out], plan)
    return out


def counted(kind: type[V], queue: Any, length: int) -> V:
    """0, 1, ..., length - 1."""
    numbers: V = _count_up(out=allocate(kind, queue, (length,), INDEX))
    return numbers


@traced("array.arange")
def _count_up(out: Value) -> Value:
    if out.size:
        add_node("count", None, [], [out], _plan_count)
    return out


def _plan_count(node: Node, planner: Planner) -> None:
    add_walk(planner, "count_up", "*", node.views, node.views)


def scaled(indices: V, x: Value, axis: int) -> V:
    """The offsets of indices that are known to be in range and not negative."""
    stride = x.strides[axis] // x.itemsize
    offsets: V = indices if stride == 1 else ops.multiply(indices, stride)
    return offsets
