"""The standard's element-wise functions."""

import builtins
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clsize import ops
from clsize.array.array_object import Array
from clsize.array.conversion import allocate, as_array, as_arrays, asarray
from clsize.array.evaluation import check_integer_powers, evaluate
from clsize.array.float64_keys import comparable, would_lose_digits
from clsize.array.views import with_geometry
from clsize.compute.arrays import Access, geometry_of
from clsize.compute.operation import replayed
from clsize.compute.replay import active
from clsize.ops.arguments import RangeError
from clsize.ops.dtypes import part_of

_Function = Callable[..., Array]

_HELP = """{}

    Args:
        {}
        out: An array to write the result to. It may overlap an input.

    Returns:
        An array of the result for each element, in the type that NumPy gives.

    Raises:
        TypeError: The function does not take this type, or `out` cannot hold the result.
        ValueError: The shapes do not broadcast, or the arrays are of different contexts.
    """


def _unary(name: str, summary: str) -> _Function:
    def function(x: Any, /, out: Array | None = None) -> Array:
        return evaluate(name, (x,), out)

    function.__doc__ = _HELP.format(summary, "x: An array or a number.")
    function.__name__ = function.__qualname__ = name
    return replayed(inputs=1)(function)


def _binary(name: str, summary: str, run: _Function = evaluate) -> _Function:
    def function(x1: Any, x2: Any, /, out: Array | None = None) -> Array:
        return run(name, (x1, x2), out)

    function.__doc__ = _HELP.format(summary, "x1, x2: Arrays or numbers, which broadcast.")
    function.__name__ = function.__qualname__ = name
    return replayed(inputs=2)(function)


def _compare(name: str, inputs: Sequence[Any], out: Array | None) -> Array:
    """Integers compare exactly, also where no type of the device holds both operands."""
    if would_lose_digits(inputs):
        active.trace.abandon()
        return evaluate(name, comparable(name, inputs), out)
    types = [x.dtype for x in inputs if hasattr(x, "dtype")]
    if {x.kind for x in types} == {"i", "u"} and np.result_type(*types).kind == "f":
        active.trace.abandon()
        arrays = as_arrays(inputs)
        signs = [minimum(x, 0) if x.dtype.kind == "i" else 0 for x in arrays]
        negative = less(signs[0] if types[0].kind == "i" else signs[1], 0)
        unsigned = [asarray(x, np.uint64) for x in arrays]
        return where(negative, evaluate(name, signs, None), evaluate(name, unsigned, None), out)
    try:
        return evaluate(name, inputs, out)
    except RangeError:  # a Python integer beyond every element, as infinity is
        active.trace.abandon()
        beyond = [(np.inf if x > 0 else -np.inf) if type(x) is int else x for x in inputs]
        return _compare(name, beyond, out)


abs = _unary("abs", "The absolute value, or a complex number's length.")
acos = _unary("acos", "The inverse cosine.")
acosh = _unary("acosh", "The inverse hyperbolic cosine.")
asin = _unary("asin", "The inverse sine.")
asinh = _unary("asinh", "The inverse hyperbolic sine.")
atan = _unary("atan", "The inverse tangent.")
atanh = _unary("atanh", "The inverse hyperbolic tangent.")
bitwise_invert = _unary("bitwise_invert", "Each bit inverted.")
ceil = _unary("ceil", "The least whole number that is not below `x`.")
conj = _unary("conj", "The complex conjugate.")
cos = _unary("cos", "The cosine.")
cosh = _unary("cosh", "The hyperbolic cosine.")
exp = _unary("exp", "The exponential.")
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near 0.")
floor = _unary("floor", "The greatest whole number that is not above `x`.")
isfinite = _unary("isfinite", "Whether `x` is neither infinite nor NaN.")
isinf = _unary("isinf", "Whether `x` is infinite.")
isnan = _unary("isnan", "Whether `x` is NaN.")
log = _unary("log", "The natural logarithm.")
log10 = _unary("log10", "The logarithm to base 10.")
log1p = _unary("log1p", "`log(1 + x)`, accurate near 0.")
log2 = _unary("log2", "The logarithm to base 2.")
logical_not = _unary("logical_not", "Whether `x` is zero.")
negative = _unary("negative", "`-x`.")
positive = _unary("positive", "A copy of `x`.")
reciprocal = _unary("reciprocal", "`1 / x`, in the type of `x`.")
sign = _unary("sign", "`x / abs(x)`, and 0 for 0.")
signbit = _unary("signbit", "Whether the sign bit is set.")
sin = _unary("sin", "The sine.")
sinh = _unary("sinh", "The hyperbolic sine.")
sqrt = _unary("sqrt", "The principal square root.")
square = _unary("square", "`x * x`.")
tan = _unary("tan", "The tangent.")
tanh = _unary("tanh", "The hyperbolic tangent.")
trunc = _unary("trunc", "The whole number next to `x` towards 0.")

