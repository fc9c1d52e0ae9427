"""NumPy's ways beyond the standard to view, join, split, pad and fill arrays."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from clsize import ops
from clsize.array import shapes, ufuncs
from clsize.array.array_object import Array
from clsize.array.conversion import allocate_like, as_integers, like, not_scalar
from clsize.array.indexing import nonzero
from clsize.array.manipulation import concat, stack
from clsize.array.shapes import reshape
from clsize.array.wrapping import as_array, as_arrays
from clsize.graph.views import diagonals, sliced, view
from clsize.model import ArgumentError, NoKernelError
from clsize.ops.arguments import as_axis, one_axis

__all__ = [
    "append", "argwhere", "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "column_stack",
    "copyto", "dsplit", "dstack", "fill_diagonal", "flatnonzero", "fliplr", "flipud", "hsplit",
    "hstack", "kron", "pad", "rollaxis", "rot90", "split", "vsplit", "vstack",
]  # fmt: skip


def _at_least(numpys: Any) -> Callable[..., Any]:
    def function(*arrays: Any) -> Any:
        given = [not_scalar(as_array(x)) for x in arrays]
        views = [x if (own := view(x, numpys)).ndim == x.ndim else own for x in given]
        return views[0] if len(views) == 1 else tuple(views)

    function.__doc__ = f"As `numpy.{numpys.__name__}`: each array, or a view with more axes."
    return function


atleast_1d, atleast_2d, atleast_3d = map(_at_least, (np.atleast_1d, np.atleast_2d, np.atleast_3d))


def fliplr(x: Any, /) -> Array:
    """A view that runs backwards along the second axis."""
    return view(as_array(x), np.fliplr)


def flipud(x: Any, /) -> Array:
    """A view that runs backwards along the first axis."""
    return view(as_array(x), np.flipud)


def rot90(x: Any, /, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """A view turned by `k` right angles, from the first of two axes towards the second."""
    return view(as_array(x), np.rot90, as_axis(k), as_integers(axes, "axes"))


def rollaxis(x: Any, /, axis: int, start: int = 0) -> Array:
    """A view with `axis` moved to before the axis `start`."""
    return view(as_array(x), np.rollaxis, as_axis(axis), as_axis(start))


def append(x: Any, /, values: Any, axis: int | None = None) -> Array:
    """`x` and then `values`, along `axis` or flattened."""
    return concat((x, values), axis)


def hstack(arrays: Iterable[Any], /) -> Array:
    """The arrays joined along their second axis, or their only one."""
    given = [*map(atleast_1d, as_arrays(arrays))]
    return concat(given, 1 if given and given[0].ndim > 1 else 0)


def vstack(arrays: Iterable[Any], /) -> Array:
    """The arrays joined along their first axis, with a vector as a row."""
    return concat(map(atleast_2d, as_arrays(arrays)))


def dstack(arrays: Iterable[Any], /) -> Array:
    """The arrays joined along their third axis."""
    return concat(map(atleast_3d, as_arrays(arrays)), 2)


def column_stack(arrays: Iterable[Any], /) -> Array:
    """The arrays joined along their second axis, with a vector as a column."""
    return concat([x if x.ndim > 1 else reshape(x, (x.size, 1)) for x in as_arrays(arrays)], 1)


def array_split(x: Any, indices_or_sections: Any, /, axis: int = 0) -> list[Array]:
    """Views of the parts along `axis` between these indices, or of this many like parts."""
    x = as_array(x)
    axis = one_axis(as_axis(axis), x.ndim)
    if np.ndim(indices_or_sections):
        cuts = as_integers(indices_or_sections, "indices_or_sections")
    elif (count := int(indices_or_sections)) > 0:
        length, longer = divmod(x.shape[axis], count)
        cuts = tuple(k * length + min(k, longer) for k in range(1, count))
    else:
        raise ArgumentError(f"an array has no {count} parts")
    return [sliced(x, axis, *ends) for ends in pairwise((None, *cuts, None))]


def split(x: Any, indices_or_sections: Any, /, axis: int = 0) -> list[Array]:
    """As `array_split`, but a number of parts must divide the axis."""
    parts = array_split(x, indices_or_sections, axis)
    if not np.ndim(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise ArgumentError(
            f"an axis of length {np.shape(x)[axis]} has no {len(parts)} equal parts"
        )
    return parts


def hsplit(x: Any, indices_or_sections: Any, /) -> list[Array]:
    """`split` along the second axis, or the only one."""
    return split(x, indices_or_sections, int(np.ndim(x) > 1))


def vsplit(x: Any, indices_or_sections: Any, /) -> list[Array]:
    """`split` along the first of at least two axes."""
    return split(x, indices_or_sections, -max(np.ndim(x), 2))


def dsplit(x: Any, indices_or_sections: Any, /) -> list[Array]:
    """`split` along the third axis."""
    return split(x, indices_or_sections, 2)


def flatnonzero(x: Any, /) -> Array:
    """Wait for `x`, and give the indices in C order of its elements that are not zero."""
    return nonzero(reshape(as_array(x), -1))[0]


def argwhere(x: Any, /) -> Array:
    """Wait for `x`, and give a row of indices for each element that is not zero."""
    x = as_array(x)
    return stack(nonzero(x), 1) if x.ndim else argwhere(reshape(x, 1))[:, :0]


def kron(x1: Any, x2: Any, /) -> Array:
    """The Kronecker product: a block of `x2` times each element of `x1`."""
    a, b = as_arrays((x1, x2))
    if not (a.ndim and b.ndim):
        raise NoKernelError("kron of a number is a plain product; use multiply")
    rank = max(a.ndim, b.ndim)
    outer, inner = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    a = reshape(a, [n for extent in outer for n in (extent, 1)])
    b = reshape(b, [n for extent in inner for n in (1, extent)])
    return reshape(ufuncs.multiply(a, b), [m * n for m, n in zip(outer, inner, strict=True)])


def pad(x: Any, /, pad_width: Any, mode: str = "constant", *, constant_values: Any = None) -> Array:
    """`x` with a border. The device has the modes constant, edge, reflect, symmetric and wrap."""
    x, widths = as_array(x), np.asarray(pad_width)
    is_plain = widths.dtype.kind == "i" and (widths >= 0).all() and x.size and x.ndim
    is_known = mode == "constant" or (mode in _BORDERS and constant_values is None)
    if not (is_plain and is_known):
        raise NoKernelError(f"pad has no kernel for these widths with mode={mode!r}")
    widths = np.broadcast_to(widths, (x.ndim, 2))
    spare = [n - (mode == "reflect") for n in x.shape]
    if mode not in ("constant", "edge") and (widths.max(1) > spare).any():
        raise NoKernelError("pad has no kernel for a border that is wider than the array")
    constants = np.asarray(0 if constant_values is None else constant_values)
    constants = np.broadcast_to(constants, (x.ndim, 2))
    shape = tuple((x.shape + widths.sum(1)).tolist())
    order = range(x.ndim)[::-1] if x.flags.fnc else None
    result = allocate_like(x, shape, x.dtype, order)
    inside = [slice(before, before + n) for before, n in zip(widths[:, 0], x.shape, strict=True)]
    result[tuple(inside)] = x
    for axis, (before, after) in enumerate(widths.tolist()):
        # The borders of the earlier axes are filled, and get a border in turn.
        lines = shapes.moveaxis(result[(..., *inside[axis + 1 :])], axis, 0)
        middle, end = lines[inside[axis]], before + x.shape[axis]
        if mode == "constant":
            lines[:before], lines[end:] = constants[axis]
        else:
            lines[:before] = _BORDERS[mode](middle[::-1], before)[::-1]
            lines[end:] = _BORDERS[mode](middle, after)
    return result


# From the elements along the first axis, those that follow them.
_BORDERS: dict[str, Callable[[Array, int], Array]] = {
    "edge": lambda x, width: x[-1:],
    "reflect": lambda x, width: x[::-1][1 : width + 1],
    "symmetric": lambda x, width: x[::-1][:width],
    "wrap": lambda x, width: x[:width],
}


def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    """Write `src` to `dst`, or to those of its elements that `where` marks."""
    if type(dst) is not Array:
        np.copyto(dst, np.asarray(src) if type(src) is Array else src, casting, np.asarray(where))
        return
    is_number = type(src) in (int, float, complex)
    src = src if is_number else like(dst, src)
    np.copyto(np.empty(0, dst.dtype), src if is_number else np.empty(0, src.dtype), casting)
    if where is True:
        ops.fill(dst, src)
    elif (mask := like(dst, where)).dtype == bool:
        ufuncs.where(mask, like(dst, src, dst.dtype), dst, dst)
    else:
        raise NoKernelError("on the device, where= takes booleans")


def fill_diagonal(x: Any, /, val: Any) -> None:
    """Write `val` to the diagonal of a matrix."""
    if type(x) is not Array or x.ndim != 2 or np.shape(val) not in ((), (min(x.shape),)):
        raise NoKernelError("on the device, fill_diagonal takes a matrix and values that fit")
    diagonals(x)[...] = val
