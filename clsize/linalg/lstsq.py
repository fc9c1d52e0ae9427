"""Least-squares solutions of least norm, and pseudo-inverses."""

from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from clsize import ops
from clsize.compute.operands import Operand, Queue, rearranged
from clsize.compute.operation import built_in
from clsize.linalg.errors import LinAlgError, unconverged
from clsize.linalg.factor_plans import Factorisation, spare_matrix, square_order
from clsize.linalg.launching import BatchCall, unwrapped
from clsize.linalg.layouts import as_column, as_single, transposed
from clsize.linalg.norms import norm
from clsize.linalg.operands import (
    INT32,
    factorisable,
    per_matrix,
    right_sides,
    working_type,
)
from clsize.linalg.svd import decomposition_words, matrices_for_svd
from clsize.linalg.systems import widest_right_side
from clsize.model import ArgumentError, Shape
from clsize.planning.strategies import Strategy

_NUMPYS_PINV_CUTOFF = 1e-15
_UNDECIDED = 2  # UNDECIDED in kernels/linalg/lstsq.cl
_UNSET: Any = type("Unset", (), {"__repr__": lambda self: "<no value>"})()


def _spare_words(n: int, k: int) -> int:
    """Up to TRIANGLE_AT in kernels/linalg/lstsq.cl."""
    return n + decomposition_words(n) + spare_matrix(n, k)


def _failure(status: int, sizes: Shape) -> str:
    if status != _UNDECIDED:
        return unconverged(status, sizes)
    return (
        "has a rank that single precision cannot decide, and the device has no float64; "
        "give its columns one scale, or pass rcond"
    )


LSTSQ = Factorisation(
    "lstsq",
    failure=_failure,
    doubts="fF",
    redoes_without_waiting=True,
    file="lstsq",
    family="svd",
    workspace=lambda m, n, k: (m, n + k, _spare_words(n, k)),
    order=lambda m, n, k: square_order(m, n + k),
    is_blocked=False,
    turns_per_product=3,
    sweeps=8,
)
WIDE_LSTSQ = replace(
    LSTSQ, workspace=lambda m, n, k: (m, n + k, _spare_words(n, k) + spare_matrix(n, n + k))
)
PINV = replace(WIDE_LSTSQ, kernel="pinv")


class LstsqResult(NamedTuple):
    solution: Any
    residuals: Any
    rank: Any
    singular_values: Any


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
    """The x that makes a x - b least in the 2-norm and, where several do, is itself least.

    Args:
        a: Matrices (..., m, n) of any rank, whose shorter side is 256 or less.
        b: One vector (m,), or a stack of matrices (..., m, k).
        rcond: Singular values up to this times the largest count as zero. The default is NumPy's:
            max(m, n) times the epsilon of float64, for any type.
        return_status: Return (result, status) and neither wait nor raise. The status is an int32
            for each matrix, which says how far its rank falls short of its shorter side.

    Returns:
        (solution, residuals, rank, singular_values), as in NumPy. If m > n, a stack has residuals
        for all its matrices, whatever their ranks.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its rank is given as 0.
    """
    a = factorisable(a)
    (rows, columns), (n, m) = a.shape[-2:], sorted(a.shape[-2:])
    try:
        b, batch = right_sides(b, a)
    except ArgumentError as error:
        raise LinAlgError(str(error)) from None
    cutoff = _bits(_lstsq_cutoff(rcond, m))
    form, k = (as_column, 1) if len(b.shape) == 1 else (None, b.shape[-1])
    is_wide, x_shape = rows < columns, (columns, *b.shape[-2:][1:])
    routine = WIDE_LSTSQ if is_wide else LSTSQ
    with BatchCall(routine, queue, strategy, return_status, batch=batch, a=a, b=b) as call:
        if not n:
            return call.without_failure(_fit_of_nothing(call, b, x_shape))
        call.take("a", a, transposed if is_wide else None)
        call.take("b", b, form)
        x = call.make("x", *x_shape, form=form)
        residuals = call.make("residuals", k if rows > columns else 0, dtype=call.real)
        rank, s = call.make("ranks", dtype=INT32), call.make("values", n, dtype=call.real)
        sliced, options = ("b", "x", "residuals"), (("IS_WIDE", is_wide),)
        call.run_in_slices(lambda k: (m, n, k, *cutoff), sliced, widest_right_side(n), options)
        may_lack_residuals = residuals.size and not (batch or (return_status and call.on_device))
        if may_lack_residuals and call.fetch(call.stacks["ranks"].buffer, 1, INT32)[0] < n:
            residuals = call.filled(0, 0, dtype=call.real)  # as NumPy has it
    return call.outcome(LstsqResult(x, residuals, unwrapped(rank), s))


