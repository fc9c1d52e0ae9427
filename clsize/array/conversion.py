"""Where arrays come from: new memory, the host's data, PyOpenCL's arrays and other arrays.

This module and the others below `array_object.py` make arrays of the class that they are given.
"""

import operator
from collections.abc import Iterable, Sequence
from itertools import chain, product
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clsize import ops
from clsize.array.devices import MOST_AXES, Device, chosen_type, queue_for
from clsize.array.host_arrays import SMALL, current_values, hosted
from clsize.compute import transfers
from clsize.compute.foreign import adopted, as_operand, is_on_device
from clsize.compute.targets import target_of
from clsize.device.arrays import PyOpenCLArray
from clsize.device.queues import check_not_forked
from clsize.graph.layouts import dense_strides, layout_of
from clsize.graph.tracing import active, new
from clsize.graph.values import Access, RangeError, V, Value, assemble, byte_bounds, converted
from clsize.graph.views import view, with_access
from clsize.model import ArgumentError, ArgumentTypeError, Shape
from clsize.ops.dtypes import DType, supported

_PYTHON_DATA = (bool, int, float, complex, list, tuple, range)
_LISTS = (list, tuple)
_SPARSE_BYTES = 2**16  # gaps of up to this much are fetched too, which saves a kernel


def convert(
    kind: type[V], obj: Any, dtype: Any = None, device: Device = None, copy: bool | None = None
) -> V:
    """`clsize.array.asarray`."""
    if isinstance(obj, PyOpenCLArray):
        obj = _adopt(kind, obj, device, copy)
    if isinstance(obj, kind):
        queue = obj._queue if device is None else queue_for(device)
        if queue is obj._queue or target_of(queue).context == target_of(obj._queue).context:
            return _converted(obj, queue, dtype, copy)
        if copy is False:
            raise ArgumentError("an array reaches another context only by a copy")
    if holds_arrays(obj):
        if copy is False:
            raise ArgumentError("a list becomes an array only by a copy")
        return _stacked(kind, obj, dtype, device)
    return _from_host(kind, obj, dtype, queue_for(device), copy)


def holds_arrays(obj: Any) -> bool:
    """Whether it is a list of device arrays, or a table of them. NumPy fetches any others."""
    return isinstance(obj, _LISTS) and any(isinstance(each, Value) for each in _cells(obj)[1])


def _cells(items: Any) -> tuple[Shape, Any]:
    """The shape of nested lists, as deep as they have one length, and what is there."""
    shape: Shape = (len(items),)
    while (
        items
        and len(shape) < MOST_AXES
        and all(isinstance(x, _LISTS) and len(x) == len(items[0]) for x in items)
    ):
        shape, items = (*shape, len(items[0])), [*chain.from_iterable(items)]
    return shape, items


def like(x: V, obj: Any, dtype: Any = None) -> V:
    """`obj` as an array of the class of `x`, on its queue if on none. A scalar may stay one."""
    if isinstance(obj, type(x)) and (dtype is None or obj.dtype == dtype):
        return obj
    return convert(type(x), obj, dtype, None if is_on_device(obj) else x._queue)


def alike(values: Sequence[Any]) -> list[Any]:
    """All as arrays like the first of them that is one of ours."""
    first = next(x for x in values if isinstance(x, Value))
    return [like(first, x) for x in values]


def in_type(x: V, dtype: Any) -> V:
    return like(x, x, dtype)


def copied(x: V, order: str = "K", dtype: Any = None) -> V:
    """A copy that can be written to, also of a scalar."""
    result: V = ops.copy(x, order, dtype=dtype)
    return result


def not_scalar(x: V) -> V:
    """NumPy makes a new array of a scalar before it takes a view of it."""
    return copied(x) if x._access is Access.SCALAR else x


def allocate(
    kind: type[V], queue: Any, shape: Shape, dtype: DType, order: Sequence[int] | None = None
) -> V:
    """A new array with any contents. `order` lists its axes in memory, outermost first."""
    if active.trace is not None:
        traced: V = new(shape, dtype, order)
        return with_access(traced, Access.WRITABLE)
    check_not_forked()
    layout = layout_of(shape, dense_strides(shape, order, dtype.itemsize), dtype)
    target, nbytes = target_of(queue), layout.size * dtype.itemsize
    target.check_size(nbytes)
    memory = active.tape and active.tape.allocate(target, queue, nbytes)
    return assemble(kind, queue, memory or target.take_result(nbytes), layout)


def allocate_like(x: V, shape: Shape, dtype: DType, order: Sequence[int] | None = None) -> V:
    return allocate(type(x), x._queue, shape, dtype, order)


def download(x: Value) -> NDArray[Any]:
    """Wait for `x`, and return a copy."""
    if (own := current_values(x)) is not None:
        return np.array(own)
    first, end = byte_bounds(x._layout) if x.size else (0, 0)
    if end - first > x.nbytes + _SPARSE_BYTES:
        x = copied(x)
    values = transfers.fetch(x._queue, x._memory, x._layout, x._offset)
    return values if values.flags.forc else values.copy("K")


