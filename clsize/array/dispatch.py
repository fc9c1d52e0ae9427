"""NumPy's functions and ufuncs on these arrays: ours of the same name, or else the host route."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clsize.array import host
from clsize.device.arrays import PyOpenCLArray
from clsize.graph.values import Value

OPERANDS = (Value, float, int, complex, np.generic, np.ndarray, PyOpenCLArray, Sequence)
"""Any other operand is asked to do the operation itself, as a Dask array will."""

_NO_VALUE = np._NoValue


def call_ufunc(x: Any, ufunc: np.ufunc, method: str, inputs: Any, options: dict[str, Any]) -> Any:
    if any(map(_has_own_ufuncs, (*inputs, *options.get("out", ())))):
        return NotImplemented
    name = ufunc.__name__
    if getattr(np, name, None) is not ufunc:  # such as SciPy's
        return host.run(type(x), name, getattr(ufunc, method), inputs, options)
    ours = getattr(x.__array_namespace__(), name)
    return (ours if method == "__call__" else getattr(ours, method))(*inputs, **_given(options))


def _has_own_ufuncs(x: Any) -> bool:
    return not isinstance(x, OPERANDS) and hasattr(type(x), "__array_ufunc__")


def call_function(x: Any, function: Any, types: Any, args: Any, options: dict[str, Any]) -> Any:
    if not all(issubclass(kind, (Value, np.ndarray)) for kind in types):
        return NotImplemented
    name, (package, *path) = function.__name__, function.__module__.split(".")
    ours = x.__array_namespace__()
    for part in (*path, name):
        ours = getattr(ours, part, None)
    if package != "numpy" or ours is None or ours is function:
        return host.run(type(x), ".".join((*path, name)), function, args, options)
    return ours(*args, **_given(options))


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not _NO_VALUE}
