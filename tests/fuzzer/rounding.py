"""How far the result of one step may lie from NumPy's, when both start from the same operands."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

UNCHECKED = np.inf


class Rounding(NamedTuple):
    """An element may be off by `ulps` times epsilon times the sum of its size and its scale."""

    ulps: int | None
    """None asks for the same bits, any NaN aside. With 0, a zero may have either sign."""
    scale: Callable = lambda *operands: 0
    """From NumPy's operands, an array that broadcasts to the result. UNCHECKED allows anything."""


EXACT, EQUAL = Rounding(None), Rounding(0)


def sizes(x):
    """The magnitudes in float64. What is not finite gives the same in any order, and counts 0."""
    x = np.asarray(x)
    if x.dtype.kind == "c":  # but not in a complex product
        return np.where(np.isfinite(x), np.abs(x.astype(complex)), UNCHECKED)
    return np.nan_to_num(np.abs(x.astype(float)), posinf=0)


def unless_extreme(x):
    """UNCHECKED for elements whose squares come near the ends of float32's range, and else 0."""
    size = sizes(x)
    return np.where((size > 1e12) | ((size < 1e-12) & (size > 0)), UNCHECKED, 0)


def _of_complex_function(*operands):
    """NumPy has special values and overflows of its own."""
    return sum(unless_extreme(np.asarray(x, complex)) for x in operands)


FUNCTION = Rounding(32)
COMPLEX_FUNCTION = Rounding(64, _of_complex_function)
LOGADDEXP = Rounding(32, lambda x, y: 1 + np.maximum(sizes(x), sizes(y)) % 1e30)
# The array API standard has its own results for infinities.
FLOOR_DIVIDE = Rounding(4, lambda x, y: np.where(np.isinf(x) | np.isinf(y), UNCHECKED, 0))
# NumPy rounds integers in float64, and so loses digits and overflows.
ROUND = Rounding(4, lambda x: np.where(sizes(x) >= 2**30, UNCHECKED, 0))


def of_sums(function, terms):
    """For a `function` of the operands that only adds and multiplies, `terms` at a time."""
    return Rounding(8 + terms, lambda *operands: function(*map(sizes, operands)))


def of_products(total, terms):
    """`total` adds the elements that are multiplied. NumPy's partial products may overflow."""

    def scale(x):
        exponents = np.abs(np.log2(np.where(sizes(x) > 0, sizes(x), 1)))
        return np.where(total(exponents) < 100, 0, UNCHECKED)

    return Rounding(8 + 2 * terms, scale)


def of_spreads(total, terms, power):
    """For variances, of power 2, and for standard deviations and norms, of power 1."""
    return Rounding(8 + terms, lambda x: total((sizes(x) + unless_extreme(x)) ** power))
