"""Gives a module of ours every public name of one of NumPy's.

A name is our function, if there is one; NumPy's own object, if no array's elements are involved;
and otherwise NumPy's function by the host route.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from inspect import isroutine
from math import prod
from types import ModuleType
from typing import Any

import numpy as np

from clsize.array import host
from clsize.array.array_object import Array
from clsize.array.routing import Function, on_host, routed, stable_argsort
from clsize.array.small_calls import (
    Work,
    broadcast_size,
    inexact_determinant,
    largest_size,
    product_size,
    shape_of,
    unless_complex,
    unless_infinite,
)
from clsize.array.ufunc_methods import add_methods
from clsize.graph.views import with_layout
from clsize.model import NoKernelError

_NUMPYS_OWN = """
    base_repr binary_repr broadcast_shapes datetime_data format_float_positional
    format_float_scientific frompyfunc get_include get_printoptions getbufsize geterr geterrcall
    info issubdtype iterable mintypecode printoptions promote_types set_printoptions setbufsize
    seterrcall show_config show_runtime test typename"""
_READERS = """
    array2string array_repr array_str assert_almost_equal assert_equal save savetxt savez
    savez_compressed"""
"""These are asked for the values on the host, as `numpy.asarray` is."""

# They read no elements, or the standard defines them otherwise than NumPy does.
_NEVER_SMALL = """
    asarray broadcast_arrays broadcast_to can_cast common_type errstate finfo from_dlpack iinfo
    iscomplexobj isdtype isfortran isrealobj isscalar may_share_memory ndim result_type seterr shape
    size unique_all unique_counts unique_inverse unique_values"""


def _copied(obj: Any, *args: Any, copy: bool | None = True, **options: Any) -> Any:
    if copy is False:
        raise ValueError("only `asarray` can share NumPy's memory")
    return np.array(obj, *args, copy=copy, **options)


_WHEN_SMALL: dict[str, Function] = {
    "det": inexact_determinant,
    "array": _copied,
    "argsort": stable_argsort,
    "expm1": partial(unless_complex, np.expm1),
    "tanh": partial(unless_complex, np.tanh),
    "floor_divide": partial(unless_infinite, np.floor_divide),
    "meshgrid": lambda *arrays, **options: [*np.meshgrid(*arrays, **options)],
}


def _size(x: Any) -> int:
    return prod(shape_of(x))


def _size_of_shape(shape: Any, *args: Any, **options: Any) -> int:
    return prod(map(int, shape)) if shape_of(shape) else int(shape)


def _size_of_matrix(rows: Any, columns: Any = None, *args: Any, **options: Any) -> int:
    return int(rows) * int(columns if isinstance(columns, int) else rows)


def _size_of_range(start: Any, stop: Any = 0, step: Any = 1, *args: Any, **options: Any) -> float:
    if not step:
        raise ValueError
    return abs(complex(stop or 0) - complex(start)) / abs(complex(step))


def _size_of_steps(start: Any, stop: Any, num: Any = 50, *args: Any, **options: Any) -> float:
    return int(num) * broadcast_size(start, stop)


def _size_of_pairs(*args: Any, **options: Any) -> int:
    return prod(map(_size, args[:2]))


def _size_of_einsum(subscripts: Any, *operands: Any, **options: Any) -> int:
    return 16 * max(map(_size, operands))


def _size_of_stack(a: Any, *args: Any, **options: Any) -> int:
    """Our factorisations share out matrices, so for a single one LAPACK is always the faster."""
    return 32 * _size(a) if prod(shape_of(a)[:-2]) > 1 else 0


def _each(names: str, work: Work) -> dict[str, Work]:
    return dict.fromkeys(names.split(), work)


_WORK = {
    **_each("empty full ones zeros", _size_of_shape),
    **_each("eye identity", _size_of_matrix),
    **_each("arange", _size_of_range),
    **_each("linspace logspace", _size_of_steps),
    **_each("convolve correlate kron meshgrid outer", _size_of_pairs),
    **_each("around clip isclose round where", broadcast_size),
    **_each("dot inner matmul matvec tensordot vecmat", product_size),
    **_each("einsum", _size_of_einsum),
    **_each("cholesky cond det eig eigh eigvals eigvalsh inv lstsq pinv qr", _size_of_stack),
    **_each("matrix_power matrix_rank slogdet solve svd svdvals", _size_of_stack),
}


def complete(namespace: dict[str, Any], numpys: ModuleType) -> Callable[[str], Any]:
    """Route the functions in a module's `__all__`, and add NumPy's others.

    Returns the module's `__getattr__`, which finds the rest of NumPy's names when they are used.
    """
    prefix, ours = numpys.__name__.partition(".")[2], set(namespace.setdefault("__all__", []))
    for name in numpys.__all__:
        theirs, label = vars(numpys).get(name), f"{prefix}.{name}".lstrip(".")
        if not _is_function(theirs) or name in _NUMPYS_OWN.split():
            continue
        own = namespace[name] if name in ours else None
        function = _function(label, own, theirs)
        function.__name__ = function.__qualname__ = name
        function.__module__ = namespace["__name__"]
        if isinstance(theirs, np.ufunc):
            add_methods(function, theirs, own)
        namespace[name] = function
    namespace["__all__"] = sorted(ours.union(x for x in numpys.__all__ if x[0] != "_"))

    def find(name: str) -> Any:
        if name.startswith("_") and name != "__version__":
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        return namespace.setdefault(name, getattr(numpys, name))

    return find


def _is_function(value: Any) -> bool:
    return isroutine(value) or isinstance(value, np.ufunc)


def _function(label: str, ours: Function | None, numpys: Any) -> Function:
    name = label.rpartition(".")[2]
    if name in _READERS.split():
        return _reader(numpys)
    if name == "nested_iters":
        return iterator(numpys)
    if name == "frombuffer":
        return _frombuffer
    if ours is None:
        return on_host(Array, label, numpys)
    if name == "asarray":  # it promises an array of the device, or an error
        return ours
    when_small = None if name in _NEVER_SMALL.split() else _WHEN_SMALL.get(name, numpys)
    work = _WORK.get(name, broadcast_size if isinstance(numpys, np.ufunc) else largest_size)
    return routed(Array, label, ours, numpys, when_small, work)


def _frombuffer(buffer: Any, *args: Any, **options: Any) -> Any:
    """As `numpy.frombuffer`. The array of a buffer that may change is NumPy's, which shares it."""
    if isinstance(buffer, (bytes, Array)):
        return host.run(Array, "frombuffer", np.frombuffer, (buffer, *args), options)
    return np.frombuffer(buffer, *args, **options)


