"""The standard's creation functions. Each takes `dtype` and `device` as `asarray` does."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clsize import ops
from clsize.array import dlpack
from clsize.array.array_object import Array
from clsize.array.conversion import allocate, as_shape
from clsize.array.devices import Device, chosen_type, narrowed, queue_for
from clsize.array.elementwise import floor, greater_equal, less_equal
from clsize.array.manipulation import broadcast_arrays
from clsize.array.offsets import counted
from clsize.array.shapes import broadcast_to, expand_dims, reshape
from clsize.array.ufuncs import where
from clsize.array.wrapping import as_array, as_arrays, asarray
from clsize.compute.functions import traced
from clsize.graph.views import diagonals
from clsize.model import ArgumentError, NoKernelError
from clsize.ops.memory_order import order_of_copy

__all__ = [
    "arange", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like", "linspace",
    "meshgrid", "ones", "ones_like", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip

_Type = DTypeLike | None


class StepError(ArgumentError, ZeroDivisionError):
    """A range has a step of zero."""


def empty(shape: Any, dtype: _Type = None, *, device: Device = None) -> Array:
    """A new array with any contents."""
    queue = queue_for(device)
    return allocate(Array, queue, as_shape(shape), chosen_type(dtype, float, queue))


def full(shape: Any, fill_value: Any, dtype: _Type = None, *, device: Device = None) -> Array:
    """A new array of `fill_value`, by default in the type of that."""
    if isinstance(fill_value, Array):
        own, device = fill_value.dtype, device or fill_value.device
    else:
        own = np.asarray(fill_value).dtype
    queue = queue_for(device)
    return _filled(empty(shape, chosen_type(dtype, own, queue), device=queue), fill_value)


def zeros(shape: Any, dtype: _Type = None, *, device: Device = None) -> Array:
    """A new array of zeros."""
    return ops.fill(empty(shape, dtype, device=device), 0)


def ones(shape: Any, dtype: _Type = None, *, device: Device = None) -> Array:
    """A new array of ones."""
    return ops.fill(empty(shape, dtype, device=device), 1)


def empty_like(
    x: Any, /, dtype: _Type = None, *, device: Device = None, shape: Any = None
) -> Array:
    """A new array with any contents, by default of the shape, type and device of `x`."""
    x = as_array(x)
    dtype = x.dtype if dtype is None else dtype
    queue, shape = queue_for(device or x.device), x.shape if shape is None else as_shape(shape)
    order = order_of_copy(x) if len(shape) == x.ndim else None
    return allocate(Array, queue, shape, chosen_type(dtype, None, queue), order)


def full_like(
    x: Any, /, fill_value: Any, dtype: _Type = None, *, device: Device = None, shape: Any = None
) -> Array:
    """As `empty_like`, filled with `fill_value`."""
    return _filled(empty_like(x, dtype, device=device, shape=shape), fill_value)


def zeros_like(
    x: Any, /, dtype: _Type = None, *, device: Device = None, shape: Any = None
) -> Array:
    """As `empty_like`, filled with zeros."""
    return full_like(x, 0, dtype, device=device, shape=shape)


def ones_like(x: Any, /, dtype: _Type = None, *, device: Device = None, shape: Any = None) -> Array:
    """As `empty_like`, filled with ones."""
    return full_like(x, 1, dtype, device=device, shape=shape)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: _Type = None,
    *,
    device: Device = None,
) -> Array:
    """A matrix of zeros, with ones on the diagonal that is `k` places above the main one."""
    result = empty((n_rows, n_rows if n_cols is None else n_cols), dtype, device=device)
    return _with_unit_diagonal(_within(k, result), out=result)


@traced("array.eye", options=1)
def _with_unit_diagonal(k: int, out: Array) -> Array:
    """It is one call, so that `jit` can see when a loop repeats it."""
    ops.fill(diagonals(ops.fill(out, 0), k), 1)
    return out


def arange(
    start: Any, /, stop: Any = None, step: Any = 1, dtype: _Type = None, *, device: Device = None
) -> Array:
    """The numbers from `start` in steps of `step`, short of `stop`. One argument is the `stop`."""
    queue = queue_for(device)
    given = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = (_on_host(1 if each is None else each) for each in given)
    if any(np.asarray(each).dtype.kind not in "biufc" for each in (start, stop, step)):
        raise NoKernelError("on the device, arange takes numbers of up to 64 bits")
    own = np.result_type(np.int64, *map(np.asarray, (start, stop, step)))
    wide, dtype = own if dtype is None else np.dtype(dtype), chosen_type(dtype, own, queue)
    if not step:
        raise StepError("step must not be zero")
    if wide != dtype or wide.kind in "bc":  # narrowed only at the end, so that no digit is lost
        return asarray(np.arange(start, stop, step, dtype=wide), dtype, device=queue)
    steps = -((int(start) - int(stop)) // int(step)) if own.kind == "i" else (stop - start) / step
    if not math.isfinite(steps):
        raise ArgumentError(f"there is no end to the steps of {step} from {start} to {stop}")
    values = asarray(counted(Array, queue, max(math.ceil(steps), 0)), dtype)
    # As NumPy does, go on by the difference of the first two elements once they are rounded.
    first = np.array([start, start + step][: values.size], dtype)
    if first.tolist() != [0, 1][: values.size]:
        values = ops.axpy((first[-1:] - first[:1])[0], values, first[0])
    if first.size == 2 and (first[1:] - first[0] + first[0])[0] != first[1]:
        values[1] = first[1]
    return values


def linspace(
    start: Any,
    stop: Any,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: _Type = None,
    device: Device = None,
) -> Array:
    """`num` evenly spaced numbers from `start` to `stop`, which is one of them if `endpoint`.

    If `start` and `stop` are arrays, they broadcast, and the numbers run along a new first axis.
    """
    queue, (num,) = queue_for(device), as_shape(num)
    start, stop = _on_host(start), _on_host(stop)
    wide = np.result_type(start, stop, 0.0)
    dtype = chosen_type(dtype, wide, queue)
    if narrowed(wide, queue) != wide:  # narrowed only at the end, so that no digit is lost
        return asarray(np.linspace(start, stop, num, endpoint, dtype=dtype), device=queue)
    gaps = max(num - bool(endpoint), 1)
    start, stop = np.asarray(start, wide), np.asarray(stop, wide)
    with np.errstate(all="ignore"):
        step = np.where(
            np.isfinite(stop - start), (stop - start) / gaps, stop / gaps - start / gaps
        )
    counts = reshape(asarray(counted(Array, queue, num), wide), (num, *[1] * step.ndim))
    values = ops.axpy(step[()], counts, start[()])
    if endpoint and num > 1:
        values[-1] = stop[()]
    return asarray(floor(values) if dtype.kind in "iu" else values, dtype)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    """An array of the elements of `x`, which has `__dlpack__`.

    On a CPU device it shares the memory of `x` if that is writable, unless `copy` is True. With
    `copy=False` it shares any other as a read-only array. Operations are asynchronous, so read the
    array before `x` is next used directly.

    Raises:
        BufferError: A copy is needed and `copy` is False, or `x` cannot reach the host.
    """
    return dlpack.take_over(Array, x, device, copy)


def meshgrid(*arrays: Any, indexing: str = "xy") -> list[Array]:
    """Each vector, repeated along the axes of the others. "xy" exchanges the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ArgumentError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    lines = [
        reshape(x, [x.size if k == axis else 1 for k in range(len(axes))])
        for x, axis in zip(as_arrays(arrays), axes, strict=True)
    ]
    return [ops.copy(x, "C") for x in broadcast_arrays(*lines)]


