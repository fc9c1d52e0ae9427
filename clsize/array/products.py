"""Products of matrices and of vectors."""

from typing import Any

import numpy as np

from clsize import ops
from clsize.array.conversion import alike, in_type
from clsize.array.devices import narrowed
from clsize.linalg.matmul import product


def matmul(x1: Any, x2: Any, /, out: Any = None) -> Any:
    """The matrix product `x1 @ x2`. The leading axes broadcast, and either may be one vector."""
    if not _are_alike(x1, x2):
        x1, x2 = factors(x1, x2)
    return product(x1, x2, out=out)


def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    """The sum of `conj(x1) * x2` over `axis`. The other axes broadcast."""
    if not _are_alike(x1, x2):
        x1, x2 = factors(x1, x2)
    return ops.vecdot(x1, x2, axis=axis)


def factors(x1: Any, x2: Any) -> list[Any]:
    """Both as arrays, in single precision if their product's type is one that the device lacks."""
    arrays = alike((x1, x2))
    wanted = np.result_type(*(x.dtype for x in arrays))
    dtype = narrowed(wanted, arrays[0]._queue)
    return arrays if dtype == wanted else [in_type(x, dtype) for x in arrays]


def _are_alike(x1: Any, x2: Any) -> bool:
    return type(x1) is type(x2) and x1._layout.dtype is x2._layout.dtype
