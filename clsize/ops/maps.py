"""Elementwise operations with NumPy's broadcasting and promotion."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clsize.compute.operands import Output, Queue, as_operand, check_out_type, restrided
from clsize.compute.operation import built_in
from clsize.compute.views import c_strides
from clsize.model import ArgumentError, ArgumentTypeError, Shape
from clsize.ops.arguments import (
    broadcast,
    cached_check,
    check_same_kind,
    constant,
    dtype_of_out,
    shape_of_out,
)
from clsize.ops.dtypes import DType, check_cast, supported
from clsize.ops.functions import ufunc_of
from clsize.ops.operations import Job, Operation
from clsize.ops.running import execute
from clsize.planning.strategies import Strategy

# An input's type and shape. A Python number has its class for a type, and gives way in promotion.
Form = tuple[DType | type, Shape]

_PYTHON_NUMBERS = (int, float, complex)


@built_in(inputs=2)
def add(
    x1: Any,
    x2: Any,
    out: Output | None = None,
    *,
    dtype: DTypeLike | None = None,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The sum `x1 + x2` of each pair of elements, with NumPy's promotion."""
    return _map("add", (x1, x2), dtype, out, queue, strategy)


@built_in(inputs=2)
def subtract(
    x1: Any,
    x2: Any,
    out: Output | None = None,
    *,
    dtype: DTypeLike | None = None,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The difference `x1 - x2` of each pair of elements, with NumPy's promotion."""
    return _map("subtract", (x1, x2), dtype, out, queue, strategy)


@built_in(inputs=2)
def multiply(
    x1: Any,
    x2: Any,
    out: Output | None = None,
    *,
    dtype: DTypeLike | None = None,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The product `x1 * x2` of each pair of elements, with NumPy's promotion."""
    return _map("multiply", (x1, x2), dtype, out, queue, strategy)


@built_in(inputs=2)
def divide(
    x1: Any,
    x2: Any,
    out: Output | None = None,
    *,
    dtype: DTypeLike | None = None,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The quotient `x1 / x2` of each pair; float64 for integers unless `dtype` says otherwise."""
    return _map("divide", (x1, x2), dtype, out, queue, strategy)


@built_in(inputs=3)
def axpy(
    a: Any,
    x: Any,
    y: Any,
    *,
    out: Output | None = None,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """`a * x + y` in one pass. With `out=y` it is the update of BLAS.

    Args:
        a: The factor: a number, or an array that broadcasts with `x` and `y`.
        y: What is added to the product.
    """
    return _map("axpy", (a, x, y), None, out, queue, strategy)


@built_in(inputs=1)
def copy(
    x: Any,
    order: str = "K",
    *,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """A contiguous copy, converted to `dtype` as by `astype`; or `x` broadcast into `out`.

    Args:
        order: Of a new result: "C", "F", or "K" for whichever `x` is in.
    """
    if order not in ("C", "F", "K"):
        raise ArgumentError(f"order must be 'C', 'F' or 'K', not {order!r}")
    result = _map("identity", (x,), dtype, out, queue, strategy, order)
    return np.asarray(result) if isinstance(result, np.generic) else result


@built_in(inputs=2)
def fill(out: Any, value: Any, *, queue: Queue = None, strategy: Strategy | None = None) -> Any:
    """`out[...] = value`, and return `out`.

    Args:
        out: The array to fill.
        value: A number, or an array that broadcasts to the shape of `out`.
    """
    check_out_type(out)
    (value,), ((_, shape),) = take_inputs([value])
    extra = len(shape) - out.ndim
    if extra > 0 and set(shape[:extra]) == {1}:  # an assignment, unlike a ufunc, drops such axes
        value = restrided(value, shape[extra:], value.strides[extra:])
    return _map("identity", (value,), supported(out.dtype, "out's type"), out, queue, strategy)


def take_inputs(values: Sequence[Any]) -> tuple[list[Any], tuple[Form, ...]]:
    inputs: list[Any] = []
    forms: list[Form] = []
    for value in values:
        if type(value) in _PYTHON_NUMBERS:
            forms.append((type(value), ()))
        else:
            value = as_operand(value, "an input")
            forms.append((value.dtype, value.shape))
        inputs.append(value)
    return inputs, tuple(forms)


def with_constants(inputs: Sequence[Any], dtype: DType) -> list[Any]:
    """Single numbers on the host become NumPy scalars, which travel as kernel arguments."""
    return [
        constant(each, dtype)
        if type(each) in _PYTHON_NUMBERS
        else each.astype(dtype)[()]
        if type(each) is np.ndarray and not each.ndim
        else each
        for each in inputs
    ]


def common_type(forms: Sequence[Form]) -> DType:
    kinds = [
        kind() if isinstance(kind, type) else supported(kind, "an input's type")
        for kind, _ in forms
    ]
    return supported(np.result_type(*kinds))


def map_job(
    operation: Operation,
    forms: Sequence[Form],
    out: DType | None,
    out_shape: Shape,
    positions: bool = False,
) -> Job:
    shape = broadcast(*(shape for _, shape in forms))
    if out is not None:
        check_same_kind(operation.result, supported(out, "out's type"))
        if len(shape) <= len(out_shape) and all(
            own in (1, extent) for own, extent in zip(shape[::-1], out_shape[::-1], strict=False)
        ):
            shape = out_shape
    return Job("map", operation, shape, (), shape, c_strides(shape, int(positions)))


def _map(
    name: str,
    values: Sequence[Any],
    dtype: Any,
    out: Any,
    queue: Queue,
    strategy: Any,
    order: str = "K",
) -> Any:
    inputs, forms = take_inputs(values)
    job = _job(name, forms, dtype, dtype_of_out(out), shape_of_out(out), order)
    return execute(job, with_constants(inputs, job.operation.value), out, queue, strategy)


@cached_check
def _job(
    name: str, forms: Sequence[Form], dtype: Any, out: DType | None, out_shape: Shape, order: str
) -> Job:
    if name == "axpy":
        value = _axpy_type(forms)
    elif name == "identity":
        value = _copy_type(forms, dtype, out)
    else:
        value = _ufunc_type(name, forms, dtype)
    job = map_job(Operation(name, value, value, value), forms, out, out_shape)
    return job._replace(order=order)


def _axpy_type(forms: Sequence[Form]) -> DType:
    """That of `a * x + y`, where the product of two Python numbers is a Python number."""
    if all(isinstance(kind, type) for kind, _ in forms[:2]):
        return common_type(forms)
    return common_type([(common_type(forms[:2]), ()), forms[2]])


def _copy_type(forms: Sequence[Form], dtype: Any, out: DType | None) -> DType:
    source = common_type(forms)
    if dtype is None and out is not None and isinstance(forms[0][0], type):
        source = common_type([*forms, (out, ())])
    value = source if dtype is None else supported(dtype)
    check_cast(source, value, "the result's type")
    return value


def _ufunc_type(name: str, forms: Sequence[Form], dtype: Any) -> DType:
    return supported(ufunc_loop(name, forms, dtype)[-1])


def ufunc_loop(name: str, forms: Sequence[Form], dtype: Any = None) -> tuple[DType, ...]:
    """The types of the inputs and of the result, as NumPy's function of this name chooses them."""
    kinds = [
        kind if isinstance(kind, type) else supported(kind, "an input's type") for kind, _ in forms
    ]
    signature = (*[None] * len(kinds), None if dtype is None else supported(dtype))
    try:
        return ufunc_of(name).resolve_dtypes((*kinds, None), signature=signature)
    except TypeError as error:
        raise ArgumentTypeError(str(error)) from None
