"""NumPy's indexing: slices give views, and masks and integer arrays give copies."""

import operator
from functools import reduce
from typing import Any

import numpy as np

from clsize import ops
from clsize.array.conversion import (
    allocate_like,
    convert,
    copied,
    download,
    holds_arrays,
    like,
    not_scalar,
)
from clsize.array.offsets import INDEX, BadIndexError, gather, located, scatter, where_true
from clsize.array.shapes import broadcast_to, reshape
from clsize.array.ufuncs import truth, where
from clsize.compute.foreign import is_on_device
from clsize.device.arrays import PyOpenCLArray
from clsize.graph.layouts import layout_of
from clsize.graph.values import Access, Overlap, RangeError, V, Value, check_writable, overlap
from clsize.graph.views import restrided, view, with_access, with_layout
from clsize.model import ArgumentError, ArgumentTypeError
from clsize.ops.arguments import as_axis, broadcast, one_axis
from clsize.ops.dtypes import check_cast

_ARRAYS = (Value, np.ndarray)
_BOUNDS = frozenset((int, type(None)))
_ALL = (None, None, None)


def get_item(x: V, key: Any) -> V:
    entries: list[Any]
    layout = x._layout
    shape = layout.shape
    if type(key) is int and shape and -shape[0] <= key < shape[0]:  # as in a loop over x
        moved = key % shape[0] * layout.strides[0]
        row = layout_of(shape[1:], layout.strides[1:], layout.dtype, layout.phase + moved)
        result, entries = with_layout(x, row, moved), [key]
    else:
        entries, is_basic = _entries(key, x)
        if not is_basic:
            return gather(*_picked(x, entries))
        result = view(not_scalar(x) if x._access and entries else x, _index, *entries)
    if result._layout.shape or ... in entries:
        return result
    # NumPy gives one element as a scalar, which later writes to `x` do not change.
    return with_access(copied(result), Access.SCALAR)


def set_item(x: Value, key: Any, value: Any) -> None:
    if x._access:
        check_writable(x)
    entries, is_basic = _entries(key, x)
    if not is_basic and all(_is_one_integer(k) for k in entries if isinstance(k, _ARRAYS)):
        entries = [operator.index(k) if _is_one_integer(k) else k for k in entries]
        is_basic = True
    if is_basic:
        part = view(x, _index, *entries)
        is_view = isinstance(value, Value) and value._memory is part._memory
        if not (is_view and overlap(value, part) is Overlap.SAME):  # as after `x[key] += y`
            ops.fill(part, _stored(value, part, is_element=not (part.shape or ... in entries)))
        return
    if not isinstance(value, (*_ARRAYS, PyOpenCLArray)):
        value = _converted(value, x)
    mask = entries[0]
    is_mask = len(entries) == 1 and mask.dtype.kind == "b"
    if is_mask and not value.ndim:
        _check_mask(mask, x, 0, 0)
        mask = view(like(x, mask), _index, ..., *[None] * (x.ndim - mask.ndim))
        if mask.size:  # it need not wait
            is_ready = type(value) is x.dtype.type
            where(mask, value if is_ready else ops.fill(allocate_like(x, (), x.dtype), value), x, x)
        return
    if is_mask and mask.ndim == x.ndim and value.ndim > 1:
        raise ArgumentTypeError(f"the values for a mask must have one axis, not {value.shape}")
    places, offsets = _picked(x, entries)
    if not isinstance(value, Value) or value.dtype != x.dtype:
        value = ops.fill(allocate_like(x, value.shape, x.dtype), value)
    while value.ndim > places.ndim and value.shape[0] == 1:
        value = reshape(value, value.shape[1:])
    may_repeat = any(isinstance(each, _ARRAYS) and each.dtype.kind != "b" for each in entries)
    scatter(x, places, offsets, broadcast_to(value, places.shape), may_repeat)


def picked_by(x: V, key: Any) -> tuple[V, V]:
    """What any key picks, as a view of `x` and offsets from its elements."""
    entries, is_basic = _entries(key, x)
    if not is_basic:
        return _picked(x, entries)
    part = view(x, _index, *entries)
    return part, broadcast_to(like(x, 0), part.shape)


def _is_one_integer(entry: Any) -> bool:
    return isinstance(entry, _ARRAYS) and not entry.ndim and entry.dtype.kind in "iu"


