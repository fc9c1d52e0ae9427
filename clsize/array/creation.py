"""The standard's creation functions. Each takes `dtype` and `device` as `asarray` does."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clsize import ops
from clsize.array.array_object import Array
from clsize.array.conversion import allocate, as_array, as_arrays, as_shape, asarray
from clsize.array.devices import Device, chosen_type, narrowed, queue_for
from clsize.array.elementwise import floor, greater_equal, less_equal, where
from clsize.array.manipulation import broadcast_arrays, expand_dims, reshape
from clsize.array.offsets import counted
from clsize.array.views import view
from clsize.model import ArgumentError
from clsize.ops.arguments import constant

_Type = DTypeLike | None


def empty(shape: Any, dtype: _Type = None, *, device: Device = None) -> Array:
    """A new array with any contents."""
    queue = queue_for(device)
    return allocate(queue, as_shape(shape), chosen_type(dtype, float, queue))


def full(shape: Any, fill_value: Any, dtype: _Type = None, *, device: Device = None) -> Array:
    """A new array of `fill_value`, by default in the type of that."""
    if isinstance(fill_value, Array):
        own, device = fill_value.dtype, device or fill_value.device
    else:
        own = np.asarray(fill_value).dtype
    queue = queue_for(device)
    return ops.fill(empty(shape, chosen_type(dtype, own, queue), device=queue), fill_value)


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
    return empty(x.shape if shape is None else shape, dtype, device=device or x.device)


def full_like(
    x: Any, /, fill_value: Any, dtype: _Type = None, *, device: Device = None, shape: Any = None
) -> Array:
    """As `empty_like`, filled with `fill_value`."""
    return ops.fill(empty_like(x, dtype, device=device, shape=shape), fill_value)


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
    result = zeros((n_rows, n_rows if n_cols is None else n_cols), dtype, device=device)
    ops.fill(view(result, np.diagonal, _within(k, result)), 1)
    return result


def arange(
    start: Any, /, stop: Any = None, step: Any = 1, dtype: _Type = None, *, device: Device = None
) -> Array:
    """The numbers from `start` in steps of `step`, short of `stop`. One argument is the `stop`."""
    queue = queue_for(device)
    start, stop, step = map(_number, (0, start, step) if stop is None else (start, stop, step))
    if not step:
        raise ArgumentError("step must not be zero")
    is_whole = all(isinstance(each, int) for each in (start, stop, step))
    dtype = chosen_type(dtype, np.int64 if is_whole else float, queue)
    steps = -((start - stop) // step) if is_whole else (stop - start) / step
    if not math.isfinite(steps):
        raise ArgumentError(f"there is no end to the steps of {step} from {start} to {stop}")
    values = counted(queue, max(math.ceil(steps), 0))
    if dtype.kind not in "iu":
        return asarray(ops.axpy(step, asarray(values, narrowed(float, queue)), start), dtype)
    start, step = int(start), int(start + step) - int(start)
    if values.size:
        constant(start, dtype)
    if (start, step) != (0, 1):  # modulo 2**64, which is right for every integer type
        start, step = ((each + 2**63) % 2**64 - 2**63 for each in (start, step))
        values = ops.axpy(step, values, start)
    return asarray(values, dtype)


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
    """`num` evenly spaced numbers from `start` to `stop`, which is one of them if `endpoint`."""
    queue, (num,) = queue_for(device), as_shape(num)
    start, stop = _number(start), _number(stop)
    wide = narrowed(complex if isinstance(start + stop, complex) else float, queue)
    gaps = max(num - bool(endpoint), 1)
    step = (stop - start) / gaps if math.isfinite(abs(stop - start)) else stop / gaps - start / gaps
    values = ops.axpy(step, asarray(counted(queue, num), wide), start)
    if num:
        values[0] = start
    if endpoint and num > 1:
        values[-1] = stop
    dtype = chosen_type(dtype, wide, queue)
    return asarray(floor(values) if dtype.kind in "iu" else values, dtype)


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


def _triangle(x: Array, k: int, keeps: Any) -> Array:
    if x.ndim < 2:
        raise ArgumentError(f"x must be a matrix or a stack of them, but has shape {x.shape}")
    k, (rows, columns) = _within(k, x), x.shape[-2:]
    diagonal = expand_dims(arange(k, k + rows, device=x.device), 1)
    return where(keeps(counted(x.device, columns), diagonal), x, x.dtype.type(0))


def _within(k: int, matrices: Array) -> int:
    rows, columns = matrices.shape[-2:]
    return min(max(operator.index(k), -rows), columns)


def _number(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value
