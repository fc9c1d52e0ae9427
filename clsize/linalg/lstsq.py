"""Least-squares solutions of least norm, and pseudo-inverses."""

from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from clsize import ops
from clsize.compute.foreign import Queue, is_on_device
from clsize.compute.functions import traced
from clsize.device.arrays import PyOpenCLArray
from clsize.graph.values import Value
from clsize.graph.views import rearranged
from clsize.linalg.errors import LinAlgError, unconverged
from clsize.linalg.factor_plans import Factorisation, spare_matrix, square_order
from clsize.linalg.layouts import as_column, as_single, transposed
from clsize.linalg.nodes import Batch
from clsize.linalg.norms import norm
from clsize.linalg.operands import (
    INT32,
    common_batch,
    factorisable,
    solution_batch,
    tolerance,
)
from clsize.linalg.planning import Slicing
from clsize.linalg.svd import decomposition_words, svd_options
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
    if rcond is not None and (not isinstance(rcond, Real) or not float(rcond) < 1):
        raise ArgumentError(f"rcond must be a number below 1 or None, not {rcond!r}")
    found = _lstsq(rcond, return_status, a, b, queue=queue, strategy=strategy)
    fit: LstsqResult = found[0] if return_status else found
    may_wait = not (return_status and is_on_device(fit.rank))
    if may_wait and fit.residuals.size and not fit.rank.ndim:
        rank = fit.rank.get() if isinstance(fit.rank, PyOpenCLArray) else fit.rank
        if int(rank) < fit.singular_values.size:
            fit = fit._replace(residuals=fit.residuals[:0])  # as NumPy has it
    return (fit, found[1]) if return_status else fit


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
    if rcond is not None and rtol is not _UNSET:
        raise ArgumentError("give rcond or rtol, but not both")
    name, given = ("rcond", rcond) if rtol is _UNSET else ("rtol", rtol)
    if given is None:
        cutoff, cutoffs = _NUMPYS_PINV_CUTOFF if rtol is _UNSET else None, ()
    else:
        cutoff, cutoffs = tolerance(given, name)
    return _pinv(
        name, cutoff, hermitian, return_status, a, *cutoffs, queue=queue, strategy=strategy
    )


@traced("linalg.lstsq", options=2)
def _lstsq(rcond: float | None, return_status: bool, a: Value, b: Value) -> Any:
    (rows, columns), (n, m) = factorisable(a).shape[-2:], sorted(a.shape[-2:])
    try:
        shape = solution_batch(a, b)
    except ArgumentError as error:
        raise LinAlgError(str(error)) from None
    form, k = (as_column, 1) if b.ndim == 1 else (None, b.shape[-1])
    is_wide, x_shape = rows < columns, (columns, *b.shape[-2:][1:])
    batch = Batch(WIDE_LSTSQ if is_wide else LSTSQ, return_status, shape=shape, a=a, b=b)
    if not n:
        return batch.outcome(_fit_of_nothing(batch, b, x_shape))
    batch.take("a", a, transposed if is_wide else None)
    batch.take("b", b, form)
    x = batch.make("x", *x_shape, form=form)
    residuals = batch.make("residuals", k if rows > columns else 0, dtype=batch.real)
    rank, s = batch.make("ranks", dtype=INT32), batch.make("values", n, dtype=batch.real)
    epsilon = float(np.finfo(np.float64).eps)
    # A negative one has LAPACK's meaning, which NumPy keeps.
    cutoff = m * epsilon if rcond is None else epsilon if rcond < 0 else float(rcond)
    slicing = Slicing(("b", "x", "residuals"), widest_right_side(n), 2)
    batch.run(m, n, k, *_bits(cutoff), options=(("IS_WIDE", is_wide),), slicing=slicing)
    return batch.outcome(LstsqResult(x, residuals, rank, s))


@traced("linalg.pinv", options=4)
def _pinv(
    name: str,
    cutoff: float | None,
    hermitian: bool,
    return_status: bool,
    a: Value,
    cutoffs: Value | None = None,
) -> Any:
    """With neither cutoff, it is that of `rtol=None`."""
    options = svd_options(a, "a", hermitian)
    (rows, columns), (n, m), shape = a.shape[-2:], sorted(a.shape[-2:]), a.shape[:-2]
    if cutoffs is not None:
        cutoff, shape = 0, common_batch(**{"a": shape, name: cutoffs.shape})
    batch = Batch(PINV, return_status, shape=shape, a=a)
    # The kernel takes a tall matrix, and gives the pseudo-inverse of its transpose.
    batch.take("a", a, transposed if rows < columns else None)
    if cutoffs is not None:
        batch.take("cutoffs", cutoffs, as_single, batch.real)
    x = batch.make("x", columns, rows, form=None if rows < columns else transposed)
    options += ("IS_WIDE", True), ("HAS_CUTOFFS", cutoffs is not None)
    cutoff = m * float(np.finfo(batch.dtype).eps) if cutoff is None else cutoff
    batch.run(m, n, n, *_bits(cutoff), options=options)
    return batch.outcome(x)


def _fit_of_nothing(batch: Batch, b: Value, x_shape: Shape) -> LstsqResult:
    """With no columns, all of b is residual. With no rows there is none."""
    b = b if b.ndim > 1 else rearranged(b, [0, None])
    residuals = batch.filled(0, b.shape[-1] if b.shape[-2] else 0, dtype=batch.real)
    if residuals.size:
        lengths = norm(b, axis=-2)
        ops.multiply(lengths, lengths, out=residuals)
    rank, values = batch.filled(0, dtype=INT32), batch.filled(0, 0, dtype=batch.real)
    return LstsqResult(batch.filled(0, *x_shape), residuals, rank, values)


def _bits(cutoff: float) -> Shape:
    """As a float32 and as a float64, since kernels are passed whole numbers only."""
    cutoff = min(max(cutoff, 0), 1)  # any from 1 up leaves no rank
    return tuple(int(np.array(cutoff, f"f{size}").view(f"i{size}")) for size in (4, 8))
