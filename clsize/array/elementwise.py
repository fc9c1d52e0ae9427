"""The standard's element-wise functions."""

from functools import partial
from typing import Any, Protocol

from clsize.array import ufuncs
from clsize.array.array_object import Array
from clsize.array.wrapping import on_array, with_an_array
from clsize.model import ArgumentTypeError

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "ceil",
    "clip",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "divide",
    "equal",
    "exp",
    "expm1",
    "floor",
    "floor_divide",
    "greater",
    "greater_equal",
    "hypot",
    "imag",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "real",
    "reciprocal",
    "remainder",
    "round",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "trunc",
]  # fmt: skip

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


class Unary(Protocol):
    def __call__(self, x: Any, /, out: Array | None = None) -> Array: ...


class Binary(Protocol):
    def __call__(self, x1: Any, x2: Any, /, out: Array | None = None) -> Array: ...


def _unary(name: str, summary: str) -> Unary:
    run = ufuncs.UFUNCS[name]

    def function(x: Any, /, out: Array | None = None) -> Array:
        result: Array = (
            run(x) if type(x) is Array and out is None else run(*_checked(out, x), out=out)
        )
        return result

    function.__doc__ = _HELP.format(summary, "x: An array or a number.")
    function.__name__ = function.__qualname__ = name
    return function


def _binary(name: str, summary: str, special: Any = None) -> Binary:
    run: Any = special or ufuncs.UFUNCS[name]
    run = partial(ufuncs.compare, name) if name in ufuncs.COMPARISONS else run

    def function(x1: Any, x2: Any, /, out: Array | None = None) -> Array:
        result: Array = run(*_checked(out, x1, x2), out=out)
        return result

    function.__doc__ = _HELP.format(summary, "x1, x2: Arrays or numbers, which broadcast.")
    function.__name__ = function.__qualname__ = name
    return function


def _checked(out: Any, *inputs: Any) -> Any:
    if out is None:
        return with_an_array(inputs)
    if type(out) is not Array:
        raise ArgumentTypeError(f"out must be an array of clsize.array, not {type(out).__name__}")
    return inputs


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
round = on_array(ufuncs.round)
clip = on_array(ufuncs.clip)
real = on_array(ufuncs.real)
imag = on_array(ufuncs.imag)
