"""Counts of elements by bin. NumPy chooses and checks the edges, from the samples' extremes."""

import operator
from collections.abc import Sequence, Sized
from functools import reduce
from math import prod
from typing import Any

import numpy as np

from clsize import ops
from clsize.array.array_object import Array
from clsize.array.combining import totals
from clsize.array.conversion import in_type, like
from clsize.array.devices import narrowed
from clsize.array.float64_keys import float64_keys
from clsize.array.shapes import dense, ravel, reshape
from clsize.array.sorting import searchsorted
from clsize.array.wrapping import as_array, as_arrays
from clsize.model import ArgumentError, ArgumentTypeError, NoKernelError

__all__ = ["bincount", "digitize", "histogram", "histogram2d", "histogramdd"]


def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Array:
    """How often each of 0, 1, 2, ... occurs in `x`, or the sum of its weights. It waits for `x`."""
    x = as_array(x)
    if x.ndim != 1:
        raise ArgumentError(f"x must have one axis, but has shape {x.shape}")
    if x.dtype.kind not in "biu":
        raise NoKernelError(f"bincount takes integers, not {x.dtype}")
    least, greatest = map(int, _extremes(x)) if x.size else (0, -1)
    if min(least, operator.index(minlength)) < 0:
        raise ArgumentError("neither minlength nor an element of x may be negative")
    weights = _as_floats(_weights(weights, x)) if x.size else None
    return totals(x, max(greatest + 1, int(minlength)), weights)


def digitize(x: Any, /, bins: Any, right: bool = False) -> Any:
    """The number of each element's bin, given rising or falling edges. It waits for `bins`."""
    x, edges = as_array(x), np.asarray(bins)
    np.digitize(np.empty(0, x.dtype), edges)  # for its errors
    x, edges = _comparable(x, edges)
    side = "left" if right else "right"
    if not edges.size or not edges[0] > edges[-1]:
        return searchsorted(edges, x, side)
    return len(edges) - searchsorted(edges[::-1], x, side)


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, Array]:
    """Each bin's count, and the edges. It waits for `a`, unless given edges or a range."""
    a = as_array(a)
    if isinstance(bins, str) or a.dtype.kind in "bc":
        raise NoKernelError("histogram has a kernel only for real numbers, and bins that are given")
    weights, bins = _weights(weights, a), _fetched(bins)
    model = _extremes(a) if range is None and not np.ndim(bins) else np.empty(0, a.dtype)
    edges = np.histogram_bin_edges(model, bins, _fetched(range))
    if weights is None or weights.dtype.kind not in "fc":
        counts = _counts([a], [edges], weights)
    else:
        wide = narrowed(np.result_type(weights.dtype, float), a.device)
        counts = in_type(_counts([a], [edges], in_type(weights, wide)), weights.dtype)
    return _density(counts, [edges]) if density else counts, _on_device(edges, a)


def histogram2d(
    x: Any,
    y: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
) -> tuple[Array, Array, Array]:
    """As `histogramdd` of two coordinates."""
    bins = _fetched(bins)
    is_shared = isinstance(bins, Sized) and len(bins) not in (1, 2)
    counts, edges = histogramdd(
        [x, y], [bins, bins] if is_shared else bins, range, density, weights
    )
    return counts, edges[0], edges[1]


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, list[Array]]:
    """The counts, as floats, of points in a grid's cells, and its edges. It waits for `sample`.

    Args:
        sample: An array with a point in each row, or a list with a vector for each coordinate.
    """
    if hasattr(sample, "shape"):
        sample = as_array(sample).T if len(sample.shape) == 2 else [sample]
    columns = as_arrays(sample)
    if {x.shape for x in columns} != {(columns[0].size,)}:
        raise NoKernelError("histogramdd has a kernel only for coordinates of one length")
    model = np.stack([_extremes(x) for x in columns], axis=1)
    edges = np.histogramdd(model, _fetched(bins), _fetched(range))[1]
    counts = _as_floats(_counts(columns, edges, _as_floats(_weights(weights, columns[0]))))
    return _density(counts, edges) if density else counts, [_on_device(x, counts) for x in edges]


def _counts(columns: Sequence[Array], edges: Sequence[Any], weights: Array | None) -> Array:
    """Each axis has a bin for outliers at either end. The last true bin includes its right edge."""
    shape = tuple(len(each) + 1 for each in edges)
    cells = None
    for x, own, length in zip(map(ravel, columns), edges, shape, strict=True):
        x, own = _comparable(x, own)
        bins = searchsorted(np.append(own[:-1], _next_above(own[-1:])), x, "right")
        cells = bins if cells is None else cells * length + bins
    counts: Any = totals(as_array(cells), prod(shape), weights)
    inner: Array = dense(reshape(counts, shape)[(slice(1, -1),) * len(shape)])
    return inner


def _comparable(x: Array, edges: Any) -> tuple[Array, Any]:
    """With edges of the common type; or as integer keys, if the device lacks that type."""
    if np.isnan(edges).any():
        raise NoKernelError("no kernel takes bins with a NaN for an edge")
    common = np.result_type(x.dtype, edges.dtype, np.uint8 if x.dtype.kind == "b" else bool)
    if narrowed(common, x.device) == common:
        return x, edges.astype(common)
    return float64_keys(x), float64_keys(edges)


def _next_above(edges: Any) -> Any:
    """In the order of a sort. The greatest integer has none."""
    if edges.dtype.kind in "iu":
        return edges[edges < np.iinfo(edges.dtype).max] + 1
    with np.errstate(all="ignore"):
        return np.where(edges == np.inf, np.nan, np.nextafter(edges, np.inf))


def _density(counts: Array, edges: Sequence[Any]) -> Array:
    volumes = reduce(np.multiply.outer, [np.diff(each).astype(float) for each in edges])
    density: Array = counts / _on_device(volumes, counts) / ops.sum(counts)
    return density


def _extremes(x: Array) -> Any:
    return np.array([np.asarray(each) for each in (x.min(), x.max())] if x.size else [], x.dtype)


def _weights(weights: Any, x: Array) -> Array | None:
    if weights is None:
        return None
    if np.shape(weights) != x.shape:
        raise ArgumentError(f"weights has shape {np.shape(weights)}, not the samples' {x.shape}")
    return ravel(like(x, weights))


def _as_floats(x: Any) -> Any:
    if x is not None and x.dtype.kind == "c":
        raise ArgumentTypeError("the weights must be real")
    return None if x is None else in_type(x, narrowed(float, x.device))


def _fetched(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [*map(_fetched, value)]
    return np.asarray(value)[()] if isinstance(value, Array) else value


def _on_device(values: Any, x: Array) -> Array:
    return like(x, values, narrowed(values.dtype, x.device))
