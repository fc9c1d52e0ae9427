"""NumPy's functions and ufuncs on these arrays: ours of the same name, and never the host's."""

from collections.abc import Sequence
from functools import cache
from inspect import signature
from typing import Any

import numpy as np
from pyopencl.array import Array as PyOpenCLArray

from clsize.array.conversion import like
from clsize.graph.values import Value
from clsize.model import ArgumentTypeError

OPERANDS = (Value, float, int, complex, np.generic, np.ndarray, PyOpenCLArray, Sequence)
"""Any other operand is asked to do the operation itself, as a Dask array will."""

_SYNONYMS = {
    "around": "round",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
    "rint": "round",
}
_REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "maximum": "max",
    "minimum": "min",
    "logical_and": "all",
    "logical_or": "any",
}
# These read only the attributes of an array.
_DESCRIPTIONS: dict[str, Any] = {
    "shape": lambda a: a.shape,
    "ndim": lambda a: a.ndim,
    "size": lambda a, axis=None: a.size if axis is None else a.shape[axis],
    "iscomplexobj": lambda x: x.dtype.kind == "c",
    "isrealobj": lambda x: x.dtype.kind != "c",
}
_KEYWORDS = {"a_min": "min", "a_max": "max"}


def call_ufunc(
    namespace: Any, ufunc: np.ufunc, method: str, inputs: Any, options: dict[str, Any]
) -> Any:
    outs = options.pop("out", ())
    if not all(isinstance(x, OPERANDS) for x in (*inputs, *outs)):
        return NotImplemented
    name = ufunc.__name__ if getattr(np, ufunc.__name__, None) is ufunc else ""
    if method == "reduce" and name in _REDUCTIONS:
        name, options = _REDUCTIONS[name], {"axis": 0, **options}
    elif method != "__call__":
        raise _missing(f"{ufunc.__name__}.{method}")
    function = _ours(namespace, name, ufunc.__name__)
    dtype = options.pop("dtype", None)
    if dtype is not None and method == "reduce":
        options["dtype"] = dtype
    elif dtype is not None or name == "rint":  # unlike `round`, it turns integers into floats
        first = next(x for x in (*inputs, *outs) if isinstance(x, Value))
        inputs = _cast_for(ufunc, inputs, dtype, first)
    if outs and not isinstance(outs[0], Value):
        result = np.asarray(_call(function, inputs, options))
        np.copyto(outs[0], result, "unsafe" if method == "reduce" else "same_kind")
        return outs[0]
    return _call(function, inputs, options | ({"out": outs[0]} if outs else {}))


def _cast_for(ufunc: np.ufunc, inputs: Any, dtype: Any, first: Value) -> list[Value]:
    """The inputs in the types of NumPy's loop for this result, if they may be cast so."""
    inputs = [x if type(x) in (int, float, complex) else like(first, x) for x in inputs]
    kinds = [getattr(x, "dtype", type(x)) for x in inputs]
    wanted = None if dtype is None else np.dtype(dtype)
    loop = ufunc.resolve_dtypes((*kinds, None), signature=(*[None] * len(kinds), wanted))
    return [like(first, x, own) for x, own in zip(inputs, loop, strict=False)]


def call_function(
    namespace: Any, function: Any, types: Any, args: Any, options: dict[str, Any]
) -> Any:
    if not all(issubclass(kind, (Value, np.ndarray)) for kind in types):
        return NotImplemented
    name, module = function.__name__, function.__module__
    if module == "numpy" and name in _DESCRIPTIONS:
        return _DESCRIPTIONS[name](*args, **options)
    namespace = {"numpy": namespace, "numpy.linalg": namespace.linalg}.get(module)
    ours = _ours(namespace, name, f"{module}.{name}")
    defaults = _defaults(function)
    args, options = [*args], dict(options)
    # The standard takes the first arguments by position only, and NumPy by its own names too.
    for keyword in [*defaults][len(args) : _positional_only(ours)]:
        if keyword not in options:
            break
        args.append(options.pop(keyword))
    options = {
        _KEYWORDS.get(keyword, keyword): value
        for keyword, value in options.items()
        if not _is_default(keyword, value, defaults)
    }
    if name in ("sort", "argsort"):
        options.pop("kind", None)  # each allows a stable sort
    return _call(ours, args, options)


def _ours(namespace: Any, name: str, called: str) -> Any:
    name = _SYNONYMS.get(name, name)
    if name not in getattr(namespace, "__all__", ()):
        raise _missing(called)
    return getattr(namespace, name)


def _call(function: Any, args: Any, options: dict[str, Any]) -> Any:
    if options:
        unknown = options.keys() - _defaults(function).keys()
        if unknown:
            raise _missing(f"{function.__name__} with {min(unknown)}=")
    return function(*args, **options)


@cache
def _defaults(function: Any) -> dict[str, Any]:
    try:
        return {name: each.default for name, each in signature(function).parameters.items()}
    except ValueError:  # NumPy's compiled functions have no signatures before 2.4
        return {}


@cache
def _positional_only(function: Any) -> int:
    parameters = signature(function).parameters.values()
    return max(1, sum(each.kind is each.POSITIONAL_ONLY for each in parameters))


def _is_default(keyword: str, value: Any, defaults: dict[str, Any]) -> bool:
    """Whether an option that we may not have can be left out."""
    if keyword in ("subok", "like"):
        return True
    if keyword == "order":
        return value in (None, defaults.get("order"))
    return keyword in defaults and value is defaults[keyword] and keyword != "axis"


def _missing(name: str) -> ArgumentTypeError:
    return ArgumentTypeError(
        f"clsize.array has no {name}; to use NumPy's, copy to the host with numpy.asarray(x)"
    )
