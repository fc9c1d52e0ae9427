"""The standard's data type functions. The types are NumPy's, and so is their promotion."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clsize.array.array_object import Array
from clsize.array.devices import Device
from clsize.array.wrapping import asarray
from clsize.ops.dtypes import DType

__all__ = ["astype", "can_cast", "finfo", "iinfo", "isdtype", "result_type"]


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    tiny: float
    dtype: DType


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


def _type_of(value: Any) -> Any:
    return value.dtype if isinstance(value, (Array, np.ndarray)) else value
