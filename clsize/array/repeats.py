"""`repeat`, whose result may have a length that depends on values."""

from typing import Any

import numpy as np

from clsize import ops
from clsize.array.conversion import as_shape, in_type, like
from clsize.array.indexing import along_axis
from clsize.array.offsets import INDEX, counted, scaled
from clsize.array.shapes import broadcast_to, expand_dims, reshape
from clsize.array.sorting import searchsorted
from clsize.graph.values import V
from clsize.model import ArgumentError, ArgumentTypeError
from clsize.ops.arguments import as_axis, one_axis


def repeat(x: V, repeats: Any, /, axis: int | None = None) -> V:
    """Each element along `axis`, or of the flattened array, `repeats` times over.

    `repeats` is one number, which needs no wait, or an integer array with one for each element.
    """
    x = reshape(x, -1) if axis is None else x
    axis = one_axis(as_axis(axis or 0), x.ndim)
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if isinstance(repeats, (int, np.integer)):
        (count,) = as_shape(repeats)
        spread = broadcast_to(expand_dims(x, axis + 1), (*before, length, count, *after))
        return reshape(spread, (*before, length * count, *after), copy=True)
    counts = like(x, repeats)
    if counts.dtype.kind not in "biu" and counts.size:
        raise ArgumentTypeError(f"repeats must be integers, not {counts.dtype}")
    counts = broadcast_to(in_type(counts, INDEX), (length,))
    ends = ops.cumsum(counts)
    if length and min(int(ops.min(counts)), int(ops.min(ends))) < 0:
        raise ArgumentError("repeats must not be negative, and their sum must fit 64 bits")
    sources = searchsorted(
        ends, counted(type(x), x._queue, int(ends[-1]) if length else 0), side="right"
    )
    offsets = reshape(scaled(sources, x, axis), (sources.size, *[1] * len(after)))
    return along_axis(x, offsets, axis)
