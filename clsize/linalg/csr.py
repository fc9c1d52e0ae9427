"""SciPy's sparse matrices as the three arrays that the kernels read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clsize.compute.foreign import Queue, choose_queue
from clsize.compute.targets import target_of
from clsize.compute.transfers import upload
from clsize.graph.values import Value
from clsize.linalg.operands import INT32, working_type
from clsize.model import ArgumentError, ArgumentTypeError


class CsrMatrix:
    """A SciPy sparse matrix, checked and copied to a device once, for many `sparse_matvec`s.

    Args:
        matrix: Any SciPy sparse matrix or array with two axes.
        queue: The queue to copy on. The default is the one that the process shares.

    Raises:
        ValueError: Its indices are out of range or out of order.
        TypeError: It is not sparse, or its type is not supported.
    """

    def __init__(self, matrix: Any, *, queue: Queue = None) -> None:
        shape, (starts, indices, values) = _checked_parts(matrix)
        self.shape: tuple[int, int] = shape
        self.dtype = working_type(a=values)  # type: ignore[arg-type]
        self.queue = choose_queue(queue, ())
        target_of(self.queue).check_dtype(self.dtype)
        self._parts = tuple(
            upload(Value, self.queue, part)
            for part in (starts, indices, values.astype(self.dtype, copy=False))
        )

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<CsrMatrix of {rows} x {columns} {self.dtype}, {self._parts[2].size} stored>"


def csr_parts(matrix: Any) -> tuple[tuple[int, int], tuple[Any, ...]]:
    """The shape, and the row starts, columns and values, of a CsrMatrix or one of SciPy's."""
    if isinstance(matrix, CsrMatrix):
        return matrix.shape, matrix._parts
    return _checked_parts(matrix)


def _checked_parts(matrix: Any) -> tuple[tuple[int, int], tuple[NDArray[Any], ...]]:
    """The kernel trusts what passes here."""
    if not hasattr(matrix, "tocsr"):
        raise ArgumentTypeError(
            f"expected a SciPy sparse matrix or array, not {type(matrix).__name__}"
        )
    if len(matrix.shape) != 2:
        raise ArgumentError(f"the sparse matrix must have two axes, but is {matrix.shape}")
    matrix = matrix.tocsr()
    (rows, columns), starts = matrix.shape, matrix.indptr
    stored = min(len(matrix.indices), len(matrix.data))
    if len(starts) != rows + 1 or starts[0] or starts[-1] > stored or (np.diff(starts) < 0).any():
        raise ArgumentError("the sparse matrix is damaged: indptr does not mark off its rows")
    indices, values = matrix.indices[: starts[-1]], matrix.data[: starts[-1]]
    if indices.size and not 0 <= indices.min() <= indices.max() < columns:
        raise ArgumentError(f"the sparse matrix is damaged: an index is outside 0 to {columns - 1}")
    index_type = INT32 if starts.dtype == indices.dtype == INT32 else np.dtype(np.int64)
    starts, indices = (part.astype(index_type, copy=False) for part in (starts, indices))
    return (rows, columns), (starts, indices, values)
