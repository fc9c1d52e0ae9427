"""The element types that the operations support, and their names in OpenCL C."""

from typing import Any

import numpy as np

from clsize.model import ArgumentTypeError, NoKernelError

DType = np.dtype[Any]

_C_NAMES = {
    "b1": "uchar",
    "i1": "char",
    "i2": "short",
    "i4": "int",
    "i8": "long",
    "u1": "uchar",
    "u2": "ushort",
    "u4": "uint",
    "u8": "ulong",
    "f4": "float",
    "f8": "double",
    "c8": "float2",
    "c16": "double2",
}
_KINDS = {"b": "boolean", "i": "integer", "u": "integer", "f": "real", "c": "complex"}


def supported(dtype: Any, what: str = "dtype") -> DType:
    """`dtype` in the host's byte order; errors call it `what`."""
    try:
        checked: DType = np.dtype(dtype)
    except (TypeError, ValueError):
        raise ArgumentTypeError(f"{what} must be a NumPy type, not {dtype!r}") from None
    code = f"{checked.kind}{checked.itemsize}"
    if code not in _C_NAMES:
        raise NoKernelError(
            f"{what} is {checked}; clsize takes bool, integers, float32, float64, complex64 "
            "and complex128"
        )
    return np.dtype(code)


def c_name(dtype: DType) -> str:
    return "stored_state" if dtype.kind == "V" else _C_NAMES[f"{dtype.kind}{dtype.itemsize}"]


def c_kind(dtype: DType) -> str:
    return _KINDS.get(dtype.kind, "state")


def part_of(dtype: DType) -> DType:
    """The type of a complex number's parts; other types as they are."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def check_cast(source: DType, target: DType, what: str) -> None:
    """Refuse the one cast that NumPy makes only with a warning."""
    if source.kind == "c" and target.kind not in "cb":
        raise NoKernelError(f"{what} is {target}, which would drop the imaginary parts of {source}")


def worst_value(dtype: DType, greatest: bool) -> str:
    """The OpenCL C constant that no element loses to in a search for the greatest or least."""
    if dtype.kind in "fc":
        return "-INFINITY" if greatest else "INFINITY"
    if greatest and dtype.kind != "i":
        return "0"
    name = c_name(dtype).upper().replace("SHORT", "SHRT")
    return "1" if dtype.kind == "b" else f"{name}_{'MIN' if greatest else 'MAX'}"
