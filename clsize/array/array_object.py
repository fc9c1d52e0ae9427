"""The array type. Its operators and methods are thin calls of the modules below it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray
from pyopencl.array import Array as PyOpenCLArray

from clsize import ops
from clsize.array import contraction, dispatch, dlpack, indexing, products, shapes, sorting, ufuncs
from clsize.array.conversion import allocate_like, convert, copied, download
from clsize.array.devices import Device, averaged_type
from clsize.array.dispatch import OPERANDS
from clsize.array.repeats import repeat
from clsize.array.ufuncs import UFUNCS
from clsize.compute.foreign import as_pyopencl
from clsize.graph.values import Access, Value
from clsize.graph.views import with_access
from clsize.model import ArgumentError, ArgumentTypeError
from clsize.ops.arguments import Axes

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")


def _operate(function: Callable[..., Any], x1: Any, x2: Any, other: Any) -> Any:
    return function(x1, x2) if isinstance(other, OPERANDS) else NotImplemented


def _update(function: Callable[..., Any], x: Array, other: Any) -> Any:
    """A scalar is not changed, so `+=` binds its name to a new one."""
    if not isinstance(other, OPERANDS):
        return NotImplemented
    return function(x, other, out=None if x._access is Access.SCALAR else x)


def _compare(name: str, x: Array, other: Any) -> Any:
    if name in ("equal", "not_equal") and (other is None or isinstance(other, (str, bytes))):
        result = ops.fill(allocate_like(x, x.shape, np.dtype(bool)), name == "not_equal")
        return with_access(result, Access.SCALAR)
    return ufuncs.compare(name, x, other) if isinstance(other, OPERANDS) else NotImplemented


class Array(Value):
    """An array on an OpenCL device. Make one with `asarray` or another creation function."""

    __slots__ = ()
    __array_priority__ = 200

    def __init__(self) -> None:
        raise ArgumentTypeError("make an array with clsize.array.asarray, zeros or the like")

    @property
    def device(self) -> cl.CommandQueue:
        """The queue that operations on this array go to."""
        return self._queue

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        return shapes.permute_dims(self)

    @property
    def mT(self) -> Array:
        """A view with the last two axes exchanged."""
        return shapes.matrix_transpose(self)

    @property
    def real(self) -> Array:
        """A view of the real parts."""
        return ufuncs.real(self)

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Array:
        """A view of the imaginary parts; or read-only zeros, for a real array."""
        return ufuncs.imag(self)

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise ArgumentTypeError(f"an array of {self.dtype} has no imaginary parts to set")
        self.imag[...] = value

    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        """The sum over `axis`."""
        return ops.sum(self, axis, dtype, out, keepdims)

    def prod(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        """The product over `axis`."""
        return ops.prod(self, axis, dtype, out, keepdims)

    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        """The mean over `axis`."""
        return ops.mean(self, axis, averaged_type(self, dtype), out, keepdims)

    def var(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        correction: float | None = None,
    ) -> Array:
        """The variance over `axis`, with the divisor `n - ddof`."""
        return ops.var(
            self, axis, averaged_type(self, dtype), out, ddof, keepdims, correction=correction
        )

    def std(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        correction: float | None = None,
    ) -> Array:
        """The standard deviation over `axis`, with the divisor `n - ddof`."""
        return ops.std(
            self, axis, averaged_type(self, dtype), out, ddof, keepdims, correction=correction
        )

    def min(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """The least element over `axis`, or NaN if there is one."""
        return ops.min(self, axis, out, keepdims)

    def max(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """The greatest element over `axis`, or NaN if there is one."""
        return ops.max(self, axis, out, keepdims)

    def any(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """Whether any element over `axis` is not zero."""
        return ops.any(self, axis, out, keepdims)

    def all(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """Whether every element over `axis` is not zero."""
        return ops.all(self, axis, out, keepdims)

    def argmin(
        self, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
    ) -> Array:
        """The index of the first least element, or of the first NaN."""
        return ops.argmin(self, axis, out, keepdims=keepdims)

    def argmax(
        self, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
    ) -> Array:
        """The index of the first greatest element, or of the first NaN."""
        return ops.argmax(self, axis, out, keepdims=keepdims)

    def cumsum(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
    ) -> Array:
        """The running sum along `axis`, or in C order."""
        return ops.cumsum(self, axis, dtype, out)

    def cumprod(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
    ) -> Array:
        """The running product along `axis`, or in C order."""
        return ops.cumprod(self, axis, dtype, out)

    def trace(
        self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
    ) -> Array:
        """The sums of the diagonals that `diagonal` gives."""
        return self.diagonal(offset, axis1, axis2).sum(-1, dtype)

    def dot(self, other: Any, /) -> Array:
        """As `clsize.array.dot`."""
        return contraction.dot(self, other)

    def clip(self, min: Any = None, max: Any = None, out: Array | None = None) -> Array:
        """Each element limited to `min` and `max`."""
        return ufuncs.clip(self, min, max, out)

    def round(self, decimals: int = 0, out: Array | None = None) -> Array:
        """Each element rounded, with halves going to the even neighbour."""
        return ufuncs.round(self, decimals, out)

    def conj(self) -> Array:
        """The complex conjugate. As in NumPy, a real array is returned itself."""
        return UFUNCS["conj"](self) if self.dtype.kind == "c" else self

    conjugate = conj

    def astype(self, dtype: DTypeLike, /, *, copy: bool = True, device: Device = None) -> Array:
        """This array in another type. With `copy=False`, it is itself if nothing would change."""
        result = convert(Array, self, float if dtype is None else dtype, device, copy or None)
        return with_access(result, Access.SCALAR) if self._access is Access.SCALAR else result

    def copy(self, order: str = "C") -> Array:
        """A dense copy, in "C" or "F" order, or in this array's for "K"."""
        return self if self._access is Access.SCALAR else copied(self, order)

    def reshape(self, *shape: Any, copy: bool | None = None) -> Array:
        """`clsize.array.reshape`, with the shape as one tuple or as several arguments."""
        return shapes.reshape(self, shape[0] if len(shape) == 1 else shape, copy=copy)

    def transpose(self, *axes: Any) -> Array:
        """A view with the axes in this order, given as one tuple or as several arguments."""
        return shapes.permute_dims(self, axes[0] if len(axes) == 1 else axes or None)

    def ravel(self) -> Array:
        """The elements in C order along one axis; a view if they already lie so."""
        return shapes.ravel(self)

    def flatten(self) -> Array:
        """A copy with one axis, in C order."""
        return shapes.reshape(self, -1, copy=True)

    def squeeze(self, axis: Axes = None) -> Array:
        """A view without these axes of length 1, or without all of them."""
        return shapes.squeeze(self, axis)

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        """A view with two axes exchanged."""
        return shapes.swapaxes(self, axis1, axis2)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """A read-only view of the diagonals of two axes, as a new last axis."""
        return shapes.diagonal(self, offset, axis1, axis2)

    def repeat(self, repeats: Any, axis: int | None = None) -> Array:
        """Each element along `axis`, or of the flattened array, `repeats` times over."""
        return repeat(self, repeats, axis)

    def take(self, indices: Any, axis: int | None = None) -> Array:
        """The elements at these `indices` along `axis`, or of the flattened array."""
        return indexing.take(self, indices, axis)

    def nonzero(self) -> tuple[Array, ...]:
        """For each axis, the indices of the elements that are not zero."""
        return indexing.nonzero(self)

    def argsort(
        self, axis: int | None = -1, *, descending: bool = False, stable: bool | None = True
    ) -> Array:
        """The indices that sort each line along `axis`."""
        return sorting.argsort(self, axis, descending=descending, stable=stable)

    def searchsorted(self, values: Any, /, side: str = "left", sorter: Any = None) -> Array:
        """Where each of the `values` would go in this ascending vector."""
        return sorting.searchsorted(self, values, side, sorter)

    def sort(self, axis: int = -1) -> None:
        """Sort each line along `axis`, in place."""
        self[...] = sorting.sort(self, axis)

    def fill(self, value: Any) -> None:
        """Set every element to `value`."""
        if self._access is not Access.SCALAR:
            self[...] = value

    def item(self, *index: int) -> Any:
        """Wait for one element, and return it as a Python number.

        `index` is a number for each axis, one number that counts in C order, or nothing if there
        is only one element.
        """
        if index:
            return (self.reshape(-1) if len(index) == 1 else self)[index].item()
        if self.size != 1:
            raise ArgumentError(f"an array of shape {self.shape} is not a single number")
        return download(self).item()

    def tolist(self) -> Any:
        """Wait for the elements, and return them as nested lists."""
        return download(self).tolist()

    def to_pyopencl(self) -> PyOpenCLArray:
        """The same memory and events as a `pyopencl.array.Array`, with this offset and strides."""
        return as_pyopencl(self)

    def to_device(self, device: Any, /, *, stream: Any = None) -> Array:
        """This array on a `pyopencl.CommandQueue` or `Device`; a copy if in another context."""
        if stream is not None:
            raise ArgumentError("there are no streams; pass the queue as the device")
        return convert(Array, self, None, device)

    def __getitem__(self, key: Any, /) -> Array:
        return indexing.get_item(self, key)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        indexing.set_item(self, key, value)

    def __add__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["add"], self, other, other)

    def __radd__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["add"], other, self, other)

    def __iadd__(self, other: Any, /) -> Array:
        return _update(UFUNCS["add"], self, other)

    def __sub__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["subtract"], self, other, other)

    def __rsub__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["subtract"], other, self, other)

    def __isub__(self, other: Any, /) -> Array:
        return _update(UFUNCS["subtract"], self, other)

    def __mul__(self, other: Any, /) -> Array:
        if self._access is Access.SCALAR and isinstance(other, (list, tuple, str)):
            return NotImplemented  # as in NumPy, the list is then repeated
        return _operate(UFUNCS["multiply"], self, other, other)

    def __rmul__(self, other: Any, /) -> Array:
        return self.__mul__(other)

    def __imul__(self, other: Any, /) -> Array:
        return _update(UFUNCS["multiply"], self, other)

    def __truediv__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["divide"], self, other, other)

    def __rtruediv__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["divide"], other, self, other)

    def __itruediv__(self, other: Any, /) -> Array:
        return _update(UFUNCS["divide"], self, other)

    def __floordiv__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["floor_divide"], self, other, other)

    def __rfloordiv__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["floor_divide"], other, self, other)

    def __ifloordiv__(self, other: Any, /) -> Array:
        return _update(UFUNCS["floor_divide"], self, other)

    def __mod__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["remainder"], self, other, other)

    def __rmod__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["remainder"], other, self, other)

    def __imod__(self, other: Any, /) -> Array:
        return _update(UFUNCS["remainder"], self, other)

    def __pow__(self, other: Any, /) -> Array:
        if type(other) is int and other == 2 and self._access is not Access.SCALAR:
            return UFUNCS["square"](self)  # as in NumPy, where booleans then give int8
        return _operate(ufuncs.power, self, other, other)

    def __rpow__(self, other: Any, /) -> Array:
        return _operate(ufuncs.power, other, self, other)

    def __ipow__(self, other: Any, /) -> Array:
        return _update(ufuncs.power, self, other)

    def __matmul__(self, other: Any, /) -> Array:
        return _operate(products.matmul, self, other, other)

    def __rmatmul__(self, other: Any, /) -> Array:
        return _operate(products.matmul, other, self, other)

    def __imatmul__(self, other: Any, /) -> Array:
        return _update(products.matmul, self, other)

    def __and__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["bitwise_and"], self, other, other)

    def __rand__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["bitwise_and"], other, self, other)

    def __iand__(self, other: Any, /) -> Array:
        return _update(UFUNCS["bitwise_and"], self, other)

    def __or__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["bitwise_or"], self, other, other)

    def __ror__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["bitwise_or"], other, self, other)

    def __ior__(self, other: Any, /) -> Array:
        return _update(UFUNCS["bitwise_or"], self, other)

    def __xor__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["bitwise_xor"], self, other, other)

    def __rxor__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["bitwise_xor"], other, self, other)

    def __ixor__(self, other: Any, /) -> Array:
        return _update(UFUNCS["bitwise_xor"], self, other)

    def __lshift__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["bitwise_left_shift"], self, other, other)

    def __rlshift__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["bitwise_left_shift"], other, self, other)

    def __ilshift__(self, other: Any, /) -> Array:
        return _update(UFUNCS["bitwise_left_shift"], self, other)

    def __rshift__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["bitwise_right_shift"], self, other, other)

    def __rrshift__(self, other: Any, /) -> Array:
        return _operate(UFUNCS["bitwise_right_shift"], other, self, other)

    def __irshift__(self, other: Any, /) -> Array:
        return _update(UFUNCS["bitwise_right_shift"], self, other)

    def __lt__(self, other: Any, /) -> Array:
        return _compare("less", self, other)

    def __le__(self, other: Any, /) -> Array:
        return _compare("less_equal", self, other)

    def __gt__(self, other: Any, /) -> Array:
        return _compare("greater", self, other)

    def __ge__(self, other: Any, /) -> Array:
        return _compare("greater_equal", self, other)

    def __eq__(self, other: Any, /) -> Array:  # type: ignore[override]
        return _compare("equal", self, other)

    def __ne__(self, other: Any, /) -> Array:  # type: ignore[override]
        return _compare("not_equal", self, other)

    def __neg__(self) -> Array:
        return UFUNCS["negative"](self)

    def __pos__(self) -> Array:
        return UFUNCS["positive"](self)

    def __abs__(self) -> Array:
        return UFUNCS["abs"](self)

    def __invert__(self) -> Array:
        return UFUNCS["bitwise_invert"](self)

    def __divmod__(self, other: Any, /) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: Any, /) -> tuple[Array, Array]:
        return other // self, other % self

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._number()) if digits is None else self.round(digits)

    def __len__(self) -> int:
        if not self.shape:
            raise ArgumentTypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ArgumentError(
                f"the truth of an array of shape {self.shape} is ambiguous; use any() or all()"
            )
        return bool(self.item())

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        return float(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __index__(self) -> int:
        if self.dtype.kind not in "iu":
            raise ArgumentTypeError(f"an array of {self.dtype} is not an index")
        return operator.index(self._number())

    def _number(self) -> Any:
        if self.shape:
            raise ArgumentTypeError(f"an array of shape {self.shape} is not a number; use item()")
        return self.item()

    def __repr__(self) -> str:
        text = np.array2string(download(self), separator=", ", prefix="Array(")
        shape = "" if self.size else f", shape={self.shape}"
        return f"Array({text}{shape}, dtype={self.dtype})"

    def __str__(self) -> str:
        return str(download(self))

    def __format__(self, spec: str) -> str:
        return format(download(self), spec)

    def __reduce__(self) -> tuple[Any, ...]:
        """A queue cannot leave its process, so the array comes back on the default one."""
        if self._access is Access.SCALAR:
            return operator.getitem, (copied(self), ())
        return self.__array_namespace__().asarray, (download(self),)

    def __hash__(self) -> int:
        if self._access is not Access.SCALAR:
            raise ArgumentTypeError("unhashable type: 'Array'; only a scalar has a hash")
        return hash(self.item())

    def __copy__(self) -> Array:
        return self.copy("K")

    def __deepcopy__(self, memo: Any) -> Array:
        return self.copy("K")

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ArgumentError(f"api_version must be one of {API_VERSIONS}, not {api_version!r}")
        return import_module("clsize.array")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("a device array reaches NumPy only by a copy")
        return np.asarray(download(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return dispatch.call_ufunc(self.__array_namespace__(), ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return dispatch.call_function(self.__array_namespace__(), function, types, args, options)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return dlpack.HOST
