"""Elements picked by arrays of offsets, which count elements and are always within bounds."""

from math import prod
from typing import Any

import numpy as np

from clsize import ops
from clsize.array.array_object import Array
from clsize.array.conversion import allocate, asarray
from clsize.array.launching import ArrayCall, walk_over, walk_source
from clsize.array.views import dense, restrided, view
from clsize.compute.operation import replayed
from clsize.compute.targets import target_of
from clsize.model import ArgumentError, Error, Shape
from clsize.tables.records import CpuOps

INDEX = np.dtype(np.int64)

_MOST_COUNTS = 2**16


class BadIndexError(Error, IndexError):
    """An index that is out of range, or of the wrong kind."""


def located(indices: Any, x: Array, axis: int, named_axis: int) -> Array:
    """The offsets of these integer indices along an axis of `x`, or an IndexError.

    Indices on the device are checked there, which waits for them.
    """
    extent, stride = x.shape[axis], x._geometry.strides[axis] // x.itemsize
    offsets = _locate(indices, extent, stride) if isinstance(indices, Array) else None
    if offsets is not None:
        return offsets
    values = np.asarray(indices)
    for index in (int(values.min()), int(values.max())) if values.size else ():
        if not -extent <= index < extent:
            raise BadIndexError(
                f"index {index} is out of bounds for axis {named_axis} with size {extent}"
            )
    return asarray(values.astype(INDEX) % max(extent, 1) * stride, device=x.device)


@replayed()
def _locate(indices: Array, extent: int, stride: int) -> Array | None:
    lowest = 0 if indices.dtype.kind == "u" else -extent  # a huge uint64 turns negative
    offsets = allocate(indices.device, indices.shape, INDEX)
    if not offsets.size:
        return offsets
    with ArrayCall(asarray(indices, INDEX), offsets) as call:
        flag = call.target.flags.take()
        args = (*(view.buffer for view in call.views), flag, lowest, extent, stride)
        call.run_walk("locate", "*** qqq", walk_over(indices.shape, *call.views), args)
        return None if call.has_failed(flag) else offsets


@replayed()
def gather(x: Array, offsets: Array) -> Array:
    """For each element of `x`, the one that lies its offset further on. They have one shape."""
    result = allocate(x.device, x.shape, x.dtype)
    with ArrayCall(x, offsets, result) as call:
        args = (*(view.buffer for view in call.views), x.itemsize)
        call.run_walk("gather", "*** i", walk_over(x.shape, *call.views), args)
    return result


@replayed()
def scatter(x: Array, offsets: Array, values: Array, may_repeat: bool = False) -> None:
    """The reverse of `gather`. Of several values for one element, the last stays."""
    if may_repeat and x.size and not isinstance(target_of(x.device).device.ops, CpuOps):
        offsets = _without_repeats(offsets)
    with ArrayCall(x, offsets, values) as call:
        args = (*(view.buffer for view in call.views), x.itemsize)
        most = 1 if call.has_few_items else x.size
        call.run_walk("scatter", "*** i", walk_over(x.shape, *call.views), args, most)


def _without_repeats(offsets: Array) -> Array:
    """With a mark that `scatter` skips in place of each offset that occurs again later."""
    shape = tuple(n if step else 1 for n, step in zip(offsets.shape, offsets.strides, strict=True))
    own = dense(restrided(offsets, shape, offsets.strides))
    if own.size >= 2**30:
        raise ArgumentError(f"an assignment takes fewer than 2**30 indices, not {own.size:,}")
    table = ops.fill(allocate(own.device, (2 * own.size,), np.dtype(np.int32)), -1)
    kept = allocate(own.device, shape, INDEX)
    with ArrayCall(own, kept, table) as call:
        walk = walk_over(shape, *call.views[:2])
        call.run_walk("find_last", "***", walk, [view.buffer for view in call.views])
        call.run_walk("keep_last", "***", walk, [view.buffer for view in call.views])
    return view(kept, np.broadcast_to, offsets.shape)


def where_true(mask: Array, *strides: Shape) -> list[Array]:
    """For each set of strides, the offsets of the true elements in C order. It waits for `mask`."""
    if not mask.size:
        return [allocate(mask.device, (0,), INDEX) for _ in strides]
    with ArrayCall(mask) as call:
        (own,) = call.views
        walk = walk_over(mask.shape, own)
        source = walk_source("count_true", "**", walk)
        launch = call.grid_for(source, mask.size, mask.size, _MOST_COUNTS)
        items = prod(launch.global_size)
        counts = call.temporary(items * INDEX.itemsize)
        call.run(source, launch, (walk.packed, own.buffer, counts))
        # The total must come to the host, so each work-item's share comes with it.
        bounds = np.cumsum(np.append(0, call.fetch(counts, items, INDEX)))
    results = [allocate(mask.device, (int(bounds[-1]),), INDEX) for _ in strides]
    for result, steps in zip(results, strides if bounds[-1] else (), strict=False):
        with ArrayCall(mask, asarray(bounds, device=mask.device), result) as call:
            walk = walk_over(mask.shape, own, own._replace(offset=0, strides=steps))
            args = (walk.packed, *(view.buffer for view in call.views))
            call.run(walk_source("list_true", "***", walk), launch, args)
    return results


def counted(queue: Any, length: int) -> Array:
    """0, 1, ..., length - 1."""
    return _count_up(allocate(queue, (length,), INDEX))


@replayed()
def _count_up(out: Array) -> Array:
    with ArrayCall(out) as call:
        call.run_walk("count_up", "*", walk_over(out.shape, *call.views), (out._buffer,))
    return out


def scaled(indices: Array, x: Array, axis: int) -> Array:
    """The offsets of indices that are known to be in range and not negative."""
    stride = x._geometry.strides[axis] // x.itemsize
    return indices if stride == 1 else ops.multiply(indices, stride)
