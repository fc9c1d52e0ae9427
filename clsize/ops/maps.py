"""Elementwise operations with NumPy's broadcasting and promotion."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clsize.compute.foreign import Output, Queue
from clsize.graph.layouts import c_strides
from clsize.graph.values import Access, Value
from clsize.graph.views import restrided, with_access
from clsize.model import ArgumentError, ArgumentTypeError
from clsize.ops.arguments import broadcast, check_same_kind, dtype_of_out
from clsize.ops.dtypes import DType, check_cast, supported
from clsize.ops.functions import ufunc_of
from clsize.ops.nodes import running
from clsize.ops.operations import Job, Operation
from clsize.planning.strategies import Strategy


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
    return _add(dtype, x1, x2, out=out, queue=queue, strategy=strategy)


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
    return _subtract(dtype, x1, x2, out=out, queue=queue, strategy=strategy)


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
    return _multiply(dtype, x1, x2, out=out, queue=queue, strategy=strategy)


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
    return _divide(dtype, x1, x2, out=out, queue=queue, strategy=strategy)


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
    return _axpy(a, x, y, out=out, queue=queue, strategy=strategy)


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
        order: Of a new result: "C", "F", or "K" for that of `x`.
    """
    result = _copy(dtype, order, x, out=out, queue=queue, strategy=strategy)
    if isinstance(result, Value) and out is None:
        return with_access(result, Access.WRITABLE)
    return np.asarray(result) if isinstance(result, np.generic) else result


def fill(out: Any, value: Any, *, queue: Queue = None, strategy: Strategy | None = None) -> Any:
    """`out[...] = value`, and return `out`.

    Args:
        out: The array to fill.
        value: A number, or an array that broadcasts to the shape of `out`.
    """
    return _fill(value, out=out, queue=queue, strategy=strategy)


def kind_of(x: Any) -> Any:
    """An input's type. A Python number has its class for one, and gives way in promotion."""
    return getattr(x, "python_type", None) or supported(x.dtype, "an input's type")


def common_type(*kinds: Any) -> DType:
    return supported(np.result_type(*(x() if isinstance(x, type) else x for x in kinds)))


def ufunc_loop(name: str, inputs: Sequence[Any], dtype: Any = None) -> tuple[DType, ...]:
    """The types of the inputs and of the result, as NumPy's function of this name chooses them."""
    kinds = [*map(kind_of, inputs)]
    signature = (*[None] * len(kinds), None if dtype is None else supported(dtype))
    try:
        return ufunc_of(name).resolve_dtypes((*kinds, None), signature=signature)
    except TypeError as error:
        raise ArgumentTypeError(str(error)) from None


def map_job(
    operation: Operation, inputs: Sequence[Any], out: Any, positions: bool = False
) -> tuple[Job, Sequence[Any]]:
    shape = broadcast(*(x.shape for x in inputs))
    if (out_type := dtype_of_out(out)) is not None:
        check_same_kind(operation.result, out_type)
        if len(shape) <= out.ndim and all(
            own in (1, extent) for own, extent in zip(shape[::-1], out.shape[::-1], strict=False)
        ):
            shape = out.shape
    return Job("map", operation, shape, (), shape, c_strides(shape, int(positions))), inputs


def _in_one_type(name: str, value: DType) -> Operation:
    return Operation(name, value, value, value)


def _check_ufunc(name: str, dtype: Any, *inputs: Any, out: Any) -> tuple[Job, Sequence[Any]]:
    return map_job(_in_one_type(name, supported(ufunc_loop(name, inputs, dtype)[-1])), inputs, out)


def _check_axpy(*inputs: Any, out: Any) -> tuple[Job, Sequence[Any]]:
    """The product of two Python numbers is a Python number."""
    a, x, y = map(kind_of, inputs)
    factors = (a, x) if isinstance(a, type) and isinstance(x, type) else (common_type(a, x),)
    return map_job(_in_one_type("axpy", common_type(*factors, y)), inputs, out)


def _check_copy(dtype: Any, order: str, x: Any, out: Any) -> tuple[Job, Sequence[Any]]:
    if order not in ("C", "F", "K"):
        raise ArgumentError(f"order must be 'C', 'F' or 'K', not {order!r}")
    kind = kind_of(x)
    gives_way = dtype is None and out is not None and isinstance(kind, type)
    source = common_type(kind, dtype_of_out(out)) if gives_way else common_type(kind)
    value = source if dtype is None else supported(dtype)
    check_cast(source, value, "the result's type")
    job, inputs = map_job(_in_one_type("identity", value), (x,), out)
    return job._replace(order=order), inputs


def _check_fill(value: Any, out: Any) -> tuple[Job, Sequence[Any]]:
    if out is None:
        raise ArgumentTypeError("out must be a NumPy or PyOpenCL array, not NoneType")
    extra = value.ndim - out.ndim
    if extra > 0 and set(value.shape[:extra]) == {1}:  # an assignment, unlike a ufunc, drops these
        value = restrided(value, value.shape[extra:], value.strides[extra:])
    return _check_copy(dtype_of_out(out), "K", value, out)


_add, _subtract, _multiply, _divide = (
    running(f"ops.{name}", partial(_check_ufunc, name), options=1)
    for name in ("add", "subtract", "multiply", "divide")
)
_axpy = running("ops.axpy", _check_axpy)
_copy = running("ops.copy", _check_copy, options=2)
_fill = running("ops.fill", _check_fill)