def _stored(value: Any, part: Value, is_element: bool) -> Any:
    """The value for a slice or an element.

    NumPy refuses a Python number that the type cannot hold, and a scalar too if the type is signed.
    """
    if isinstance(value, Value) and value._access is Access.SCALAR:
        if part.dtype.kind != "i" or np.can_cast(value.dtype, part.dtype):
            return value
        value = download(value).item()
    is_array = isinstance(value, (*_ARRAYS, PyOpenCLArray))
    if not is_array:
        is_checked = isinstance(value, np.number) and part.dtype.kind == "i"
        value = _converted(value.item() if is_checked else value, part)
    if value.ndim > part.ndim and (is_element or not is_array):
        raise ArgumentError(f"values of shape {value.shape} do not fit the shape {part.shape}")
    return value


def _converted(value: Any, x: Value) -> Any:
    if holds_arrays(value):
        return convert(type(x), value, x.dtype, x._queue)
    if isinstance(value, (complex, np.complexfloating)):
        check_cast(np.dtype(complex), x.dtype, "the array's type")
    try:
        return np.asarray(value, x.dtype)[()]
    except OverflowError as error:
        raise RangeError(str(error)) from None


def take(x: V, indices: Any, /, axis: int | None = None) -> V:
    """The elements at these integer `indices` along `axis`, or of the flattened array.

    Raises IndexError for an index out of range, and so waits for indices that are on the device.
    """
    x = x if axis is not None else reshape(x, -1)
    before = [slice(None)] * one_axis(as_axis(axis or 0), x.ndim)
    return get_item(x, (*before, _integers(indices, x)))


def take_along_axis(x: V, indices: Any, /, axis: int | None = -1) -> V:
    """For each line along `axis`, its elements at that line's `indices`. The other axes broadcast.

    Raises IndexError for an index out of range, and so waits for indices that are on the device.
    """
    x, indices = x if axis is not None else reshape(x, -1), _integers(indices, x)
    axis = one_axis(as_axis(axis or 0), x.ndim)
    if indices.ndim != x.ndim:
        raise ArgumentError(f"indices {indices.shape} must have as many axes as x {x.shape}")
    return along_axis(x, located(indices, x, axis, axis), axis)


def along_axis(x: V, offsets: V, axis: int) -> V:
    lines = restrided(x, (*x.shape[:axis], 1, *x.shape[axis + 1 :]), x.strides)
    shape = _index_shape(lines.shape, offsets.shape)
    result: V = gather(broadcast_to(lines, shape), broadcast_to(offsets, shape))
    return result


def nonzero(x: V, /) -> tuple[V, ...]:
    """For each axis, the indices of the elements that are not zero, in C order."""
    if not x.ndim:
        raise ArgumentError("an array with no axes has no indices")
    units = [tuple(int(k == axis) for k in range(x.ndim)) for axis in range(x.ndim)]
    return tuple(where_true(truth(x), *units))


def _entries(key: Any, x: Value) -> tuple[list[Any], bool]:
    """The parts of a key, with each slice as a tuple so that it can be hashed; and whether it is
    free of arrays."""
    entries: list[Any] = []
    is_basic = True
    for entry in key if isinstance(key, tuple) else (key,):
        if type(entry) is slice:
            entry = start, stop, step = entry.start, entry.stop, entry.step
            if not (type(start) in _BOUNDS and type(stop) in _BOUNDS and type(step) in _BOUNDS):
                entry = tuple([None if each is None else operator.index(each) for each in entry])
        elif not (type(entry) is int or entry is None or entry is ...):
            entry = _array_or_integer(entry, x)
            is_basic &= type(entry) is int
        entries.append(entry)
    return entries, is_basic


def _array_or_integer(entry: Any, x: Value) -> Any:
    if is_on_device(entry):
        entry = like(x, entry)
        if entry._access is Access.SCALAR and entry.dtype.kind in "iu":
            return operator.index(entry)
    elif hasattr(entry, "__index__") and not isinstance(entry, (bool, np.bool_, np.ndarray)):
        return operator.index(entry)
    elif not isinstance(entry, np.ndarray):
        entry = np.asarray(entry)
        entry = entry if entry.size else entry.astype(np.int64)
    if entry.dtype.kind not in "biu":
        raise BadIndexError(
            "an index must be an integer, a slice, ..., None, or an array of integers or booleans; "
            f"this one is of {entry.dtype}"
        )
    return entry