add = _binary("add", "`x1 + x2`.")
atan2 = _binary("atan2", "The angle of the point (x2, x1).")
bitwise_and = _binary("bitwise_and", "`x1 & x2`.")
bitwise_left_shift = _binary("bitwise_left_shift", "`x1 << x2`.")
bitwise_or = _binary("bitwise_or", "`x1 | x2`.")
bitwise_right_shift = _binary("bitwise_right_shift", "`x1 >> x2`.")
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`.")
copysign = _binary("copysign", "The size of `x1` with the sign of `x2`.")
divide = _binary("divide", "`x1 / x2`.")
floor_divide = _binary("floor_divide", "`x1 // x2`. An integer divided by 0 gives 0.")
hypot = _binary("hypot", "`sqrt(x1**2 + x2**2)`, without overflow on the way.")
logaddexp = _binary("logaddexp", "`log(exp(x1) + exp(x2))`, without overflow on the way.")
logical_and = _binary("logical_and", "Whether both are not zero.")
logical_or = _binary("logical_or", "Whether either is not zero.")
logical_xor = _binary("logical_xor", "Whether exactly one is not zero.")
maximum = _binary("maximum", "The greater, or NaN if either is.")
minimum = _binary("minimum", "The lesser, or NaN if either is.")
multiply = _binary("multiply", "`x1 * x2`.")
nextafter = _binary("nextafter", "The number next to `x1` in the direction of `x2`.")
remainder = _binary("remainder", "`x1 % x2`, which has the sign of `x2`.")
subtract = _binary("subtract", "`x1 - x2`.")

equal = _binary("equal", "`x1 == x2`.", _compare)
not_equal = _binary("not_equal", "`x1 != x2`.", _compare)
less = _binary("less", "`x1 < x2`.", _compare)
less_equal = _binary("less_equal", "`x1 <= x2`.", _compare)
greater = _binary("greater", "`x1 > x2`.", _compare)
greater_equal = _binary("greater_equal", "`x1 >= x2`.", _compare)

_pow = _binary(
    "pow", "`x1 ** x2`. Signed integer powers of integers are waited for, to be checked."
)
_round = _unary("round", "The nearest whole number.")


def pow(x1: Any, x2: Any, /, out: Array | None = None) -> Array:
    kind = x1.dtype.kind if type(x1) is Array else None
    if type(x2) in (int, float) and kind:
        if x2 == 2 and (kind in "fc" or (type(x2) is int and kind != "b")):
            return square(x1, out)
        if x2 == 0.5 and kind in "fc":  # as in NumPy, which shows at -0 and -inf
            return sqrt(x1, out)
        if x2 >= 0:
            return _pow(x1, x2, out)
    if kind not in ("f", "c"):
        check_integer_powers(x1, x2)
    return _pow(x1, x2, out)


pow.__doc__ = _pow.__doc__


def round(x: Any, /, decimals: int = 0, out: Array | None = None) -> Array:
    """Each element rounded to this many `decimals`, with halves going to the even neighbour."""
    x = as_array(x)
    if not decimals or (decimals > 0 and x.dtype.kind in "iu"):
        return _round(x, out)
    if x.dtype.kind in "iu":
        return ops.copy(_nearest_multiples(x, 10**-decimals), dtype=x.dtype, out=out)
    scale = 10.0 ** builtins.abs(decimals)
    if decimals > 0:
        return divide(_round(multiply(x, scale)), scale, out)
    return multiply(_round(divide(x, scale)), scale, out)


def _nearest_multiples(x: Array, step: int) -> Array:
    """Of an even `step`, in integer arithmetic: floats would lose digits."""
    x = asarray(x, f"{x.dtype.kind}8")
    if step > np.iinfo(x.dtype).max:
        return x * 0
    below, rest = divmod(x, step)
    return (below + (rest + (below & 1) > step // 2)) * step


def clip(x: Any, /, min: Any = None, max: Any = None, out: Array | None = None) -> Array:
    """Each element limited to `min` and `max`: arrays or numbers that broadcast, or None."""
    x = as_array(x)
    if x.dtype.kind in "iu":  # a limit beyond the type's own does nothing
        limits = np.iinfo(x.dtype)
        min = None if type(min) is int and min <= limits.min else min
        max = None if type(max) is int and max >= limits.max else max
    if min is None:
        return ops.copy(x, out=out) if max is None else minimum(x, max, out)
    return maximum(x, min, out) if max is None else _clip(x, min, max, out)


@replayed(inputs=3)
def _clip(x: Any, lowest: Any, highest: Any, out: Array | None) -> Array:
    return evaluate("clip", (x, lowest, highest), out)


@replayed(inputs=3)
def where(condition: Any, x1: Any, x2: Any, /, out: Array | None = None) -> Array:
    """`x1` where `condition` is not zero, and `x2` elsewhere. All three broadcast."""
    if getattr(condition, "dtype", None) != np.bool_:
        active.trace.abandon()
        condition = (
            np.asarray(condition, bool) if np.isscalar(condition) else not_equal(condition, 0)
        )
    return evaluate("where", (condition, x1, x2), out)


def real(x: Any, /) -> Array:
    """A view of the real parts."""
    return _part(as_array(x), 0)


def imag(x: Any, /) -> Array:
    """A view of the imaginary parts; or read-only zeros, for a real array."""
    x = as_array(x)
    if x.dtype.kind == "c":
        return _part(x, 1)
    zeros = ops.fill(allocate(x.device, x.shape, x.dtype), 0)
    zeros._access = x._access or Access.READ_ONLY
    return zeros


def _part(x: Array, index: int) -> Array:
    at, dtype = x._geometry, part_of(x.dtype)
    offset = at.offset + index * dtype.itemsize
    return with_geometry(x, geometry_of(at.shape, at.strides, dtype, offset))
