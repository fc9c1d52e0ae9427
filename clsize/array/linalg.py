"""The standard's linalg extension and the rest of numpy.linalg, for stacks of matrices.

Most functions are those of `clsize.linalg`, with its limits, its errors and its `return_status`.
"""

from collections.abc import Callable
from functools import wraps
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clsize import linalg, ops
from clsize.array import numpy_names
from clsize.array.array_object import Array
from clsize.array.conversion import as_integers, copied
from clsize.array.devices import narrowed
from clsize.array.manipulation import matrix_transpose, moveaxis, reshape
from clsize.array.namespaces import complete
from clsize.array.numpy_names import cross, matmul, tensordot, vecdot
from clsize.array.wrapping import as_array, as_arrays, asarray
from clsize.graph.nodes import mapped
from clsize.linalg import LinAlgError
from clsize.model import ArgumentError
from clsize.ops.arguments import Axes, many_axes

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


_IS_EIG_COMPLEX = np.lib.NumpyVersion(np.__version__) >= "2.5.0"


def _on_arrays(routine: Any, operands: int = 1) -> Callable[..., Any]:
    @wraps(routine, assigned=("__name__", "__qualname__", "__doc__"))
    def function(*args: Any, **options: Any) -> Any:
        for x in args[:operands]:
            if type(x) is not Array or x._layout.dtype.kind not in "fc":
                args = (*map(_floating, as_arrays(args[:operands])), *args[operands:])
                break
        return routine(*args, **options)

    return function


def _real_if_possible(routine: Callable[..., Any]) -> Callable[..., Any]:
    """As in NumPy before 2.5, so that a result's type does not depend on who computes it."""

    @wraps(routine)
    def function(a: Any, *args: Any, **options: Any) -> Any:
        result = routine(a, *args, **options)
        if _IS_EIG_COMPLEX or options.get("return_status") or np.iscomplexobj(a):
            return result
        if (result if type(result) is Array else result[0]).imag.any():
            return result
        return mapped(result, lambda x: copied(x.real))

    return function


def _floating(x: Array) -> Array:
    return x if x.dtype.kind in "fc" else asarray(x, narrowed(float, x.device))


cholesky, det, slogdet = map(_on_arrays, (linalg.cholesky, linalg.det, linalg.slogdet))
inv, qr, svd, svdvals = map(_on_arrays, (linalg.inv, linalg.qr, linalg.svd, linalg.svdvals))
eigh, eigvalsh = map(_on_arrays, (linalg.eigh, linalg.eigvalsh))
eig, eigvals = map(_real_if_possible, map(_on_arrays, (linalg.eig, linalg.eigvals)))
expm = _on_arrays(linalg.expm)
pinv, matrix_rank = map(_on_arrays, (linalg.pinv, linalg.matrix_rank))
norm, cond = map(_on_arrays, (linalg.norm, linalg.cond))
solve, lstsq = _on_arrays(linalg.solve, 2), _on_arrays(linalg.lstsq, 2)


def matrix_power(x: Any, n: int, /) -> Array:
    """Each matrix to the whole power `n`. Raises LinAlgError if a singular one must be inverted."""
    x, (n,) = as_array(x), as_integers((n,), "the exponent")
    if n == 1 and x.ndim > 1 and x.shape[-2] == x.shape[-1]:
        return x  # itself, as in NumPy
    return linalg.matrix_power(_floating(x) if n < 0 else x, n)


def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    """The norm of each matrix: "fro", "nuc", or 1, 2, inf and their negatives."""
    return norm(x, ord, (-2, -1), keepdims)


def vector_norm(x: Any, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """The norm of order `ord` of the elements over `axis`, taken as one vector."""
    if type(axis) is int:
        return norm(x, ord, axis, keepdims)
    x = as_array(x)
    axes = many_axes(axis if axis is None else as_integers(axis, "axis"), x.ndim)
    kept = [extent for k, extent in enumerate(x.shape) if k not in axes]
    last = moveaxis(x, axes, tuple(range(-len(axes), 0)))
    result = norm(reshape(last, (*kept, prod(x.shape[k] for k in axes))), ord, -1)
    if keepdims:
        return reshape(result, [1 if k in axes else extent for k, extent in enumerate(x.shape)])
    return result


def diagonal(x: Any, /, *, offset: int = 0) -> Array:
    """A view of each matrix's diagonal, or of the one `offset` places above it."""
    return as_array(x).diagonal(offset, -2, -1)


def trace(x: Any, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum of each `diagonal`."""
    return ops.sum(diagonal(x, offset=offset), -1, dtype)


def outer(x1: Any, x2: Any, /) -> Array:
    """The matrix of the products of the elements of two vectors."""
    x1, x2 = as_arrays((x1, x2))
    if x1.ndim != 1 or x2.ndim != 1:
        raise ArgumentError(f"x1 {x1.shape} and x2 {x2.shape} must each have one axis")
    return numpy_names.outer(x1, x2)


__getattr__ = complete(globals(), np.linalg)
