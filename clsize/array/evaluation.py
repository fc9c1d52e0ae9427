"""Runs an element-wise function of clsize/ops/functions.py, with NumPy's promotion."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pyopencl.array import Array as PyOpenCLArray

from clsize import ops
from clsize.array.array_object import Array
from clsize.array.conversion import as_arrays, asarray, holds_arrays
from clsize.array.devices import narrowed, queue_for
from clsize.compute.arrays import call_on_pyopencl
from clsize.compute.operands import choose_queue
from clsize.compute.targets import target_of
from clsize.model import ArgumentError, ArgumentTypeError, Shape
from clsize.ops.arguments import broadcast, cached_check, dtype_of_out, shape_of_out
from clsize.ops.dtypes import DType, supported
from clsize.ops.functions import group_of
from clsize.ops.maps import Form, common_type, map_job, take_inputs, ufunc_loop, with_constants
from clsize.ops.operations import Job, Operation
from clsize.ops.running import execute

COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")

_BOOL = np.dtype(bool)
_SINGLE = {"e": np.dtype(np.float32), "d": np.dtype(np.float32), "D": np.dtype(np.complex64)}


def evaluate(name: str, inputs: Sequence[Any], out: Any) -> Array:
    """An input is an array of any kind or a number. Numbers travel as kernel arguments."""
    if out is not None and not isinstance(out, Array):
        raise ArgumentTypeError(f"out must be an array of clsize.array, not {type(out).__name__}")
    if any(map(holds_arrays, inputs)):
        inputs = [as_arrays(inputs)[k] if holds_arrays(x) else x for k, x in enumerate(inputs)]
    if out is None and not any(isinstance(x, Array) for x in inputs):
        inputs = _with_an_array(inputs)
    return call_on_pyopencl(_run, name, out, *inputs)


def check_integer_powers(x1: Any, x2: Any) -> None:
    """Refuse negative powers of integers, as NumPy does. Powers on a device are waited for."""
    if type(x2) is float or (type(x2) is Array and x2.dtype.kind != "i"):
        return
    (_, powers), forms = take_inputs((x1, x2))
    if ufunc_loop("pow", forms)[0].kind != "i" or 0 in broadcast(*(shape for _, shape in forms)):
        return
    is_on_device = isinstance(powers, PyOpenCLArray)
    if (ops.min(asarray(powers)).item() if is_on_device else np.min(powers)) < 0:
        raise ArgumentError("integers cannot be raised to a negative integer power")


def _with_an_array(inputs: Sequence[Any]) -> list[Any]:
    """Put one input on a device, without changing the type of the result."""
    ranks = [isinstance(x, PyOpenCLArray) + (type(x) not in (int, float, complex)) for x in inputs]
    chosen = ranks.index(max(ranks))
    x, dtype = inputs[chosen], None
    if not max(ranks):
        dtype = narrowed(np.result_type(*inputs), queue_for(None))
    return [*inputs[:chosen], asarray(x, dtype), *inputs[chosen + 1 :]]


def _run(name: str, out: Any, *values: Any) -> Any:
    inputs, forms = take_inputs(values)
    queue = choose_queue(None, (*inputs, out))
    has_float64 = target_of(queue).device.has_float64
    job = _job(name, forms, dtype_of_out(out), shape_of_out(out), has_float64)
    return execute(job, with_constants(inputs, job.operation.value), out, queue, None)


@cached_check
def _job(
    name: str, forms: Sequence[Form], out: DType | None, out_shape: Shape, has_float64: bool
) -> Job:
    types = _types(name, forms)
    if types[1].char == "e" and out is None:
        raise ArgumentTypeError(
            f"NumPy gives this {name} in float16, which clsize lacks; "
            "convert the input with astype(float32) first"
        )
    value, result = (
        supported(_SINGLE.get(x.char, x) if x.char == "e" or not has_float64 else x) for x in types
    )
    if not group_of(name, value):
        raise ArgumentTypeError(f"{name} does not take arrays of {value}")
    return map_job(Operation(name, value, value, result), forms, out, out_shape)


def _types(name: str, forms: Sequence[Form]) -> tuple[DType, DType]:
    """The type to compute in, and that of the result."""
    common = common_type(forms[1:] if name == "where" else forms)
    if name in ("where", "clip"):
        return common, common
    if name.startswith("logical"):
        return _BOOL, _BOOL
    if name in COMPARISONS:
        return common, _BOOL
    loop = ufunc_loop(name, forms)
    return loop[0], loop[-1]
