"""The standard's statistical and utility functions: those of clsize.ops, on this kind of array."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from numpy.typing import DTypeLike

from clsize import ops
from clsize.array.array_object import Array
from clsize.array.creation import full_like
from clsize.array.devices import averaged_type
from clsize.array.elementwise import not_equal, subtract
from clsize.array.manipulation import concat
from clsize.array.shapes import broadcast_to, reshape
from clsize.array.wrapping import as_array, as_arrays, on_array
from clsize.graph.views import sliced
from clsize.model import ArgumentError
from clsize.ops.arguments import Axes, as_axis, one_axis

__all__ = [
    "all", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum", "cumulative_prod",
    "cumulative_sum", "diff", "max", "mean", "min", "prod", "std", "sum", "var",
]  # fmt: skip


def _averaging(operation: Callable[..., Any]) -> Callable[..., Array]:
    @wraps(operation)
    def function(
        x: Any, /, axis: Axes = None, dtype: Any = None, *args: Any, **options: Any
    ) -> Any:
        x = as_array(x)
        return operation(x, axis, averaged_type(x, dtype), *args, **options)

    return function


sum, prod = on_array(ops.sum), on_array(ops.prod)
mean, var, std = _averaging(ops.mean), _averaging(ops.var), _averaging(ops.std)
min, max = on_array(ops.min), on_array(ops.max)
argmin, argmax = on_array(ops.argmin), on_array(ops.argmax)
any, all = on_array(ops.any), on_array(ops.all)
cumsum, cumprod = on_array(ops.cumsum), on_array(ops.cumprod)


def count_nonzero(x: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements over `axis` are not zero."""
    x = as_array(x)
    return sum(x.astype(bool, copy=False), axis, keepdims=keepdims)


def cumulative_sum(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sum along `axis`, which a vector need not name; from 0 if `include_initial`."""
    return _running(cumsum, x, axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running product along `axis`, as `cumulative_sum`; from 1 if `include_initial`."""
    return _running(cumprod, x, axis, dtype, 1 if include_initial else None)


def _running(scan: Any, x: Any, axis: int | None, dtype: Any, initial: int | None) -> Array:
    x = as_array(x)
    if axis is None and x.ndim > 1:
        raise ArgumentError(f"axis must be given for an array of shape {x.shape}")
    result = scan(x if x.ndim else reshape(x, 1), axis or 0, dtype)
    if initial is None:
        return result
    axis = one_axis(axis or 0, result.ndim)
    return concat((full_like(result, initial, shape=_one_thick(result, axis)), result), axis)


def diff(x: Any, /, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    """The differences of neighbours along `axis`, taken `n` times, after adding to either end."""
    x = as_array(x)
    if n < 0:
        raise ArgumentError(f"n must not be negative, but is {n}")
    axis = one_axis(as_axis(axis), x.ndim)
    if n and (prepend is not None or append is not None):
        parts = as_arrays(part for part in (prepend, x, append) if part is not None)
        x = concat([p if p.ndim else broadcast_to(p, _one_thick(x, axis)) for p in parts], axis)
    for _ in range(n):
        difference = not_equal if x.dtype.kind == "b" else subtract
        x = difference(sliced(x, axis, 1, None), sliced(x, axis, 0, -1))
    return x


def _one_thick(x: Array, axis: int) -> tuple[int, ...]:
    return (*x.shape[:axis], 1, *x.shape[axis + 1 :])
