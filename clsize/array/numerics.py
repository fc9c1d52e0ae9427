"""NumPy's numerical functions that are a few calls of ours. The host takes their rarer cases."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clsize import ops
from clsize.array import elementwise, products, sorting, ufuncs
from clsize.array.array_object import Array
from clsize.array.contraction import tensordot
from clsize.array.conversion import copied, in_type, like
from clsize.array.creation import empty_like, linspace, zeros_like
from clsize.array.devices import chosen_type, narrowed
from clsize.array.indexing import along_axis
from clsize.array.manipulation import concat
from clsize.array.rearranging import atleast_1d, atleast_2d, pad
from clsize.array.shapes import moveaxis, reshape
from clsize.array.statistics import diff
from clsize.array.stride_tricks import sliding_window_view
from clsize.array.wrapping import as_array, as_arrays
from clsize.graph.values import Access
from clsize.graph.views import sliced, with_access
from clsize.model import ArgumentError, NoKernelError
from clsize.ops.arguments import Axes, one_axis

__all__ = [
    "average", "convolve", "corrcoef", "correlate", "cov", "divmod", "gradient", "inner", "interp",
    "logspace", "matvec", "nan_to_num", "polyval", "ptp", "select", "sinc", "trapezoid", "vdot",
]  # fmt: skip


class ZeroWeightError(ArgumentError, ZeroDivisionError):
    """The weights of an average sum to zero."""


def _inexact(x: Array) -> Array:
    return x if x.dtype.kind in "fc" else in_type(x, float)


def divmod(x1: Any, x2: Any, /) -> tuple[Array, Array]:
    """`x1 // x2` and `x1 % x2`."""
    return elementwise.floor_divide(x1, x2), elementwise.remainder(x1, x2)


def sinc(x: Any, /) -> Array:
    """`sin(pi * x) / (pi * x)`, and 1 at 0."""
    angle = as_array(x) * np.pi
    angle = ufuncs.where(angle == 0, float(np.finfo(angle.dtype).eps), angle)
    return elementwise.sin(angle) / angle


def nan_to_num(x: Any, /, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Array:
    """A copy with finite numbers in place of NaN and the infinities."""
    x = as_array(x)
    result = copied(x)
    for part in {"f": [result], "c": [result.real, result.imag]}.get(x.dtype.kind, []):
        largest = np.finfo(part.dtype).max
        high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
        for mask, value in [(part != part, nan), (part == np.inf, high), (part == -np.inf, low)]:
            ufuncs.where(mask, like(x, value, part.dtype), part, part)
    return with_access(result, Access.SCALAR)


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Array:
    """For each element, the choice of the first condition that holds, or else `default`."""
    masks = as_arrays(condlist)
    if len(masks) != len(choicelist) or {x.dtype.kind for x in masks} != {"b"}:
        raise NoKernelError("select takes a boolean array for each choice")
    given = [
        x if type(x) in (int, float, complex) else like(masks[0], x) for x in (*choicelist, default)
    ]
    dtype = narrowed(np.result_type(*(getattr(x, "dtype", x) for x in given)), masks[0].device)
    *choices, result = (like(masks[0], x, dtype) for x in given)
    for mask, choice in zip(masks[::-1], choices[::-1], strict=True):
        result = ufuncs.where(mask, choice, result)
    return with_access(result, Access.WRITABLE)


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    *,
    device: Any = None,
) -> Array:
    """`base` to the powers that `linspace` gives."""
    if np.ndim(base):
        raise NoKernelError("on the device, logspace takes one base")
    return elementwise.pow(base, linspace(start, stop, num, endpoint, device=device))


def ptp(x: Any, /, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """The greatest element over `axis` less the least."""
    x = as_array(x)
    high, low = (reduce(x, axis, keepdims=keepdims) for reduce in (ops.max, ops.min))
    return elementwise.subtract(high, low, out)


def average(x: Any, /, axis: Axes = None, weights: Any = None, *, keepdims: bool = False) -> Array:
    """The mean over `axis`. With `weights`, it waits to check their sum."""
    if weights is None:
        return as_array(x).mean(axis, keepdims=keepdims)
    x, weights = as_arrays((x, weights))
    if weights.shape != x.shape:
        if type(axis) is not int or weights.shape != (x.shape[one_axis(axis, x.ndim)],):
            raise NoKernelError("on the device, weights have the shape of x or of one axis")
        weights = reshape(weights, (-1, *[1] * (x.ndim - 1 - axis % x.ndim)))
        weights = reshape(weights, (1,) * (x.ndim - weights.ndim) + weights.shape)
    widest = [float] if x.dtype.kind in "biu" else []
    weights = in_type(weights, narrowed(np.result_type(x.dtype, weights.dtype, *widest), x.device))
    total = weights.sum(axis, keepdims=keepdims)
    if (total == 0).any():
        raise ZeroWeightError("the weights sum to zero")
    return (x * weights).sum(axis, keepdims=keepdims) / total


def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """The covariances of the rows of `m` and `y`, or without `rowvar` of their columns."""
    given = as_arrays((m,) if y is None else (m, y))
    is_unclear = not rowvar and any(x.shape[:-1] == (1,) for x in given)  # NumPy's versions differ
    if is_unclear or any(x.ndim > 2 or not x.size for x in given) or ddof != (ddof and int(ddof)):
        raise NoKernelError("on the device, cov takes matrices with observations, and a whole ddof")
    dtype = chosen_type(dtype, np.result_type(*(x.dtype for x in given), float), given[0].device)
    rows = [in_type(atleast_2d(x if rowvar else x.T), dtype) for x in given]
    x = rows[0] if y is None else concat(rows)
    freedom = x.shape[1] - ((not bias) if ddof is None else ddof)
    if freedom <= 0 or dtype.kind not in "fc":
        raise NoKernelError("on the device, cov needs degrees of freedom, and a floating type")
    x = x - x.mean(1, keepdims=True)
    return (x @ x.T.conj() * (1 / float(freedom))).squeeze()


def corrcoef(
    x: Any, y: Any = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Array:
    """The covariances, each divided by the two standard deviations."""
    c = cov(x, y, rowvar, dtype=dtype)
    if not c.ndim:
        return c / c
    deviations = elementwise.sqrt(c.diagonal().real)
    c = c / deviations[:, None] / deviations
    for part in (c.real, c.imag) if c.dtype.kind == "c" else (c,):
        part.clip(-1, 1, part)
    return c


def gradient(f: Any, *varargs: Any, axis: Axes = None, edge_order: int = 1) -> Any:
    """Central differences along each axis, for a spacing or for coordinates, which it waits for."""
    f = _inexact(as_array(f))
    axes = np.lib.array_utils.normalize_axis_tuple(range(f.ndim) if axis is None else axis, f.ndim)
    spacings = [x if np.isscalar(x) else np.asarray(x)[()] for x in varargs or (1.0,)]
    if len(spacings) == 1 and not np.ndim(spacings[0]):
        spacings *= len(axes)
    if len(spacings) != len(axes) or edge_order not in (1, 2) or not f.size:
        raise NoKernelError("gradient takes a spacing for each axis, and an edge_order of 1 or 2")
    slopes = [_slope(f, *each, edge_order) for each in zip(axes, spacings, strict=True)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def _slope(f: Array, axis: int, spacing: Any, edge_order: int) -> Array:
    result = empty_like(f)
    y, slope = moveaxis(f, axis, -1), moveaxis(result, axis, -1)
    if y.shape[-1] <= edge_order or np.shape(spacing) not in ((), y.shape[-1:]):
        raise NoKernelError("gradient needs more points than edge_order, and a coordinate for each")
    if np.ndim(spacing):
        steps = np.diff(spacing.astype(float) if spacing.dtype.kind in "iu" else spacing)
        spacing = steps[0] if (steps == steps[0]).all() else None
    if spacing is not None:
        ufuncs.divide(y[..., 2:] - y[..., :-2], 2.0 * spacing, out=slope[..., 1:-1])
        steps = (spacing,)
    elif edge_order == 1:
        a, b = steps[:-1], steps[1:]
        factors = -b / (a * (a + b)), (b - a) / (a * b), a / (b * (a + b))
        left, middle, right = (like(f, x.astype(narrowed(x.dtype, f.device))) for x in factors)
        slope[..., 1:-1] = left * y[..., :-2] + middle * y[..., 1:-1] + right * y[..., 2:]
    else:
        raise NoKernelError("on the device, edge_order=2 needs even spacing")
    for end, inward, step in ((0, 1, steps[0]), (-1, -1, steps[-1])):
        rise = y[..., end + inward] - y[..., end]
        if edge_order == 2:
            rise = 2 * rise - 0.5 * (y[..., end + 2 * inward] - y[..., end])
        slope[..., end] = rise * inward / step
    return result


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Array:
    """The integral along `axis` by the trapezoidal rule."""
    y = as_array(y)
    along = one_axis(axis, y.ndim)
    if x is not None:
        x, after = like(y, x), (1,) * (y.ndim - 1 - along)
        dx = diff(x, axis=axis) if x.ndim > 1 else reshape(diff(x), (-1, *after))
    return (dx * (sliced(y, along, 1, None) + sliced(y, along, 0, -1)) / 2.0).sum(axis)


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Array:
    """At `x`, the broken line through the points (`xp`, `fp`). It waits to check those."""
    x, xp, fp = as_arrays((x, xp, fp))
    if not (xp.ndim == 1 and xp.shape == fp.shape and xp.size > 1):
        raise NoKernelError("on the device, interp takes two vectors of two or more points")
    x, xp = in_type(x, float), in_type(xp, float)
    fp = in_type(fp, complex if fp.dtype.kind == "c" else float)
    with np.errstate(all="ignore"):
        widths = xp[1:] - xp[:-1]
        slopes = (fp[1:] - fp[:-1]) / (widths + (widths == 0))  # no x falls in an empty interval
        if not ((widths >= 0) & (widths + abs(slopes) < np.inf)).all():
            raise NoKernelError("on the device, interp takes finite points in rising order")
    inside = ufuncs.clip(x, xp[0], xp[-1])
    start = sorting.searchsorted(xp[1:], reshape(inside, -1), "right")
    tables = xp, fp, concat((slopes, zeros_like(fp[:1])))
    x0, y0, slope = (reshape(along_axis(table, start, 0), x.shape) for table in tables)
    result = ops.axpy(slope, inside - x0, y0)
    # With a step at the first point, what lies before it has the first value.
    result = ufuncs.where(x < xp[0], like(x, fp[0] if left is None else left, fp.dtype), result)
    if right is not None:
        result = ufuncs.where(x > xp[-1], like(x, right, fp.dtype), result)
    return result


def polyval(p: Any, x: Any) -> Array:
    """The polynomial with the coefficients `p`, highest power first, at `x`."""
    if isinstance(x, np.poly1d):
        raise NoKernelError("a polynomial of a polynomial has no kernel")
    x = like(p, x) if type(p) is Array else as_array(x)
    result = zeros_like(x)
    for coefficient in p if type(p) is Array else np.asarray(p):
        result = result * x + coefficient
    return result


def convolve(a: Any, v: Any, mode: str = "full") -> Array:
    """The discrete convolution of two vectors: "full", "same" or "valid"."""
    a, v = sorted(map(atleast_1d, products.factors(*as_arrays((a, v)))), key=len, reverse=True)
    return _correlation(a, v[::-1].conj(), mode)


def correlate(a: Any, v: Any, mode: str = "valid") -> Array:
    """The sums of `a[n + k] * conj(v[n])` for each `k`: "valid", "same" or "full"."""
    a, v = products.factors(*as_arrays((a, v)))
    if a.size < v.size:
        return copied(_correlation(v, a, mode)[::-1].conj())
    return _correlation(a, v, mode)


def _correlation(a: Array, v: Array, mode: str) -> Array:
    """`v` is not the longer."""
    n = v.size
    borders = {"full": (n - 1, n - 1), "same": (n // 2, (n - 1) // 2), "valid": (0, 0)}
    if mode not in borders or (a.ndim, v.ndim) != (1, 1) or not n:
        raise NoKernelError("this takes two vectors, and the mode 'full', 'same' or 'valid'")
    if mode != "valid":
        if not elementwise.isfinite(v).all():  # the border's zeros would give NaN
            raise NoKernelError("on the device, the shorter vector must be finite")
        a = pad(a, borders[mode])
    return products.vecdot(v, sliding_window_view(a, n))


def inner(x1: Any, x2: Any, /) -> Array:
    """The sum of products over the last axis of both."""
    a, b = as_arrays((x1, x2))
    return with_access(tensordot(a, b, (-1, -1)), Access.SCALAR) if a.ndim and b.ndim else a * b


def vdot(x1: Any, x2: Any, /) -> Array:
    """The sum of `conj(x1) * x2`, both flattened."""
    return products.vecdot(*(reshape(x, -1) for x in as_arrays((x1, x2))))


def matvec(x1: Any, x2: Any, /) -> Array:
    """Each matrix times its vector. The leading axes broadcast."""
    a, b = as_arrays((x1, x2))
    if a.ndim < 2 or not b.ndim:
        raise ArgumentError(f"x1 {a.shape} and x2 {b.shape} must be matrices and vectors")
    return (a @ b[..., None])[..., 0]
