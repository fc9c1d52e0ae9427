"""Stable sorts made of NumPy's unstable ones, which are vectorised and several times as fast."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clsize.array.sort_plans import Sort


def sort_on_host(sort: Sort, axis: int, x: NDArray[Any]) -> list[NDArray[Any]]:
    """The outputs that `sort` names."""
    if sort.descending:
        ascending = sort_on_host(sort._replace(descending=False), axis, np.flip(x, axis))
        results = [np.flip(each, axis) for each in ascending]
        return [*results[:-1], x.shape[axis] - 1 - results[-1]] if sort.gives_indices else results
    results = [_values(x, axis)] if sort.gives_values else []
    if sort.gives_indices:
        lines = np.ascontiguousarray(np.moveaxis(x, axis, -1))
        results.append(np.ascontiguousarray(np.moveaxis(_indices(lines), -1, axis)))
    return results


def _values(x: NDArray[Any], axis: int) -> NDArray[Any]:
    """Of real numbers, only zeros and NaNs can be equal and yet differ."""
    result = np.sort(x, axis, stable=x.dtype.kind == "c")
    if x.dtype.kind == "f":
        before, after = (np.moveaxis(each, axis, -1) for each in (x, result))
        if (are_zero := after == 0).any():
            after[are_zero] = before[before == 0]
        if np.isnan(after[..., -1]).any():
            after[np.isnan(after)] = before[np.isnan(before)]
    return result


def _indices(lines: NDArray[Any]) -> NDArray[Any]:
    """Ties are broken by sorting numbers that hold a rank above the bits of an index."""
    length, kind = lines.shape[-1], lines.dtype.kind
    bits = length.bit_length()
    if kind == "c" or lines.itemsize <= 2 or lines.size.bit_length() + bits > 63:
        return np.argsort(lines, stable=True)
    if kind != "f" and (int(lines.max()) - int(least := lines.min())) << bits < 2**62:
        return _by_rank(np.subtract(lines, least, dtype=np.int64), np.arange(length), bits)
    order = np.argsort(lines)
    ordered, repeats = np.take_along_axis(lines, order, -1), np.zeros(lines.shape, bool)
    earlier = ordered[..., :-1]
    repeats[..., 1:] = (earlier == ordered[..., 1:]) | (earlier != earlier)
    tied = np.flatnonzero(repeats | np.roll(repeats, -1))
    order.put(tied, _by_rank(np.cumsum(~repeats.take(tied)), order.take(tied), bits))
    return order


def _by_rank(ranks: NDArray[Any], indices: NDArray[Any], bits: int) -> NDArray[Any]:
    """It overwrites `ranks`."""
    ranks <<= bits
    ranks |= indices
    ranks.sort()
    ranks &= 2**bits - 1
    return ranks
