"""The element-wise functions of kernels/math/functions.h, under the array API standard's names."""

from functools import cache

import numpy as np

from clsize.ops.dtypes import DType
from clsize.source.files import names_in

_ORDER = "less less_equal greater greater_equal maximum minimum clip floor ceil trunc"
_BITS = "bitwise_and bitwise_or bitwise_xor bitwise_invert"
_ANY_TYPE = "identity add multiply axpy abs where equal not_equal isnan isinf isfinite"
_NUMERIC = "subtract negative positive square conj sign round reciprocal"
_COMMON_MATHS = "exp log pow sin cos tanh"


def _groups(common: str, *headers: str) -> tuple[tuple[str, ...], ...]:
    """The `common` functions, and every other `NAME_of` in these headers that is NumPy's."""
    defined = {name for header in headers for name in names_in(f"math/functions/{header}")}
    names = {name.removesuffix("_of") for name in defined if name.endswith("_of")}
    rare = sorted(name for name in names - {*common.split()} if hasattr(np, name))
    return tuple(common.split()), tuple(rare)


_INTEGER_GROUPS = _groups(
    f"{_ANY_TYPE} {_NUMERIC} {_ORDER} {_BITS} bitwise_left_shift bitwise_right_shift", "integer.h"
)
# By the kind of type computed in. The functions of a group are built together, as one kernel.
# The first group is all that most scripts need. A second build costs PoCL half a second.
_GROUPS = {
    "b": _groups(f"{_ANY_TYPE} {_ORDER} {_BITS} logical_and logical_or logical_xor logical_not"),
    "i": _INTEGER_GROUPS,
    "u": _INTEGER_GROUPS,
    "f": _groups(
        f"{_ANY_TYPE} {_NUMERIC} {_ORDER} divide sqrt copysign signbit {_COMMON_MATHS}", "real.h"
    ),
    "c": _groups(f"{_ANY_TYPE} {_NUMERIC} divide", "complex.h", "complex_maths.h"),
}
_TRUTHS = "equal not_equal less less_equal greater greater_equal isnan isinf isfinite signbit"
_WITHOUT_UFUNC = {"identity": 1, "axpy": 3, "where": 3, "clip": 3}

NAMES = frozenset(name for groups in _GROUPS.values() for group in groups for name in group)


@cache
def group_of(name: str, value: DType) -> tuple[str, ...]:
    """The functions that are built with this one; none if it does not take the type."""
    return next((group for group in _GROUPS[value.kind] if name in group), ())


def needs_maths(name: str, value: DType) -> bool:
    """Whether the function is among those that kernels have only with HAS_MATHS."""
    return name in _COMMON_MATHS.split() or group_of(name, value) != group_of("identity", value)


def result_kind(name: str, value: DType) -> str:
    """Whether the result is a "number" of this type, a "truth", or the "part" of a complex one."""
    if name in _TRUTHS.split():
        return "truth"
    return "part" if (name, value.kind) == ("abs", "c") else "number"


def ufunc_of(name: str) -> np.ufunc:
    """The function of NumPy's whose types this one follows."""
    ufunc: np.ufunc = getattr(np, "positive" if name == "round" else name)
    return ufunc


def call_text(name: str) -> str:
    """OpenCL C for the function of the kernel's inputs."""
    arity = _WITHOUT_UFUNC.get(name) or ufunc_of(name).nin
    return f"{name}_of({', '.join(f'INPUT_NUMBER({k})' for k in range(arity))})"
