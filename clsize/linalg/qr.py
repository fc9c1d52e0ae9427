"""QR factorisation, and least squares by it."""

from dataclasses import replace
from math import sqrt
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from clsize.compute.operands import Queue
from clsize.compute.operation import built_in
from clsize.linalg.errors import LinAlgError
from clsize.linalg.factor_plans import Factorisation, singular_value_order, square_order
from clsize.linalg.launching import BatchCall, unwrapped
from clsize.linalg.layouts import as_column
from clsize.linalg.operands import INT32, check_size, matrices, right_sides, working_type
from clsize.linalg.systems import widest_right_side
from clsize.model import ArgumentError, Shape
from clsize.planning.strategies import Strategy

QR = Factorisation(
    "qr",
    file="qr",
    family="reflection",
    workspace=lambda m, n, k: (m, max(n, k), min(m, n)),
    order=lambda m, n, k: square_order(m, max(n, k)),
    is_blocked=False,
    turns_per_product=2,
)
LSTSQ = replace(
    QR,
    kernel="lstsq",
    failure=lambda short, sizes: f"has rank {sizes[1] - short}, not {sizes[1]}, or is not finite",
    workspace=lambda m, n, k: (m, n + k, 4 * n),
    order=singular_value_order,
    sweeps=16,
)
_MODES = {
    "reduced": QR,
    "complete": QR,
    "r": replace(QR, kernel="qr_r"),
    "raw": replace(QR, kernel="qr_raw"),
}


class QRResult(NamedTuple):
    Q: Any
    R: Any


class LstsqResult(NamedTuple):
    solution: Any
    residuals: Any
    rank: Any
    singular_values: Any


@built_in()
def qr(
    a: Any, mode: str = "reduced", *, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The factorisation a = Q R of each matrix, with NumPy's signs.

    Args:
        a: Matrices (..., m, n) of any rank, whose shorter side is 256 or less.
        mode: "reduced", "complete", "r" or "raw", as in NumPy.

    Returns:
        (Q, R); R alone for "r"; the reflectors and their scales for "raw".
    """
    if not isinstance(mode, str) or mode not in _MODES:
        raise ArgumentError(f"unknown mode {mode!r}; choose from {', '.join(_MODES)}")
    a = matrices(a)
    m, n = a.shape[-2:]
    check_size(m, n, "a")
    k = m if mode == "complete" else min(m, n)
    check_size(m, k, "Q", whole=True)
    shapes: dict[str, Shape] = {"q": (m, k), "r": (k, n)}
    if mode == "r":
        del shapes["q"]
    elif mode == "raw":
        shapes = {"reflectors": (n, m), "taus": (k,)}
    with BatchCall(_MODES[mode], queue, strategy, a=a) as call:
        call.take("a", a)
        results = [call.make(name, *shape) for name, shape in shapes.items()]
        call.run(m, n, k)
    return results[0] if mode == "r" else tuple(results) if mode == "raw" else QRResult(*results)


@built_in()
def lstsq(
    a: Any,
    b: Any,
    rcond: float | None = None,
    *,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The x that makes a x - b least in the 2-norm.

    Args:
        a: Matrices (..., m, n) of full rank, with n at most m and 256.
        b: One vector (m,), or a stack of matrices (..., m, k).
        rcond: Singular values up to this times the largest count as zero. The default is (n +
            sqrt(m)) times the type's epsilon.

    Returns:
        (solution, residuals, rank, singular_values), as in NumPy.

    Raises:
        LinAlgError: `a` is wide, or a matrix lacks full rank. Its status says by how much.
    """
    a = matrices(a)
    m, n = a.shape[-2:]
    if m < n or not n:
        raise LinAlgError(
            f"lstsq needs at least one column and no more columns than rows, but a is {a.shape}"
        )
    check_size(m, n, "a")
    b, batch = right_sides(b, a)
    threshold = _threshold_bits(rcond, m, n, working_type(a=a, b=b))
    form, k = (as_column, 1) if len(b.shape) == 1 else (None, b.shape[-1])
    with BatchCall(LSTSQ, queue, strategy, return_status, batch=batch, a=a, b=b) as call:
        call.take("a", a)
        call.take("b", b, form)
        x = call.make("x", n, *b.shape[-2:][1:], form=form)
        residuals = call.make("residuals", k if m > n else 0)
        rank, s = call.make("ranks", dtype=INT32), call.make("values", n)
        sliced, widest = ("b", "x", "residuals"), widest_right_side(n)
        call.run_in_slices(lambda width: (m, n, width, threshold), sliced, widest)
    return call.outcome(LstsqResult(x, residuals, unwrapped(rank), s))


def _threshold_bits(rcond: Any, m: int, n: int, dtype: np.dtype[Any]) -> int:
    epsilon = float(np.finfo(dtype).eps)
    if rcond is None:
        rcond = (n + sqrt(m)) * epsilon
    elif not isinstance(rcond, Real) or not float(rcond) < 1:
        raise ArgumentError(f"rcond must be a number below 1 or None, not {rcond!r}")
    elif rcond < 0:
        rcond = epsilon  # LAPACK's meaning, which NumPy keeps
    return int(np.array(rcond, dtype).view(f"i{dtype.itemsize}"))
