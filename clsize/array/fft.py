"""The standard's fft extension and the rest of numpy.fft: by pyvkfft on a GPU, else by NumPy.

Real transforms are done as complex ones. VkFFT's own pair up rows, so that a NaN or a large
value in one would spoil the other.
"""

import operator
from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from clsize import ops
from clsize.array import vkfft
from clsize.array.array_object import Array
from clsize.array.conversion import allocate_like, as_integers, copied
from clsize.array.devices import Device, narrowed
from clsize.array.manipulation import concat, roll
from clsize.array.namespaces import complete
from clsize.array.shapes import dense, flip
from clsize.array.wrapping import as_array, asarray
from clsize.graph.views import sliced
from clsize.model import ArgumentError, ArgumentTypeError, NoKernelError
from clsize.ops.arguments import one_axis

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

_Lengths = dict[int, int]
"""The axes to transform, in the caller's order, each with the length to cut or pad it to."""
_Transform = Callable[[Array, _Lengths, str | None], Array]

_FORWARD_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}
"""For each `norm`, the power of the size by which a forward transform divides."""
_OTHER_WAY = {None: "forward", "backward": "forward", "forward": "backward"}


def _resized(x: Array, lengths: _Lengths, dtype: Any) -> Array:
    """A new dense array, cut or padded with zeros."""
    result = allocate_like(x, tuple(lengths.get(k, n) for k, n in enumerate(x.shape)), dtype)
    common = tuple(map(slice, map(min, x.shape, result.shape)))
    if any(map(operator.lt, x.shape, result.shape)):
        ops.fill(result, 0)
    ops.fill(result[common], x[common])
    return result


def _forward(x: Array, lengths: _Lengths, norm: str | None, is_inverse: bool = False) -> Array:
    dtype = np.result_type(x.dtype if x.dtype.kind in "fc" else float, np.complex64)
    result = _resized(x, lengths, narrowed(dtype, x.device))
    # VkFFT takes no axis of length 1.
    kept = [k for k, n in enumerate(result.shape) if n > 1]
    if axes := tuple(place for place, k in enumerate(kept) if k in lengths):
        vkfft.transform(result.squeeze(), axes, is_inverse)
    if power := _FORWARD_POWERS[norm]:
        result *= prod(lengths.values()) ** (power if is_inverse else -float(power))
    return result


def _inverse(x: Array, lengths: _Lengths, norm: str | None) -> Array:
    return _forward(x, lengths, norm, is_inverse=True)


def _from_real(x: Array, lengths: _Lengths, norm: str | None) -> Array:
    if x.dtype.kind == "c":
        raise ArgumentTypeError(f"a real transform does not take {x.dtype}")
    *_, (axis, length) = lengths.items()
    return dense(sliced(_forward(x, lengths, norm), axis, 0, length // 2 + 1))


def _to_real(x: Array, lengths: _Lengths, norm: str | None) -> Array:
    *others, (axis, length) = lengths.items()
    half = _inverse(x, dict(others), norm)
    half = _resized(half, {axis: length // 2 + 1}, half.dtype)
    mirrored = flip(sliced(half, axis, 1, (length + 1) // 2), axis).conj()
    return copied(_inverse(concat((half, mirrored), axis), {axis: length}, norm).real)


def _run(transform: _Transform, a: Any, s: Any, axes: Any, norm: str | None) -> Array:
    x = as_array(a)
    vkfft.check_usable(x.device)
    if norm not in _FORWARD_POWERS:
        raise ArgumentError(f"norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    if axes is None:
        axes = range(-(x.ndim if s is None else len(s)), 0)
    axes = [one_axis(each, x.ndim) for each in as_integers(axes, "axes")]
    if not (x.size and axes) or len(set(axes)) < len(axes):
        raise NoKernelError("a transform has a kernel only for elements along distinct axes")
    lengths = {axis: x.shape[axis] for axis in axes}
    if s is not None:
        given = zip(axes, as_integers(s, "s"), strict=True)
        lengths = {axis: x.shape[axis] if n == -1 else n for axis, n in given}
    elif transform is _to_real:
        lengths[axes[-1]] = 2 * (x.shape[axes[-1]] - 1)
    if min(lengths.values()) < 1:
        raise ArgumentError(f"a transform needs at least one point, not {[*lengths.values()]}")
    return transform(x, lengths, norm)


def _along_one(transform: _Transform, summary: str) -> Callable[..., Array]:
    def function(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
        return _run(transform, a, None if n is None else [max(n, 0)], [axis], norm)

    function.__doc__ = f"{summary} along `axis`, of length `n`."
    return function


def _along_many(transform: _Transform, summary: str, default: Any) -> Callable[..., Array]:
    def function(a: Any, s: Any = None, axes: Any = default, norm: str | None = None) -> Array:
        return _run(transform, a, s, axes, norm)

    function.__doc__ = f"{summary} along `axes`, of the lengths `s`."
    return function


def _forms(transform: _Transform, summary: str) -> list[Callable[..., Array]]:
    many = (_along_many(transform, summary, axes) for axes in ((-2, -1), None))
    return [_along_one(transform, summary), *many]


fft, fft2, fftn = _forms(_forward, "The discrete Fourier transform")
ifft, ifft2, ifftn = _forms(_inverse, "The inverse Fourier transform")
rfft, rfft2, rfftn = _forms(_from_real, "Half of the Fourier transform of real numbers")
irfft, irfft2, irfftn = _forms(_to_real, "The real numbers that have this half of a transform")


def hfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    """The real transform of a signal with Hermitian symmetry, of which `a` is half."""
    return irfft(as_array(a).conj(), n, axis, _OTHER_WAY.get(norm, norm))


def ihfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    """The inverse of `hfft`."""
    return rfft(a, n, axis, _OTHER_WAY.get(norm, norm)).conj()


def fftfreq(n: int, d: Any = 1.0, device: Device = None, *, dtype: Any = None) -> Array:
    """The frequency of each element of the transform of `n` samples that are `d` apart."""
    return _frequencies(np.fft.fftfreq, n, d, dtype, device)


def rfftfreq(n: int, d: Any = 1.0, device: Device = None, *, dtype: Any = None) -> Array:
    """As `fftfreq`, for `rfft`."""
    return _frequencies(np.fft.rfftfreq, n, d, dtype, device)


def _frequencies(numpys: Any, n: Any, d: Any, dtype: Any, device: Device) -> Array:
    values = numpys(np.asarray(n)[()], np.asarray(d)[()])
    return asarray(values, float if dtype is None else dtype, device=device)


def fftshift(x: Any, axes: Any = None) -> Array:
    """With the zero frequency moved to the middle of these axes, or of all."""
    return _shifted(as_array(x), axes, 1)


def ifftshift(x: Any, axes: Any = None) -> Array:
    """The inverse of `fftshift`."""
    return _shifted(as_array(x), axes, -1)


def _shifted(x: Array, axes: Any, sign: int) -> Array:
    axes = as_integers(range(x.ndim) if axes is None else axes, "axes")
    return roll(x, tuple(sign * (x.shape[axis] // 2) for axis in axes), axes)


__getattr__ = complete(globals(), np.fft)
