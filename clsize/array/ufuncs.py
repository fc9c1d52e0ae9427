"""The element-wise functions of clsize/ops/functions.py, with NumPy's promotion and special cases.

Each takes arrays of any kind, lists or numbers. One of them, or `out`, must be of this namespace.
"""

import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from clsize import ops
from clsize.array.conversion import alike, allocate_like, copied, in_type
from clsize.array.devices import narrowed
from clsize.array.float64_keys import comparable, would_lose_digits
from clsize.compute.foreign import is_on_device
from clsize.device.arrays import PyOpenCLArray
from clsize.graph.layouts import layout_of
from clsize.graph.tracing import current
from clsize.graph.values import Access, Number, RangeError, V, Value, converted
from clsize.graph.views import is_dense, rearranged, with_layout
from clsize.model import ArgumentError, NoKernelError
from clsize.ops.arguments import broadcast
from clsize.ops.dtypes import DType, part_of, supported
from clsize.ops.functions import NAMES, group_of
from clsize.ops.maps import common_type, kind_of, map_job, ufunc_loop
from clsize.ops.nodes import running
from clsize.ops.operations import Job, Operation

COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")

_BOOL, _FLOAT32 = np.dtype(bool), np.dtype(np.float32)


def _check(name: str, *inputs: Any, out: Any) -> tuple[Job, Sequence[Any]]:
    types = _types(name, inputs)
    if types[1].char == "e" and out is None:
        raise NoKernelError(
            f"NumPy gives this {name} in float16, which clsize lacks; "
            "convert the input with astype(float32) first"
        )
    value, result = (
        _FLOAT32 if x.char == "e" else supported(narrowed(x, current().queue)) for x in types
    )
    if not group_of(name, value):
        raise NoKernelError(f"{name} does not take arrays of {value}")
    return map_job(Operation(name, value, value, result), inputs, out)


def _types(name: str, inputs: Sequence[Any]) -> tuple[DType, DType]:
    """The type to compute in, and that of the result."""
    common = common_type(*map(kind_of, inputs[1:] if name == "where" else inputs))
    if name in ("where", "clip"):
        return common, common
    if name.startswith("logical"):
        return _BOOL, _BOOL
    if name in COMPARISONS:
        return common, _BOOL
    loop = ufunc_loop(name, inputs)
    return loop[0], loop[-1]


UFUNCS = {name: running(f"array.{name}", partial(_check, name)) for name in NAMES}
"""Without the special cases below."""

add, subtract, multiply, divide = (UFUNCS[x] for x in ("add", "subtract", "multiply", "divide"))


def compare(name: str, x1: Any, x2: Any, out: Any = None) -> Any:
    """Integers compare exactly, also where no type of the device holds both operands."""
    if would_lose_digits((x1, x2)):
        x1, x2 = comparable(name, (x1, x2))
    elif hasattr(x1, "dtype") and hasattr(x2, "dtype") and x1.dtype != x2.dtype:
        kinds = x1.dtype.kind + x2.dtype.kind
        if kinds in ("iu", "ui") and np.result_type(x1.dtype, x2.dtype).kind == "f":
            pair = alike((x1, x2)) if out is None else alike((x1, x2, out))[:2]
            return _compare_signs_first(name, pair, out)
    try:
        return UFUNCS[name](x1, x2, out=out)
    except RangeError:  # a Python integer beyond every element, as infinity is
        x1, x2 = ((np.inf if x > 0 else -np.inf) if type(x) is int else x for x in (x1, x2))
        return compare(name, x1, x2, out)


def _compare_signs_first(name: str, pair: Sequence[Value], out: Any) -> Any:
    signs = [UFUNCS["minimum"](x, 0) if x.dtype.kind == "i" else 0 for x in pair]
    is_negative = UFUNCS["less"](signs[pair[1].dtype.kind == "i"], 0)
    unsigned = [in_type(x, np.uint64) for x in pair]
    return where(is_negative, UFUNCS[name](*signs), UFUNCS[name](*unsigned), out)


