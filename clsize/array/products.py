"""Products of matrices and of vectors."""

from math import prod
from typing import Any

import numpy as np

from clsize import linalg, ops
from clsize.array.array_object import Array
from clsize.array.conversion import as_arrays
from clsize.array.elementwise import add, positive
from clsize.array.manipulation import moveaxis, reshape
from clsize.compute.operation import replayed
from clsize.compute.targets import target_of
from clsize.linalg.product_plans import THIN_BATCH
from clsize.ops.arguments import broadcast

_SHORT_PIECE, _LONG_PIECE = 16, 512
_FEW_OUTPUTS = 2**16
_STAGED_SHARE = 0.75  # of local memory that a thin product may fill, before padding


def matmul(x1: Any, x2: Any, /, out: Array | None = None) -> Array:
    """The matrix product `x1 @ x2`. The leading axes broadcast, and either may be one vector."""
    if type(x1) is not Array or type(x2) is not Array:
        x1, x2 = as_arrays((x1, x2))
    a, b = x1._geometry.shape, x2._geometry.shape
    if len(a) > 1 and len(b) > 1 and a[-1] == b[-2] > _SHORT_PIECE:
        return _long_product(x1, x2, out)
    return linalg.matmul(x1, x2) if out is None else linalg.matmul(x1, x2, out)


@replayed()
def _long_product(x1: Array, x2: Array, out: Array | None) -> Array:
    """A long sum with a small result leaves linalg's tiles, or all but a few cores, idle. So it
    is cut into a batch of shorter products, which are then added."""
    (m, k), n = x1.shape[-2:], x2.shape[-1]
    count = prod(broadcast(x1.shape[:-2], x2.shape[:-2]))
    piece = _piece_length(x1.device, count, m, n, k, np.result_type(x1.dtype, x2.dtype).itemsize)
    pieces, whole = k // piece, k - k % piece
    takes_much_memory = count * m * n * pieces > 2 * (x1.size + x2.size)  # as when both broadcast
    if piece >= k or min(m, n) <= 1 or "b" in (x1.dtype.kind, x2.dtype.kind) or takes_much_memory:
        return linalg.matmul(x1, x2, out)
    a = moveaxis(reshape(x1[..., :whole], (*x1.shape[:-1], pieces, piece)), -2, -3)
    parts = linalg.matmul(a, reshape(x2[..., :whole, :], (*x2.shape[:-2], pieces, piece, n)))
    total = ops.sum(parts, -3, parts.dtype)
    if whole < k:
        return add(total, linalg.matmul(x1[..., whole:], x2[..., whole:, :]), out)
    return total if out is None else positive(total, out)


def _piece_length(queue: Any, count: int, m: int, n: int, k: int, itemsize: int) -> int:
    device, outputs = target_of(queue).device, count * m * n
    small, thin = (int(device.largest_size(each)) for each in ("matmul_small", "matmul_thin"))
    thin = min(thin, int(_STAGED_SHARE * device.local_words(itemsize)) // max(m + n, 1))
    if k <= small or (k <= thin and count >= THIN_BATCH) or outputs * k < device.ops.small_elements:
        return k
    if max(m, n) <= _SHORT_PIECE:
        longest = _SHORT_PIECE if device.is_vector_cpu else max(thin, _SHORT_PIECE)
        return next((each for each in range(longest, longest // 2, -1) if k % each == 0), longest)
    return _LONG_PIECE if k >= 8 * _LONG_PIECE and outputs <= _FEW_OUTPUTS else k


def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    """The sum of `conj(x1) * x2` over `axis`. The other axes broadcast."""
    if type(x1) is not Array or type(x2) is not Array:
        x1, x2 = as_arrays((x1, x2))
    return ops.vecdot(x1, x2, axis=axis)
