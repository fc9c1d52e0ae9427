"""Products of matrices and of vectors."""

from typing import Any

import numpy as np

from clsize import linalg, ops
from clsize.array.array_object import Array
from clsize.array.conversion import as_arrays, asarray
from clsize.array.devices import narrowed


def matmul(x1: Any, x2: Any, /, out: Array | None = None) -> Array:
    """The matrix product `x1 @ x2`. The leading axes broadcast, and either may be one vector."""
    if not _are_alike(x1, x2):
        x1, x2 = factors(x1, x2)
    return linalg.matmul(x1, x2) if out is None else linalg.matmul(x1, x2, out)


def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    """The sum of `conj(x1) * x2` over `axis`. The other axes broadcast."""
    if not _are_alike(x1, x2):
        x1, x2 = factors(x1, x2)
    return ops.vecdot(x1, x2, axis=axis)


def factors(x1: Any, x2: Any) -> list[Array]:
    """Both as arrays, in single precision if their product's type is one that the device lacks."""
    arrays = as_arrays((x1, x2))
    wanted = np.result_type(*(x.dtype for x in arrays))
    dtype = narrowed(wanted, arrays[0].device)
    return arrays if dtype == wanted else [asarray(x, dtype) for x in arrays]


def _are_alike(x1: Any, x2: Any) -> bool:
    return type(x1) is type(x2) is Array and x1._geometry.dtype is x2._geometry.dtype