def as_integers(values: Any, name: str) -> Shape:
    """A whole number, or a sequence of them, as a tuple of Python's."""
    try:
        is_many = isinstance(values, Iterable) and getattr(values, "shape", None) != ()
        return tuple(map(operator.index, values if is_many else (values,)))
    except TypeError:
        raise ArgumentTypeError(f"{name} must be whole numbers, not {values!r}") from None


def as_shape(shape: Any) -> Shape:
    extents = as_integers(shape, "a shape")
    if min(extents, default=0) < 0 or len(extents) > MOST_AXES:
        raise ArgumentError(f"a shape has up to {MOST_AXES} lengths, none negative, unlike {shape}")
    return extents


def _adopt(kind: type[V], x: PyOpenCLArray, device: Device, copy: bool | None) -> V:
    queue = x.queue or device
    if not isinstance(queue, cl.CommandQueue) or queue.context != x.context:
        raise ArgumentError("the PyOpenCL array has no queue; pass one of its context")
    supported(x.dtype, "the array's type")
    result = adopted(kind, x, queue)
    if result.size:
        first, end = (result._offset + each for each in byte_bounds(result._layout))
        if first < 0 or end > (result._memory.buffer.size or end):
            raise ArgumentError("the PyOpenCL array's offset and strides reach outside its buffer")
    if result._layout.is_plain:
        return result
    if copy is False:
        raise ArgumentError("a byte-swapped or misaligned PyOpenCL array needs a copy")
    return copied(result)


def _converted(x: V, queue: cl.CommandQueue, dtype: Any, copy: bool | None) -> V:
    dtype = x.dtype if dtype is None else chosen_type(dtype, None, queue)
    is_scalar = x._access is Access.SCALAR
    if is_scalar and copy is False:
        raise ArgumentError("a scalar becomes an array only by a copy")
    if dtype != x.dtype and copy is False:
        raise ArgumentError(f"an array of {x.dtype} becomes {dtype} only by a copy")
    if queue is not x._queue:
        x = assemble(type(x), queue, x._memory, x._layout, x._offset, x._access)
    return copied(x, dtype=dtype) if copy or is_scalar or dtype != x.dtype else x


def _stacked(kind: type[V], items: Any, dtype: Any, device: Device) -> V:
    shape, items = _cells(items)
    arrays = alike(items if device is None else [convert(kind, x, None, device) for x in items])
    first = arrays[0]
    dtype = chosen_type(dtype, np.result_type(*{x.dtype for x in arrays}), first._queue)
    if len({x.shape for x in arrays}) > 1:
        raise ArgumentError(f"the arrays in a list differ in shape: {[x.shape for x in arrays]}")
    if len(arrays) * first.size <= SMALL and all(current_values(x) is not None for x in arrays):
        parts = [download(x)[()] if isinstance(x, Value) else x for x in items]
        try:
            values = np.asarray(parts, dtype).reshape(*shape, *first.shape)
        except (OverflowError, ValueError) as error:  # one class, wherever the items lie
            raise RangeError(str(error)) from None
        return _from_host(kind, values, dtype, first._queue, True)
    result: V = allocate_like(first, (*shape, *first.shape), dtype)
    for index, item, x in zip(product(*map(range, shape)), items, arrays, strict=True):
        # As in NumPy, a number is checked against the type, and so is a scalar if that is signed.
        is_scalar = isinstance(item, np.generic) or getattr(item, "_access", None) is Access.SCALAR
        if is_scalar and dtype.kind == "i" and not np.can_cast(x.dtype, dtype):
            item = download(x).item()
        if type(item) is float and dtype.kind in "iu":
            item = converted(item, dtype.type)
        ops.fill(view(result, operator.getitem, (*index, ...)), item if np.isscalar(item) else x)
    return result


def _from_host(kind: type[V], obj: Any, dtype: Any, queue: Any, copy: bool | None) -> V:
    is_python = type(obj) in _PYTHON_DATA
    if is_python and dtype is not None:
        obj = np.asarray(obj, chosen_type(dtype, None, queue))  # it checks that each number fits
    values = obj if type(obj) is np.ndarray else np.asarray(as_operand(obj, "the input"))
    if dtype is None and not (is_python or isinstance(obj, np.generic)):
        dtype = values.dtype if values.dtype.isnative else values.dtype.newbyteorder()
    dtype = chosen_type(dtype, values.dtype, queue)
    if copy is not False:
        if values.size <= SMALL and target_of(queue).takes_small_calls:
            return hosted(kind, queue, values.astype(dtype))
        return transfers.upload(kind, queue, values.astype(dtype, copy=False))
    may_share = not (is_python or isinstance(obj, np.generic)) and dtype == values.dtype
    if may_share and (shared := transfers.borrow(kind, queue, values)) is not None:
        return shared
    raise ArgumentError("this data reaches the device only by a copy")
