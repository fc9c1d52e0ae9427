"""Reductions with NumPy's names and meanings."""

from typing import Any

from numpy.typing import DTypeLike

from clsize.compute.foreign import Output, Queue
from clsize.model import ArgumentError
from clsize.ops.arguments import Axes, as_axes, as_axis, as_optional_axis
from clsize.ops.reduction_jobs import dot_product, reduce
from clsize.planning.strategies import Strategy


def sum(
    x: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
    *,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The sum over `axis`, as accurate as pairwise summation and the same on every run."""
    return reduce("sum", x, as_axes(axis), dtype, out, keepdims, queue, strategy)


def prod(
    x: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
    *,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The product over `axis`. Only the final result can overflow or underflow."""
    return reduce("prod", x, as_axes(axis), dtype, out, keepdims, queue, strategy)


def mean(
    x: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
    *,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The mean over `axis`; float64 for integers unless `dtype` says otherwise."""
    return reduce("mean", x, as_axes(axis), dtype, out, keepdims, queue, strategy)


def var(
    x: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The variance over `axis`, with the divisor `n - ddof`."""
    return reduce(
        "var", x, as_axes(axis), dtype, out, keepdims, queue, strategy, _ddof(ddof, correction)
    )


def std(
    x: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The standard deviation over `axis`, with the divisor `n - ddof`."""
    return reduce(
        "std", x, as_axes(axis), dtype, out, keepdims, queue, strategy, _ddof(ddof, correction)
    )


def min(
    x: Any,
    axis: Axes = None,
    out: Output | None = None,
    keepdims: bool = False,
    *,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The least element over `axis`, or NaN if there is one."""
    return reduce("min", x, as_axes(axis), None, out, keepdims, queue, strategy)


def max(
    x: Any,
    axis: Axes = None,
    out: Output | None = None,
    keepdims: bool = False,
    *,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The greatest element over `axis`, or NaN if there is one."""
    return reduce("max", x, as_axes(axis), None, out, keepdims, queue, strategy)


def argmin(
    x: Any,
    axis: int | None = None,
    out: Output | None = None,
    *,
    keepdims: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The index of the first least element, or of the first NaN.

    Args:
        axis: The one axis to search. None gives an index into the array flattened in C order.
    """
    return reduce("argmin", x, as_optional_axis(axis), None, out, keepdims, queue, strategy)


def argmax(
    x: Any,
    axis: int | None = None,
    out: Output | None = None,
    *,
    keepdims: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The index of the first greatest element, or of the first NaN.

    Args:
        axis: The one axis to search. None gives an index into the array flattened in C order.
    """
    return reduce("argmax", x, as_optional_axis(axis), None, out, keepdims, queue, strategy)


def any(
    x: Any,
    axis: Axes = None,
    out: Output | None = None,
    keepdims: bool = False,
    *,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """Whether any element over `axis` is not zero."""
    return reduce("any", x, as_axes(axis), None, out, keepdims, queue, strategy)


def all(
    x: Any,
    axis: Axes = None,
    out: Output | None = None,
    keepdims: bool = False,
    *,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """Whether every element over `axis` is not zero."""
    return reduce("all", x, as_axes(axis), None, out, keepdims, queue, strategy)


def vecdot(
    x1: Any,
    x2: Any,
    out: Output | None = None,
    *,
    axis: int = -1,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The sum of `conj(x1) * x2` over `axis`. The other axes broadcast.

    Args:
        axis: The one axis to sum over, on which the lengths must be equal.
    """
    return dot_product(
        as_axis(axis), keepdims, dtype, x1, x2, out=out, queue=queue, strategy=strategy
    )


def _ddof(ddof: float, correction: float | None) -> float:
    if correction is not None and ddof != 0:
        raise ArgumentError("give ddof or correction, which mean the same, but not both")
    return ddof if correction is None else correction
