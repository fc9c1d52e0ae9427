"""The operators of `Array`: a small call, or else a kernel, or else the host route."""

import operator
from collections.abc import Callable, Sequence
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from clsize import ops
from clsize.array import host, indexing, ufuncs
from clsize.array.conversion import allocate_like
from clsize.array.dispatch import OPERANDS
from clsize.array.small_calls import (
    Work,
    broadcast_size,
    operator_method,
    product_size,
    unless_infinite,
)
from clsize.array.ufuncs import UFUNCS
from clsize.graph.values import NUMBERS, Access, Value
from clsize.graph.views import with_access
from clsize.model import NoKernelError

Operator = Callable[[Any, Any], Any]

_WITH_OWN_RULES = (np.matrix, np.ma.MaskedArray, Decimal, Fraction, timedelta)


def _is_array_like(other: Any) -> bool:
    return hasattr(other, "__array__") or hasattr(other, "__array_interface__")


def _takes_operators(other: Any) -> bool:
    return hasattr(other, "__array_ufunc__") or hasattr(other, "__array_priority__")


def _operator(
    on_host: Any, on_device: Any, work: Work = broadcast_size, is_in_place: bool = False
) -> Operator:
    def method(x: Value, other: Any) -> Any:
        try:
            if type(other) is type(x):
                # A scalar that the host has is passed as a number, which needs no buffer.
                if type(other._host) in NUMBERS and x.ndim and x._queue is other._queue:
                    return on_device(x, other._host)
                if type(x._host) in NUMBERS and other.ndim and x._queue is other._queue:
                    return on_device(x if is_in_place else x._host, other)
                return on_device(x, other)
            if type(other) in NUMBERS:
                return on_device(x, other)
            if isinstance(other, _WITH_OWN_RULES):
                raise NoKernelError(f"no kernel takes a {type(other).__name__}")
            if isinstance(other, OPERANDS):
                return on_device(x, other)
            # Left to the other operand, an update would only rebind the name.
            is_update = is_in_place and x._access is not Access.SCALAR
            if _is_array_like(other) and (is_update or not _takes_operators(other)):
                return method(x, np.asarray(other))
            return NotImplemented
        except NoKernelError as error:
            cause = error
        return host.run(type(x), "this operator", on_host, (x, other), {}, cause)

    return operator_method(on_host, method, work)


def arithmetic(name: str, function: Any, plain: Any = None) -> tuple[Operator, Operator, Operator]:
    """The methods for `x + other`, `other + x` and `x += other`, or their like."""
    on_host, in_place = (getattr(operator, f"__{each}{name}__") for each in ("", "i"))
    if name == "floordiv":
        on_host, in_place = partial(unless_infinite, on_host), partial(unless_infinite, in_place)
    work: Work = product_size if name == "matmul" else broadcast_size

    def reflected(x: Any, other: Any) -> Any:
        return on_host(other, x)

    def updated(x: Value, other: Any) -> Any:
        """A scalar is not changed, so `+=` binds its name to a new one."""
        return function(x, other, out=None if x._access is Access.SCALAR else x)

    return (
        _operator(on_host, plain or function, work),
        _operator(reflected, plain if name == "mul" else _swapped(function), work),
        _operator(in_place, updated, work, is_in_place=True),
    )


def _swapped(function: Any) -> Any:
    return lambda x, other: function(other, x)


def multiply(x: Any, other: Any) -> Any:
    is_scalar = isinstance(x, Value) and x._access is Access.SCALAR
    if is_scalar and isinstance(other, Sequence) and hasattr(other, "__mul__"):
        return NotImplemented  # as in NumPy, the list is then repeated
    return ufuncs.multiply(x, other)


def power(x: Value, other: Any) -> Any:
    if type(other) is int and other == 2 and x._access is not Access.SCALAR:
        return UFUNCS["square"](x)  # as in NumPy, where booleans then give int8
    return ufuncs.power(x, other)


def comparison(on_host: Any, name: str) -> Operator:
    return _operator(on_host, partial(ufuncs.compare, name))


def equality(on_host: Any, name: str) -> Operator:
    compare = comparison(on_host, name)

    def method(self: Value, other: Any, /) -> Any:
        if other is None or isinstance(other, (str, bytes)):
            result = ops.fill(allocate_like(self, self.shape, np.dtype(bool)), name == "not_equal")
            return with_access(result, Access.SCALAR)
        result = compare(self, other)
        if result is NotImplemented and not _takes_operators(other):
            # Python would compare the two by identity, where NumPy compares each element.
            return host.run(type(self), "this operator", on_host, (self, other), {})
        return result

    return method


def set_item(x: Value, key: Any, value: Any) -> None:
    try:
        return indexing.set_item(x, key, value)
    except NoKernelError as error:
        cause = error
    host.run(type(x), "this assignment", operator.setitem, (x, key, value), {}, cause)
