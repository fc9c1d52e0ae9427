"""Reductions and scans that skip NaNs. A line with nothing else gives NaN without a warning."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clsize.array import statistics
from clsize.array.array_object import Array
from clsize.array.conversion import in_type
from clsize.array.statistics import cumprod, cumsum, mean, prod, std, sum, var
from clsize.array.ufuncs import UFUNCS, where
from clsize.array.wrapping import as_array
from clsize.model import ArgumentError, NoKernelError
from clsize.ops.arguments import Axes

__all__ = [
    "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin", "nanprod",
    "nanstd", "nansum", "nanvar",
]  # fmt: skip


def _filled(a: Any, value: float) -> Array:
    x = as_array(a)
    filled: Array = where(x == x, x, value) if x.dtype.kind in "fc" else x
    return filled


def nansum(
    a: Any, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Array:
    """The sum over `axis`, with 0 for each NaN."""
    return sum(_filled(a, 0), axis, dtype, out, keepdims)


def nanprod(
    a: Any, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Array:
    """The product over `axis`, with 1 for each NaN."""
    return prod(_filled(a, 1), axis, dtype, out, keepdims)


def nancumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
    """The running sum, with 0 for each NaN."""
    return cumsum(_filled(a, 0), axis, dtype, out)


def nancumprod(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
    """The running product, with 1 for each NaN."""
    return cumprod(_filled(a, 1), axis, dtype, out)


def _extreme(reduction: Callable[..., Array], worst: float) -> Callable[..., Any]:
    def function(a: Any, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Any:
        x = _not_complex(a)
        if x.dtype.kind != "f":
            return reduction(x, axis, out, keepdims)
        is_number = x == x
        best = reduction(where(is_number, x, worst), axis, keepdims=keepdims)
        return where(statistics.any(is_number, axis, keepdims=keepdims), best, np.nan, out)

    function.__doc__ = f"The `{reduction.__name__}` of the elements that are not NaN."
    return function


def _position(reduction: Callable[..., Array], worst: float) -> Callable[..., Any]:
    def function(
        a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False
    ) -> Any:
        x = _not_complex(a)
        if x.dtype.kind == "f" and x.size and not statistics.any(x == x, axis).all():
            raise ArgumentError("All-NaN slice encountered")
        return reduction(_filled(x, worst), axis, out, keepdims=keepdims)

    function.__doc__ = f"The `{reduction.__name__}` of all but NaNs. It waits, to check for some."
    return function


def _not_complex(a: Any) -> Array:
    x = as_array(a)
    if x.dtype.kind == "c":
        raise NoKernelError("no kernel finds the extremes of complex numbers without their NaNs")
    return x


nanmax, nanmin = _extreme(statistics.max, -np.inf), _extreme(statistics.min, np.inf)
nanargmax, nanargmin = _position(statistics.argmax, -np.inf), _position(statistics.argmin, np.inf)


def nanmean(
    a: Any, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    """The mean of the elements that are not NaN."""
    x = as_array(a)
    if x.dtype.kind not in "fc":
        return mean(x, axis, dtype, out, keepdims)
    is_number = x == x
    total = sum(where(is_number, x, 0), axis, dtype, keepdims=keepdims)
    return _divided(total, sum(is_number, axis, keepdims=keepdims), out)


def nanvar(
    a: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Any:
    """The variance of the elements that are not NaN, or NaN if they are no more than `ddof`."""
    x = as_array(a)
    if x.dtype.kind not in "fc":
        return var(x, axis, dtype, out, ddof, keepdims)
    is_number = x == x
    deviations = where(is_number, x - nanmean(x, axis, dtype, keepdims=True), 0)
    squares = (abs(deviations) if x.dtype.kind == "c" else deviations) ** 2
    total, count = (
        sum(squares, axis, dtype, None, keepdims),
        sum(is_number, axis, keepdims=keepdims),
    )
    return _divided(where(count > ddof, total, np.nan), count - ddof, out)


def nanstd(
    a: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Any:
    """The square root of `nanvar`."""
    x = as_array(a)
    if x.dtype.kind not in "fc":
        return std(x, axis, dtype, out, ddof, keepdims)
    return UFUNCS["sqrt"](nanvar(x, axis, dtype, None, ddof, keepdims), out=out)


def _divided(total: Array, count: Array, out: Any) -> Any:
    if total.dtype.kind not in "fc":
        raise NoKernelError(f"an average of floats cannot be computed in {total.dtype}")
    return UFUNCS["divide"](total, in_type(count, total.dtype), out=out)
