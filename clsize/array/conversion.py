"""Where arrays come from: new memory, the host's data, PyOpenCL's arrays and other arrays."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike
from pyopencl.array import Array as PyOpenCLArray

from clsize import ops
from clsize.array import transfers
from clsize.array.array_object import Array
from clsize.array.devices import MOST_AXES, Device, chosen_type, queue_for
from clsize.array.views import copied
from clsize.compute.arrays import Access, adopted, assemble, geometry_of
from clsize.compute.call import Call
from clsize.compute.operands import as_operand
from clsize.compute.targets import target_of
from clsize.compute.views import c_strides, is_addressable
from clsize.model import ArgumentError, ArgumentTypeError, Shape
from clsize.ops.dtypes import DType, supported

_PYTHON_DATA = (bool, int, float, complex, list, tuple, range)


def asarray(
    obj: Any, /, dtype: DTypeLike | None = None, *, device: Device = None, copy: bool | None = None
) -> Array:
    """An array of the elements of `obj`.

    Args:
        obj: An array of this namespace or of PyOpenCL, whose memory is kept if it can be; or
            anything that `numpy.asarray` takes, which is copied.
        dtype: The default is the type of `obj`, or NumPy's choice for Python numbers.
        device: A `pyopencl.CommandQueue` or `Device`. The default is the queue of `obj`, or else
            one that the process shares.
        copy: True always copies. False never does, and so shares a NumPy array's memory with a CPU
            device.

    Raises:
        ValueError: A copy is needed and `copy` is False, or `obj` is ragged.
        TypeError: The type is not supported, here or on this device.
    """
    if isinstance(obj, PyOpenCLArray):
        obj = _adopt(obj, device, copy)
    if isinstance(obj, Array):
        queue = obj.device if device is None else queue_for(device)
        if queue is obj.device or target_of(queue).context == target_of(obj.device).context:
            return _converted(obj, queue, dtype, copy)
        if copy is False:
            raise ArgumentError("an array reaches another context only by a copy")
    if holds_arrays(obj):
        if copy is False:
            raise ArgumentError("a list becomes an array only by a copy")
        return _stacked(obj, dtype, device)
    return _from_host(obj, dtype, queue_for(device), copy)


def holds_arrays(obj: Any) -> bool:
    """Whether it is a list of device arrays. NumPy fetches those of deeper lists one by one."""
    return isinstance(obj, (list, tuple)) and any(isinstance(each, Array) for each in obj)


def as_array(x: Any) -> Array:
    """As `asarray`, but a scalar stays one."""
    return x if type(x) is Array else asarray(x)


def as_arrays(values: Iterable[Any]) -> list[Array]:
    """Those that are not on a device go to the device of the first that is."""
    values = list(values)
    on_device = (Array, PyOpenCLArray)
    queue = next((as_array(x).device for x in values if isinstance(x, on_device)), None)
    return [as_array(x) if isinstance(x, on_device) else asarray(x, device=queue) for x in values]


def allocate(
    queue: cl.CommandQueue, shape: Shape, dtype: DType, order: Sequence[int] | None = None
) -> Array:
    """A new array with any contents. `order` lists its axes in memory, outermost first."""
    strides = c_strides(shape if order is None else [shape[k] for k in order], dtype.itemsize)
    if order is not None:
        strides = tuple(strides[order.index(k)] for k in range(len(shape)))
    at = geometry_of(shape, strides, dtype, 0)
    memory = Call(queue).result_memory(at.size * dtype.itemsize)
    return assemble(Array, queue, *memory, at, Access.WRITABLE)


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


def _adopt(x: PyOpenCLArray, device: Device, copy: bool | None) -> Array:
    if x.queue is None:
        if not isinstance(device, cl.CommandQueue) or device.context != x.context:
            raise ArgumentError("the PyOpenCL array has no queue; pass one of its context")
        x = x.with_queue(device)
    supported(x.dtype, "the array's type")
    result = adopted(Array, x)
    result._access = Access.WRITABLE
    if result.size:
        start, nbytes = transfers.byte_span(result._geometry)
        if start < 0 or start + nbytes > (result._buffer.size or start + nbytes):
            raise ArgumentError("the PyOpenCL array's offset and strides reach outside its buffer")
    if is_addressable(x):
        return result
    if copy is False:
        raise ArgumentError("a byte-swapped or misaligned PyOpenCL array needs a copy")
    return adopted(Array, ops.copy(x))


def _converted(x: Array, queue: cl.CommandQueue, dtype: Any, copy: bool | None) -> Array:
    dtype = x.dtype if dtype is None else chosen_type(dtype, None, queue)
    is_scalar = x._access is Access.SCALAR
    if is_scalar and copy is False:
        raise ArgumentError("a scalar becomes an array only by a copy")
    if dtype != x.dtype and copy is False:
        raise ArgumentError(f"an array of {x.dtype} becomes {dtype} only by a copy")
    if copy or is_scalar or dtype != x.dtype:
        return copied(x, dtype=dtype, queue=queue)
    if queue is x.device:
        return x
    return assemble(Array, queue, x._buffer, x._events, x._geometry, x._access)


def _stacked(items: Any, dtype: Any, device: Device) -> Array:
    arrays = as_arrays(items if device is None else [asarray(x, device=device) for x in items])
    if len({x.shape for x in arrays}) > 1:
        raise ArgumentError(f"the arrays in a list differ in shape: {[x.shape for x in arrays]}")
    first = arrays[0]
    dtype = chosen_type(dtype, np.result_type(*{x.dtype for x in arrays}), first.device)
    result = allocate(first.device, (len(arrays), *first.shape), dtype)
    for index, (item, x) in enumerate(zip(items, arrays, strict=True)):
        result[index] = item if np.isscalar(item) else x  # a number is checked against the type
    return result


def _from_host(obj: Any, dtype: Any, queue: cl.CommandQueue, copy: bool | None) -> Array:
    is_python = type(obj) in _PYTHON_DATA
    if is_python and dtype is not None:
        obj = np.asarray(obj, chosen_type(dtype, None, queue))  # it checks that each number fits
    values: Any = np.asarray(obj) if isinstance(obj, Array) else as_operand(obj)
    if dtype is None and not (is_python or isinstance(obj, np.generic)):
        dtype = values.dtype
    dtype = chosen_type(dtype, values.dtype, queue)
    if copy is not False:
        uploaded = transfers.upload(queue, values.astype(dtype, copy=False))
        return assemble(Array, *uploaded, Access.WRITABLE)
    parts = None if is_python or dtype != values.dtype else transfers.borrow(queue, values)
    if parts is None:
        raise ArgumentError("this data reaches the device only by a copy")
    return assemble(Array, *parts, Access.WRITABLE)