@built_in()
def pinv(
    a: Any,
    rcond: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = _UNSET,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The Moore-Penrose pseudo-inverse of each matrix.

    Args:
        a: Matrices (..., m, n) of any rank, whose shorter side is 256 or less.
        rcond: Singular values up to this times the largest count as zero. It is a number, or an
            array that broadcasts with the batch. The default is NumPy's 1e-15, for any type.
        hermitian: The matrices are symmetric or Hermitian. Only their lower triangles are read.
        rtol: Another name for `rcond`, but None means max(m, n) times the type's epsilon.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its status is 1.
    """
    a, options = matrices_for_svd(a, "a", hermitian)
    (rows, columns), (n, m), dtype = a.shape[-2:], sorted(a.shape[-2:]), working_type(a=a)
    if rcond is not None and rtol is not _UNSET:
        raise ArgumentError("give rcond or rtol, but not both")
    if rtol is not _UNSET:
        rcond = m * np.finfo(dtype).eps if rtol is None else rtol
    elif rcond is None:
        rcond = _NUMPYS_PINV_CUTOFF
    rcond, batch = per_matrix(rcond, "rcond" if rtol is _UNSET else "rtol", a)
    is_common = isinstance(rcond, float)
    with BatchCall(
        PINV, queue, strategy, return_status, batch=batch, dtype=dtype, a=a, rcond=rcond
    ) as call:
        # The kernel takes a tall matrix, and gives the pseudo-inverse of its transpose.
        call.take("a", a, transposed if rows < columns else None)
        if not is_common:
            call.take("cutoffs", rcond, as_single, call.real)
        x = call.make("x", columns, rows, form=None if rows < columns else transposed)
        options += ("IS_WIDE", True), ("HAS_CUTOFFS", not is_common)
        call.run(m, n, n, *_bits(rcond if is_common else 0), options=options)
    return call.outcome(x)


def _fit_of_nothing(call: BatchCall, b: Operand, x_shape: Shape) -> LstsqResult:
    """With no columns, all of b is residual. With no rows there is none."""
    b = b if len(b.shape) > 1 else rearranged(b, [0, None])
    residuals = call.filled(0, b.shape[-1] if b.shape[-2] else 0, dtype=call.real)
    if residuals.size:
        lengths = norm(b, axis=-2, queue=call.queue)
        ops.multiply(lengths, lengths, out=residuals, queue=call.queue)
    rank, values = call.filled(0, dtype=INT32), call.filled(0, 0, dtype=call.real)
    return LstsqResult(call.filled(0, *x_shape), residuals, unwrapped(rank), values)


def _lstsq_cutoff(rcond: Any, longer_side: int) -> float:
    epsilon = float(np.finfo(np.float64).eps)
    if rcond is None:
        return longer_side * epsilon
    if not isinstance(rcond, Real) or not float(rcond) < 1:
        raise ArgumentError(f"rcond must be a number below 1 or None, not {rcond!r}")
    return epsilon if rcond < 0 else float(rcond)  # LAPACK's meaning, which NumPy keeps


def _bits(cutoff: float) -> Shape:
    """As a float32 and as a float64, since kernels are passed whole numbers only."""
    cutoff = min(max(cutoff, 0), 1)  # any from 1 up leaves no rank
    return tuple(int(np.array(cutoff, f"f{size}").view(f"i{size}")) for size in (4, 8))
