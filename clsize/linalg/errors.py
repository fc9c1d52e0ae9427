"""The error for a matrix that an operation cannot take."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clsize.model import Error, Shape


class LinAlgError(Error, np.linalg.LinAlgError):
    """A matrix has the wrong shape, or is singular, indefinite or not finite."""

    index: Shape | None = None
    """The batch index of the first matrix that failed. None for a wrong shape."""
    status: NDArray[Any] | None = None
    """The status of every matrix, 0 for those that did not fail. None for a wrong shape."""


def first_failure(status: NDArray[Any], problem: Callable[[int], str]) -> LinAlgError:
    """`problem` says what a status means."""
    failed = status != 0
    index = tuple(int(i) for i in np.unravel_index(failed.argmax(), status.shape))
    subject = f"the matrix at index {index[0] if len(index) == 1 else index}"
    message = f"{subject if index else 'the matrix'} {problem(int(status[index]))}"
    if index:
        message += (
            f"; {np.count_nonzero(failed):,} of {status.size:,} failed. "
            "Pass return_status=True to get the others' results"
        )
    error = LinAlgError(message)
    error.index, error.status = index, status
    return error


def singular(status: int, sizes: Shape) -> str:
    if status < 0:
        return "has pivot indices that are not rows of it"
    return f"is singular: pivot {status - 1} is zero"


def unconverged(status: int, sizes: Shape) -> str:
    return "did not converge: it holds NaN or an infinity, or its values overflow"