def power(x1: Any, x2: Any, out: Any = None) -> Any:
    kind = x1.dtype.kind if isinstance(x1, Value) else None
    if type(x2) in (int, float) and kind:
        if x2 == 2 and (kind in "fc" or (type(x2) is int and kind != "b")):
            return UFUNCS["square"](x1, out=out)
        if x2 == 0.5 and kind in "fc":  # as in NumPy, which shows at -0 and -inf
            return UFUNCS["sqrt"](x1, out=out)
    if kind not in ("f", "c") and type(x2) is not float:
        _check_integer_powers(x1, x2)
    return UFUNCS["pow"](x1, x2, out=out)


def _check_integer_powers(x1: Any, x2: Any) -> None:
    """Refuse negative powers of integers, as NumPy does. Powers on a device are waited for."""
    pair: Any = [
        Number.like(x)
        if type(x) in (int, float, complex)
        else x
        if is_on_device(x)
        else np.asarray(x)
        for x in (x1, x2)
    ]
    may_be_negative = pair[1].dtype.kind == "i" and 0 not in broadcast(*(x.shape for x in pair))
    if may_be_negative and ufunc_loop("pow", pair)[0].kind == "i":
        least = ops.min(x2) if is_on_device(x2) else np.min(x2)
        if isinstance(least, PyOpenCLArray):
            least = least.get()
        if least < 0:
            if type(x1) is int:  # NumPy finds first that it does not fit
                converted(x1, pair[1].dtype.type)
            raise ArgumentError("integers cannot be raised to a negative integer power")


def round(x: V, /, decimals: int = 0, out: Any = None) -> Any:
    """Each element rounded to this many `decimals`, with halves going to the even neighbour."""
    decimals, to_whole = operator.index(decimals), UFUNCS["round"]
    if not decimals or (decimals > 0 and x.dtype.kind in "iu"):
        return to_whole(x, out=out)
    if x.dtype.kind in "iu":
        multiples = _nearest_multiples(in_type(x, f"{x.dtype.kind}8"), 10**-decimals)
        return UFUNCS["positive"](copied(multiples, dtype=x.dtype), out=out)
    scale = 10.0 ** abs(decimals)
    if decimals > 0:
        return divide(to_whole(multiply(x, scale)), scale, out=out)
    return multiply(to_whole(divide(x, scale)), scale, out=out)


def _nearest_multiples(x: Any, step: int) -> Any:
    """Of an even `step`, in integer arithmetic: floats would lose digits."""
    if step > np.iinfo(x.dtype).max:
        return x * 0
    below, rest = divmod(x, step)
    return (below + (rest + (below & 1) > step // 2)) * step


def clip(x: V, /, min: Any = None, max: Any = None, out: Any = None) -> Any:
    """Each element limited to `min` and `max`: arrays or numbers that broadcast, or None."""
    if x.dtype.kind in "iu":  # a limit beyond the type's own does nothing
        limits = np.iinfo(x.dtype)
        min = None if type(min) is int and min <= limits.min else min
        max = None if type(max) is int and max >= limits.max else max
    if min is None:
        return UFUNCS["minimum"](x, x if max is None else max, out=out)
    if max is None:
        return UFUNCS["maximum"](x, min, out=out)
    return UFUNCS["clip"](x, min, max, out=out)


def truth(x: Any) -> Any:
    """Whether each element is not zero."""
    if getattr(x, "dtype", None) == _BOOL:
        return x
    return ops.copy(x, dtype=_BOOL) if is_on_device(x) else np.asarray(x, bool)


def where(condition: Any, x1: Any, x2: Any, out: Any = None) -> Any:
    return UFUNCS["where"](truth(condition), x1, x2, out=out)


def real(x: V, /) -> V:
    """A view of the real parts."""
    return _part(x, 0)


def imag(x: V, /) -> V:
    """A view of the imaginary parts; or read-only zeros, for a real array."""
    if x.dtype.kind == "c":
        return _part(x, 1)
    backwards = [*reversed(range(x.ndim))]
    order = backwards if is_dense(rearranged(x, backwards)._layout) else None
    zeros: V = ops.fill(allocate_like(x, x.shape, x.dtype, order), 0)
    zeros._access = x._access or Access.READ_ONLY
    return zeros


def _part(x: V, index: int) -> V:
    dtype = part_of(x.dtype)
    moved = index * dtype.itemsize
    return with_layout(x, layout_of(x.shape, x.strides, dtype, x._offset + moved), moved)
