"""Types, which are NumPy's as their promotion is, and what needs none of an array's elements."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clsize.array.array_object import Array
from clsize.array.devices import Device
from clsize.array.wrapping import asarray
from clsize.graph.values import Access, overlap
from clsize.model import NoKernelError
from clsize.ops.dtypes import DType

__all__ = [
    "astype", "can_cast", "common_type", "finfo", "iinfo", "iscomplexobj", "isdtype", "isfortran",
    "isrealobj", "isscalar", "may_share_memory", "ndim", "result_type", "shape", "size",
]  # fmt: skip


_ONE_ELEMENT = bytes(16)


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    tiny: float
    dtype: DType

    def __getattr__(self, name: str) -> Any:
        """NumPy's further limits, such as `resolution`."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(np.finfo(self.dtype), name)


def astype(x: Any, dtype: DTypeLike, /, *, copy: bool = True, device: Device = None) -> Array:
    """`x` converted to `dtype`. With `copy=False`, it is `x` itself if nothing would change.

    Raises TypeError if the imaginary parts would be dropped.
    """
    if not isinstance(x, Array):
        return asarray(x, dtype, device=device, copy=copy or None)
    return x.astype(dtype, copy=copy, device=device)


def can_cast(from_: Any, to: DTypeLike, /, casting: Any = "safe") -> bool:
    """Whether promotion can take this type, or this array's, to the type `to`."""
    return np.can_cast(_type_of(from_), to, casting)


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a floating-point type or array, as instances of `float`."""
    own = np.finfo(_type_of(type))
    # NumPy's scalars keep their type in promotion, but only its float64 is a `float`.
    number = np.float64 if own.bits == 64 else float
    limits = map(number, (own.eps, own.max, own.min, own.smallest_normal, own.tiny))
    return FloatInfo(own.bits, *limits, own.dtype)  # type: ignore[call-arg,arg-type]


def iinfo(type: Any, /) -> "np.iinfo[Any]":
    """The limits of an integer type or array."""
    return np.iinfo(_type_of(type))


def isdtype(dtype: Any, kind: Any) -> bool:
    """Whether `dtype` is of a `kind`: a type, a name such as "real floating", or a tuple."""
    return np.isdtype(dtype, kind)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The type that these arrays, types and Python numbers are promoted to."""
    return np.result_type(*map(_type_of, arrays_and_dtypes))


def _describing(numpys: Any) -> Callable[..., Any]:
    """NumPy's function, given for each of our arrays one of the same shape and type."""

    def function(*args: Any, **options: Any) -> Any:
        return numpys(*map(_model, args), **{name: _model(x) for name, x in options.items()})

    function.__doc__ = numpys.__doc__
    return function


def _model(x: Any) -> Any:
    if type(x) is not Array:
        return x
    return np.ndarray(x.shape, x.dtype, _ONE_ELEMENT, 0, (0,) * x.ndim)


shape, ndim, size, common_type = map(_describing, (np.shape, np.ndim, np.size, np.common_type))
iscomplexobj, isrealobj = map(_describing, (np.iscomplexobj, np.isrealobj))


def isscalar(element: Any) -> bool:
    """Whether it is a number or a string. An element or a sum of an array is one."""
    return element._access is Access.SCALAR if type(element) is Array else np.isscalar(element)


def isfortran(a: Any) -> bool:
    """Whether the array is contiguous in Fortran order, and not in C order."""
    return a.flags.fnc


def may_share_memory(a: Any, b: Any, /) -> bool:
    """Whether the bounds of two arrays' memory overlap."""
    if type(a) is Array and type(b) is Array:
        return bool(overlap(a, b))
    raise NoKernelError("only the host can compare a device's memory with its own")


def _type_of(value: Any) -> Any:
    return value.dtype if isinstance(value, (Array, np.ndarray)) else value
