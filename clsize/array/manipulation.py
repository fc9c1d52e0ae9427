"""The functions that rearrange, pick or join elements. They return views wherever NumPy does."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from clsize import ops
from clsize.array import indexing, repeats, shapes, sorting
from clsize.array.array_object import Array
from clsize.array.conversion import allocate_like, as_integers, as_shape, copied, not_scalar
from clsize.array.devices import narrowed
from clsize.array.rolling import rolled
from clsize.array.wrapping import as_array, as_arrays, on_array, on_pair
from clsize.compute.functions import traced
from clsize.graph.views import sliced, view
from clsize.model import ArgumentError, Shape
from clsize.ops.arguments import as_axis, broadcast, one_axis
from clsize.ops.memory_order import order_of_join

__all__ = [
    "argpartition", "argsort", "broadcast_arrays", "broadcast_to", "concat", "diagonal",
    "expand_dims", "flip", "matrix_transpose", "moveaxis", "partition", "permute_dims", "ravel",
    "repeat", "reshape", "roll", "searchsorted", "sort", "squeeze", "stack", "swapaxes", "take",
    "take_along_axis", "tile", "unstack",
]  # fmt: skip

_MOST_TRACED = 64  # more arrays are copied by a call each, so that no plan grows without bound

argpartition = on_array(sorting.argpartition)
argsort = on_array(sorting.argsort)
broadcast_to = on_array(shapes.broadcast_to)
diagonal = on_array(shapes.diagonal)
expand_dims = on_array(shapes.expand_dims)
flip = on_array(shapes.flip)
matrix_transpose = on_array(shapes.matrix_transpose)
moveaxis = on_array(shapes.moveaxis)
partition = on_array(sorting.partition)
permute_dims = on_array(shapes.permute_dims)
ravel = on_array(shapes.ravel)
repeat = on_array(repeats.repeat)
reshape = on_array(shapes.reshape)
searchsorted = on_pair(sorting.searchsorted)
sort = on_array(sorting.sort)
squeeze = on_array(shapes.squeeze)
swapaxes = on_array(shapes.swapaxes)
take = on_array(indexing.take)
take_along_axis = on_array(indexing.take_along_axis)


def broadcast_arrays(*arrays: Any) -> list[Array]:
    """Views of the arrays, all broadcast to one shape. Those that grow are read-only."""
    given = as_arrays(arrays)
    shape = broadcast(*(x.shape for x in given))
    return [not_scalar(x) if x.shape == shape else broadcast_to(x, shape) for x in given]


def unstack(x: Any, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each index along `axis`."""
    moved = moveaxis(x, axis, 0)
    return tuple(moved[index] for index in range(len(moved)))


def concat(arrays: Iterable[Any], /, axis: int | None = 0) -> Array:
    """The arrays one after another along `axis`, or flattened if that is None."""
    given = _at_least_one(arrays)
    if axis is None:
        return _joined(0, False, [reshape(x, -1) for x in given])
    return _joined(as_axis(axis), False, given)


def _joined(axis: int, is_new_axis: bool, arrays: Sequence[Array]) -> Array:
    result: Array = (_traced_join if len(arrays) <= _MOST_TRACED else _join)(
        axis, is_new_axis, *arrays
    )
    return result


def _join(axis: int, is_new_axis: bool, *arrays: Array) -> Array:
    if is_new_axis:
        if len({x.shape for x in arrays}) > 1:
            raise ArgumentError(f"the shapes {[x.shape for x in arrays]} must be the same")
        arrays = tuple(view(x, np.expand_dims, axis) for x in arrays)
    first = arrays[0]
    if not first.ndim:
        raise ArgumentError("arrays with no axes cannot be joined; use stack")
    axis = one_axis(axis, first.ndim)
    if len({(x.ndim, x.shape[:axis], x.shape[axis + 1 :]) for x in arrays}) > 1:
        given = [x.shape for x in arrays]
        raise ArgumentError(f"the shapes {given} must be the same but for axis {axis}")
    shape = (*first.shape[:axis], sum(x.shape[axis] for x in arrays), *first.shape[axis + 1 :])
    dtype = narrowed(np.result_type(*{x.dtype for x in arrays}), first.device)
    result, start = allocate_like(first, shape, dtype, order_of_join(arrays)), 0
    for x in arrays:
        ops.fill(sliced(result, axis, start, start + x.shape[axis]), x)
        start += x.shape[axis]
    return result


_traced_join = traced("array.concat", options=2)(_join)


def stack(arrays: Iterable[Any], /, axis: int = 0) -> Array:
    """Arrays of one shape, joined along a new axis at this place."""
    return _joined(as_axis(axis), True, _at_least_one(arrays))


def roll(x: Any, /, shift: int | Shape, axis: int | Shape | None = None) -> Array:
    """A copy moved on by `shift` along `axis`, or in C order. What leaves comes round again."""
    x = as_array(x)
    shifts = as_integers(shift, "shift")
    if axis is None:
        return reshape(roll(reshape(x, -1), sum(shifts), 0), x.shape)
    axes = as_integers(axis, "axis")
    pairs: Any = (
        np.broadcast(shifts, axes) if len(shifts) != len(axes) else zip(shifts, axes, strict=True)
    )
    totals: defaultdict[int, int] = defaultdict(int)
    for steps, each in pairs:
        totals[one_axis(int(each), x.ndim)] += int(steps)
    return rolled(x, totals)


def tile(x: Any, repetitions: int | Shape, /) -> Array:
    """`x` repeated whole, this many times along each of the last axes."""
    x, counts = as_array(x), as_shape(repetitions)
    rank = max(x.ndim, len(counts))
    shape, counts = ((1,) * (rank - len(each)) + each for each in (x.shape, counts))
    if set(counts) <= {1}:
        return copied(reshape(x, shape))
    pairs = [*zip(counts, shape, strict=True)]
    spaced = reshape(x, [n for _, extent in pairs for n in (1, extent)])
    spread = broadcast_to(spaced, [n for pair in pairs for n in pair])
    return reshape(spread, [count * extent for count, extent in pairs], copy=True)


def _at_least_one(arrays: Iterable[Any]) -> tuple[Array, ...]:
    given = tuple(as_arrays(arrays))
    if not given:
        raise ArgumentError("there must be at least one array to join")
    return given
