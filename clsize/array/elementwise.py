"""The standard's element-wise functions."""

from functools import partial
from typing import Any, Protocol

import numpy as np

from clsize.array import ufuncs
from clsize.array.array_object import Array
from clsize.array.conversion import in_type, like
from clsize.array.devices import chosen_type, narrowed
from clsize.array.wrapping import on_array, with_an_array
from clsize.graph.values import PYTHON_NUMBERS
from clsize.model import ArgumentTypeError, NoKernelError
from clsize.ops.arguments import check_same_kind

__all__ = [
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "ceil", "clip", "conj", "copysign", "cos", "cosh", "deg2rad", "divide", "equal", "exp", "exp2",
    "expm1", "fabs", "float_power", "floor", "floor_divide", "fmax", "fmin", "greater",
    "greater_equal", "heaviside", "hypot", "imag", "isfinite", "isinf", "isnan", "less",
    "less_equal", "log", "log1p", "log2", "log10", "logaddexp", "logical_and", "logical_not",
    "logical_or", "logical_xor", "maximum", "minimum", "multiply", "negative", "nextafter",
    "not_equal", "positive", "pow", "rad2deg", "real", "reciprocal", "remainder", "rint", "round",
    "sign", "signbit", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "trunc",
]  # fmt: skip

_HELP = """{}

    Args:
        {}
        out: An array to write the result to. It may overlap an input.
        where: Booleans that say which elements of `out` to write.
        dtype: The type to compute in.

    Returns:
        An array of the result for each element, in the type that NumPy gives.

    Raises:
        TypeError: The function does not take this type, or `out` cannot hold the result.
        ValueError: The shapes do not broadcast, or the arrays are of different contexts.
    """


class Unary(Protocol):
    def __call__(
        self, x: Any, /, out: Any = None, *, where: Any = True, dtype: Any = None
    ) -> Array: ...


class Binary(Protocol):
    def __call__(
        self, x1: Any, x2: Any, /, out: Any = None, *, where: Any = True, dtype: Any = None
    ) -> Array: ...


def _unary(name: str, summary: str, special: Any = None) -> Unary:
    run = special or ufuncs.UFUNCS[name]

    def function(x: Any, /, out: Any = None, *, where: Any = True, dtype: Any = None) -> Array:
        if type(x) is Array and out is None and where is True and dtype is None and not special:
            return run(x)
        return _call(name, run, (x,), out, where, dtype, is_cast=bool(special))

    function.__doc__ = _HELP.format(summary, "x: An array or a number.")
    return function


def _binary(name: str, summary: str, special: Any = None) -> Binary:
    run: Any = special or ufuncs.UFUNCS[name]
    run = partial(ufuncs.compare, name) if name in ufuncs.COMPARISONS else run

    def function(
        x1: Any, x2: Any, /, out: Any = None, *, where: Any = True, dtype: Any = None
    ) -> Array:
        return _call(name, run, (x1, x2), out, where, dtype, name not in ufuncs.UFUNCS)

    function.__doc__ = _HELP.format(summary, "x1, x2: Arrays or numbers, which broadcast.")
    return function


def _call(name: str, run: Any, inputs: Any, out: Any, where: Any, dtype: Any, is_cast: bool) -> Any:
    """With `is_cast`, `run` needs its inputs in the types of NumPy's loop."""
    out = out[0] if type(out) is tuple and len(out) == 1 else out
    if not (out is None or isinstance(out, (Array, np.ndarray))):
        raise ArgumentTypeError(f"out must be an array, not {type(out).__name__}")
    if is_cast or dtype is not None:
        inputs = _cast_for(getattr(np, name), inputs, dtype, out)
    if where is True and type(out) is Array:
        return run(*inputs, out=out)
    result = run(*with_an_array(inputs))
    if where is True and out is None:
        return result
    mask = like(result, where)
    if out is None or mask.dtype != bool:
        raise NoKernelError("on the device, where= takes booleans, and needs out=")
    if isinstance(out, np.ndarray):
        np.copyto(out, np.asarray(result), where=np.asarray(where))
        return out
    check_same_kind(result.dtype, out.dtype)
    return ufuncs.where(mask, in_type(result, out.dtype), out, out)


def _cast_for(ufunc: np.ufunc, inputs: Any, dtype: Any, out: Any) -> list[Array]:
    """The inputs in the types of NumPy's loop for this result, if they may be cast so."""
    first = (
        out if type(out) is Array else next(x for x in with_an_array(inputs) if type(x) is Array)
    )
    inputs = [x if type(x) in PYTHON_NUMBERS else like(first, x) for x in inputs]
    kinds = [getattr(x, "dtype", type(x)) for x in inputs]
    wanted = None if dtype is None else chosen_type(dtype, None, first.device)
    loop = ufunc.resolve_dtypes((*kinds, None), signature=(*[None] * len(kinds), wanted))
    loop = tuple(narrowed(own, first.device) for own in loop)
    return [like(first, x, own) for x, own in zip(inputs, loop, strict=False)]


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

equal = _binary("equal", "`x1 == x2`.")
not_equal = _binary("not_equal", "`x1 != x2`.")
less = _binary("less", "`x1 < x2`.")
less_equal = _binary("less_equal", "`x1 <= x2`.")
greater = _binary("greater", "`x1 > x2`.")
greater_equal = _binary("greater_equal", "`x1 >= x2`.")

pow = _binary(
    "pow",
    "`x1 ** x2`. Signed integer powers of integers are waited for, to be checked.",
    ufuncs.power,
)


def _heaviside(x1: Array, x2: Array, out: Any = None) -> Any:
    return ufuncs.where(x1 == 0, x2, maximum(sign(x1), 0), out)


def _ignoring_nan(is_kept: Any, x1: Array, x2: Array, out: Any = None) -> Any:
    return ufuncs.where(is_kept(x1, x2) | (x2 != x2), x1, x2, out)


fabs = _unary("fabs", "The absolute value, as a float.", ufuncs.UFUNCS["abs"])
rint = _unary("rint", "The nearest whole number, as a float.", ufuncs.UFUNCS["round"])
exp2 = _unary("exp2", "`2 ** x`.", partial(ufuncs.power, 2))
deg2rad = _unary("deg2rad", "Degrees in radians.", partial(ufuncs.multiply, np.pi / 180))
rad2deg = _unary("rad2deg", "Radians in degrees.", partial(ufuncs.multiply, 180 / np.pi))
float_power = _binary("float_power", "`x1 ** x2` in double precision.", ufuncs.power)
heaviside = _binary("heaviside", "0 below zero, 1 above it, and `x2` at zero.", _heaviside)
fmax = _binary(
    "fmax", "The greater, or the one that is not NaN.", partial(_ignoring_nan, greater_equal)
)
fmin = _binary(
    "fmin", "The lesser, or the one that is not NaN.", partial(_ignoring_nan, less_equal)
)

round = on_array(ufuncs.round)
clip = on_array(ufuncs.clip)
real = on_array(ufuncs.real)
imag = on_array(ufuncs.imag)
