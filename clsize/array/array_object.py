"""The array type. Its operators and methods are the namespace's functions."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray
from pyopencl.array import Array as PyOpenCLArray

from clsize.array.transfers import download
from clsize.compute.arrays import Access, DeviceArray, as_pyopencl
from clsize.model import ArgumentError, ArgumentTypeError, Shape

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")

OPERANDS = (DeviceArray, float, int, complex, np.generic, np.ndarray, PyOpenCLArray, Sequence)
"""Any other operand is asked to do the operation itself, as a Dask array will."""

# The functions make arrays, so they are imported after this class and looked up when called.
_xp: Any = sys.modules["clsize.array"]


def _operator(name: str) -> Callable[[Array, Any], Array]:
    def method(self: Array, other: Any, /) -> Array:
        return getattr(_xp, name)(self, other) if isinstance(other, OPERANDS) else NotImplemented

    return method


def _operators(name: str) -> tuple[Callable[[Array, Any], Array], ...]:
    """The operator, its reflected form and its in-place form."""

    def reflected(self: Array, other: Any, /) -> Array:
        return getattr(_xp, name)(other, self) if isinstance(other, OPERANDS) else NotImplemented

    def in_place(self: Array, other: Any, /) -> Array:
        if not isinstance(other, OPERANDS):
            return NotImplemented
        return getattr(_xp, name)(self, other, None if self._access is Access.SCALAR else self)

    return _operator(name), reflected, in_place


def _setter(name: str) -> Callable[[Array, Any], None]:
    def set_part(self: Array, value: Any) -> None:
        if name == "imag" and self.dtype.kind != "c":
            raise ArgumentTypeError(f"an array of {self.dtype} has no imaginary parts to set")
        getattr(self, name)[...] = value

    return set_part


def _method(name: str) -> Callable[..., Any]:
    def method(self: Array, /, *args: Any, **options: Any) -> Any:
        return getattr(_xp, name)(self, *args, **options)

    method.__name__, method.__doc__ = name, f"`clsize.array.{name}` of this array."
    return method


class Array(DeviceArray):
    """An array on an OpenCL device. Make one with `asarray` or another creation function."""

    __slots__ = ()
    __array_priority__ = 200

    def __init__(self) -> None:
        raise ArgumentTypeError("make an array with clsize.array.asarray, zeros or the like")

    @property
    def shape(self) -> Shape:
        return self._geometry.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._geometry.dtype

    @property
    def ndim(self) -> int:
        return len(self._geometry.shape)

    @property
    def size(self) -> int:
        return self._geometry.size

    @property
    def itemsize(self) -> int:
        return self._geometry.dtype.itemsize

    @property
    def strides(self) -> Shape:
        """The bytes from one element to the next along each axis."""
        return self._geometry.strides

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def device(self) -> cl.CommandQueue:
        """The queue that operations on this array go to."""
        return self._queue

    T = property(_method("transpose"), doc="A view with the axes reversed.")
    mT = property(_method("matrix_transpose"), doc="A view with the last two axes exchanged.")
    real = property(_method("real"), _setter("real"), doc="A view of the real parts.")
    imag = property(_method("imag"), _setter("imag"), doc="A view of the imaginary parts.")

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    _, _, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __neg__, __pos__ = _method("negative"), _method("positive")
    __abs__, __invert__ = _method("abs"), _method("bitwise_invert")

    sum, prod, mean, var, std = map(_method, ("sum", "prod", "mean", "var", "std"))
    min, max, argmin, argmax = map(_method, ("min", "max", "argmin", "argmax"))
    any, all, cumsum, cumprod = map(_method, ("any", "all", "cumsum", "cumprod"))
    astype, clip, round = map(_method, ("astype", "clip", "round"))
    ravel, squeeze, swapaxes, repeat = map(_method, ("ravel", "squeeze", "swapaxes", "repeat"))
    argsort, nonzero, take, dot = map(_method, ("argsort", "nonzero", "take", "dot"))
    diagonal, trace, searchsorted = map(_method, ("diagonal", "trace", "searchsorted"))

    def __eq__(self, other: Any, /) -> Array:  # type: ignore[override]
        if other is None or isinstance(other, (str, bytes)):
            return _xp.not_equal(_xp.zeros(self.shape, bool, device=self.device), False)
        return _xp.equal(self, other) if isinstance(other, OPERANDS) else NotImplemented

    def __ne__(self, other: Any, /) -> Array:  # type: ignore[override]
        if other is None or isinstance(other, (str, bytes)):
            return ~(self == other)
        return _xp.not_equal(self, other) if isinstance(other, OPERANDS) else NotImplemented

    def __mul__(self, other: Any, /) -> Array:
        if type(other) is not Array:
            is_repeat = self._access is Access.SCALAR and isinstance(other, (list, tuple, str))
            if is_repeat or not isinstance(other, OPERANDS):
                return NotImplemented  # a list times a scalar is the list repeated
        return _xp.multiply(self, other)

    __rmul__ = __mul__

    def __hash__(self) -> int:
        if self._access is not Access.SCALAR:
            raise ArgumentTypeError("unhashable type: 'Array'; only a scalar has a hash")
        return hash(self.item())

    def copy(self, order: str = "C") -> Array:
        """A dense copy, in "C" or "F" order, or in this array's for "K"."""
        return self if self._access is Access.SCALAR else _xp.copy(self, order)

    def __copy__(self) -> Array:
        return self.copy("K")

    def conj(self) -> Array:
        """The complex conjugate. As in NumPy, a real array is returned itself."""
        return _xp.conj(self) if self.dtype.kind == "c" else self

    conjugate = conj

    def reshape(self, *shape: Any, copy: bool | None = None) -> Array:
        """`clsize.array.reshape`, with the shape as one tuple or as several arguments."""
        return _xp.reshape(self, shape[0] if len(shape) == 1 else shape, copy=copy)

    def transpose(self, *axes: Any) -> Array:
        """A view with the axes in this order, given as one tuple or as several arguments."""
        return _xp.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self) -> Array:
        """A copy with one axis, in C order."""
        return _xp.reshape(self, -1, copy=True)

    def fill(self, value: Any) -> None:
        """Set every element to `value`."""
        if self._access is not Access.SCALAR:
            self[...] = value

    def sort(self, axis: int = -1) -> None:
        """Sort each line along `axis`, in place."""
        self[...] = _xp.sort(self, axis)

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
        return _xp.asarray(self, device=device)

    def __getitem__(self, key: Any, /) -> Array:
        return _xp.indexing.get_item(self, key)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        _xp.indexing.set_item(self, key, value)

    def __divmod__(self, other: Any, /) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: Any, /) -> tuple[Array, Array]:
        return other // self, other % self

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._number(), digits)

    def __len__(self) -> int:
        if not self.shape:
            raise ArgumentTypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(_xp.any(self == value))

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
        return _xp.asarray, (download(self),)

    def __deepcopy__(self, memo: Any) -> Array:
        return self.copy("K")

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ArgumentError(f"api_version must be one of {API_VERSIONS}, not {api_version!r}")
        return _xp

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("a device array reaches NumPy only by a copy")
        return np.asarray(download(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _xp.dispatch.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return _xp.dispatch.call_function(function, types, args, options)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _xp.dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return _xp.dlpack.HOST