def tril(x: Any, /, k: int = 0) -> Array:
    """A copy of the matrices with zeros above the diagonal that is `k` places above the main."""
    return _triangle(as_array(x), k, less_equal)


def triu(x: Any, /, k: int = 0) -> Array:
    """A copy of the matrices with zeros below the diagonal that is `k` places above the main."""
    return _triangle(as_array(x), k, greater_equal)


def _filled(result: Array, value: Any) -> Array:
    """Unlike an assignment, it refuses no float."""
    if type(value) is float and result.dtype.kind in "iu":
        value = np.float64(value).astype(result.dtype)
    return ops.fill(result, value)


def _triangle(x: Array, k: int, keeps: Any) -> Array:
    x = broadcast_to(x, (x.size, x.size)) if x.ndim == 1 else x
    if x.ndim < 2:
        raise ArgumentError(f"x must be a matrix or a stack of them, but has shape {x.shape}")
    k, (rows, columns) = _within(k, x), x.shape[-2:]
    diagonal = expand_dims(arange(k, k + rows, device=x.device), 1)
    return where(keeps(counted(Array, x.device, columns), diagonal), x, x.dtype.type(0))


def _within(k: int, matrices: Array) -> int:
    rows, columns = matrices.shape[-2:]
    return min(max(operator.index(k), -rows), columns)


def _on_host(value: Any) -> Any:
    return value if type(value) in (int, float, complex) else np.asarray(value)[()]
