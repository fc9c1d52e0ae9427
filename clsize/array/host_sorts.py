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
    result = np.sort(x, axis, stable=x.dtype.kind == "c" or x.itemsize == 1)  # bytes go by radix
    if x.dtype.kind == "f":
        before, after = (np.moveaxis(each, axis, -1) for each in (x, result))
        if (are_zero := after == 0).any():
            after[are_zero] = before[before == 0]
        if np.isnan(after[..., -1]).any():
            after[np.isnan(after)] = before[np.isnan(before)]
    return result


def _indices(lines: NDArray[Any]) -> NDArray[Any]:
    """It sorts numbers that hold a key's leading bits, and below them an index to break ties."""
    if lines.dtype.kind == "c" or lines.itemsize <= 2:
        return np.argsort(lines, stable=True)
    keys, length = _keys(lines), lines.shape[-1]
    least, index_bits = keys.min(), length.bit_length()
    dropped = max((int(keys.max()) - int(least)).bit_length() + index_bits - 64, 0)
    packed = np.subtract(keys, least, dtype=np.uint64, casting="unsafe")
    packed >>= dropped
    packed <<= index_bits
    packed |= np.arange(length, dtype=np.uint64)
    packed.sort()
    order: NDArray[Any] = packed.view(np.int64) & (2**index_bits - 1)
    if dropped:  # neighbours with the same leading bits may be out of order
        packed >>= index_bits
        repeats = np.append(packed.ravel()[1:] == packed.ravel()[:-1], False)
        places = np.flatnonzero(repeats | np.roll(repeats, 1))
        rows, indices = places // length, order.take(places)
        order.put(places, indices[np.lexsort((keys.take(rows * length + indices), rows))])
    return order


def _keys(x: NDArray[Any]) -> NDArray[Any]:
    """Integers in the order of real numbers: one for both zeros, and the greatest for NaNs."""
    if x.dtype.kind != "f":
        return x
    bits = x.view(f"i{x.itemsize}")
    greatest = np.iinfo(bits.dtype).max
    keys: NDArray[Any] = bits & greatest
    keys *= np.sign(bits)
    keys[np.isnan(x)] = greatest
    return keys
