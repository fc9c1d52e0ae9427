"""The methods and attributes of NumPy's ufuncs, for the element-wise functions."""

from functools import partial
from typing import Any

import numpy as np

from clsize import ops
from clsize.array.array_object import Array
from clsize.array.combining import COMBINING, combine_at
from clsize.array.routing import Function, on_host, routed
from clsize.array.shapes import reshape
from clsize.array.small_calls import Work, largest_size, picked_size
from clsize.array.ufuncs import UFUNCS, truth
from clsize.array.wrapping import as_array, as_arrays
from clsize.model import NoKernelError
from clsize.ops.scans import running_extreme

_METHODS = ("accumulate", "at", "outer", "reduce", "reduceat")
_ATTRIBUTES = ("identity", "nargs", "nin", "nout", "ntypes", "resolve_dtypes", "signature", "types")


def _reducing(reduction: Function, has_dtype: bool = False) -> Function:
    def reduce(
        array: Any, axis: Any = 0, dtype: Any = None, out: Any = None, keepdims: bool = False
    ) -> Any:
        if dtype is not None and not has_dtype:
            raise NoKernelError("this reduction has no kernel that takes a dtype")
        options = {"dtype": dtype} if has_dtype else {}
        return reduction(as_array(array), axis, out=_single(out), keepdims=keepdims, **options)

    return reduce


def _accumulating(scan: Function) -> Function:
    def accumulate(array: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
        x = as_array(array)
        if not x.ndim or type(axis) is not int:
            raise NoKernelError("accumulate takes one axis of an array that has one")
        return scan(x, axis, dtype, _single(out))

    return accumulate


def _running_truth(scan: Function, x: Array, axis: int, dtype: Any, out: Any) -> Any:
    if dtype is not None and np.dtype(dtype) != np.bool_:
        raise NoKernelError("a logical function computes in bool")
    return scan(truth(x), axis, np.bool_, out)


def _running_parity(truths: Array, axis: int, dtype: Any, out: Any) -> Any:
    return UFUNCS["not_equal"](ops.cumsum(truths, axis, np.uint8) & 1, 0, out=out)


def _single(out: Any) -> Any:
    return out[0] if type(out) is tuple and len(out) == 1 else out


def _outer(function: Function, a: Any, b: Any, /, *, out: Any = None, dtype: Any = None) -> Any:
    a, b = as_arrays((a, b))
    return function(reshape(a, a.shape + (1,) * b.ndim), b, out=out, dtype=dtype)


_KERNELS: dict[tuple[np.ufunc, str], Function] = {
    (np.add, "reduce"): _reducing(ops.sum, has_dtype=True),
    (np.multiply, "reduce"): _reducing(ops.prod, has_dtype=True),
    (np.maximum, "reduce"): _reducing(ops.max),
    (np.minimum, "reduce"): _reducing(ops.min),
    (np.logical_and, "reduce"): _reducing(ops.all),
    (np.logical_or, "reduce"): _reducing(ops.any),
    (np.add, "accumulate"): _accumulating(ops.cumsum),
    (np.multiply, "accumulate"): _accumulating(ops.cumprod),
    (np.maximum, "accumulate"): _accumulating(partial(running_extreme, True)),
    (np.minimum, "accumulate"): _accumulating(partial(running_extreme, False)),
    (np.logical_and, "accumulate"): _accumulating(partial(_running_truth, ops.cumprod)),
    (np.logical_or, "accumulate"): _accumulating(partial(_running_truth, ops.cumsum)),
    (np.logical_xor, "accumulate"): _accumulating(partial(_running_truth, _running_parity)),
    **{(getattr(np, name), "at"): partial(combine_at, name) for name in COMBINING},
}


def add_methods(function: Function, ufunc: np.ufunc, ours: Function | None) -> None:
    """`ours` is the function on the device, if there is one."""
    vars(function).update({name: getattr(ufunc, name) for name in _ATTRIBUTES})
    for name in _METHODS:
        label, numpys = f"{ufunc.__name__}.{name}", getattr(ufunc, name)
        kernel = _KERNELS.get((ufunc, name))
        work: Work = _size_of_update if name == "at" else largest_size
        if name == "outer" and ours and (ufunc.nin, ufunc.nout, ufunc.signature) == (2, 1, None):
            kernel, work = partial(_outer, ours), _size_of_outer
        if kernel is None:
            setattr(function, name, on_host(Array, label, numpys))
        else:
            setattr(function, name, routed(Array, label, kernel, numpys, numpys, work))


def _size_of_outer(a: Any, b: Any, **options: Any) -> int:
    return np.size(a) * np.size(b)


def _size_of_update(a: Any, indices: Any, *values: Any) -> float:
    return picked_size(a, np.asarray(indices) if type(indices) is list else indices)
