"""Compares integers with floats on a device that has no float64.

NumPy converts both to float64, and float32 would lose the integers' digits. So each number becomes
a *key*: an int64 that holds the bits of its float64 magnitude, negated if the number is negative.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from clsize import ops
from clsize.compute.foreign import choose_queue, is_on_device
from clsize.compute.targets import target_of
from clsize.graph.values import Value
from clsize.source.files import read_source

_GREATEST = 2**63 - 1


def would_lose_digits(pair: Sequence[Any]) -> bool:
    """Whether one is of integers and one of floats, and their common type is not on the device."""
    queue = pair[0]._queue if isinstance(pair[0], Value) else choose_queue(None, pair)
    if target_of(queue).device.has_float64:
        return False
    typed = [x if is_on_device(x) or isinstance(x, (int, float)) else np.asarray(x) for x in pair]
    types = [getattr(x, "dtype", x) for x in typed]
    kinds = sorted(np.result_type(x).kind for x in types)
    return kinds in (["b", "f"], ["f", "i"], ["f", "u"]) and np.result_type(*types) == np.float64


def comparable(comparison: str, pair: Sequence[Any]) -> list[Any]:
    """Keys for such a pair. A NaN has the key that makes `comparison` false."""
    left_nan = _GREATEST if comparison.startswith("less") else -_GREATEST
    return [float64_keys(pair[0], left_nan), float64_keys(pair[1], -left_nan)]


def float64_keys(x: Any, nan: int = _GREATEST) -> Any:
    """The keys of `x`, on the device or the host, wherever it is. `nan` is that of NaN."""
    if is_on_device(x):
        expression = f"key_of_float(x, {nan}L)" if x.dtype.kind == "f" else "key_of_integer(x)"
        return _map_of(expression)(x)
    values = np.asarray(x, np.float64)
    magnitudes = np.abs(values).view(np.int64)
    return np.where(np.isnan(values), nan, np.where(values < 0, -magnitudes, magnitudes))


@cache
def _map_of(expression: str) -> Callable[[Any], Any]:
    return ops.elementwise(expression, dtype=np.int64, preamble=read_source("array/float64_keys.h"))
