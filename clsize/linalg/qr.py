"""QR factorisation, and least squares by it."""

from __future__ import annotations

from math import sqrt
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from clsize.compute.views import View
from clsize.linalg.errors import LinAlgError
from clsize.linalg.factor_plans import plan_factorisation
from clsize.linalg.launching import BatchCall, unwrapped
from clsize.linalg.layouts import as_column, as_row, as_single
from clsize.linalg.operands import INT32, check_size, matrices, right_sides, working_type
from clsize.linalg.replay import replayed
from clsize.linalg.systems import widest_right_side
from clsize.model import ArgumentError, Shape
from clsize.planning.strategies import Strategy

_MODES = ("reduced", "complete", "r", "raw")


class QRResult(NamedTuple):
    Q: Any
    R: Any


class LstsqResult(NamedTuple):
    solution: Any
    residuals: Any
    rank: Any
    singular_values: Any


@replayed
def qr(
    a: Any,
    mode: str = "reduced",
    *,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """Q and R with a = Q R, in NumPy's four modes and with its signs. Any rank will do."""
    if mode not in _MODES:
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
    with BatchCall(queue, strategy, a.shape[:-2], working_type(a=a), a) as call:
        results, stacks = [], {"a": call.take(a)}
        for name, shape in shapes.items():
            result, view = call.make(*shape)
            results.append(result)
            stacks[name] = view if len(shape) == 2 else as_row(view)
        if any(result.size for result in results):
            operation = f"qr_{mode}" if mode in ("r", "raw") else "qr"
            call.run(plan_factorisation, operation, (m, n, k), stacks)
    return results[0] if mode == "r" else tuple(results) if mode == "raw" else QRResult(*results)


@replayed
def lstsq(
    a: Any,
    b: Any,
    rcond: float | None = None,
    *,
    return_status: bool = False,
    queue: cl.CommandQueue | None = None,
    strategy: Strategy | None = None,
) -> Any:
    """NumPy's (solution, residuals, rank, singular values), for tall matrices of full rank.

    Singular values up to `rcond` times the largest count as zero, and the status is how many
    there are. The default is (n + sqrt(m)) times the type's epsilon.
    """
    a = matrices(a)
    m, n = a.shape[-2:]
    if m < n or not n:
        raise LinAlgError(
            f"lstsq needs at least one column and no more columns than rows, but a is {a.shape}"
        )
    check_size(m, n, "a")
    b, batch = right_sides(b, a)
    dtype = working_type(a=a, b=b)
    threshold = _threshold_bits(rcond, m, n, dtype)
    is_vector = len(b.shape) == 1
    k = 1 if is_vector else b.shape[-1]

    def complaint(status: int) -> str:
        return f"has rank {n - status}, not {n}, or is not finite"

    with BatchCall(queue, strategy, batch, dtype, a, b) as call:
        source, right = call.take(a), call.take(b)
        x, solution = call.make(n, *b.shape[-2:][1:])
        residuals, squares = call.make(k if m > n else 0)
        (rank, ranks), (s, values) = call.make(dtype=INT32), call.make(n)
        stacks = {
            "a": source,
            "b": as_column(right) if is_vector else right,
            "x": as_column(solution) if is_vector else solution,
            "residuals": as_row(squares),
            "ranks": as_single(ranks),
            "values": as_row(values),
            "status": call.watch(return_status, complaint),
        }

        def run(columns: int, parts: dict[str, View], batch: Shape) -> None:
            call.run(plan_factorisation, "lstsq", (m, n, columns, threshold), parts, (), batch)

        if 0 not in batch:
            call.run_in_slices(run, stacks, ("b", "x", "residuals"), widest_right_side(n))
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
