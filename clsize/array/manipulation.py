"""The standard's manipulation functions. They return views wherever NumPy does."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from clsize import ops
from clsize.array.array_object import Array
from clsize.array.conversion import allocate, as_array, as_arrays, as_integers, as_shape
from clsize.array.devices import narrowed
from clsize.array.views import (
    axis_order,
    copied,
    not_scalar,
    reshaped,
    sliced,
    view,
    with_geometry,
)
from clsize.compute.operation import replayed
from clsize.model import ArgumentError, Shape
from clsize.ops.arguments import as_axis, broadcast, one_axis


def reshape(x: Any, /, shape: Any, *, copy: bool | None = None) -> Array:
    """The same elements in C order in another `shape`, one of whose lengths may be -1.

    It is a view where one is possible. `copy=True` always copies, and with `copy=False` a
    ValueError takes the place of a copy.
    """
    x, shape = as_array(x), as_integers(shape, "a shape")
    x = not_scalar(x) if shape else x
    at = reshaped(x._geometry, shape)
    if at is not None and not copy:
        return with_geometry(x, at)
    if copy is False:
        raise ArgumentError(f"this view of shape {x.shape} takes the shape {shape} only by a copy")
    return reshape(copied(x, "C"), shape)


def broadcast_to(x: Any, /, shape: Any) -> Array:
    """A read-only view in which `x` is repeated to fill `shape`."""
    return view(as_array(x), np.broadcast_to, as_shape(shape))


def broadcast_arrays(*arrays: Any) -> list[Array]:
    """Views of the arrays, all broadcast to one shape. Those that grow are read-only."""
    given = as_arrays(arrays)
    shape = broadcast(*(x.shape for x in given))
    return [not_scalar(x) if x.shape == shape else broadcast_to(x, shape) for x in given]


def expand_dims(x: Any, /, axis: int | Shape = 0) -> Array:
    """A view with a new axis of length 1 at each of these places."""
    return view(not_scalar(as_array(x)), np.expand_dims, as_integers(axis, "axis"))


def squeeze(x: Any, /, axis: int | Shape | None = None) -> Array:
    """A view without these axes, which must have length 1; or without all that have."""
    return view(as_array(x), np.squeeze, _optional_axes(axis))


def flip(x: Any, /, axis: int | Shape | None = None) -> Array:
    """A view that runs backwards along these axes, or along all."""
    x = as_array(x)
    return view(x, np.flip, _optional_axes(axis)) if x.ndim or axis else x[()]


def permute_dims(x: Any, /, axes: Shape | None = None) -> Array:
    """A view with the axes in this order, or reversed."""
    return view(as_array(x), np.transpose, _optional_axes(axes))


def moveaxis(x: Any, source: int | Shape, destination: int | Shape, /) -> Array:
    """A view with the `source` axes at the places in `destination`."""
    axes = as_integers(source, "source"), as_integers(destination, "destination")
    return view(as_array(x), np.moveaxis, *axes)


def matrix_transpose(x: Any, /) -> Array:
    """A view with the last two axes exchanged."""
    return view(as_array(x), np.matrix_transpose)


def unstack(x: Any, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each index along `axis`."""
    moved = moveaxis(x, axis, 0)
    return tuple(moved[index] for index in range(len(moved)))


def concat(arrays: Iterable[Any], /, axis: int | None = 0) -> Array:
    """The arrays one after another along `axis`, or flattened if that is None."""
    given = _at_least_one(arrays)
    if axis is None:
        return _concat(tuple(reshape(x, -1) for x in given), 0)
    return _concat(given, as_axis(axis))


@replayed()
def _concat(arrays: tuple[Array, ...], axis: int) -> Array:
    first = arrays[0]
    if not first.ndim:
        raise ArgumentError("arrays with no axes cannot be joined; use stack")
    axis = one_axis(axis, first.ndim)
    if len({(x.ndim, x.shape[:axis], x.shape[axis + 1 :]) for x in arrays}) > 1:
        shapes = [x.shape for x in arrays]
        raise ArgumentError(f"the shapes {shapes} must be the same but for axis {axis}")
    shape = (*first.shape[:axis], sum(x.shape[axis] for x in arrays), *first.shape[axis + 1 :])
    dtype = narrowed(np.result_type(*{x.dtype for x in arrays}), first.device)
    result, start = allocate(first.device, shape, dtype, axis_order(*arrays)), 0
    for x in arrays:
        ops.fill(sliced(result, axis, start, start + x.shape[axis]), x)
        start += x.shape[axis]
    return result


def stack(arrays: Iterable[Any], /, axis: int = 0) -> Array:
    """Arrays of one shape, joined along a new axis at this place."""
    return _stack(_at_least_one(arrays), as_axis(axis))


@replayed()
def _stack(arrays: tuple[Array, ...], axis: int) -> Array:
    if len({x.shape for x in arrays}) > 1:
        raise ArgumentError(f"the shapes {[x.shape for x in arrays]} must be the same")
    return _concat(tuple(view(x, np.expand_dims, axis) for x in arrays), axis)


def roll(x: Any, /, shift: int | Shape, axis: int | Shape | None = None) -> Array:
    """A copy moved on by `shift` along `axis`, or in C order. What leaves comes round again."""
    x = as_array(x)
    shifts = as_integers(shift, "shift")
    if axis is None:
        return reshape(roll(reshape(x, -1), sum(shifts), 0), x.shape)
    result = x
    for steps, each in np.broadcast(shifts, as_integers(axis, "axis")):
        along = one_axis(int(each), x.ndim)
        cut = -int(steps) % max(x.shape[along], 1)
        result = _concat((sliced(result, along, cut, None), sliced(result, along, 0, cut)), along)
    return copied(x) if result is x else result


def tile(x: Any, repetitions: int | Shape, /) -> Array:
    """`x` repeated whole, this many times along each of the last axes."""
    x, counts = as_array(x), as_shape(repetitions)
    rank = max(x.ndim, len(counts))
    shape, counts = ((1,) * (rank - len(each)) + each for each in (x.shape, counts))
    pairs = [*zip(counts, shape, strict=True)]
    spaced = reshape(x, [n for _, extent in pairs for n in (1, extent)])
    spread = broadcast_to(spaced, [n for pair in pairs for n in pair])
    return reshape(spread, [count * extent for count, extent in pairs], copy=True)


def _optional_axes(axes: Any) -> Shape | None:
    return None if axes is None else as_integers(axes, "axes")


def _at_least_one(arrays: Iterable[Any]) -> tuple[Array, ...]:
    given = tuple(as_arrays(arrays))
    if not given:
        raise ArgumentError("there must be at least one array to join")
    return given
