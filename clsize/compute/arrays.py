"""What the executor knows of `clsize.array`'s arrays, and their trip through ops and linalg."""

from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from math import prod
from typing import Any, TypeVar

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.device.private import unchecked_array
from clsize.device.state import state_of
from clsize.model import ArgumentError, ArgumentTypeError, Shape

_CACHED_GEOMETRIES = 4096

_Kind = TypeVar("_Kind", bound="DeviceArray")


class Geometry:
    """Where an array's elements lie in its buffer, in bytes. It is compared by identity."""

    __slots__ = ("dtype", "offset", "shape", "size", "strides")

    def __init__(self, shape: Shape, strides: Shape, dtype: np.dtype[Any], offset: int) -> None:
        self.shape, self.strides, self.dtype, self.offset = shape, strides, dtype, offset
        self.size = prod(shape)


geometry_of = lru_cache(_CACHED_GEOMETRIES)(Geometry)
"""Equal layouts share one object, so that a call finds its replay without reading them."""


class Access(IntEnum):
    WRITABLE = 0
    READ_ONLY = 1
    SCALAR = 2
    """It stands for one of NumPy's scalars, whose value never changes."""


_WRITABLE, _SCALAR = Access.WRITABLE, Access.SCALAR


class DeviceArray:
    """The base of `clsize.array.Array`. Views of one array share its list of events."""

    __slots__ = ("__weakref__", "_access", "_buffer", "_events", "_geometry", "_queue")

    _access: Access
    _buffer: Any
    _events: list[cl.Event]
    _geometry: Geometry
    _queue: cl.CommandQueue


def check_writable(x: DeviceArray) -> None:
    if x._access is Access.SCALAR:
        raise ArgumentTypeError("a scalar cannot be written to; asarray makes an array of it")
    if x._access:
        raise ArgumentError("the array is read-only, as a diagonal or broadcast view is in NumPy")


def assemble(
    kind: Any,
    queue: Any,
    buffer: Any,
    events: list[cl.Event],
    at: Geometry,
    access: Access | None = None,
) -> Any:
    """An array of this class, PyOpenCL's or a DeviceArray, on memory that exists."""
    if kind is Array:
        context = queue._clsize.context
        return unchecked_array(
            context, queue, buffer, at.offset, at.shape, at.strides, at.dtype, at.size, events
        )
    array = object.__new__(kind)
    array._queue, array._buffer, array._events, array._geometry = queue, buffer, events, at
    if access is None:
        access = _WRITABLE if at.shape else _SCALAR
    array._access = access
    return array


def parts_of(x: Array | DeviceArray) -> tuple[Any, Any, list[cl.Event], Geometry]:
    """The arguments of `assemble` after the class."""
    if isinstance(x, DeviceArray):
        return x._queue, x._buffer, x._events, x._geometry
    shape, strides = tuple(map(int, x.shape)), tuple(map(int, x.strides))
    return x.queue, x.base_data, x.events, geometry_of(shape, strides, x.dtype, int(x.offset))


def as_pyopencl(x: DeviceArray) -> Array:
    array: Array = assemble(Array, *parts_of(x))
    return array


def adopted(kind: type[_Kind], x: Array) -> _Kind:
    """`x`, which must have a queue, as a `kind` on the same memory."""
    parts = parts_of(x)
    state_of(parts[0])
    array: _Kind = assemble(kind, *parts)
    return array


def call_on_pyopencl(function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """Call a function that knows only PyOpenCL's device arrays, and return the kind given."""
    originals: dict[int, Any] = {}
    plain_args = _unwrapped(args, originals)
    plain_options = {name: _unwrapped(x, originals) for name, x in options.items()}
    result = function(*plain_args, **plain_options)
    kind = next((type(x) for x in originals.values() if isinstance(x, DeviceArray)), None)
    return _restored(result, originals, kind) if kind else result


def is_stand_in(x: Array) -> bool:
    """Whether `call_on_pyopencl` made `x` of a DeviceArray, so that results will be such arrays."""
    return "_clsize" in vars(x)


def _unwrapped(value: Any, originals: dict[int, Any]) -> Any:
    """`originals` gains each device array, under the id of what takes its place."""
    if isinstance(value, tuple) and any(isinstance(x, (Array, DeviceArray, tuple)) for x in value):
        return tuple([_unwrapped(x, originals) for x in value])
    if not isinstance(value, (Array, DeviceArray)):
        return value
    plain = value
    if isinstance(value, DeviceArray):
        plain = as_pyopencl(value)
        vars(plain)["_clsize"] = value
    originals[id(plain)] = value
    return plain


def _restored(result: Any, originals: dict[int, Any], kind: type[DeviceArray]) -> Any:
    if isinstance(result, tuple):
        return tuple.__new__(type(result), [_restored(x, originals, kind) for x in result])
    if id(result) in originals:
        return originals[id(result)]
    return adopted(kind, result) if isinstance(result, Array) else result