def _reader(numpys: Function) -> Function:
    def function(*args: Any, **options: Any) -> Any:
        named = {name: _read(x) for name, x in options.items()}
        return numpys(*map(_read, args), **named)

    function.__doc__ = numpys.__doc__
    return function


def _read(x: Any) -> Any:
    return np.asarray(x) if type(x) is Array else x


def mirror(name: str, *submodules: ModuleType) -> ModuleType:
    """Let `clsize.array.NAME` be imported as a name for `numpy.NAME`, which loads at first use.

    Our `submodules` take the place of NumPy's of the same names.
    """
    module = sys.modules[f"clsize.array.{name}"] = ModuleType(f"clsize.array.{name}")
    for each in submodules:
        own = each.__name__.rpartition(".")[2]
        vars(module)[own] = sys.modules[f"{module.__name__}.{own}"] = each

    def find(attribute: str) -> Any:
        if attribute.startswith("_") and attribute != "__all__":
            raise AttributeError(attribute)
        found = getattr(import_module(f"numpy.{name}"), attribute)
        return _reader(found) if attribute in _READERS.split() else found

    vars(module).update(__getattr__=find, __path__=[])
    return module


def iterator(numpys: Function) -> Function:
    """For `nditer` and its like, which may write to their operands after they have returned."""

    def function(op: Any, *args: Any, **options: Any) -> Any:
        operands = [*op] if isinstance(op, (list, tuple)) else [op]
        copied = [k for k, x in enumerate(operands) if _is_copied(x)]
        for k in copied:  # so that NumPy refuses writes, which would be lost
            operands[k] = with_layout(operands[k], operands[k]._layout, is_writable=False)
        try:
            return host.run(Array, numpys.__name__, numpys, (operands, *args), options)
        except ValueError as error:
            if copied and "read-only" in str(error):
                raise NoKernelError(
                    f"{numpys.__name__} cannot write to this device's arrays; use numpy.asarray(x)"
                ) from None
            raise

    function.__doc__ = numpys.__doc__
    return function


def _is_copied(x: Any) -> bool:
    """Whether the host route gives NumPy only a copy of it."""
    # This also places it in the device's memory, as an iterator would not follow a later move.
    return type(x) is Array and not host.is_shared(x)


class Indexer:
    """One of NumPy's objects that make arrays by being indexed, such as `r_` and `mgrid`."""

    def __init__(self, name: str) -> None:
        self._run = partial(host.run, Array, name, getattr(np, name).__getitem__)

    def __getitem__(self, key: Any) -> Any:
        return self._run((key,), {})


class Vectorize(np.vectorize):
    """As `numpy.vectorize`, by the host route."""

    def __call__(self, *args: Any, **options: Any) -> Any:
        return host.run(Array, "vectorize", super().__call__, args, options)
