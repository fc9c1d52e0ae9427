"""Medians and quantiles, read from sorted lines. NaNs sort last, so the `nan` forms only count."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from clsize import ops
from clsize.array.array_object import Array
from clsize.array.conversion import like
from clsize.array.devices import narrowed
from clsize.array.indexing import along_axis
from clsize.array.offsets import INDEX, scaled
from clsize.array.shapes import moveaxis, reshape
from clsize.array.sorting import sort
from clsize.array.statistics import mean
from clsize.array.ufuncs import UFUNCS, where
from clsize.array.wrapping import as_array
from clsize.graph.values import Access
from clsize.graph.views import with_access
from clsize.model import NoKernelError, Shape
from clsize.ops.arguments import Axes, as_axes, many_axes

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]


def _plotting(alpha: float, beta: float) -> Callable[[Any, Any], Any]:
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


_PLACES: dict[str, Callable[[Any, Any], Any]] = {
    "linear": lambda n, q: (n - 1) * q,
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.round((n - 1) * q),
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "averaged_inverted_cdf": lambda n, q: (np.ceil(n * q - 1) + np.floor(n * q)) / 2,
    "closest_observation": lambda n, q: np.round(n * q) - 1,
    "interpolated_inverted_cdf": _plotting(0, 1),
    "hazen": _plotting(1 / 2, 1 / 2),
    "weibull": _plotting(0, 0),
    "median_unbiased": _plotting(1 / 3, 1 / 3),
    "normal_unbiased": _plotting(3 / 8, 3 / 8),
}
"""For each of NumPy's methods, where the quantile `q` lies among `n` sorted elements."""
_WHOLE_PLACES = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")


class _Lines:
    """The sorted elements of each result, along the first axis."""

    def __init__(self, x: Array, axis: Axes, keepdims: bool) -> None:
        if not x.size or x.dtype.kind == "c":
            raise NoKernelError("medians and quantiles have kernels only for one or more reals")
        axes = many_axes(as_axes(axis), x.ndim)
        kept = [n for k, n in enumerate(x.shape) if k not in axes]
        ones = tuple(1 if k in axes else n for k, n in enumerate(x.shape))
        self.result_shape: Shape = ones if keepdims else tuple(kept)
        self.length = x.size // prod(kept)
        moved = moveaxis(x, axes, tuple(range(-len(axes), 0)))
        self.sorted: Array = sort(reshape(moved, (-1, self.length))).T

    def count_numbers(self) -> Array:
        """For each line; but 1 for a line of NaNs, whose result is then its first."""
        count: Array = UFUNCS["maximum"](ops.sum(self.sorted == self.sorted, 0), 1)
        return count

    def at(self, places: Any) -> Array:
        """`places` has a row for each row of the result, with one place or one for each line."""
        if isinstance(places, np.ndarray) and places.size == 1:
            return self.sorted[int(places.item()), None]
        offsets = scaled(like(self.sorted, places, INDEX), self.sorted, 0)
        return along_axis(self.sorted, offsets, 0)

    def spoilt(self, values: Array) -> Array:
        """With NaN for each line that has one."""
        last = self.sorted[-1]
        result: Array = where(last != last, last, values) if last.dtype.kind == "f" else values
        return result

    def result(self, values: Array, leading: Shape, out: Any) -> Any:
        values = reshape(values, leading + self.result_shape)
        if out is not None:
            return UFUNCS["maximum"](values, values, out=out)  # a copy, with a ufunc's checks
        return values if values.ndim else with_access(values, Access.SCALAR)


def median(a: Any, axis: Axes = None, out: Any = None, *, keepdims: bool = False) -> Any:
    """The middle element over `axis`, or the mean of the two; NaN if there is one."""
    lines = _Lines(as_array(a), axis, keepdims)
    middle = lines.sorted[(lines.length - 1) // 2 : lines.length // 2 + 1]
    return lines.result(lines.spoilt(mean(middle, 0)), (), out)


def nanmedian(a: Any, axis: Axes = None, out: Any = None, *, keepdims: bool = False) -> Any:
    """The `median` of the elements that are not NaN."""
    x = as_array(a)
    if x.dtype.kind != "f":
        return median(x, axis, out, keepdims=keepdims)
    lines = _Lines(x, axis, keepdims)
    count = lines.count_numbers()[None]
    low, high = lines.at((count - 1) >> 1), lines.at(count >> 1)
    return lines.result(where(count & 1, low, (low + high) / 2), (), out)


def _quantiles(numpys: Any, scale: int, skips_nans: bool, summary: str) -> Callable[..., Any]:
    def function(
        a: Any,
        q: Any,
        axis: Axes = None,
        out: Any = None,
        *,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Any:
        x, q = as_array(a), q if np.isscalar(q) else np.asarray(q)
        # One element is enough for NumPy to check the other arguments, and to choose the type.
        dtype = narrowed(numpys(np.zeros(1, x.dtype), q, method=method).dtype, x.device)
        lines, shares = _Lines(x, axis, keepdims), np.reshape(q, (-1, 1)) / scale
        if method == "linear" and scale == 1 and np.asarray(q).dtype.kind in "iu":
            method = "lower"  # NumPy does not interpolate at a whole 0 or 1
        if skips_nans and x.dtype.kind == "f":
            sent = like(x, shares, narrowed(float, x.device))
            values = _interpolated(lines, lines.count_numbers(), sent, method, dtype)
        else:
            values = lines.spoilt(_interpolated(lines, lines.length, shares, method, dtype))
        return lines.result(values.astype(dtype), np.shape(q), out)

    function.__name__ = numpys.__name__
    function.__doc__ = f"{summary} over `axis`, by any of NumPy's methods. The axes of `q` lead."
    return function


def _interpolated(lines: _Lines, count: Any, shares: Any, method: str, dtype: Any) -> Any:
    """`count` and `shares` are both on the host, or both on the device."""
    places = np.clip(_PLACES[method](count, shares), 0, count - 1)
    below = np.floor(places)
    if method in _WHOLE_PLACES:
        return lines.at(below)
    low, high = lines.at(below), lines.at(np.minimum(below + 1, count - 1))
    weight = like(low, places - below, dtype if dtype.kind == "f" else narrowed(float, low.device))
    gap = high - low
    return where(weight < 0.5, low + gap * weight, high - gap * (1 - weight))


quantile = _quantiles(np.quantile, 1, False, "The quantiles `q`, from 0 to 1,")
percentile = _quantiles(np.percentile, 100, False, "The percentiles `q`, from 0 to 100,")
nanquantile = _quantiles(np.nanquantile, 1, True, "The quantiles of all but NaNs")
nanpercentile = _quantiles(np.nanpercentile, 100, True, "The percentiles of all but NaNs")
