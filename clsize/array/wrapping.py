"""Lets the namespace's functions take anything that `asarray` takes."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import numpy as np
from numpy.typing import DTypeLike

from clsize.array.array_object import Array
from clsize.array.conversion import alike, convert, copied
from clsize.array.devices import Device, narrowed, queue_for
from clsize.device.arrays import PyOpenCLArray
from clsize.graph.values import PYTHON_NUMBERS
from clsize.model import ArgumentError

_Rest = ParamSpec("_Rest")


def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    order: str | None = None,
    device: Device = None,
    copy: bool | None = None,
) -> Array:
    """An array of the elements of `obj`.

    Args:
        obj: An array of this namespace or of PyOpenCL, whose memory is kept if it can be; or
            anything that `numpy.asarray` takes, which is copied.
        dtype: The default is the type of `obj`, or NumPy's choice for Python numbers.
        order: "C" or "F" makes it contiguous in that order. The default keeps that of `obj`.
        device: A `pyopencl.CommandQueue` or `Device`. The default is the queue of `obj`, or else
            one that the process shares.
        copy: True always copies. False never does, and so shares a NumPy array's memory with a CPU
            device.

    Raises:
        ValueError: A copy is needed and `copy` is False, or `obj` is ragged.
        TypeError: The type is not supported, here or on this device.
    """
    x = convert(Array, obj, dtype, device, copy)
    if order in (None, "K", "A") or (order in ("C", "F") and x.flags[order]):
        return x
    if copy is False:
        raise ArgumentError(f"this array takes the order {order!r} only by a copy")
    return copied(x, order)


def as_array(x: Any) -> Array:
    """As `asarray`, but a scalar stays one."""
    return x if type(x) is Array else convert(Array, x)


def as_arrays(values: Iterable[Any]) -> list[Array]:
    """Those that are not on a device go to the device of the first that is."""
    given = [*values]
    return alike(with_an_array(given, weak=False)) if given else []


def with_an_array(inputs: Sequence[Any], weak: bool = True) -> Sequence[Any]:
    """With one input as an `Array`. If Python's numbers are `weak`, the common type stays."""
    for x in inputs:
        if type(x) is Array:
            return inputs
    ranks = [isinstance(x, PyOpenCLArray) + (type(x) not in PYTHON_NUMBERS) for x in inputs]
    k = ranks.index(max(ranks))
    dtype = narrowed(np.result_type(*inputs), queue_for(None)) if weak and not ranks[k] else None
    return [*inputs[:k], convert(Array, inputs[k], dtype), *inputs[k + 1 :]]


def on_array(
    function: Callable[Concatenate[Any, _Rest], Any],
) -> Callable[Concatenate[Any, _Rest], Array]:
    """For a function whose first argument must be an array."""

    @wraps(function)
    def public(x: Any, /, *args: _Rest.args, **options: _Rest.kwargs) -> Array:
        result: Array = function(x if type(x) is Array else convert(Array, x), *args, **options)
        return result

    return public


def on_pair(
    function: Callable[Concatenate[Any, Any, _Rest], Any],
) -> Callable[Concatenate[Any, Any, _Rest], Array]:
    """For a function of which one of the first two arguments must be an array."""

    @wraps(function)
    def public(x1: Any, x2: Any, /, *args: _Rest.args, **options: _Rest.kwargs) -> Array:
        x1, x2 = with_an_array((x1, x2), weak=False)
        result: Array = function(x1, x2, *args, **options)
        return result

    return public