def _integers(indices: Any, x: Value) -> Any:
    indices = _array_or_integer(indices, x)
    indices = np.asarray(indices) if type(indices) is int else indices
    if indices.dtype.kind == "b":
        raise BadIndexError("indices must be integers, not booleans")
    return indices


def _index(model: Any, *entries: Any) -> Any:
    key = [slice(*entry) if type(entry) is tuple else entry for entry in entries]
    return model[tuple(key) if ... in key else (*key, ...)]


def _picked(x: V, entries: list[Any]) -> tuple[V, V]:
    """A view and offsets from its elements, both in the shape of the result."""
    used = sum(_axes_used(entry) for entry in entries)
    basic: list[Any] = []
    picks = []  # each array, with its first axis in the view and in x
    axis = own_axis = 0
    first = None
    for entry in entries:
        taken = kept = max(x.ndim - used, 0) if entry is ... else _axes_used(entry)
        if first is None and isinstance(entry, (int, *_ARRAYS)):
            first = axis
        if isinstance(entry, _ARRAYS):
            # A single truth adds an axis, and picks all or nothing from it.
            picks.append((entry if taken else restrided(entry, (1,), (0,)), axis, own_axis))
            basic += [_ALL] * taken or [None]
            kept = taken or 1
        else:
            basic.append(entry)
            kept = 1 if entry is None else 0 if type(entry) is int else kept
        axis, own_axis = axis + kept, own_axis + taken
    x = view(x, _index, *basic)
    each_offsets = _offsets(x, picks)
    picked_shape = _index_shape(*(offsets.shape for offsets in each_offsets))
    offsets = reduce(ops.add, each_offsets)

    # The picked axes go where the arrays stood if those are neighbours, and else in front.
    marks = [k for k, entry in enumerate(entries) if isinstance(entry, (int, *_ARRAYS))]
    at = first if first and marks[-1] - marks[0] < len(marks) else 0
    gone = {axis + k for entry, axis, _ in picks for k in range(_axes_used(entry))}
    rest = [(x.shape[k], x.strides[k]) for k in range(x.ndim) if k not in gone]
    axes = [*rest[:at], *[(extent, 0) for extent in picked_shape], *rest[at:]]
    shape = tuple(extent for extent, _ in axes)
    offsets = reshape(offsets, picked_shape + (1,) * (len(rest) - at))
    return restrided(x, shape, tuple(stride for _, stride in axes)), broadcast_to(offsets, shape)


def _axes_used(entry: Any) -> int:
    if isinstance(entry, _ARRAYS) and entry.dtype.kind == "b":
        return entry.ndim
    return int(entry is not None and entry is not ...)


def _offsets(x: V, picks: list[tuple[Any, int, int]]) -> list[V]:
    """Those of each mask and index array. As in NumPy, indices that pick nothing are unchecked."""
    masks = [_mask_offsets(k, x, *axes) for k, *axes in picks if k.dtype.kind == "b"]
    arrays = [(k, axes) for k, *axes in picks if k.dtype.kind != "b"]
    is_empty = not all(k.size for k in (*masks, *(k for k, _ in arrays)))
    return masks + [
        allocate_like(x, k.shape, INDEX) if is_empty and k.ndim else located(k, x, *axes)
        for k, axes in arrays
    ]


def _mask_offsets(entry: Any, x: V, axis: int, own_axis: int) -> V:
    _check_mask(entry, x, axis, own_axis)
    strides = tuple(s // x.itemsize for s in x.strides[axis : axis + entry.ndim])
    return where_true(like(x, entry), strides)[0]


def _check_mask(mask: Any, x: Value, axis: int, own_axis: int) -> None:
    covered = x.shape[axis : axis + mask.ndim]
    fits = all(own in (0, extent) for own, extent in zip(mask.shape, covered, strict=False))
    if len(covered) < mask.ndim or not fits:
        raise BadIndexError(
            f"a mask of shape {mask.shape} does not fit the lengths {covered} from axis {own_axis}"
        )


def _index_shape(*shapes: Any) -> tuple[int, ...]:
    try:
        return broadcast(*shapes)
    except ArgumentError as error:
        raise BadIndexError(f"the indices do not fit together: {error}") from None
