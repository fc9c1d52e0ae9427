"""The array type. Its operators and methods are thin calls of the modules below it."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from types import GenericAlias, ModuleType
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

from clsize import ops
from clsize.array import (
    contraction,
    dispatch,
    dlpack,
    indexing,
    products,
    shapes,
    sorting,
    ufuncs,
)
from clsize.array.attributes import Flags, Flat
from clsize.array.conversion import (
    allocate,
    as_integers,
    as_shape,
    convert,
    copied,
    download,
)
from clsize.array.devices import Device, averaged_type, chosen_type, queue_for
from clsize.array.host_arrays import HostValue, current_values
from clsize.array.kernel_arguments import KernelArgument
from clsize.array.libraries import call_for_library, calling_module, needs_numpys
from clsize.array.operators import arithmetic, comparison, equality, multiply, power, set_item
from clsize.array.repeats import repeat
from clsize.array.routing import copying, host_method, method
from clsize.array.small_calls import item_getter, item_setter, unary_method
from clsize.array.ufuncs import UFUNCS
from clsize.compute.foreign import as_pyopencl
from clsize.device.arrays import PyOpenCLArray
from clsize.graph.tracing import active
from clsize.graph.values import Access
from clsize.graph.views import reshaped, with_access
from clsize.model import ArgumentError, ArgumentTypeError
from clsize.ops.arguments import Axes

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")

_imported = cache(import_module)


class Array(HostValue):
    """An array on an OpenCL device. Make one with `asarray` or another creation function.

    `Array(shape, dtype)` is `empty(shape, dtype)`, as with `numpy.ndarray`.
    """

    __slots__ = ()
    __array_priority__ = 200
    __class_getitem__: Any = classmethod(GenericAlias)

    def __init__(self, shape: Any, dtype: DTypeLike | None = None) -> None:
        queue = queue_for(None)
        self._become(allocate(Array, queue, as_shape(shape), chosen_type(dtype, float, queue)))

    def _become(self, x: Array) -> None:
        self._memory, self._layout, self._offset = x._memory, x._layout, x._offset
        self._queue, self._access, self._host = x._queue, x._access, None

    def _set_shape(self, shape: Any) -> None:
        if self._access is Access.SCALAR or not reshaped(self._layout, as_integers(shape, "shape")):
            raise AttributeError("this array takes that shape only by a copy; use reshape")
        self._become(shapes.reshape(self, shape))

    shape: Any = HostValue.shape.setter(_set_shape)  # type: ignore[attr-defined]

    @property
    def flags(self) -> Flags:
        """Whether the array is contiguous, and whether it can be written to."""
        return Flags(self)

    @property
    def flat(self) -> Flat:
        """The elements in C order, to index, assign to or iterate over."""
        return Flat(self)

    @flat.setter
    def flat(self, value: Any) -> None:
        self.flat[:] = value

    @property
    def device(self) -> cl.CommandQueue:
        """The queue that operations on this array go to."""
        return self._queue

    T: Any = property(
        unary_method(operator.attrgetter("T"), shapes.permute_dims),
        doc="A view with the axes reversed.",
    )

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

    @method
    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        """The sum over `axis`."""
        return ops.sum(self, axis, dtype, out, keepdims)

    @method
    def prod(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        """The product over `axis`."""
        return ops.prod(self, axis, dtype, out, keepdims)

    @method
    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        """The mean over `axis`."""
        return ops.mean(self, axis, averaged_type(self, dtype), out, keepdims)

    @method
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

    @method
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

    @method
    def min(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """The least element over `axis`, or NaN if there is one."""
        return ops.min(self, axis, out, keepdims)

    @method
    def max(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """The greatest element over `axis`, or NaN if there is one."""
        return ops.max(self, axis, out, keepdims)

    @method
    def any(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """Whether any element over `axis` is not zero."""
        return ops.any(self, axis, out, keepdims)

    @method
    def all(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """Whether every element over `axis` is not zero."""
        return ops.all(self, axis, out, keepdims)

    @method
    def argmin(
        self, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
    ) -> Array:
        """The index of the first least element, or of the first NaN."""
        return ops.argmin(self, axis, out, keepdims=keepdims)

    @method
    def argmax(
        self, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
    ) -> Array:
        """The index of the first greatest element, or of the first NaN."""
        return ops.argmax(self, axis, out, keepdims=keepdims)

    @method
    def cumsum(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
    ) -> Array:
        """The running sum along `axis`, or in C order."""
        return ops.cumsum(self, axis, dtype, out)

    @method
    def cumprod(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
    ) -> Array:
        """The running product along `axis`, or in C order."""
        return ops.cumprod(self, axis, dtype, out)

    @method
    def trace(
        self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
    ) -> Array:
        """The sums of the diagonals that `diagonal` gives."""
        return self.diagonal(offset, axis1, axis2).sum(-1, dtype)

    @method
    def dot(self, other: Any, /) -> Array:
        """As `clsize.array.dot`."""
        return contraction.dot(self, other)

    @method
    def clip(self, min: Any = None, max: Any = None, out: Array | None = None) -> Array:
        """Each element limited to `min` and `max`."""
        return ufuncs.clip(self, min, max, out)

    @method
    def round(self, decimals: int = 0, out: Array | None = None) -> Array:
        """Each element rounded, with halves going to the even neighbour."""
        return ufuncs.round(self, decimals, out)

    @method
    def conj(self) -> Array:
        """The complex conjugate. As in NumPy, a real array is returned itself."""
        return UFUNCS["conj"](self) if self.dtype.kind == "c" else self

    conjugate = conj

    @copying
    @method
    def astype(self, dtype: DTypeLike, /, *, copy: bool = True, device: Device = None) -> Array:
        """This array in another type. With `copy=False`, it is itself if nothing would change."""
        result = convert(Array, self, float if dtype is None else dtype, device, copy or None)
        return with_access(result, Access.SCALAR) if self._access is Access.SCALAR else result

    @copying
    @method
    def copy(self, order: str = "C") -> Array:
        """A dense copy, in "C" or "F" order, or in this array's for "K"."""
        return self if self._access is Access.SCALAR else copied(self, order)

    @method
    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
        """`clsize.array.reshape`, with the shape as one tuple or as several arguments."""
        return shapes.reshape(self, shape[0] if len(shape) == 1 else shape, order=order, copy=copy)

    @method
    def transpose(self, *axes: Any) -> Array:
        """A view with the axes in this order, given as one tuple or as several arguments."""
        return shapes.permute_dims(self, axes[0] if len(axes) == 1 else axes or None)

    @method
    def ravel(self, *, order: str = "C") -> Array:
        """The elements in C or F order along one axis; a view if they already lie so."""
        return shapes.ravel(self, order=order)

    @method
    def flatten(self, *, order: str = "C") -> Array:
        """A copy with one axis, in C or F order."""
        return shapes.reshape(self, -1, order=order, copy=True)

    def view(self, dtype: Any = None, type: Any = None) -> Array:
        """The same memory, perhaps read as another type."""
        if type not in (None, Array):
            raise ArgumentTypeError(f"a device's array cannot be viewed as a {type.__name__}")
        own = self.dtype if dtype is None or dtype is Array else np.dtype(dtype)
        return shapes.reinterpreted(self, chosen_type(own, None, self._queue))

    def resize(self, *shape: Any, refcheck: bool = True) -> None:
        """Give this array a new shape, cut short or filled up with zeros."""
        values = download(self).copy("K")
        values.resize(*shape, refcheck=False)
        if values.size == self.size and self.flags.c_contiguous:
            self.shape = values.shape
        else:
            self._become(convert(Array, values, None, self._queue))

    def setflags(self, write: bool | None = None) -> None:
        """`write=False` makes the array read-only."""
        if write is not None:
            self.flags.writeable = write

    @method
    def squeeze(self, axis: Axes = None) -> Array:
        """A view without these axes of length 1, or without all of them."""
        return shapes.squeeze(self, axis)

    @method
    def swapaxes(self, axis1: int, axis2: int) -> Array:
        """A view with two axes exchanged."""
        return shapes.swapaxes(self, axis1, axis2)

    @method
    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """A read-only view of the diagonals of two axes, as a new last axis."""
        return shapes.diagonal(self, offset, axis1, axis2)

    @method
    def repeat(self, repeats: Any, axis: int | None = None) -> Array:
        """Each element along `axis`, or of the flattened array, `repeats` times over."""
        return repeat(self, repeats, axis)

    @method
    def take(self, indices: Any, axis: int | None = None) -> Array:
        """The elements at these `indices` along `axis`, or of the flattened array."""
        return indexing.take(self, indices, axis)

    @method
    def nonzero(self) -> tuple[Array, ...]:
        """For each axis, the indices of the elements that are not zero."""
        return indexing.nonzero(self)

    @method
    def argsort(
        self, axis: int | None = -1, *, descending: bool = False, stable: bool | None = True
    ) -> Array:
        """The indices that sort each line along `axis`."""
        return sorting.argsort(self, axis, descending=descending, stable=stable)

    @method
    def searchsorted(self, values: Any, /, side: str = "left", sorter: Any = None) -> Array:
        """Where each of the `values` would go in this ascending vector."""
        return sorting.searchsorted(self, values, side, sorter)

    @method
    def sort(self, axis: int = -1) -> None:
        """Sort each line along `axis`, in place."""
        self[...] = sorting.sort(self, axis)

    @method
    def partition(self, kth: Any, axis: int = -1) -> None:
        """Partition each line along `axis` in place."""
        self[...] = sorting.partition(self, kth, axis)

    @method
    def argpartition(self, kth: Any, axis: int | None = -1) -> Array:
        """The indices that partition each line along `axis`."""
        indices: Array = sorting.argpartition(self, kth, axis)
        return indices

    @method
    def fill(self, value: Any) -> None:
        """Set every element to `value`."""
        if self._access is not Access.SCALAR:
            self[...] = value

    def item(self, *index: Any) -> Any:
        """Wait for one element, and return it as a Python number.

        `index` is a number for each axis, one number that counts in C order, or nothing if there
        is only one element.
        """
        if index := (index[0] if len(index) == 1 and type(index[0]) is tuple else index):
            return (self.reshape(-1) if len(index) == 1 else self)[index].item()
        if self.size != 1:
            raise ArgumentError(f"an array of shape {self.shape} is not a single number")
        values = current_values(self)
        return (download(self) if values is None else values).item()

    def is_integer(self) -> bool:
        """Wait for a scalar, and say whether it is a whole number."""
        return float(self).is_integer()

    def tolist(self) -> Any:
        """Wait for the elements, and return them as nested lists."""
        return download(self).tolist()

    def to_numpy(self) -> NDArray[Any]:
        """Wait for the elements, and return a copy. Matplotlib knows an array by this method."""
        return download(self)

    def tobytes(self, order: Any = "C") -> bytes:
        """Wait for the elements, and return their bytes."""
        return download(self).tobytes(order)

    def tofile(self, fid: Any, /, sep: str = "", format: str = "%s") -> None:
        """Wait for the elements, and write them as NumPy does."""
        download(self).tofile(fid, sep, format)

    def dump(self, file: Any) -> None:
        """Wait for the elements, and pickle NumPy's array of them to a file."""
        download(self).dump(file)

    def dumps(self) -> bytes:
        """Wait for the elements, and return a pickle of NumPy's array of them."""
        return download(self).dumps()

    def to_pyopencl(self) -> PyOpenCLArray:
        """The same memory and events as a `pyopencl.array.Array`, with this offset and strides."""
        return as_pyopencl(self)

    def to_device(self, device: Any, /, *, stream: Any = None) -> Array:
        """This array on a `pyopencl.CommandQueue` or `Device`; a copy if in another context."""
        if stream is not None:
            raise ArgumentError("there are no streams; pass the queue as the device")
        return convert(Array, self, None, device)

    put, choose, compress = map(host_method, ("put", "choose", "compress"))
    byteswap, getfield, setfield = map(host_method, ("byteswap", "getfield", "setfield"))

    __getitem__ = item_getter(indexing.get_item)
    __setitem__ = item_setter(set_item)

    __add__, __radd__, __iadd__ = arithmetic("add", ufuncs.add)
    __sub__, __rsub__, __isub__ = arithmetic("sub", ufuncs.subtract)
    __mul__, __rmul__, __imul__ = arithmetic("mul", ufuncs.multiply, multiply)
    __truediv__, __rtruediv__, __itruediv__ = arithmetic("truediv", ufuncs.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = arithmetic("floordiv", UFUNCS["floor_divide"])
    __mod__, __rmod__, __imod__ = arithmetic("mod", UFUNCS["remainder"])
    __pow__, __rpow__, __ipow__ = arithmetic("pow", ufuncs.power, power)
    __matmul__, __rmatmul__, __imatmul__ = arithmetic("matmul", products.matmul)
    __and__, __rand__, __iand__ = arithmetic("and", UFUNCS["bitwise_and"])
    __or__, __ror__, __ior__ = arithmetic("or", UFUNCS["bitwise_or"])
    __xor__, __rxor__, __ixor__ = arithmetic("xor", UFUNCS["bitwise_xor"])
    __lshift__, __rlshift__, __ilshift__ = arithmetic("lshift", UFUNCS["bitwise_left_shift"])
    __rshift__, __rrshift__, __irshift__ = arithmetic("rshift", UFUNCS["bitwise_right_shift"])

    __lt__ = comparison(operator.lt, "less")
    __le__ = comparison(operator.le, "less_equal")
    __gt__ = comparison(operator.gt, "greater")
    __ge__ = comparison(operator.ge, "greater_equal")
    __eq__: Any = equality(operator.eq, "equal")
    __ne__: Any = equality(operator.ne, "not_equal")

    __neg__ = unary_method(operator.neg, UFUNCS["negative"])
    __pos__ = unary_method(operator.pos, UFUNCS["positive"])
    __abs__ = unary_method(operator.abs, UFUNCS["abs"])
    __invert__ = unary_method(operator.invert, UFUNCS["bitwise_invert"])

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
        if isinstance(self._host, np.generic) and active.allows_host:
            return bool(self._host)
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

    def __trunc__(self) -> int:
        return int(self._number())

    def __bytes__(self) -> bytes:
        return bytes(download(self)[()])

    def __index__(self) -> int:
        if isinstance(self._host, np.integer) and active.allows_host:
            return int(self._host)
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
        return _imported("clsize.array")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("a device array reaches NumPy only by a copy")
        values = np.asarray(download(self), dtype)
        if not copy and calling_module().startswith("scipy.ndimage"):
            values.flags.writeable = False  # as its `output`, this copy would be filled in vain
        return values

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" not in options and needs_numpys(calling_module()):
            return call_for_library(self, getattr(ufunc, method), inputs, options)
        return dispatch.call_ufunc(self, ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if needs_numpys(calling_module(), function):
            return call_for_library(self, function, args, options)
        return dispatch.call_function(self, function, types, args, options)

    def _as_kernel_argument(self) -> KernelArgument:
        return KernelArgument(self)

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
